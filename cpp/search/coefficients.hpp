#pragma once
#include <array>
#include <vector>

#include "search/hamiltonian.hpp"

namespace pmle::search {

/// The Hamiltonian as dense tables, with the strongest sites first:
///   sum_{i<j} (pair_ij x_i x_j + square_ij x_i^2 x_j^2) + sum_i (linear_i x_i + diagonal_i x_i^2)
///     + on_sum (sum_i x_i)^2 / 2 + pair_square (sum_{i<j} x_i x_j)^2.
/// A mean stays in on_sum if it is negative or the sum is held. Spread over the pairs, it would
/// then weaken every bound.
struct Coefficients {
  explicit Coefficients(const Hamiltonian& hamiltonian);

  int n;
  std::vector<int> order;
  std::vector<double> pair, square, linear, diagonal, truth;
  double on_sum = 0;
  std::array<Range, 2> entry;  // what one non-zero entry can add to the sum and the norm
  std::vector<std::array<Range, kTotals>> reach;  // what the sites from i on can add to the totals
};

}  // namespace pmle::search
