#include "parisi/rsb_sequence.hpp"

#include <algorithm>
#include <cmath>

#include "parisi/constants.hpp"
#include "parisi/grid.hpp"
#include "parisi/halving.hpp"

namespace pmle::parisi {
namespace {

constexpr int kMaxSteps = 48;

/// Extrapolation magnifies errors, so each level is solved well beyond the tolerance.
Accuracy accuracy_for(double tolerance) {
  const double relative = std::clamp(1e-4 * tolerance, 1e-16, 1e-9);
  return {.depth = std::min(1.15 * -std::log(relative) - 3, 40.0),
          .tolerance = relative,
          .placed = true};
}

}  // namespace

RsbSequence::RsbSequence(Functional& functional, const Saddle& start, double tolerance,
                         std::optional<int> most_steps)
    : functional_(&functional),
      accuracy_(accuracy_for(tolerance)),
      tolerance_(tolerance),
      most_steps_(most_steps) {
  // The penalty on the slope in S lets a search end outside C, where m runs away.
  Point point = start.point();
  if (functional.norm_varies()) point.norm = std::clamp(point.norm, functional.least_norm(), 1.0);
  push(solve_from(point));
}

Saddle RsbSequence::solve_from(const Point& point, double expected_gain) {
  // A level that gains much is far from the last, and need not be as exact.
  Accuracy accuracy = accuracy_;
  if (expected_gain > 0 && !most_steps_) {
    accuracy.tolerance =
        std::max(accuracy.tolerance, std::min(1e-5 * expected_gain / top_.at.scale, 1e-9));
  }
  return pruned(*functional_,
                ascend(*functional_, minimise(*functional_, point, accuracy), accuracy), accuracy_);
}

void RsbSequence::push(Saddle saddle) {
  if (!history_.empty() && step_count(saddle.at) != step_count(top_.at) + 1) {
    optima_.clear();
    history_.clear();
  }
  top_ = std::move(saddle);
  optima_.push_back(top_.point());
  history_.push_back(top_.quantities());
  survey_.reset();
  optimality_.reset();
  limit_ = {history_.back(), Quantities(history_.back().size(), kInfinity)};
}

const Quantities* RsbSequence::at_steps(int steps) const {
  const Index index = std::ssize(history_) - 1 - (step_count(top_.at) - steps);
  return index >= 0 && index < std::ssize(history_) ? &history_[index] : nullptr;
}

const Survey& RsbSequence::surveyed() {
  if (!survey_) {
    survey_ = survey(*functional_, top_, accuracy_.depth, 0.03 * tolerance_ * top_.at.scale,
                     optimality_ ? optimality_->fit.worst : std::nullopt);
    unstable_ = unstable_ || survey_->gain > 10 * top_.error();
  }
  return *survey_;
}

const Optimality& RsbSequence::tested() {
  if (!optimality_) {
    optimality_ =
        test_optimality(*functional_, top_, accuracy_.depth, 0.01 * tolerance_ * top_.at.scale);
    // The gap is of second order just past a transition, but moving all of m is of the first.
    const double rounding = 10 * (top_.error() + accuracy_.tolerance * top_.at.scale);
    const double heat = top_.at.warm ? functional_->problem().inverse_temperature : 0;
    // In heat the replicon can be of second order in the distance from a transition.
    const double marginal = top_.at.warm ? -1e-9 : -1e-7;
    unstable_ = optimality_->replicon < marginal || heat * optimality_->fit.violation > rounding;
    survey_.reset();  // the next one knows where to look
  }
  return *optimality_;
}

/// Where m reaches down to t = 0, the susceptibility there is off by about a quarter of the first
/// share squared. That decides whether M = 0 is stable.
bool RsbSequence::near_threshold() const {
  const auto& shares = top_.at.point.path.shares;
  return step_count(top_.at) > 0 && shares[0] < 1.5 * shares[1] &&
         top_.stability < shares[0] * shares[0];
}

/// Detail narrower than an end cell is invisible to extrapolation. This bounds its effect, given
/// the error that all the cells leave.
double RsbSequence::unresolved(double remainder) const {
  const Problem& problem = functional_->problem();
  const Expansion& at = top_.at;
  const auto& shares = at.point.path.shares;
  const auto& values = problem.rows.typical().space.values;
  const double norm = at.point.norm;
  const double rate = problem.covariance.at(2, norm);
  const double deviation = std::sqrt(rate * norm * shares[shares.size() - (at.warm ? 2 : 1)]);
  const double range = values.back() - values.front();
  const double gap = problem.rows.typical().space.least_gap();

  // Kinks of different heights each have their own range of steps, with bends in the law between.
  const double mu = problem.rows.typical().mu(at.mu, at.nu, at.tau);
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
  if ((problem.rows.typical().space.interval || values.size() > 2) &&
      -2 * mu * gap < 6 * deviation) {  // kinks lie close
    const double final_mu = std::min(mu - rate * at.observables.susceptibility / 2, 0.0);
    share = std::max(share, std::min(std::pow(-4 * final_mu * range / deviation, 3), 1.0));
  }
  return share * remainder / (step_count(at) + 1) + hidden_sliver(problem, at);
}

/// Adding steps one by one goes on until it has cost half of what a fine mesh would.
bool RsbSequence::mesh_is_cheaper(double allowed) const {
  const int steps = step_count(top_.at);
  if (steps < 3 || history_.size() < 2) return false;
  const double remainder = (history_[history_.size() - 2][kValue] - top_.value) * steps / 4;
  const double cells =
      2.3 * (steps + 1) * std::pow(std::max(remainder / (10 * allowed), 1.0), 0.25);
  if (cells > kMaxMeshCells) return false;
  const bool hopeless = near_threshold() || unresolved(remainder) > allowed;
  return work_ > (hopeless ? 0.3 : 4) * cells * cells;
}

void RsbSequence::refine_mesh(double tolerance) {
  const bool soft = near_threshold();
  const Accuracy accuracy{accuracy_.depth - 3,
                          std::max(accuracy_.tolerance, std::min(1e-3 * tolerance, 1e-9))};
  std::optional<Halving> halving =
      halve_until(*functional_, top_, accuracy, tolerance * top_.at.scale, soft);

  if (halving && (soft || halving->limit.error[kValue] < limit_.error[kValue])) {
    limit_ = halving->limit;
    mesh_ = std::move(halving->saddle);
    mesh_depth_ = accuracy.depth;
  }
}

/// S, M and v are no better known than Newton's method left them, or than the value is.
void RsbSequence::bound_place() {
  const Saddle& saddle = best();
  const double norm = saddle.at.point.norm;
  double relative = limit_.error[kValue] / saddle.at.scale *
                        (step_count(saddle.at) == 0 ? kSymmetricPlaceCaution : kPlaceCaution) +
                    0.1 * tolerance_;
  if (const auto& shares = saddle.at.point.path.shares;
      mesh_ && near_threshold() && saddle.stability < shares[0] * shares[0]) {
    relative += 2 * std::pow(shares[0], 1.5);
  }
  // Where only the noise holds S in place, it is far softer than the value's scale says.
  const double softness = limit_.error[kValue] / saddle.stiffness;
  limit_.error[kNormQuantity] += norm * std::min(10 * softness, std::sqrt(2 * softness));
  // In such faint noise, finer steps can also bring a nearly tied value of x into use.
  if (const double noise = functional_->noise_energy(norm);
      functional_->norm_varies() && symmetry_broken() && noise < 0.1 * saddle.at.scale) {
    limit_.error[kNormQuantity] += 0.02 * norm * std::sqrt(limit_.error[kValue] / noise);
  }
  // A soft maximum may belong at 0, unless a reflection makes 0 a stationary point of its own.
  const double most = reflections(*functional_).size() > 1 ? 1.0 / 3 : 1;
  for (Index i = 0; i < 3; ++i) {
    const double unit = i == 0 ? norm : std::sqrt(norm);
    // A soft maximum moves far under a small error in the slope.
    const double size = std::abs(limit_.estimate[kNormQuantity + i]) / unit;
    const double shift =
        10 * limit_.error[kValue] / saddle.at.scale / std::abs(saddle.stability * size);
    limit_.error[kNormQuantity + i] +=
        saddle.drift[i] + unit * (relative + (shift < most * size ? shift : most * size));
  }
}

/// Takes the last value less `gain` for the limit, if this error is smaller than the present one.
void RsbSequence::adopt_if_better(double gain, double error) {
  if (!(error < limit_.error[kValue])) return;
  const Quantities& latest = history_.back();
  const Quantities& before = history_[history_.size() - (history_.size() > 1 ? 2 : 1)];
  const double last_gain = before[kValue] - latest[kValue];
  const double ratio =
      last_gain > 0 ? std::min(kTrialCaution * error / last_gain, step_count(top_.at) + 1.0) : 0;
  limit_.estimate = latest;
  for (std::size_t i = 0; i < latest.size(); ++i)
    limit_.error[i] = ratio * std::abs(latest[i] - before[i]);
  limit_.estimate[kValue] -= gain;
  limit_.error[kValue] = error;
}

/// Sets the limit and its error, and says whether that is within `allowed`. While `proving`, no
/// error is believed until the test of optimality bears it out.
bool RsbSequence::settle(double allowed, bool final, bool proving) {
  const int steps = step_count(top_.at);
  const double noise = top_.error();
  const Quantities& latest = history_.back();
  const double last_gain =
      history_.size() > 1 ? history_[history_.size() - 2][kValue] - latest[kValue] : 0;
  limit_ = extrapolate(history_, steps, noise);
  const double remainder = latest[kValue] - limit_.estimate[kValue];
  if (remainder > 0) {
    const double hidden = unresolved(remainder);
    limit_.error[kValue] += hidden;
    // Fine detail can move the maximum much further than it changes the value.
    for (const Quantity moment : {kNormQuantity, kOverlapQuantity, kMeanQuantity}) {
      limit_.error[moment] += 0.2 * std::sqrt(hidden / top_.at.scale * top_.at.point.norm);
    }
  }
  const bool hopeful = limit_.error[kValue] <= allowed || last_gain * steps / 8 <= allowed;
  if (!hopeful && !final && steps >= 3) return false;

  if (!proving) {
    const double gain = surveyed().gain;
    // Where the law holds, the survey sees about half of what remains.
    limit_.error[kValue] += std::max(0.0, gain - 0.6 * remainder) * kTrialCaution;
    adopt_if_better(gain, (steps == 0 ? kSymmetricTrialCaution : kTrialCaution) * gain + noise);
  } else if (limit_.error[kValue] <= allowed || final || optimality_ ||
             2 * surveyed().gain <= allowed) {
    const LowerBound::Fit& fit = tested().fit;
    limit_.error[kValue] += tested().unexplained(remainder);
    adopt_if_better(fit.expected, fit.gap + noise);
  }
  return limit_.error[kValue] <= allowed;
}

bool RsbSequence::add_step() {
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

void RsbSequence::refine(double tolerance, double rival) {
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
    // Terms that cancel can make a loser's scale, and so its residual, dwarf the winner's lead.
    if (const double needed = std::max(1e-4 * (rival - top_.value) / top_.at.scale, 1e-16);
        beaten && last_call && needed < accuracy_.tolerance / 10) {
      accuracy_.tolerance = needed;
      push(solve_from(top_.point()));
      continue;
    }
    const bool settled = settle(allowed, exhausted_ || beaten, last_call && !beaten);
    if (beaten || (!last_call && (settled || exhausted_))) return;
    // Just past a transition, the first new step is worth showing however little it gains.
    if (settled && top_.at.warm && unstable_ && step_count(top_.at) < 2 && add_step()) continue;
    if (settled && !near_threshold()) return;
    if (last_call && (exhausted_ || settled || mesh_is_cheaper(allowed))) {
      if (step_count(top_.at) > 0) refine_mesh(tolerance);
      if (!mesh_ && !optimality_) settle(allowed, true, true);
      return;
    }
    const double work = functional_->work();
    exhausted_ = !add_step();
    work_ += functional_->work() - work;
  }
}

void RsbSequence::check_integration() {
  // A sequence extrapolates, which magnifies the error of each level. A mesh's is taken as it is.
  const Expansion& at = best().at;
  const double depth = mesh_ ? mesh_depth_ + 3 : accuracy_.depth + 6;
  integration_error_ = std::abs(functional_->expand(at.point, depth).value - at.value) *
                       (mesh_ ? 1.5 : 1 + step_count(at));
  integration_error_ += kNewtonCaution * accuracy_.tolerance * top_.at.scale;
  limit_.error[kValue] += integration_error_;
  bound_place();
  if (const Saddle& saddle = best(); saddle.at.warm) {
    // The value takes in Newton's last step, but the entropy was read before it.
    const double inverse = functional_->problem().inverse_temperature;
    const double stepped =
        functional_->expand(saddle.point(), accuracy_.depth + 6).observables.entropy;
    const double change = stepped - saddle.at.observables.entropy;
    limit_.estimate[kEntropyQuantity] += change;
    limit_.error[kEntropyQuantity] +=
        std::abs(change) + entropy_error(inverse, limit_.error[kValue], saddle.at.scale) / inverse;
  }
}

void RsbSequence::certify(double width, Maximum& maximum) {
  const Accuracy accuracy = accuracy_for(std::min(width, tolerance_));
  const double allowed = width * best().at.scale;
  Saddle saddle = best();
  LowerBounds lower = lower_bounds(*functional_, saddle, 1e-4 * allowed);
  Bracket& bounds = maximum.bounds;
  bounds.upper = evaluated_upper_bound(*functional_, saddle);
  // Where the solve could not meet its own tolerance, a finer mesh only stalls for longer.
  const bool refinable = !most_steps_ && limit_.error[kValue] <= 2 * tolerance_ * best().at.scale;
  double last_width = kInfinity;
  for (int round = 0; round < 4 && refinable; ++round) {
    const double gap = bounds.upper - lower.maximum;
    if (gap <= allowed || gap > std::exchange(last_width, gap) / 1.5) break;
    // A mesh's bound is about twice its true error.
    std::optional<Halving> finer =
        halve_until(*functional_, saddle, accuracy, std::ldexp(1.5 * allowed, -2 * round), false);
    if (!finer) break;
    saddle = std::move(finer->saddle);
    bounds.upper = std::min(bounds.upper, evaluated_upper_bound(*functional_, saddle));
    const LowerBounds found = lower_bounds(*functional_, saddle, 1e-4 * allowed);
    lower = {std::max(lower.maximum, found.maximum),
             std::max(lower.algorithmic, found.algorithmic)};
  }
  bounds.lower = lower.maximum;
  // The witness may stand nearer the peak in S.
  bounds.upper = std::max(bounds.upper, bounds.lower);
  if (!saddle.at.warm)
    maximum.algorithmic = algorithmic_value(*functional_, saddle, bounds, lower.algorithmic);
}

}  // namespace pmle::parisi
