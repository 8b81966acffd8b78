#include "inference/mixture.hpp"

#include <cmath>
#include <limits>

#include "common/eigensolver.hpp"

namespace pmle::inference {
namespace {

using Eigen::ArrayXd;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

/// A Gaussian component as x = m + G y, with y standard normal and G'AG = diag(d). Given row i,
/// the y_c are independent, with precision 1 + w_i d_c and field G_c . (b_i - w_i A m).
class Axes {
 public:
  Axes(const Mixture& prior, Index k, const Evidence& evidence) : evidence_(evidence) {
    if (prior.roots.empty() || prior.roots[k].cols() == 0) return;
    const MatrixXd& root = prior.roots[k];
    const MatrixXd gram = root.transpose() * MatrixXd(evidence.precision * root);
    if (gram.isDiagonal()) {  // as for every component that EM has just fitted
      directions_ = root;
      gains_ = gram.diagonal().cwiseMax(0.0);
    } else {
      const EigenDecomposition spectrum = eigen_decomposition(gram);
      directions_ = root * spectrum.vectors;
      gains_ = spectrum.values.cwiseMax(0.0);
    }
    fields_.noalias() = evidence.fields * directions_;
    pulls_ = directions_.transpose() * (evidence.precision * prior.means.row(k).transpose());
  }

  [[nodiscard]] Index count() const { return gains_.size(); }
  [[nodiscard]] const MatrixXd& directions() const { return directions_; }

  /// The field on y_c and its posterior variance, for every row.
  void read(Index c, VectorXd& field, ArrayXd& variance) const {
    if (evidence_.factors.size() == 0) {
      field = fields_.col(c).array() - pulls_[c];
      variance.setConstant(field.size(), 1 / (1 + gains_[c]));
    } else {
      field = fields_.col(c) - pulls_[c] * evidence_.factors;
      variance = (1 + gains_[c] * evidence_.factors.array()).inverse();
    }
  }

 private:
  const Evidence& evidence_;
  MatrixXd directions_, fields_;
  VectorXd gains_, pulls_;
};

/// n x K: the log of the likelihood's mean under each component.
MatrixXd component_likelihoods(const Mixture& prior, const Evidence& evidence) {
  const bool even = evidence.factors.size() == 0;
  MatrixXd logs(evidence.fields.rows(), prior.means.rows());
  VectorXd field;
  ArrayXd variance;
  for (Index k = 0; k < logs.cols(); ++k) {
    const VectorXd mean = prior.means.row(k);
    const double cost = mean.dot(evidence.precision * mean) / 2;
    logs.col(k).noalias() = evidence.fields * mean;
    auto column = logs.col(k).array();
    if (even) {
      column -= cost;
    } else {
      column -= cost * evidence.factors.array();
    }
    const Axes axes(prior, k, evidence);
    for (Index c = 0; c < axes.count(); ++c) {
      axes.read(c, field, variance);
      if (even) {
        column += (field.array().square() * variance + std::log(variance[0])) / 2;
      } else {
        column += (field.array().square() * variance + variance.log()) / 2;
      }
    }
  }
  return logs;
}

}  // namespace

Membership membership(const Mixture& prior, const Evidence& evidence) {
  constexpr double kNever = -std::numeric_limits<double>::infinity();
  // Smaller shares count as 0, which keeps slow subnormal numbers out of all that follows.
  constexpr double kLeastLogShare = -200;
  MatrixXd shares = component_likelihoods(prior, evidence);
  std::vector<double> own(evidence.known.size());
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (evidence.known[i] >= 0) own[i] = shares(static_cast<Index>(i), evidence.known[i]);
  }

  ArrayXd peak = ArrayXd::Constant(shares.rows(), kNever);
  for (Index k = 0; k < shares.cols(); ++k) {
    shares.col(k).array() += std::log(prior.weights[k]);
    peak = peak.max(shares.col(k).array());
  }
  ArrayXd total = ArrayXd::Zero(shares.rows());
  for (Index k = 0; k < shares.cols(); ++k) {
    auto column = shares.col(k).array();
    column = ((column - peak).max(kLeastLogShare - 1).exp() - std::exp(kLeastLogShare)).max(0.0);
    total += column;
  }
  VectorXd logs = peak + total.log();
  total = total.inverse();
  shares.array().colwise() *= total;

  for (Index i = 0; i < std::ssize(own); ++i) {
    if (evidence.known[i] < 0) continue;
    shares.row(i).setZero();
    shares(i, evidence.known[i]) = 1;
    logs[i] = own[i];
  }
  return {std::move(shares), std::move(logs)};
}

Posterior posterior(const Mixture& prior, const Evidence& evidence, const VectorXd& weights) {
  const Index n = evidence.fields.rows();
  Posterior result = {membership(prior, evidence), {}, {}};
  const MatrixXd& shares = result.responsibilities;
  const VectorXd weight = weights.size() > 0 ? weights : VectorXd::Ones(n);

  // First and second moments as if all components were atoms, then what each Gaussian adds.
  result.means = shares * prior.means;
  const VectorXd masses = shares.transpose() * weight;
  MatrixXd second = prior.means.transpose() * MatrixXd(masses.asDiagonal() * prior.means);
  VectorXd field;
  ArrayXd variance;
  for (Index k = 0; k < shares.cols(); ++k) {
    const Axes axes(prior, k, evidence);
    if (axes.count() == 0) continue;
    const VectorXd mass = shares.col(k).cwiseProduct(weight);
    MatrixXd offsets(n, axes.count());
    MatrixXd spread = MatrixXd::Zero(axes.count(), axes.count());
    for (Index c = 0; c < axes.count(); ++c) {
      axes.read(c, field, variance);
      offsets.col(c) = field.array() * variance;
      spread(c, c) = mass.dot(variance.matrix());
    }
    spread.noalias() += offsets.transpose() * MatrixXd(mass.asDiagonal() * offsets);
    const MatrixXd& directions = axes.directions();
    const MatrixXd cross = directions * (offsets.transpose() * mass) * prior.means.row(k);
    second.noalias() += MatrixXd(directions * spread) * directions.transpose();
    second += cross + cross.transpose();
    offsets.array().colwise() *= shares.col(k).array();
    result.means.noalias() += offsets * directions.transpose();
  }
  second.noalias() -= result.means.transpose() * MatrixXd(weight.asDiagonal() * result.means);
  result.covariance = second / static_cast<double>(n);
  return result;
}

}  // namespace pmle::inference
