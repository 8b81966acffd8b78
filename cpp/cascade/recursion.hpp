#pragma once
#include "cascade/problem.hpp"
#include "common/monitor.hpp"

namespace pmle::cascade {

struct Integral {
  double value;
  double error;  ///< the sum over the levels of their estimated errors
};

/// E X_0 for X_r = f and X_p(y) = log(E exp(m_p X_{p+1}(y + sigma_p z))) / m_p, which is the
/// cascade's average by Lemma H.1 of the pseudo-likelihood paper. Heights are at least 0, in any
/// order, and variances are positive.
///
/// Each integral uses Gauss-Legendre panels around its own y. Each inner X_p is kept as a Table,
/// so the work grows with the number of levels and not as a power of it.
Integral integrate(const Problem& problem, Monitor& monitor);

}  // namespace pmle::cascade
