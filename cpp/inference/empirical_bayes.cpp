#include "inference/empirical_bayes.hpp"

#include <Eigen/Jacobi>
#include <algorithm>
#include <cmath>
#include <complex>
#include <limits>

#include "common/eigensolver.hpp"

namespace pmle::inference {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

namespace {

constexpr Effort kRefitEffort = {5, 0.02};
constexpr Index kLargestSample = 10'000;
/// Beyond this rank a mixture for the whole row costs too much, and rarely earns its parameters.
constexpr Index kLargestJointRank = 16;

/// S^(-1/2), with no direction stretched beyond what rounding allows.
MatrixXd inverse_root(const MatrixXd& square) {
  const EigenDecomposition spectrum = eigen_decomposition(square);
  const double least = std::max(1e-28 * spectrum.values.maxCoeff(), 1e-200);
  const MatrixXd scaled =
      spectrum.vectors * spectrum.values.cwiseMax(least).array().pow(-0.25).matrix().asDiagonal();
  return scaled * scaled.transpose();
}

/// The orthogonal matrix nearest to a square one. The identity settles directions that it lacks.
MatrixXd nearest_rotation(MatrixXd matrix) {
  matrix.diagonal().array() += 1e-7 * matrix.norm();
  for (int pass = 0; pass < 2; ++pass) matrix = matrix * inverse_root(matrix.transpose() * matrix);
  return matrix;
}

/// Orthogonal axes along which the points are far from Gaussian, by Jacobi's sweeps. For a pair of
/// coordinates z = y_k + i y_l, the sum of their fourth cumulants varies with the angle t as
/// Re(c e^(-4it)), where c = E z^4 - 3 (E z^2)^2. It is maximised if the pair's tails are heavy.
MatrixXd cumulant_axes(MatrixXd points) {
  constexpr int kSweeps = 8;
  constexpr double kSettledAngle = 0.01;
  const Index n = points.rows(), r = points.cols();
  points.rowwise() -= points.colwise().mean();
  MatrixXd axes = MatrixXd::Identity(r, r);
  double largest = 1;
  for (int sweep = 0; sweep < kSweeps && largest > kSettledAngle; ++sweep) {
    largest = 0;
    for (Index k = 0; k < r; ++k) {
      for (Index l = 0; l < k; ++l) {
        const double *x = points.col(k).data(), *y = points.col(l).data();
        double xx = 0, xy = 0, yy = 0, reals = 0, mixed = 0, imaginaries = 0;
#pragma omp simd reduction(+ : xx, xy, yy, reals, mixed, imaginaries)
        for (Index i = 0; i < n; ++i) {
          const double real = x[i] * x[i] - y[i] * y[i], imaginary = 2 * x[i] * y[i];
          xx += x[i] * x[i];
          xy += x[i] * y[i];
          yy += y[i] * y[i];
          reals += real * real;
          mixed += real * imaginary;
          imaginaries += imaginary * imaginary;
        }
        const std::complex second((xx - yy) / n, 2 * xy / n);
        const std::complex fourth((reals - imaginaries) / n, 2 * mixed / n);
        const double size = (xx + yy) / n;
        const double tails = (reals + imaginaries) / n - 2 * size * size - std::norm(second);
        const double angle =
            std::arg(std::copysign(1.0, tails) * (fourth - 3.0 * second * second)) / 4;
        const Eigen::JacobiRotation turn(std::cos(angle), -std::sin(angle));
        points.applyOnTheRight(k, l, turn);
        axes.applyOnTheRight(k, l, turn);
        largest = std::max(largest, std::abs(angle));
      }
    }
  }
  return axes;
}

/// A component of m rows cannot tell a variance of about 1 / sqrt(m) from none, so it gets that in
/// the directions where it showed none. Without it, the stated accuracy is too hopeful on real
/// clusters, and a factor that one round hardly shows is lost for good.
Mixture widened(const MixtureFit& fit) {
  Mixture prior = fit.prior;
  const Index r = prior.means.cols();
  for (Index k = 0; k < prior.weights.size(); ++k) {
    const double mass = prior.weights[k] * static_cast<double>(fit.responsibilities.rows());
    const MatrixXd unit = prior.roots[k].colwise().normalized();
    const MatrixXd rest = MatrixXd::Identity(r, r) - unit * unit.transpose();
    const MatrixXd along = prior.roots[k] * unit.transpose();
    prior.roots[k] = along + std::pow(mass, -0.25) * rest;
  }
  return prior;
}

MixtureFit refitted(const Sample& sample, MatrixXd shares, bool search, Monitor& monitor) {
  if (shares.size() == 0) shares.setOnes(sample.size(), 1);
  MixtureFit fit = fit_mixture(sample, std::move(shares), kRefitEffort);
  return search ? grow_mixture(sample, std::move(fit), sample.penalty(), monitor) : fit;
}

/// The same in one dimension, where EM needs only a histogram. The last E step is on the rows.
MixtureFit refitted_on_bins(const Sample& sample, const MatrixXd& shares, bool search,
                            Monitor& monitor) {
  std::vector<Index> cell_of;
  const Sample cells = sample.binned(cell_of);
  MatrixXd pooled = MatrixXd::Zero(cells.size(), shares.cols());
  for (Index k = 0; k < shares.cols(); ++k) {
    for (Index i = 0; i < sample.size(); ++i) pooled(cell_of[i], k) += shares(i, k);
    pooled.col(k).array() /= cells.counts.array();
  }
  MixtureFit fit = refitted(cells, std::move(pooled), search, monitor);
  Membership found = membership(fit.prior, sample.evidence);
  fit.responsibilities = std::move(found.responsibilities);
  fit.log_likelihood = found.log_likelihoods.sum();
  return fit;
}

}  // namespace

std::vector<Index> spread_rows(Index n, Index most) {
  std::vector<Index> rows(std::min(n, most));
  const Index count = std::ssize(rows);
  for (Index k = 0; k < count; ++k) {
    // The golden ratio moves each pick within its stretch, so rows in a cycle are all met.
    const Index first = k * n / count, length = (k + 1) * n / count - first;
    rows[k] = first + static_cast<Index>(std::fmod(0.6180339887498949 * k, 1) * length);
  }
  return rows;
}

Estimate EmpiricalBayes::denoise(const Block& observed, const MatrixXd& noise) {
  const MatrixXd whitening = inverse_root(noise);
  observations_ = observed * whitening;
  for (Index k = 0; k < observations_.cols() && null_.size() > 0; ++k)
    observations_.col(k) -= null_.dot(observations_.col(k)) * null_;
  log_variance_ = eigenvalues(observations_.transpose() * observations_).array().log().mean();
  const std::vector<Index> rows = spread_rows(observations_.rows(), kLargestSample);
  learn(observations_(rows, Eigen::indexing::all),
        factors_.size() > 0 ? VectorXd(factors_(rows)) : factors_);
  Moments found = apply(factors_);
  if (factors_.size() > 0) found.means.array().colwise() *= factors_.array().sqrt();
  return {found.means, MatrixXd(found.covariance * whitening)};
}

void EmpiricalBayes::learn(const MatrixXd& observed, const VectorXd& factors) {
  // The observations sharpen fastest at first. Later the prior keeps its shape, and can settle.
  // If they have not sharpened, another search would only repeat the last.
  constexpr double kLeastRise = 0.01;
  ++calls_;
  const bool due = calls_ == 2 || calls_ == 4;
  const bool search = calls_ == 1 || (due && log_variance_ > searched_at_ + kLeastRise);
  if (search) searched_at_ = log_variance_;
  const Index r = observed.cols();
  const Sample sample(observed, factors);
  if (r == 1) {
    whole_ = refitted_on_bins(sample, whole_.responsibilities, search, monitor_);
  } else if (search && contested_) {
    const double penalty = sample.penalty();
    const double gaussian = refitted(sample, {}, false, monitor_).score(penalty);
    whole_ = refitted(sample, whole_.responsibilities, r <= kLargestJointRank, monitor_);
    const double joint = whole_.score(penalty), independent = fit_axes(observed, factors, true);
    joint_ = joint >= independent - penalty;
    // A joint mixture is the dearer to grow, so it is given up once it has under half the gain.
    contested_ = independent - joint < std::max(joint - gaussian, r * penalty);
  } else if (joint_) {
    whole_ = refitted(sample, whole_.responsibilities, false, monitor_);
  } else {
    fit_axes(observed, factors, search);
  }
}

/// Returns the score of the independent mixtures.
double EmpiricalBayes::fit_axes(const MatrixXd& observed, const VectorXd& factors, bool search) {
  const Index r = observed.cols();
  axes_ = along_axes_.empty() ? cumulant_axes(observed)
                              : nearest_rotation(observed.transpose() * coordinates_);
  along_axes_.resize(r);
  double score = 0;
  for (int pass = 0; pass < (search ? 3 : 1); ++pass) {
    if (calls_ > 1 || pass > 0) turn_axes(observed, factors);
    coordinates_ = observed * axes_;
    score = 0;
    for (Index k = 0; k < r; ++k) {
      const Sample sample(coordinates_.col(k), factors);
      along_axes_[k] =
          refitted_on_bins(sample, along_axes_[k].responsibilities, search && pass == 0, monitor_);
      score += along_axes_[k].score(sample.penalty()) - sample.penalty() * (r - 1) / 2;
    }
    // Gaussian factors have no axes to find.
    const auto single = [](const MixtureFit& fit) { return fit.prior.weights.size() == 1; };
    if (std::ranges::all_of(along_axes_, single)) break;
  }
  return score;
}

/// One step of Newton's method on the likelihood, in the angle of each pair of axes. With scores
/// s = y - E(sqrt(w) x | y), its slope is G_lk - G_kl for G = E s y', and its curvature is about
/// E s_k^2 E y_l^2 + E s_l^2 E y_k^2 - G_kk - G_ll.
void EmpiricalBayes::turn_axes(const MatrixXd& observed, const VectorXd& factors) {
  constexpr double kLeastCurvature = 0.05, kLargestAngle = 0.3;
  const Index r = observed.cols();
  MatrixXd points = observed * axes_, scores = points;
  for (Index k = 0; k < r; ++k) {
    // The observations have sharpened since the mixture was fitted, so it is fitted again.
    const Sample sample(points.col(k), factors);
    along_axes_[k] = fit_mixture(sample, along_axes_[k].responsibilities, {1});
    VectorXd means = posterior(along_axes_[k].prior, sample.evidence).means;
    if (factors.size() > 0) means.array() *= factors.array().sqrt();
    scores.col(k) -= means;
  }
  points.rowwise() -= points.colwise().mean();
  const auto n = static_cast<double>(points.rows());
  const MatrixXd cross = scores.transpose() * points / n;
  const VectorXd information = scores.colwise().squaredNorm() / n;
  const VectorXd variances = points.colwise().squaredNorm() / n;
  for (Index k = 0; k < r; ++k) {
    for (Index l = 0; l < k; ++l) {
      const double curvature =
          information[k] * variances[l] + information[l] * variances[k] - cross(k, k) - cross(l, l);
      const double step = (cross(l, k) - cross(k, l)) / std::max(curvature, kLeastCurvature);
      const double angle = std::clamp(step, -kLargestAngle, kLargestAngle);
      axes_.applyOnTheRight(k, l, Eigen::JacobiRotation(std::cos(angle), -std::sin(angle)));
    }
  }
}

std::vector<Mixture> EmpiricalBayes::priors() const {
  if (joint_) return {widened(whole_)};
  std::vector<Mixture> priors;
  priors.reserve(along_axes_.size());
  for (const MixtureFit& fit : along_axes_) priors.push_back(widened(fit));
  return priors;
}

EmpiricalBayes::Moments EmpiricalBayes::apply(const VectorXd& weights) const {
  const std::vector<Mixture> mixtures = priors();
  if (joint_) {
    Posterior found = posterior(mixtures[0], Sample(observations_, factors_).evidence, weights);
    return {std::move(found.means), std::move(found.covariance)};
  }
  MatrixXd means = observations_ * axes_;
  VectorXd variances(means.cols());
  for (Index k = 0; k < means.cols(); ++k) {
    const Posterior found =
        posterior(mixtures[k], Sample(means.col(k), factors_).evidence, weights);
    means.col(k) = found.means;
    variances[k] = found.covariance(0, 0);
  }
  return {means * axes_.transpose(), MatrixXd(axes_ * variances.asDiagonal()) * axes_.transpose()};
}

}  // namespace pmle::inference
