#pragma once
#include <Eigen/Core>
#include <cstdint>
#include <vector>

#include "common/monitor.hpp"
#include "inference/mixture.hpp"

namespace pmle::inference {

/// Observations y_i = sqrt(w_i) x_i + N(0, I), from which to learn the law of x.
struct Sample {
  /// `observed` is n x r. `factors` is w, which is positive, or empty if all are 1.
  Sample(const Eigen::MatrixXd& observed, const Eigen::VectorXd& factors);

  [[nodiscard]] Eigen::Index size() const { return points.rows(); }
  [[nodiscard]] Sample rows(const std::vector<Eigen::Index>& chosen) const;
  /// For one dimension: the mean of the rows in each cell of a grid that is far finer than the
  /// noise, with their number as its count. `cell_of` gets each row's place in the result.
  [[nodiscard]] Sample binned(std::vector<Eigen::Index>& cell_of) const;
  /// The price of one parameter in the Bayesian information criterion.
  [[nodiscard]] double penalty() const;

  Evidence evidence;
  Eigen::MatrixXd points;  // y_i / sqrt(w_i)
  Eigen::VectorXd counts;  // how much each row counts; 1 unless it stands for other rows
};

enum class Covariances { separate, shared };

/// EM stops after `steps`, or once a step adds less to the log-likelihood than 0.05, or than
/// `gain` for each parameter. Chance alone adds 1/2 for each.
struct Effort {
  int steps = 0;
  double gain = 0;
};

struct MixtureFit {
  Mixture prior;
  Eigen::MatrixXd responsibilities;
  double log_likelihood = 0;  // relative to that of x = 0
  double parameters = 0;
  bool converged = false;

  /// The information criterion: larger is better.
  [[nodiscard]] double score(double penalty) const { return log_likelihood - penalty * parameters; }
};

/// EM, from n x K responsibilities. Components that lose their rows are dropped.
///
/// The M step fits each component to the observations and subtracts the noise. It keeps a
/// direction of the covariance only if the likelihood gains more than the direction's number of
/// parameters, so tight clusters become atoms at once, which plain EM would take long to reach.
MixtureFit fit_mixture(const Sample& sample, Eigen::MatrixXd responsibilities, Effort effort,
                       Covariances covariances = Covariances::separate);

/// Splits components, by place or by spread, for as long as the score with this penalty rises.
MixtureFit grow_mixture(const Sample& sample, MixtureFit fit, double penalty, Monitor& monitor);

/// The best mixture of `count` components from several k-means++ starts.
MixtureFit fit_groups(const Sample& sample, int count, std::uint64_t seed, int threads,
                      Monitor& monitor);

}  // namespace pmle::inference
