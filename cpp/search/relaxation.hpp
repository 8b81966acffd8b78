#pragma once
#include <vector>

#include "search/search.hpp"

namespace pmle::search {

/// The multipliers of max tr(C X) over correlation matrices X = V V', with V of low rank.
/// C is dense, symmetric and float64, with contiguous rows and entries of at most about 1.
/// The result does not depend on the number of threads.
std::vector<double> relaxation_shape(const MatrixView& matrix, int threads, Monitor& monitor);

}  // namespace pmle::search
