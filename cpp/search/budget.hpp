#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>

#include "operator/numeric.hpp"
#include "search/search.hpp"

namespace pmle::search {

/// How the effort is spent: on one run until that is long enough, and then mostly on more of them.
/// Where the best runs can be continued, that takes up to two thirds of an effort above 1.
struct Budget {
  Budget(const Options& options, int n, bool sparse, bool continues) {
    constexpr double kSteps = 1000;  // of a run at the default effort
    constexpr double kMostRuns = 4096;
    const double default_runs = Budget::default_runs(n, sparse);
    const double default_steps = std::min(kSteps, 50 + 4.0 * n);
    const double effort =
        continues ? clip(1.0, options.effort / 3, options.effort) : options.effort;
    const double wanted = default_runs * std::min(effort, std::pow(effort, 0.7));
    const double most = std::min(kMostRuns, std::max(default_runs, 0x1p22 / n));
    double count = std::floor(clip(wanted, 1.0, most));
    if (count > 2) count -= std::fmod(count, 2);
    steps =
        static_cast<std::int64_t>(clip(effort * default_runs * default_steps / count, 10.0, 1e15));
    runs = options.restarts.value_or(static_cast<int>(count));
    continuations = static_cast<int>(count * (options.effort / effort - 1));
    thorough = count > 1;
    reheats = static_cast<int>(std::min(std::sqrt(options.effort), 4.0));
    forests = static_cast<int>(std::min(static_cast<double>(steps) * runs / 64, 4000.0));
    relaxations = steps / 500 + (thorough ? std::min(50, 1000 / n) : 0);
  }

  /// Small problems are cheap, and their users expect the very best state. In a very large one,
  /// all runs end at nearly the same value.
  static double default_runs(int n, bool sparse) {
    const double fewest_pairs = sparse ? clip(std::round(1e5 / n), 1.0, 4.0) : 4.0;
    return 2 * clip(std::round(4096.0 / n), fewest_pairs, 16.0);
  }

  int runs;
  std::int64_t steps;
  std::int64_t relaxations;  // float64 sweeps that end each run on an interval
  int continuations;         // in all, each as long as a run
  int reheats;               // of each of the best runs on a finite space
  int forests;    // rounds that follow the runs on a sparse matrix, each costing about 20 steps
  bool thorough;  // whether the local search may cost as much as a short run
};

}  // namespace pmle::search
