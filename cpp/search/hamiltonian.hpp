#pragma once
#include <memory>
#include <vector>

#include "operator/numeric.hpp"
#include "search/totals.hpp"

namespace pmle::search {

/// An objective in the units that every method works in:
///   sum_{i<j} (R_ij x_i x_j - quartic_weight K_ij x_i^2 x_j^2) + field . x + diagonal . x^2
///     + terms in the totals - sum_i cost_i(x_i),
/// with |x_i| <= 1 and R of order 1. The units are powers of two, so nothing is rounded.
struct Hamiltonian {
  /// Up to this many values, each gap between two can have particles of its own.
  static constexpr int kFewValues = 7;

  Hamiltonian(const Objective& objective, int threads, Monitor& monitor);

  [[nodiscard]] bool two_valued() const { return !space.interval && space.values.size() == 2; }
  [[nodiscard]] bool few_valued() const {
    return !space.interval && space.values.size() <= kFewValues;
  }
  /// Whether the couplings and the field are all there is.
  [[nodiscard]] bool plain() const {
    return !quartics && !has_diagonal && !space.penalised() && terms.trivial();
  }
  [[nodiscard]] Totals totals(std::span<const double> x) const;

  int n;
  std::unique_ptr<Operator> couplings;  // R
  std::unique_ptr<Operator> quartics;   // K, or null
  double quartic_weight = 0;
  std::vector<double> field, diagonal;
  bool has_diagonal = false;  // on two values the field takes it
  std::vector<double> truth;
  TotalTerms terms;

  /// Only the two ends are left if the objective is convex in each x_i, since they then suffice.
  Space space;

  int length_exponent;  // the caller's x is 2^length_exponent times ours
  int value_exponent;   // and likewise the value,
  double constant = 0;  // to which this is then added

  std::shared_ptr<std::vector<double>>
      owned;  // what the couplings view, if the caller does not hold it
};

}  // namespace pmle::search
