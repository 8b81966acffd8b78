#pragma once
#include <cmath>
#include <limits>
#include <vector>

namespace pmle::cascade {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// One level of the tree. Its Poisson process has the exponent zeta = height / L, and each of
/// its edges adds a centred Gaussian of this variance to the field.
struct Level {
  double height;
  double variance;
};

/// The function at the leaves: f(y) = log(sum_x exp(L (y x + mu x^2))) / L, over `values` or,
/// with normalised Lebesgue measure, between the two of them. For infinite L it is the maximum.
struct Terminal {
  std::vector<double> values;  ///< increasing
  bool interval = false;
  double mu = 0;
  double inverse_temperature = kInfinity;

  [[nodiscard]] double operator()(double y) const;
  /// The increasing fields at which the maximiser of y x + mu x^2 jumps or meets an end.
  [[nodiscard]] std::vector<double> kinks() const;
};

/// E log(sum_a v_a exp(L f(root + g_a))) / L, with the root's field drawn from a finite law.
struct Problem {
  std::vector<Level> levels;
  Terminal terminal;
  std::vector<double> fields;
  std::vector<double> weights;
};

/// log(exp(L a) + exp(L b)) / L, which is the larger of the two for infinite L.
inline double soft_maximum(double a, double b, double inverse_temperature) {
  const double larger = a > b ? a : b;
  const double exponent = -inverse_temperature * std::abs(a - b);
  // A term that is lost in rounding is skipped, and so is the NaN of 0 * infinity.
  return exponent > -37 ? larger + std::log1p(std::exp(exponent)) / inverse_temperature : larger;
}

}  // namespace pmle::cascade
