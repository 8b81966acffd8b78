#pragma once
#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "parisi/covariance.hpp"

namespace pmle::parisi {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The set Omega: two or more increasing values, or the interval between two.
struct Space {
  std::vector<double> values;
  bool interval = false;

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
/// where the noise has covariance N xi(x.x' / N). Scale x so that its largest modulus is 1.
struct Problem {
  Space space;
  Law signal;
  bool symmetric_signal = false;
  Covariance covariance;
  double b3 = 0;
  std::optional<double> norm;
  Term overlap;
  Term mean;
  double field = 0;
  double inverse_temperature = kInfinity;
  /// Maxima with a smaller S are not looked for.
  double least_norm = 1e-40;
};

/// A stretch of time on which m is constant, and in which the field gains this variance.
struct Cell {
  double variance;
  double height;
};

}  // namespace pmle::parisi
