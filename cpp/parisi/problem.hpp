#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "parisi/covariance.hpp"
#include "parisi/rows.hpp"

namespace pmle::parisi {

/// A small whole power, which std::pow would take far longer over.
inline double raised(double base, int power) {
  double product = 1;
  for (int i = 0; i < power; ++i) product *= base;
  return product;
}

/// The term quadratic z^2 / 2 + higher z^power / power in a moment z, which may be held fixed.
struct Term {
  double quadratic = 0;
  double higher = 0;
  std::optional<double> fixed = {};
  int power = 4;
  double side = 0;  // if not 0, the higher term acts only where z has this sign

  /// coefficient z^power / power.
  static Term monomial(double coefficient, int power) {
    return power == 2 ? Term{coefficient} : Term{0, coefficient, {}, power};
  }

  /// The higher term's coefficient at z.
  [[nodiscard]] double higher_at(double z) const { return side * z < 0 ? 0 : higher; }
  [[nodiscard]] double operator()(double z) const {
    return z * z * (quadratic / 2 + higher_at(z) * raised(z, power - 2) / power);
  }
  /// The curvature that sets the size of steps near z.
  [[nodiscard]] double stiffness(double z) const {
    return quadratic != 0 ? quadratic : (power - 1) * higher * raised(z, power - 2);
  }
  /// The most that it is worth for |z| up to `reach`, if its parts do not cancel.
  [[nodiscard]] double bound(double reach) const {
    const double rising = power % 2 == 0 ? std::max(higher, 0.0) : std::abs(higher);
    return Term{std::max(quadratic, 0.0), rising, {}, power}(reach);
  }
};

/// Maximise, or sum at inverse temperature L, over z:
///   noise(z) + N [overlap(M) + mean(v) + field v + square(R) - b3 S^order / (2 order)],
/// with the rows' own fields and penalties. The noise has covariance N xi(z.z' / N). `Scaling`
/// makes the greatest S 1, and leaves the penalty on R to b3 wherever R is a multiple of S.
struct Problem {
  Rows rows;
  Covariance covariance;
  double b3 = 0;
  std::optional<double> norm;
  Term overlap;
  Term mean;
  double field = 0;
  double inverse_temperature = kInfinity;
  int order = 2;
  Term square = {};
  std::optional<double> plain_norm = {};  // a fixed E x^2
  /// Maxima with S outside this range are not looked for.
  double least_norm = 1e-40;
  double greatest_norm = kInfinity;
  /// Whether x = 0 may be best. A matrix's noise otherwise makes a few entries worth while.
  bool may_vanish = false;

  [[nodiscard]] bool zero_temperature() const { return inverse_temperature == kInfinity; }
  /// The term in S, with its sign changed. Each derivative in log S multiplies it by the order.
  [[nodiscard]] double norm_penalty(double s) const { return b3 * raised(s, order) / (2 * order); }
  /// Whether the constraints could lie outside C, or on its boundary.
  [[nodiscard]] bool may_leave_domain() const {
    const bool sized = norm || plain_norm;
    return overlap.fixed || (norm && plain_norm) ||
           (mean.fixed &&
            (sized || *mean.fixed <= rows.extreme_mean(-1) || *mean.fixed >= rows.extreme_mean(1)));
  }
};

/// A stretch of time on which m is constant, and in which the field gains this variance.
struct Cell {
  double variance;
  double height;
};

}  // namespace pmle::parisi
