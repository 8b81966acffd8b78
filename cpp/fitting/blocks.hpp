#pragma once
#include "fitting/maximum.hpp"

namespace pmle::fitting {

/// The Poisson block model of two groups: A_ij / unit has mean theta_i theta_j omega_rs for i in
/// group r and j in group s, and a node is in group r with probability pi_r. With m_rs the weight
/// between the groups and K_r the sum of theta over one, the log-likelihood is
///
///   sum_rs (m_rs log omega_rs - K_r K_s omega_rs) / 2 + sum_r n_r log pi_r.
///
/// The best parameters are omega_rs = m_rs / (K_r K_s) and pi_r = n_r / n. At fixed parameters it
/// is an objective for the search: couplings c A - c' theta theta', and a field.
struct BlockModel {
  std::span<const double> theta;  // the degrees, or all ones
  double unit = 1;                // the weight that counts as one edge
  double sign = 1;                // +1 for groups that attract, and -1 for groups that repel
};

struct BlockFit {
  Vector x;      // +-1
  double value;  // the log-likelihood, less that of a single group
  search::Status status;
  Vector restarts, margins;
  std::array<double, 3> affinities;  // omega_++, omega_+- and omega_--, over that of one group
};

/// Alternates moves of x with the refit of the parameters, from the maxima of modularity and from
/// the best threshold on each row of `orderings`. No pair may be missing, and no entry negative.
BlockFit fit_blocks(const Observations& data, const BlockModel& model, const Searcher& searcher,
                    std::span<const double> orderings);

}  // namespace pmle::fitting
