#include "parisi/ladder.hpp"

#include <algorithm>
#include <cmath>

#include "parisi/halving.hpp"

namespace pmle::parisi {
namespace {

constexpr int kMaxSteps = 48;
/// A jump that wants to spread gains far more than one step beside it shows, and the ladder never
/// gives it that step.
constexpr double kLumpCaution = 30;

/// Extrapolation magnifies errors, so each rung is solved well beyond the tolerance.
Accuracy accuracy_for(double tolerance) {
  const double relative = std::clamp(1e-4 * tolerance, 1e-16, 1e-9);
  return {std::min(1.15 * -std::log(relative) - 3, 40.0), relative};
}

}  // namespace

Ladder::Ladder(Functional& functional, const Saddle& start, double tolerance,
               std::optional<int> most_steps)
    : functional_(&functional),
      accuracy_(accuracy_for(tolerance)),
      tolerance_(tolerance),
      most_steps_(most_steps) {
  push(solve_from(start.point()));
}

Saddle Ladder::solve_from(const Point& point, double expected_gain) {
  // A rung that gains much is far from the last, and need not be as exact.
  Accuracy accuracy = accuracy_;
  if (expected_gain > 0 && !most_steps_) {
    accuracy.tolerance =
        std::max(accuracy.tolerance, std::min(1e-5 * expected_gain / top_.at.scale, 1e-9));
  }
  return pruned(*functional_,
                ascend(*functional_, minimise(*functional_, point, accuracy), accuracy), accuracy_);
}

void Ladder::push(Saddle saddle) {
  if (!history_.empty() && step_count(saddle.at) != step_count(top_.at) + 1) {
    optima_.clear();
    history_.clear();
  }
  top_ = std::move(saddle);
  optima_.push_back(top_.point());
  history_.push_back(top_.readings());
  survey_.reset();
  limit_ = {history_.back(), Readings(history_.back().size(), kInfinity)};
}

const Readings* Ladder::at_steps(int steps) const {
  const Index index = std::ssize(history_) - 1 - (step_count(top_.at) - steps);
  return index >= 0 && index < std::ssize(history_) ? &history_[index] : nullptr;
}

const Survey& Ladder::surveyed() {
  if (!survey_) {
    survey_ = survey(*functional_, top_, accuracy_.depth, 0.03 * tolerance_ * top_.at.scale);
    unstable_ = survey_->unstable;
  }
  return *survey_;
}

/// Where m reaches down to t = 0, the susceptibility there is off by about a quarter of the first
/// share squared. That decides whether M = 0 is stable.
bool Ladder::near_threshold() const {
  const auto& shares = top_.at.point.path.shares;
  return step_count(top_.at) > 0 && shares[0] < 1.5 * shares[1] &&
         top_.stability < shares[0] * shares[0];
}

/// Detail narrower than an end cell is invisible to extrapolation. This bounds its effect, given
/// the error that all the cells leave.
double Ladder::unresolved(double remainder) const {
  const Problem& problem = functional_->problem();
  const Expansion& at = top_.at;
  const auto& shares = at.point.path.shares;
  const auto& values = problem.space.values;
  const double norm = at.point.norm;
  const double rate = problem.covariance.at(2, norm);
  const double deviation = std::sqrt(rate * norm * shares[shares.size() - (at.warm ? 2 : 1)]);
  const double range = values.back() - values.front();
  const double gap = problem.space.least_gap();

  // Kinks of different heights each have their own range of steps, with bends in the law between.
  const bool alike = values.size() == 2 || (values.size() == 3 && range == 2 * gap);
  double share = alike ? 0 : 2;
  if (shares[0] < 1.5 * shares[1]) {  // a weak field ends m just short of t = 0
    const double ending = at.observables.least_overlap / norm / std::pow(shares[0], 3);
    share = std::max(share, std::min(std::pow(ending, 5.0 / 3), 1.0));
  }
  if (at.warm &&
      at.point.path.rises.back() > 0.5 * problem.inverse_temperature) {  // heat rounds the kinks
    share = std::max(
        share, std::min(std::pow(5 / (problem.inverse_temperature * gap * deviation), 2), 1.0));
  }
  if ((problem.space.interval || values.size() > 2) &&
      -2 * at.mu * gap < 6 * deviation) {  // kinks lie close
    const double final_mu = std::min(at.mu - rate * at.observables.susceptibility / 2, 0.0);
    share = std::max(share, std::min(std::pow(-4 * final_mu * range / deviation, 3), 1.0));
  }
  return share * remainder / (step_count(at) + 1) + hidden_sliver(problem, at);
}

/// Adding steps one by one goes on until it has cost half of what a fine mesh would.
bool Ladder::mesh_is_cheaper(double allowed) const {
  const int steps = step_count(top_.at);
  if (steps < 3 || history_.size() < 2) return false;
  const double remainder = (history_[history_.size() - 2][kValue] - top_.value) * steps / 4;
  const double cells =
      2.3 * (steps + 1) * std::pow(std::max(remainder / (10 * allowed), 1.0), 0.25);
  if (cells > kMaxMeshCells) return false;
  const bool hopeless = near_threshold() || unresolved(remainder) > allowed ||
                        (survey_ && kLumpCaution * survey_->lump_gain > allowed);
  return work_ > (hopeless ? 0.3 : 4) * cells * cells;
}

void Ladder::refine_mesh(double tolerance) {
  const bool soft = near_threshold();
  const Accuracy accuracy{accuracy_.depth - 3,
                          std::max(accuracy_.tolerance, std::min(1e-3 * tolerance, 1e-9))};
  std::optional<Halving> halving =
      halve_until(*functional_, top_, accuracy, tolerance * top_.at.scale, soft);
  // A mesh that gained less than the survey promised has stalled, and its bound means nothing.
  if (halving &&
      top_.value - halving->saddle.value < surveyed().gain / 2 - 10 * halving->saddle.at.noise)
    return;
  if (halving && (soft || halving->limit.error[kValue] < limit_.error[kValue])) {
    limit_ = halving->limit;
    mesh_ = std::move(halving->saddle);
    mesh_depth_ = accuracy.depth;
  }
}

/// S, M and v are no better known than Newton's method left them, or than the value is.
void Ladder::bound_place() {
  const Saddle& saddle = best();
  const double norm = saddle.at.point.norm;
  double relative =
      limit_.error[kValue] / saddle.at.scale * (step_count(saddle.at) == 0 ? 100 : 30) +
      0.1 * tolerance_;
  if (const auto& shares = saddle.at.point.path.shares;
      mesh_ && near_threshold() && saddle.stability < shares[0] * shares[0]) {
    relative += 2 * std::pow(shares[0], 1.5);
  }
  // Where only the noise holds S in place, it is far softer than the value's scale says.
  const double softness = limit_.error[kValue] / saddle.stiffness;
  limit_.error[kNormReading] += norm * std::min(10 * softness, std::sqrt(2 * softness));
  // In such faint noise, finer steps can also bring a nearly tied value of x into use.
  if (const double noise = functional_->noise_energy(norm);
      functional_->norm_varies() && symmetry_broken() && noise < 0.1 * saddle.at.scale) {
    limit_.error[kNormReading] += 0.02 * norm * std::sqrt(limit_.error[kValue] / noise);
  }
  for (Index i = 0; i < 3; ++i) {
    const double unit = i == 0 ? norm : std::sqrt(norm);
    // A soft maximum moves far under a small error in the slope.
    const double size = std::abs(limit_.estimate[kNormReading + i]) / unit;
    const double shift =
        10 * limit_.error[kValue] / saddle.at.scale / std::abs(saddle.stability * size);
    limit_.error[kNormReading + i] +=
        saddle.drift[i] + unit * (relative + (shift < size / 3 ? shift : size / 3));
  }
}

/// Sets the limit and its error, and says whether that is within `allowed`.
bool Ladder::settle(double allowed, bool final) {
  const int steps = step_count(top_.at);
  const double noise = top_.error();
  const Readings& latest = history_.back();
  const double last_gain =
      history_.size() > 1 ? history_[history_.size() - 2][kValue] - latest[kValue] : 0;
  limit_ = extrapolate(history_, steps, noise);
  const double remainder = latest[kValue] - limit_.estimate[kValue];
  if (remainder > 0) {
    const double hidden = unresolved(remainder);
    limit_.error[kValue] += hidden;
    // Fine detail can move the maximum much further than it changes the value.
    for (const Reading moment : {kNormReading, kOverlapReading, kMeanReading}) {
      limit_.error[moment] += 0.2 * std::sqrt(hidden / top_.at.scale * top_.at.point.norm);
    }
  }
  const bool hopeful = limit_.error[kValue] <= allowed || last_gain * steps / 8 <= allowed;
  if (!hopeful && !final && steps >= 3) return false;

  // The survey knows nothing of the power law, so each checks the other.
  const double gain = surveyed().gain;
  const double lump = kLumpCaution * surveyed().lump_gain;
  // Where the law holds, the survey sees about half of what remains.
  limit_.error[kValue] += std::max(0.0, gain - 0.6 * remainder) * 8 + lump;
  // Just below a critical temperature, a first step gains far more than its second order shows.
  const double caution = top_.at.warm ? 300 : (steps == 0 ? 30 : 8);
  const double plain_error = caution * gain + lump + surveyed().unseen + noise;
  if (plain_error < limit_.error[kValue]) {
    limit_ = {latest, Readings(latest.size())};
    limit_.estimate[kValue] -= gain;
    limit_.error[kValue] = plain_error;
    for (std::size_t i = 1; i < latest.size(); ++i) {
      const double change =
          last_gain > 0 ? std::abs(latest[i] - history_[history_.size() - 2][i]) : 0;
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
      expected =
          last_gain *
          std::min(last_gain / (history_[count - 3][kValue] - history_[count - 2][kValue]), 1.0);
      best = solve_from(continued(optima_, top_.at.warm), expected);
    }
    const bool as_expected =
        best && top_.value - best->value > 0.7 * expected && step_count(best->at) > steps;
    if (const Survey* found = as_expected ? nullptr : &surveyed();
        found != nullptr && found->split) {
      Saddle split = solve_from(*found->split);
      if (!best || split.value < best->value) best = std::move(split);
    }
  } catch (const TooFine&) {
    if (!best) return false;
  }
  // A value that rose is a jump to a better maximum; one that stayed is the end of the road.
  if (!best || !std::isfinite(best->value) || std::abs(best->value - top_.value) <= top_.at.noise)
    return false;
  if (best->value > top_.value &&
      (top_.at.outer.empty() || best->error() > best->value - top_.value))
    return false;
  push(std::move(*best));
  return true;
}

void Ladder::climb(double tolerance, double rival) {
  while (std::isfinite(top_.value)) {
    if (most_steps_) {
      if (step_count(top_.at) < *most_steps_ && !exhausted_ && top_.value >= rival && add_step())
        continue;
      limit_.error.assign(limit_.error.size(), 0);
      limit_.error[kValue] = top_.error();
      return;
    }
    const double allowed = 0.97 * tolerance * top_.at.scale;
    const bool last_call = tolerance <= tolerance_;
    const bool beaten = top_.value < rival;
    const bool settled = settle(allowed, exhausted_ || beaten);
    if (beaten || (last_call ? settled && !near_threshold() : settled || exhausted_)) return;
    if (last_call && (exhausted_ || settled || mesh_is_cheaper(allowed))) {
      if (step_count(top_.at) > 0) refine_mesh(tolerance);
      return;
    }
    const double work = functional_->work();
    exhausted_ = !add_step();
    work_ += functional_->work() - work;
  }
}

void Ladder::check_integration() {
  const double finer = functional_->expand(top_.at.point, accuracy_.depth + 6).value;
  if (mesh_) {
    limit_.error[kValue] +=
        2 * std::abs(finer - functional_->expand(top_.at.point, mesh_depth_).value);
  } else {
    limit_.error[kValue] += std::abs(finer - top_.at.value) * (1 + step_count(top_.at));
  }
  limit_.error[kValue] += 1e-3 * tolerance_ * top_.at.scale;  // what Newton's method may leave
  bound_place();
}

}  // namespace pmle::parisi
