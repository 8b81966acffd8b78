#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

namespace pmle {

/// Multiplies a vector by a symmetric matrix whose eigenvalues are of order one.
using Product = std::function<std::vector<double>(std::vector<double>)>;

struct Eigenpair {
  double value;
  std::vector<double> vector;  // of length 1
};

struct EigenQuery {
  double tolerance;        // the residual is at most this times (|eigenvalue| + 1)
  bool both_ends = false;  // whether to take those that are largest in size
  int count = 1;
};

/// The largest eigenvalues of a product, from a start, in rising order. Eigen has no iterative
/// solver, so the caller supplies one; the bindings give SciPy's ARPACK.
using Eigensolver =
    std::function<std::vector<Eigenpair>(const Product&, std::vector<double>, EigenQuery)>;

/// Inverts eigenvalue = s + 1 / s, for noise whose spectrum ends at 2. It is 1 inside that.
inline double spike_strength(double eigenvalue) {
  const double half = std::max(eigenvalue / 2, 1.0);
  return half + std::sqrt(half * half - 1);
}

}  // namespace pmle
