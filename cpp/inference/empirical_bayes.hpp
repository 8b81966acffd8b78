#pragma once
#include <Eigen/Core>
#include <utility>
#include <vector>

#include "inference/amp.hpp"
#include "inference/deconvolution.hpp"

namespace pmle::inference {

/// A denoiser that learns its prior from the observations that it is given.
///
/// It whitens them to y_i = sqrt(w_i) x_i + N(0, I), and returns the posterior mean of
/// sqrt(w_i) x_i. Any linear image of the factors can serve as x, so it needs neither their
/// strengths nor their rotation. The information criterion chooses between two priors: one mixture
/// for the whole row, which suits clusters, and independent mixtures along orthogonal axes, which
/// suits sparse factors and needs far fewer parameters.
class EmpiricalBayes final : public Denoiser {
 public:
  struct Rows {
    Eigen::VectorXd factors;  // w, or empty if all are 1
    Eigen::VectorXd units;    // the weight of each row in `covariance`
    /// A unit vector off which the data were projected, as by centring; or empty. Onsager's term
    /// has nothing to cancel along it, and a prior's fitted mean would amplify it every round.
    Eigen::VectorXd null;
  };

  EmpiricalBayes(Rows rows, Monitor& monitor)
      : factors_(std::move(rows.factors)),
        units_(std::move(rows.units)),
        null_(std::move(rows.null)),
        monitor_(monitor) {}

  Estimate denoise(const Block& observed, const Eigen::MatrixXd& noise) override;

  // All of these describe the last call.
  /// y, n x r.
  [[nodiscard]] const Eigen::MatrixXd& observations() const { return observations_; }
  /// The mean logarithm of the eigenvalues of y'y, which rises with the signal-to-noise ratio.
  [[nodiscard]] double log_variance() const { return log_variance_; }
  /// The mean over rows of units_i Cov(x_i).
  [[nodiscard]] Eigen::MatrixXd covariance() const { return apply(units_).covariance; }
  /// The prior's axes as columns, or nothing if it is one mixture for the whole row.
  [[nodiscard]] Eigen::MatrixXd axes() const { return joint_ ? Eigen::MatrixXd() : axes_; }
  /// That one mixture, or the mixture along each axis.
  [[nodiscard]] std::vector<Mixture> priors() const;

 private:
  struct Moments {
    Eigen::MatrixXd means, covariance;
  };

  void learn(const Eigen::MatrixXd& observed, const Eigen::VectorXd& factors);
  double fit_axes(const Eigen::MatrixXd& observed, const Eigen::VectorXd& factors, bool search);
  void turn_axes(const Eigen::MatrixXd& observed, const Eigen::VectorXd& factors);
  [[nodiscard]] Moments apply(const Eigen::VectorXd& weights) const;

  Eigen::VectorXd factors_, units_, null_;
  Monitor& monitor_;
  int calls_ = 0;
  Eigen::MatrixXd observations_;
  double log_variance_ = 0, searched_at_ = 0;  // now, and at the last search for a better prior
  bool joint_ = true, contested_ = true;
  MixtureFit whole_;
  Eigen::MatrixXd axes_;
  std::vector<MixtureFit> along_axes_;
  Eigen::MatrixXd coordinates_;  // of the sample along the axes, by which to find them again
};

/// At most `most` of n rows, evenly spread. A prior is learned from these.
std::vector<Eigen::Index> spread_rows(Eigen::Index n, Eigen::Index most);

}  // namespace pmle::inference
