#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <vector>

#include "parisi/covariance.hpp"

namespace pmle::parisi {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNotANumber = std::numeric_limits<double>::quiet_NaN();

/// The set Omega: increasing values, or the interval between two.
struct Space {
  std::vector<double> values;
  bool interval = false;

  [[nodiscard]] double radius() const { return std::max(-values.front(), values.back()); }
  [[nodiscard]] double range() const { return values.back() - values.front(); }
  [[nodiscard]] double nearest(double x) const {
    if (interval) return std::clamp(x, values.front(), values.back());
    return std::ranges::min(values, {}, [x](double value) { return std::abs(value - x); });
  }
  [[nodiscard]] double least_norm() const { return nearest(0) * nearest(0); }
  [[nodiscard]] bool symmetric() const {
    return std::equal(values.begin(), values.end(), values.rbegin(),
                      [](double value, double image) { return value == -image; });
  }
  [[nodiscard]] double least_gap() const {
    double gap = kInfinity;
    for (std::size_t i = 1; i < values.size(); ++i) gap = std::min(gap, values[i] - values[i - 1]);
    return gap;
  }
};

/// A law with increasing atoms.
struct Law {
  std::vector<double> atoms;
  std::vector<double> weights;
};

/// All that a row brings to the formula: one site problem. S, m, the noise and the multipliers are
/// not its own, and all that the solver reads from it is an average over its rows.
struct Rows {
  Space space;
  Law signal;
  bool symmetric_signal = false;

  [[nodiscard]] double signal_mean() const {
    const auto& [atoms, weights] = signal;
    return symmetric_signal ? 0
                            : std::inner_product(atoms.begin(), atoms.end(), weights.begin(), 0.0);
  }
  /// E x0^2.
  [[nodiscard]] double signal_power() const {
    return std::inner_product(signal.atoms.begin(), signal.atoms.end(), signal.weights.begin(), 0.0,
                              std::plus(), [](double x, double weight) { return weight * x * x; });
  }
  /// The largest |x0|.
  [[nodiscard]] double signal_peak() const {
    return std::max(-signal.atoms.front(), signal.atoms.back());
  }
};

/// The term quadratic z^2 / 2 + quartic z^4 / 4 in z = M or z = v, which may be held fixed.
struct Term {
  double quadratic = 0;
  double quartic = 0;
  std::optional<double> fixed = {};

  [[nodiscard]] double operator()(double z) const {
    return z * z * (quadratic / 2 + quartic * z * z / 4);
  }
};

/// Maximise, or sum at inverse temperature L, over x in space^N:
///   noise(x) + N [overlap(M) + mean(v) + field v - b3 S^2 / 4],
/// where the noise has covariance N xi(x.x' / N). `Scaling` makes the largest |x| 1.
struct Problem {
  Rows rows;
  Covariance covariance;
  double b3 = 0;
  std::optional<double> norm;
  Term overlap;
  Term mean;
  double field = 0;
  double inverse_temperature = kInfinity;
  /// Maxima with S outside this range are not looked for.
  double least_norm = 1e-40;
  double greatest_norm = kInfinity;
};

/// A stretch of time on which m is constant, and in which the field gains this variance.
struct Cell {
  double variance;
  double height;
};

}  // namespace pmle::parisi
