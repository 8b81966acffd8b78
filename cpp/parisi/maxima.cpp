#include "parisi/maxima.hpp"

#include <algorithm>
#include <cmath>

#include "parisi/continuation.hpp"
#include "parisi/grid.hpp"
#include "parisi/images.hpp"
#include "parisi/rsb_sequence.hpp"

namespace pmle::parisi {
namespace {

constexpr double kRoughTolerance = 3e-3;
constexpr double kAllowance = 2e-3;  // between two places that count as one, over their range

/// Whether two sets of quantities are one maximum.
bool same_place(const Functional& functional, const Quantities& a, const Quantities& b,
                Reflection signs) {
  const double norm = std::max(a[kNormQuantity], b[kNormQuantity]);
  const auto near = [&](Quantity quantity, double sign, double size) {
    return std::abs(a[quantity] - sign * b[quantity]) <= kAllowance * size;
  };
  return near(kNormQuantity, 1, norm) &&
         near(kOverlapQuantity, signs[0], functional.reach(kOverlapOuter, norm)) &&
         near(kMeanQuantity, signs[1], functional.reach(kMeanOuter, norm));
}

/// Whether the constraints lie in C. There the noise alone has a maximum of 0 or more, and outside
/// the multipliers drive it to -infinity.
bool feasible(const Problem& problem, Monitor& monitor) {
  if (!problem.may_leave_domain()) return true;
  const Problem bare{.rows = problem.rows.unpenalised(),
                     .covariance = {{{2, 0.5}}},
                     .norm = problem.norm,
                     .overlap = {.fixed = problem.overlap.fixed},
                     .mean = {.fixed = problem.mean.fixed},
                     .plain_norm = problem.plain_norm};
  Functional functional(bare, monitor);
  const double norm = problem.norm.value_or(1);
  const Accuracy accuracy{
      .depth = 20, .tolerance = 1e-9, .floor = functional.norm_varies() ? -10 : -1e-4 * norm};
  const Point start{.norm = norm, .mu = functional.least_norm() < 1 ? -0.5 : 0, .path = {}};
  return std::isfinite(replica_symmetric(functional, start, accuracy).value);
}

/// The local maxima, each followed through its own sequence of steps.
class Candidates {
 public:
  Candidates(Functional& functional, Functional& roaming, const Options& options)
      : functional_(functional),
        roaming_(roaming),
        options_(options),
        reflections_(reflections(functional)) {}

  /// A value that the global maximum surely reaches.
  [[nodiscard]] double assured() const {
    double value = functional_.problem().may_vanish ? 0 : -kInfinity;
    for (const RsbSequence& sequence : sequences_) value = std::max(value, sequence.lower_bound(3));
    return value;
  }

  [[nodiscard]] double scale() const {
    return sequences_.empty() ? 0 : sequences_.front().top().at.scale;
  }

  /// The S of the best maximum. It can lie on a narrow peak or at an end of its range, where the
  /// grid's rows straddle it and the slope in S hides what M and v could gain.
  [[nodiscard]] std::optional<double> best_norm() const {
    if (sequences_.empty() || !functional_.norm_varies()) return std::nullopt;
    const auto value = [](const RsbSequence& each) { return each.top().value; };
    return std::ranges::max_element(sequences_, {}, value)->top().at.point.norm;
  }

  void climb_from(const Saddle& peak) {
    const Saddle saddle = ascend(roaming_, peak, kAscent);
    const bool lost =
        !std::isfinite(saddle.value) || saddle.value + 2e-3 * saddle.at.scale < rival();
    if (lost && saddle.at.point.norm <= kFarNorm)
      return;  // one that left C starts again at its end
    if (known(saddle.quantities(), step_count(saddle.at), sequences_.size())) return;
    sequences_.emplace_back(functional_, saddle, options_.tolerance, options_.steps);
    sequences_.back().refine(std::max(kRoughTolerance, 2 * options_.tolerance), rival());
    climb_opposite(saddle, Saddle(sequences_.back().top()));
  }

  std::vector<RsbSequence>& finish() {
    const auto value = [](const RsbSequence& sequence) {
      return sequence.limit().estimate[kValue];
    };
    std::ranges::stable_sort(sequences_, std::greater(), value);
    double reached = -kInfinity;
    for (std::size_t i = 0; i < sequences_.size();) {
      RsbSequence& sequence = sequences_[i];
      if (!repeats(i))
        sequence.refine(options_.tolerance, options_.thorough ? -kInfinity : reached);
      if (repeats(i) || !admissible(sequence.best())) {
        sequences_.erase(sequences_.begin() + static_cast<Index>(i));
      } else {
        sequences_[i++].check_integration();
        reached = std::max(reached, sequence.lower_bound(1));
      }
    }
    std::ranges::stable_sort(sequences_, std::greater(), value);
    return sequences_;
  }

 private:
  [[nodiscard]] double rival() const { return options_.thorough ? -kInfinity : assured(); }

  /// Steps can split a maximum at M = 0 or v = 0 into two of unequal height, and rounding decides
  /// which of them a sequence follows. This climbs the other.
  void climb_opposite(const Saddle& first, const Saddle& last) {
    if (step_count(last.at) <= step_count(first.at)) return;
    for (const int dual : {kOverlapOuter, kMeanOuter}) {
      const double near = kAllowance * functional_.reach(dual, last.at.point.norm);
      Point point = last.point();
      if (std::abs(first.point().duals[dual]) > near || std::abs(point.duals[dual]) <= near)
        continue;
      Quantities opposite = last.quantities();
      opposite[dual == kOverlapOuter ? kOverlapQuantity : kMeanQuantity] *= -1;
      point.duals[dual] *= -1;
      if (known(opposite, step_count(last.at), sequences_.size())) continue;
      if (auto start = roaming_.try_expand(point, kAscent.depth))
        climb_from(descend(roaming_, std::move(*start), kAscent));
    }
  }

  /// Constraints just outside C can pass for its boundary, until the noise's share turns negative.
  [[nodiscard]] bool admissible(const Saddle& saddle) const {
    const Problem& problem = functional_.problem();
    const bool counted = problem.zero_temperature() || !problem.rows.any_interval();
    // At an end of C, a free S is a little off, and so is its penalty.
    const double penalty = std::abs(problem.norm_penalty(saddle.at.point.norm) -
                                    problem.square(saddle.at.moments[kSquareMoment]));
    const double doubt = 1e-4 * (saddle.at.scale + (functional_.norm_varies() ? penalty : 0));
    return std::isfinite(saddle.value) &&
           !(counted && problem.may_leave_domain() && saddle.at.disorder < -doubt);
  }

  /// Whether one of the first `count` sequences passed through this point.
  [[nodiscard]] bool known(const Quantities& quantities, int steps, std::size_t count) const {
    return std::any_of(sequences_.begin(), sequences_.begin() + static_cast<Index>(count),
                       [&](const RsbSequence& sequence) {
                         const Quantities* passed =
                             sequence.at_steps(std::min(steps, step_count(sequence.top().at)));
                         return passed != nullptr &&
                                std::ranges::any_of(reflections_, [&](Reflection signs) {
                                  return same_place(functional_, quantities, *passed, signs);
                                });
                       });
  }

  [[nodiscard]] bool repeats(std::size_t index) const {
    const Saddle& top = sequences_[index].top();
    return known(top.quantities(), step_count(top.at), index);
  }

  Functional& functional_;
  Functional& roaming_;
  Options options_;
  std::vector<Reflection> reflections_;
  std::vector<RsbSequence> sequences_;
};

void search_grid(Functional& functional, const Options& options, Candidates& candidates,
                 Monitor& monitor) {
  Grid grid(functional, options.thorough);
  double progress = 0;
  const auto climb_from_peaks = [&] {
    monitor.set_progress(progress += 0.12);
    for (const Saddle* peak : grid.fresh_peaks()) candidates.climb_from(*peak);
  };
  climb_from_peaks();
  if (grid.extend(candidates.assured())) climb_from_peaks();
  if (const std::optional<double> norm = candidates.best_norm()) {
    grid.add_lone_row(*norm);
    climb_from_peaks();
  }
  // A fitted offset spares constant vectors its penalty, so each can have a narrow peak.
  if (const Problem& problem = functional.problem();
      problem.mean.higher > 0 && functional.norm_varies() && !problem.rows.any_interval()) {
    grid.add_constants();
    climb_from_peaks();
  }
  // Steps change the landscape, and can raise a maximum that was not there without them.
  for (const auto& [steps, margin] : {std::pair{1, 0.02}, {3, 0.001}}) {
    const bool searched = functional.norm_varies() || functional.uses(kOverlapOuter) ||
                          functional.uses(kMeanOuter) || functional.outer(kSquare);
    if (!searched || options.steps == 0) break;
    const double least =
        candidates.assured() - candidates.scale() * margin * (options.thorough ? 100 : 1);
    grid.refine(std::min(steps, options.steps.value_or(steps)), least);
    climb_from_peaks();
  }
}

}  // namespace

std::vector<Maximum> local_maxima(const Problem& problem, const Options& options,
                                  Monitor& monitor) {
  if (!feasible(problem, monitor)) return {};
  Functional functional(problem, monitor);
  Functional roaming(problem, monitor, Functional::Purpose::kRoaming);
  Candidates candidates(functional, roaming, options);
  if (needs_continuation(functional)) {
    for (const Point& point : continued_peaks(functional, options.thorough, monitor)) {
      candidates.climb_from(minimise(roaming, point, kAscent));
    }
  } else {
    search_grid(roaming, options, candidates, monitor);
  }
  roaming.release();
  std::vector<Maximum> maxima;
  for (RsbSequence& sequence : candidates.finish()) {
    Maximum maximum = described(problem, sequence);
    // Whichever of the maxima that tie comes first in the end needs its bounds.
    if (options.certificate_width &&
        (maxima.empty() || maximum.bounds.upper >= maxima[0].value() - maxima[0].error()))
      sequence.certify(*options.certificate_width, maximum);
    append_images(functional, sequence, maximum, maxima);
  }
  return maxima;
}

}  // namespace pmle::parisi
