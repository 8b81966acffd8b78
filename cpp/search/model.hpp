#pragma once
#include <optional>
#include <vector>

#include "search/collective.hpp"
#include "search/compact.hpp"
#include "search/couplings.hpp"

namespace pmle::search {

/// One matrix in both of its forms.
struct Matrix {
  Matrix(Couplings couplings, int threads, Monitor& monitor)
      : exact(std::move(couplings)), compact(exact, threads, monitor) {}

  Couplings exact;
  CompactMatrix compact;
};

/// A problem in the units that every method works in:
///   sum_{i<j} (R_ij x_i x_j - quartic_weight K_ij x_i^2 x_j^2) + field . x + collective terms,
/// with |x_i| <= 1 and R of order 1. The units are powers of two, so nothing is rounded.
struct Model {
  /// Up to this many values, each gap between two can have particles of its own.
  static constexpr int kFewValues = 7;

  Model(const Problem& problem, int threads, Monitor& monitor);

  [[nodiscard]] double low() const { return values.front(); }
  [[nodiscard]] double high() const { return values.back(); }
  [[nodiscard]] bool two_valued() const { return !interval && values.size() == 2; }
  [[nodiscard]] bool few_valued() const { return !interval && values.size() <= kFewValues; }
  /// Whether the couplings and the field are all there is.
  [[nodiscard]] bool plain() const { return !quartics && collective.trivial(); }
  /// The point of the space that is nearest to x.
  [[nodiscard]] double nearest(double x) const;
  [[nodiscard]] Totals totals(std::span<const double> x) const;

  int n;
  Matrix couplings;                // R
  std::optional<Matrix> quartics;  // K
  double quartic_weight = 0;
  std::vector<double> field;
  std::vector<double> truth;
  Collective collective;

  /// Only the two ends are left if the objective is convex in each x_i, since they then suffice.
  std::vector<double> values;
  bool interval;

  int length_exponent;  // the caller's x is 2^length_exponent times ours
  int value_exponent;   // and likewise the value
};

}  // namespace pmle::search
