#pragma once
#include <functional>
#include <optional>

#include "parisi/problem.hpp"

namespace pmle::parisi {

/// An estimator in its user's units. It maximises, or sums at inverse temperature L, over x:
///   sqrt(b1) noise(x) + N [b2 M^d / d - b3 R^d / (2 d) + field v] + N^(3/2) b4 v^2 / 2,
/// with the rows' own fields and penalties. A matrix has the order d = 2, and only it has a b4. A
/// score correction removes that term, and leaves one in v.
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
  std::optional<double> plain_norm = {};  // and E x^2
  int order = 2;

  [[nodiscard]] bool corrected() const { return ridge || fitted_offset; }
  [[nodiscard]] bool zero_temperature() const { return inverse_temperature == kInfinity; }
  [[nodiscard]] bool unconstrained() const { return !norm && !overlap && !mean && !plain_norm; }

  /// The term in v that the correction leaves.
  [[nodiscard]] Term mean_term() const {
    const double ideal = b2 * rows.signal_mean() * rows.signal_mean();
    const double mass = rows.mean([](const RowClass& each) { return each.weight * each.root; });
    if (fitted_offset) return {-ideal, b3 / (mass * mass)};
    const double excess = ridge.value_or(ideal) - ideal;
    return {std::abs(excess) <= 1e-14 * std::abs(ideal) ? 0 : excess, 0};
  }

  /// The part of psi that needs no PDE.
  [[nodiscard]] double explicit_terms(double r, double m, double v) const {
    return (b2 * raised(m, order) - b3 * raised(r, order) / 2) / order + field * v + mean_term()(v);
  }

  /// From E x^2 and E x0 x. Not a number when x = 0.
  [[nodiscard]] double cosine(double s, double m) const {
    const double size = std::sqrt(std::max(s, 0.0)) * std::sqrt(rows.mean(&RowClass::signal_power));
    return size > 0 ? std::min(std::abs(m) / size, 1.0) : kNotANumber;
  }
};

}  // namespace pmle::parisi
