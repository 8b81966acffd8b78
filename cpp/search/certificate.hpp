#pragma once
#include <span>
#include <vector>

#include "search/search.hpp"

// The dense linear algebra of the certified bound. Each matrix C is symmetric and float64, with
// contiguous rows and entries of at most about 1. No result depends on the number of threads.
namespace pmle::search {

/// The multipliers of max tr(C X) over correlation matrices X = V V', with V of low rank.
std::vector<double> relaxation_shape(const MatrixView& matrix, int threads, Monitor& monitor);

/// Nearly the least multiple d of the positive `shape` for which diag(d) - C is positive
/// semidefinite. A Cholesky factorisation proves that it is.
std::vector<double> dominating_diagonal(const MatrixView& matrix, std::span<const double> shape,
                                        int threads, Monitor& monitor);

}  // namespace pmle::search
