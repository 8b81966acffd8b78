#pragma once
#include <span>
#include <vector>

#include "common/monitor.hpp"
#include "operator/rectangular.hpp"

namespace pmle::inference {

struct SingularVectors {
  std::vector<double> values;          // in falling order
  Sides<std::vector<double>> vectors;  // of unit length, one after another
};

/// The `count` largest singular values of W, with their vectors, by the locally optimal block
/// conjugate gradient method (LOBPCG) on the Gram matrix G of the shorter side. One pass over the
/// table serves all the vectors, and a good start for each saves most of the passes.
///
/// `start` holds at least `count` independent vectors for that side: the columns', if there are no
/// more of them than rows. With N the longer side's length, a vector x of value d is accepted once
/// |G x - d^2 x| <= tolerance sqrt(N (N + d^2)). If the noise in W has variance 1, then x is off by
/// about `tolerance` times its statistical error, however strong the signal is.
SingularVectors singular_vectors(const Rectangular& table, const Terms& terms,
                                 std::span<const double> start, int count, double tolerance,
                                 Monitor& monitor);

}  // namespace pmle::inference
