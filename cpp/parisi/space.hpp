#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

namespace pmle::parisi {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

/// The set Omega: increasing values, or the interval from the first to the last.
struct Space {
  std::vector<double> values;
  bool interval = false;
  /// The penalty at each value, or empty for none. On an interval it is convex, and linear between
  /// the values.
  std::vector<double> costs = {};

  bool operator==(const Space&) const = default;

  [[nodiscard]] double radius() const { return std::max(-values.front(), values.back()); }
  [[nodiscard]] double range() const { return values.back() - values.front(); }
  [[nodiscard]] double nearest(double x) const {
    x = std::clamp(x, values.front(), values.back());
    if (interval) return x;
    return std::ranges::min(values, {}, [x](double value) { return std::abs(value - x); });
  }
  [[nodiscard]] double least_norm() const { return nearest(0) * nearest(0); }
  [[nodiscard]] bool symmetric() const {
    return std::equal(values.begin(), values.end(), values.rbegin(),
                      [](double value, double image) { return value == -image; }) &&
           std::equal(costs.begin(), costs.end(), costs.rbegin());
  }
  /// Between two values; an interval has the one between its ends.
  [[nodiscard]] double least_gap() const {
    if (interval) return range();
    double gap = kInfinity;
    for (std::size_t i = 1; i < values.size(); ++i) gap = std::min(gap, values[i] - values[i - 1]);
    return gap;
  }

  /// The penalty's slope between the values with these indices.
  [[nodiscard]] double cost_slope(std::size_t one, std::size_t other) const {
    return costs.empty() ? 0 : (costs[other] - costs[one]) / (values[other] - values[one]);
  }
  /// The penalty at a point of the space.
  [[nodiscard]] double cost(double x) const {
    if (costs.empty()) return 0;
    const auto above = std::lower_bound(values.begin(), values.end() - 1, x) - values.begin();
    if (above == 0 || values[above] == x) return costs[above];
    // From the nearer end, since the other may be far away.
    const auto from = values[above] - x < x - values[above - 1] ? above : above - 1;
    return costs[from] + (x - values[from]) * cost_slope(above - 1, above);
  }
};

/// A law with increasing atoms.
struct Law {
  std::vector<double> atoms;
  std::vector<double> weights;
};

}  // namespace pmle::parisi
