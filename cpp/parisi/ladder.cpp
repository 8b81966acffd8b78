#include "parisi/ladder.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace pmle::parisi {
namespace {

constexpr int kMaxSteps = 48;

/// Extrapolation magnifies errors, so each rung is solved well beyond the tolerance.
Accuracy accuracy_for(double tolerance) {
  const double relative = std::clamp(1e-4 * tolerance, 1e-16, 1e-9);
  return {std::min(4 - std::log(relative), 40.0), relative};
}

}  // namespace

Readings readings_of(const Saddle& saddle) {
  const Eigen::Vector3d moments = saddle.moments();
  return {saddle.value, moments[0], moments[1], moments[2], saddle.at.observables.entropy};
}

Ladder::Ladder(Functional& functional, const Saddle& start, double tolerance, std::optional<int> most_steps)
    : functional_(&functional), accuracy_(accuracy_for(tolerance)), tolerance_(tolerance), most_steps_(most_steps) {
  push(solve_from(start.point()));
}

Saddle Ladder::solve_from(const Point& point) {
  return pruned(*functional_, ascend(*functional_, minimise(*functional_, point, accuracy_), accuracy_), accuracy_);
}

void Ladder::push(Saddle saddle) {
  if (!history_.empty()) {
    if (step_count(saddle.at) != step_count(top_.at) + 1) history_.clear();
    below_ = top_.point();
  }
  top_ = std::move(saddle);
  history_.push_back(readings_of(top_));
  survey_.reset();
  limit_ = {history_.back(), Readings(history_.back().size(), kInfinity)};
}

const Readings* Ladder::at_steps(int steps) const {
  const Index index = std::ssize(history_) - 1 - (step_count(top_.at) - steps);
  return index >= 0 && index < std::ssize(history_) ? &history_[index] : nullptr;
}

const Survey& Ladder::surveyed() {
  if (!survey_) {
    survey_ = survey(*functional_, top_, accuracy_.depth, 1e-3 * tolerance_ * top_.at.scale);
    unstable_ = survey_->unstable;
  }
  return *survey_;
}

/// Sets the limit and its error, and says whether that is within `allowed`.
bool Ladder::settle(double allowed) {
  const int steps = step_count(top_.at);
  const double noise = top_.residual + top_.at.noise + top_.at.imbalance;
  const Readings& latest = history_.back();
  const double last_gain = history_.size() > 1 ? history_[history_.size() - 2][kValue] - latest[kValue] : 0;
  limit_ = extrapolate(history_, steps, noise);
  if (getenv("LADDER")) { const auto& s = surveyed(); fprintf(stderr, "K=%2d evals=%5ld f=%.14f ex=%.14f err=%.1e rem=%.2e survey=%.2e S=%.9f M=%.9f exM=%.9f eM=%.0e res=%.0e\n", steps, functional_->evaluations(), latest[0], limit_.estimate[0], limit_.error[0], latest[0] - limit_.estimate[0], s.gain, latest[1], latest[2], limit_.estimate[2], limit_.error[2], noise);
   if (getenv("PATHS")) { for (double x : top_.at.point.path.shares) fprintf(stderr, " %.3g", x); fprintf(stderr, " |"); for (double x : top_.at.point.path.rises) fprintf(stderr, " %.3g", x); fprintf(stderr, " mu=%g\n", top_.at.point.mu);} }
  const bool hopeful = limit_.error[kValue] <= allowed || last_gain * steps / 8 <= allowed;
  if (!hopeful && !exhausted_ && steps >= 3) return false;

  // The survey knows nothing of the power law, so each checks the other.
  const double gain = surveyed().gain;
  const double remainder = latest[kValue] - limit_.estimate[kValue];
  limit_.error[kValue] += std::max(0.0, gain - 2 * remainder) * 4;
  const double plain_error = (steps == 0 ? 30 : 8) * gain + noise;
  if (plain_error < limit_.error[kValue]) {
    limit_ = {latest, Readings(latest.size())};
    limit_.estimate[kValue] -= gain;
    limit_.error[kValue] = plain_error;
    for (std::size_t i = 1; i < latest.size(); ++i) {
      const double change = last_gain > 0 ? std::abs(latest[i] - history_[history_.size() - 2][i]) : 0;
      limit_.error[i] = last_gain > 0 ? change * std::min(plain_error / last_gain, steps + 1.0) : 0;
    }
  }
  return limit_.error[kValue] <= allowed;
}

bool Ladder::add_step() {
  const int steps = step_count(top_.at);
  if (steps >= kMaxSteps || ++additions_ > 2 * kMaxSteps) return false;
  const std::size_t count = history_.size();
  std::optional<Saddle> best;
  double expected = 0;
  try {
    if (count >= 3 && steps >= 3) {
      const double last_gain = history_[count - 2][kValue] - history_[count - 1][kValue];
      expected = last_gain * std::min(last_gain / (history_[count - 3][kValue] - history_[count - 2][kValue]), 1.0);
      best = solve_from(continued(below_, top_.point(), top_.at.warm));
    }
    const bool as_expected = best && top_.value - best->value > 0.7 * expected && step_count(best->at) > steps;
    if (const Survey* found = as_expected ? nullptr : &surveyed(); found != nullptr && found->split) {
      Saddle split = solve_from(*found->split);
      if (!best || split.value < best->value) best = std::move(split);
    }
  } catch (const TooFine&) {
    if (!best) return false;
  }
  // A value that rose is a jump to a better maximum; one that stayed is the end of the road.
  if (!best || !std::isfinite(best->value) || std::abs(best->value - top_.value) <= top_.at.noise) return false;
  push(std::move(*best));
  return true;
}

void Ladder::climb(double tolerance, double rival) {
  while (std::isfinite(top_.value)) {
    if (most_steps_) {
      if (step_count(top_.at) < *most_steps_ && !exhausted_ && top_.value >= rival && add_step()) continue;
      limit_.error.assign(limit_.error.size(), 0);
      limit_.error[kValue] = top_.residual + top_.at.noise + top_.at.imbalance;
      return;
    }
    exhausted_ = exhausted_ || top_.value < rival;
    if (settle(tolerance * top_.at.scale) || exhausted_) return;
    exhausted_ = !add_step();
  }
}

void Ladder::check_integration() {
  const double finer = functional_->expand(top_.at.point, accuracy_.depth * 1.25).value;
  limit_.error[kValue] += std::abs(finer - top_.at.value) * (1 + step_count(top_.at));
  if (getenv("LADDER")) fprintf(stderr, "integration %.1e noise %.1e\n", finer - top_.at.value, top_.at.noise);
}

}  // namespace pmle::parisi
