#pragma once
#include <algorithm>
#include <array>
#include <cmath>

#include "search/search.hpp"

namespace pmle::search {

/// The sums over sites that the objective and the constraints depend on:
/// of x_i, x_i^2, [x_i != 0] and truth_i x_i.
enum Total { kSum, kNorm, kCount, kOverlap, kTotals };
using Totals = std::array<double, kTotals>;

inline Totals site_totals(double x, double truth) {
  return {x, x * x, x != 0 ? 1.0 : 0.0, truth * x};
}

inline Totals operator+(Totals first, const Totals& second) {
  for (int k = 0; k < kTotals; ++k) first[k] += second[k];
  return first;
}

/// How the totals change when one site moves.
inline Totals totals_change(double from, double to, double truth) {
  return {to - from, (to - from) * (to + from), (to != 0 ? 1.0 : 0.0) - (from != 0 ? 1.0 : 0.0),
          truth * (to - from)};
}

/// The part of the problem that depends on x through its totals. With P = sum_{i<j} x_i x_j it is
///   pair P + pair_square P^2 + ridge sum^2 / 2 - quartic (norm^2 - sum_i x_i^4) / 2
///     - penalty (overlap - target)^2 / 2.
struct TotalTerms {
  double pair = 0;
  double pair_square = 0;
  double ridge = 0;
  double quartic = 0;
  double penalty = 0, target = 0;
  std::array<Range, kTotals> windows;

  static double pairs(const Totals& totals) {
    return (totals[kSum] * totals[kSum] - totals[kNorm]) / 2;
  }

  /// The change in value, in a form that does not cancel when the step is small.
  /// `fourth` is the change in sum_i x_i^4.
  [[nodiscard]] double gain(const Totals& totals, const Totals& step, double fourth) const {
    const double square = step[kSum] * (2 * totals[kSum] + step[kSum]);
    const double more_pairs = (square - step[kNorm]) / 2;
    return more_pairs * (pair + pair_square * (2 * pairs(totals) + more_pairs)) +
           ridge * square / 2 -
           quartic * (step[kNorm] * (2 * totals[kNorm] + step[kNorm]) - fourth) / 2 -
           penalty * step[kOverlap] * (totals[kOverlap] - target + step[kOverlap] / 2);
  }

  /// How far the totals lie outside their windows; zero if they are feasible.
  [[nodiscard]] double violation(const Totals& totals) const {
    double distance = 0;
    for (int k = 0; k < kTotals; ++k) {
      distance += std::max({windows[k].low - totals[k], totals[k] - windows[k].high, 0.0});
    }
    return distance;
  }

  [[nodiscard]] bool constrained() const {
    return std::ranges::any_of(windows, [](const Range& range) { return range.bounded(); });
  }
  [[nodiscard]] bool trivial() const {
    return pair == 0 && pair_square == 0 && ridge == 0 && quartic == 0 && penalty == 0 &&
           !constrained();
  }
};

}  // namespace pmle::search
