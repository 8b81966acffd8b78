#pragma once
#include "operator/eigenpairs.hpp"

namespace pmle {

/// x with times(x) = right, for a positive definite product, by Eigen's conjugate gradients.
/// The residual is at most `tolerance` times |right|, unless 2 n steps do not reach that.
std::vector<double> solve_definite(const Product& times, const std::vector<double>& right,
                                   double tolerance);

}  // namespace pmle
