#pragma once
#include <functional>
#include <optional>

#include "parisi/problem.hpp"

namespace pmle::parisi {

/// An estimator in its user's units. It maximises, or sums at inverse temperature L, over x:
///   sqrt(b1) noise(x) + N [b2 M^2 / 2 - b3 S^2 / 4 + field v] + N^(3/2) b4 v^2 / 2.
/// A score correction removes the last term, and leaves one in v.
struct Model {
  Rows rows;
  double b1 = 0, b2 = 0, b3 = 0, b4 = 0;
  Covariance covariance{{{2, 0.5}}};  // of the noise, with increasing powers
  std::optional<double> ridge = {};   // a correction with this ridge
  bool fitted_offset = false;         // a correction by an offset that is fitted with x
  double inverse_temperature = kInfinity;
  double field = 0;
  /// Those of S, M and v that are held fixed.
  std::optional<double> norm = {}, overlap = {}, mean = {};
  /// For a continuous signal: its quadrature rule after this many refinements.
  std::function<Law(int)> finer_signal = {};

  [[nodiscard]] bool corrected() const { return ridge || fitted_offset; }
  [[nodiscard]] bool zero_temperature() const { return inverse_temperature == kInfinity; }
  [[nodiscard]] bool unconstrained() const { return !norm && !overlap && !mean; }
  [[nodiscard]] bool matrix_noise() const {
    return covariance.monomials.size() == 1 && covariance.monomials[0].first == 2;
  }

  /// The term in v that the correction leaves.
  [[nodiscard]] Term mean_term() const {
    const double ideal = b2 * rows.signal_mean() * rows.signal_mean();
    if (fitted_offset) return {-ideal, b3};
    const double excess = ridge.value_or(ideal) - ideal;
    return {std::abs(excess) <= 1e-14 * std::abs(ideal) ? 0 : excess, 0};
  }

  /// The part of psi that needs no PDE.
  [[nodiscard]] double explicit_terms(double s, double m, double v) const {
    return b2 * m * m / 2 - b3 * s * s / 4 + field * v + mean_term()(v);
  }

  /// Not a number when S = 0.
  [[nodiscard]] double cosine(double s, double m) const {
    const double size = std::sqrt(std::max(s, 0.0)) * std::sqrt(rows.signal_power());
    return size > 0 ? std::min(std::abs(m) / size, 1.0) : kNotANumber;
  }
};

}  // namespace pmle::parisi
