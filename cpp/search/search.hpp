#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "common/monitor.hpp"
#include "operator/operator.hpp"
#include "search/constants.hpp"

namespace pmle::search {

struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  /// On both sides.
  [[nodiscard]] bool bounded() const { return high - low < Range().high; }
};

/// What each entry of x may be.
struct Space {
  std::vector<double> values = {-1, 1};  // sorted; the two ends of an interval
  bool interval = false;
  std::optional<int> size = {};  // non-zero entries; an upper limit on an interval
  /// A penalty: the cost of each value, or on an interval that of a unit of |x|. One row serves all
  /// sites, or each has its own. It is empty for none.
  std::vector<double> costs = {};

  [[nodiscard]] double low() const { return values.front(); }
  [[nodiscard]] double high() const { return values.back(); }
  /// The largest |x_i|.
  [[nodiscard]] double radius() const { return std::max(-low(), high()); }
  /// Whether x_i^2 is the same at every point.
  [[nodiscard]] bool one_modulus() const {
    return !interval && (values.size() == 1 || (values.size() == 2 && low() == -high()));
  }
  [[nodiscard]] double nearest(double x) const {
    if (!(x > low())) return low();
    if (interval || x >= high()) return std::min(x, high());
    const auto above = std::ranges::lower_bound(values, x);
    return *above - x <= x - above[-1] ? *above : above[-1];
  }

  [[nodiscard]] bool penalised() const { return !costs.empty(); }
  [[nodiscard]] std::size_t costs_per_site() const { return interval ? 1 : values.size(); }
  /// Site i's row of a penalty.
  [[nodiscard]] const double* costs_of(int i) const {
    return costs.data() + (costs.size() > costs_per_site() ? i * costs_per_site() : 0);
  }
  /// Of a point of the space, at site i.
  [[nodiscard]] double cost(int i, double x) const {
    if (costs.empty()) return 0;
    if (interval) return *costs_of(i) * std::abs(x);
    return costs_of(i)[std::lower_bound(values.begin(), values.end() - 1, x) - values.begin()];
  }
  [[nodiscard]] double total_cost(std::span<const double> x) const {
    double sum = 0;
    for (std::size_t i = 0; penalised() && i < x.size(); ++i)
      sum += cost(static_cast<int>(i), x[i]);
    return sum;
  }
  /// The u that maximises -(u - x)^2 / 2 - step cost(u) on the line: soft thresholding.
  [[nodiscard]] double shrunk(int i, double x, double step) const {
    return costs.empty() ? x : x - std::clamp(x, -step * *costs_of(i), step * *costs_of(i));
  }
};

/// Maximise, over x in the space,
///   sum_{i<j} (J_ij x_i x_j - (quartic + K_ij) x_i^2 x_j^2) + field . x + diagonal . x^2
///     + ridge n mean(x)^2 / 2 + pair_square (sum_{i<j} x_i x_j)^2 - sum_i cost_i(x_i).
struct Objective {
  Couplings couplings;                // J
  std::optional<Couplings> quartics;  // K
  double quartic = 0;
  std::span<const double> field, diagonal;  // n, or empty
  double ridge = 0;
  double pair_square = 0;

  Space space;
  std::span<const double> truth;         // n, or empty without a window on the overlap
  Range norm, overlap, mean;             // of |x|^2 / n, x . truth / n and mean(x)
  std::optional<double> overlap_target;  // with it, -(x . truth - target)^2 / 2 is a further term

  /// Subtracts weight x_i^2 x_j^2 at each pair that the couplings observe.
  void set_observed_quartic(double weight) {
    if (couplings.missing && weight != 0) {
      quartics = {couplings.matrix, 0, {.offset = -weight}, true, true};
    } else {
      quartic = weight;
    }
  }
};

/// On two values x^2 = (low + high) x - low high. This adds diagonal . x^2 to the field in that
/// way, and returns the constant.
inline double fold_squares(std::span<const double> diagonal, double low, double high,
                           std::span<double> field) {
  double constant = 0;
  for (std::size_t i = 0; i < diagonal.size(); ++i) {
    field[i] += (low + high) * diagonal[i];
    constant -= low * high * diagonal[i];
  }
  return constant;
}

struct Options {
  double effort = 1;
  std::optional<int> restarts;
  std::span<const double> starts;  // count x n, in the space
  std::uint64_t seed = 0;
  int threads = 1;
  bool exact = false;
  /// Whether the best state is the answer. A fit refines it on an objective of its own, so for a
  /// fit the search neither looks for penalties nor tries every pair of moves.
  bool final = true;
  double time_limit = Monitor::kNoLimit;  // on the monitor's clock
  Tuning tuning;
};

enum class Status { optimal, heuristic, time_limit };

struct Result {
  std::vector<double> x;
  double value = 0;
  Status status = Status::heuristic;
  std::vector<double> restart_states;  // runs x n
  std::vector<double> restart_values;  // -infinity where a run ended infeasible
};

/// Throws std::invalid_argument if a matrix is not finite and symmetric, or if no feasible x
/// is found, and std::overflow_error if the maximum is beyond float64.
Result maximize(const Objective& objective, const Options& options, Monitor& monitor);

double value_at(const Objective& objective, std::span<const double> x, Monitor& monitor);

}  // namespace pmle::search
