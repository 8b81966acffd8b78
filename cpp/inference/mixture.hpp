#pragma once
#include <Eigen/Core>
#include <span>
#include <vector>

namespace pmle::inference {

/// A prior in R^r: a mixture of K Gaussians and atoms.
struct Mixture {
  Eigen::VectorXd weights;  // K, summing to 1; some may be 0
  Eigen::MatrixXd means;    // K x r
  /// Component k has the covariance roots[k] roots[k]'. A root has r rows and any number of
  /// columns; with none, the component is an atom. Leave the list empty if all are atoms.
  std::vector<Eigen::MatrixXd> roots = {};
};

/// The likelihood exp(b_i . x - w_i x'Ax / 2) of each of n rows.
struct Evidence {
  Eigen::MatrixXd fields;           // b, n x r.
  Eigen::MatrixXd precision;        // A, r x r, positive semi-definite
  Eigen::VectorXd factors = {};     // w, n, at least 0; empty if all are 1
  std::span<const int> known = {};  // n: the row's component, or -1; empty if none is known
};

/// Which component each row came from.
struct Membership {
  Eigen::MatrixXd responsibilities;  // n x K; each row sums to 1
  /// n: the log of the likelihood's mean under the prior, or for a known row under its component
  /// alone. Their sum is the log-likelihood, relative to that of x = 0.
  Eigen::VectorXd log_likelihoods;
};

struct Posterior : Membership {
  Eigen::MatrixXd means;       // n x r
  Eigen::MatrixXd covariance;  // r x r: the mean over rows of weight_i Cov(x_i)
};

/// The E step alone, in O(n K r) for atoms and O(n K r^2) for Gaussians.
Membership membership(const Mixture& prior, const Evidence& evidence);

/// The posterior of each row, proportional to prior(x) exp(b_i . x - w_i x'Ax / 2).
/// Cov(x_i) is also the derivative of row i's mean in b_i. `weights` (n) enter `covariance`
/// alone, and are all 1 if empty.
Posterior posterior(const Mixture& prior, const Evidence& evidence,
                    const Eigen::VectorXd& weights = {});

}  // namespace pmle::inference
