#include "parisi/solve.hpp"

#include <algorithm>
#include <cmath>

#include "parisi/description.hpp"
#include "parisi/grid.hpp"
#include "parisi/ladder.hpp"
#include "parisi/quieting.hpp"

namespace pmle::parisi {
namespace {

constexpr double kRoughTolerance = 3e-3;

/// Whether two sets of readings are one maximum.
bool same_place(const Functional& functional, const Readings& a, const Readings& b,
                Reflection signs) {
  constexpr double kAllowance = 2e-3;
  const double norm = std::max(a[kNormReading], b[kNormReading]);
  const auto near = [&](Reading reading, double sign, double size) {
    return std::abs(a[reading] - sign * b[reading]) <= kAllowance * size;
  };
  return near(kNormReading, 1, norm) &&
         near(kOverlapReading, signs[0], functional.reach(kOverlapOuter, norm)) &&
         near(kMeanReading, signs[1], functional.reach(kMeanOuter, norm));
}

/// Whether the constraints could lie outside C.
bool in_doubt(const Problem& problem) {
  const std::optional<double>& mean = problem.mean.fixed;
  const auto& values = problem.space.values;
  return problem.overlap.fixed ||
         (mean && (problem.norm || *mean <= values.front() || *mean >= values.back()));
}

/// Whether the constraints lie in C. There the noise alone has a maximum of 0 or more, and outside
/// the multipliers drive it to -infinity.
bool feasible(const Problem& problem, Monitor& monitor) {
  if (!in_doubt(problem)) return true;
  const Problem bare{problem.space,
                     problem.signal,
                     false,
                     {{{2, 0.5}}},
                     0,
                     problem.norm,
                     {.fixed = problem.overlap.fixed},
                     {.fixed = problem.mean.fixed}};
  Functional functional(bare, monitor);
  const double norm = problem.norm.value_or(1);
  const Accuracy accuracy{
      .depth = 20, .tolerance = 1e-9, .floor = functional.norm_varies() ? -10 : -1e-4 * norm};
  const Point start{.norm = norm, .mu = functional.site().least_norm() < 1 ? -0.5 : 0, .path = {}};
  return std::isfinite(replica_symmetric(functional, start, accuracy).value);
}

/// The local maxima, each followed up its own ladder.
class Candidates {
 public:
  Candidates(Functional& functional, Functional& roaming, const Options& options)
      : functional_(functional),
        roaming_(roaming),
        options_(options),
        reflections_(reflections(functional)) {}

  /// A value that the global maximum surely reaches.
  [[nodiscard]] double assured() const {
    double value = -kInfinity;
    for (const Ladder& ladder : ladders_) value = std::max(value, ladder.lower_bound(3));
    return value;
  }

  [[nodiscard]] double scale() const {
    return ladders_.empty() ? 0 : ladders_.front().top().at.scale;
  }

  void climb_from(const Saddle& peak) {
    const Saddle saddle = ascend(roaming_, peak, kAscent);
    if (!std::isfinite(saddle.value) || saddle.value + 2e-3 * saddle.at.scale < rival()) return;
    if (known(saddle.readings(), step_count(saddle.at), ladders_.size())) return;
    ladders_.emplace_back(functional_, saddle, options_.tolerance, options_.steps);
    ladders_.back().climb(std::max(kRoughTolerance, 2 * options_.tolerance), rival());
  }

  std::vector<Ladder>& finish() {
    const auto value = [](const Ladder& ladder) { return ladder.limit().estimate[kValue]; };
    std::ranges::stable_sort(ladders_, std::greater(), value);
    double reached = -kInfinity;
    for (std::size_t i = 0; i < ladders_.size();) {
      Ladder& ladder = ladders_[i];
      if (!repeats(i)) ladder.climb(options_.tolerance, options_.thorough ? -kInfinity : reached);
      if (repeats(i) || !admissible(ladder.best())) {
        ladders_.erase(ladders_.begin() + static_cast<Index>(i));
      } else {
        ladders_[i++].check_integration();
        reached = std::max(reached, ladder.lower_bound(1));
      }
    }
    std::ranges::stable_sort(ladders_, std::greater(), value);
    return ladders_;
  }

 private:
  [[nodiscard]] double rival() const { return options_.thorough ? -kInfinity : assured(); }

  /// Constraints just outside C can pass for its boundary, until the noise's share turns negative.
  [[nodiscard]] bool admissible(const Saddle& saddle) const {
    const Problem& problem = functional_.problem();
    const bool counted = functional_.site().frozen() || !problem.space.interval;
    // At an end of C, a free S is a little off, and so is its penalty.
    const double penalty = std::abs(problem.b3) * std::pow(saddle.at.point.norm, 2) / 4;
    const double doubt = 1e-4 * (saddle.at.scale + (functional_.norm_varies() ? penalty : 0));
    return std::isfinite(saddle.value) &&
           !(counted && in_doubt(problem) && saddle.at.disorder < -doubt);
  }

  /// Whether one of the first `count` ladders passed through this point.
  [[nodiscard]] bool known(const Readings& readings, int steps, std::size_t count) const {
    return std::any_of(
        ladders_.begin(), ladders_.begin() + static_cast<Index>(count), [&](const Ladder& ladder) {
          const Readings* passed = ladder.at_steps(std::min(steps, step_count(ladder.top().at)));
          return passed != nullptr && std::ranges::any_of(reflections_, [&](Reflection signs) {
                   return same_place(functional_, readings, *passed, signs);
                 });
        });
  }

  [[nodiscard]] bool repeats(std::size_t index) const {
    const Saddle& top = ladders_[index].top();
    return known(top.readings(), step_count(top.at), index);
  }

  Functional& functional_;
  Functional& roaming_;
  Options options_;
  std::vector<Reflection> reflections_;
  std::vector<Ladder> ladders_;
};

void search_grid(Functional& functional, const Options& options, Candidates& candidates,
                 Monitor& monitor) {
  Grid grid(functional, options.thorough);
  double progress = 0;
  const auto climb_from_peaks = [&] {
    monitor.set_progress(progress += 0.15);
    for (const Saddle* peak : grid.fresh_peaks()) candidates.climb_from(*peak);
  };
  climb_from_peaks();
  if (grid.extend(candidates.assured())) climb_from_peaks();
  // Steps change the landscape, and can raise a maximum that was not there without them.
  for (const auto& [steps, margin] : {std::pair{1, 0.02}, {3, 0.001}}) {
    const bool searched =
        functional.norm_varies() || functional.uses(kOverlapOuter) || functional.uses(kMeanOuter);
    if (!searched || options.steps == 0) break;
    const double least =
        candidates.assured() - candidates.scale() * margin * (options.thorough ? 100 : 1);
    grid.refine(std::min(steps, options.steps.value_or(steps)), least);
    climb_from_peaks();
  }
}

}  // namespace

std::vector<Maximum> solve(const Problem& problem, const Options& options, Monitor& monitor) {
  if (!feasible(problem, monitor)) return {};
  Functional functional(problem, monitor);
  Functional roaming(problem, monitor, Functional::Purpose::kRoaming);
  Candidates candidates(functional, roaming, options);
  if (needs_quieting(functional)) {
    for (const Point& point : quieted_peaks(functional, options.thorough, monitor)) {
      candidates.climb_from(minimise(roaming, point, kAscent));
    }
  } else {
    search_grid(roaming, options, candidates, monitor);
  }
  std::vector<Maximum> maxima;
  for (const Ladder& ladder : candidates.finish()) append_images(functional, ladder, maxima);
  return maxima;
}

}  // namespace pmle::parisi
