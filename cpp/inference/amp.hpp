#pragma once
#include <Eigen/Core>
#include <functional>
#include <vector>

#include "common/monitor.hpp"

namespace pmle::inference {

/// One row of r numbers for each of n sites.
using Block = Eigen::MatrixXd;

/// What a denoiser makes of its observations.
struct Estimate {
  Block values;              // n x r
  Eigen::MatrixXd jacobian;  // B, r x r: B_ab is the mean over rows of d values_ia / d Z_ib
};

/// Estimates each row's signal from Z_i = (a linear image of it) + N(0, Sigma).
///
/// If the data are x_i' Lambda x_j + noise of variance v, and the estimates that were multiplied
/// are posterior means, that image is Sigma Lambda x_i / v. The likelihood of x is then
/// exp(b_i . x - x'Ax / 2), with b_i = Lambda Z_i / v and A = Lambda Sigma Lambda / v^2, and
/// B = (mean posterior covariance) Lambda / v. A denoiser may learn its parameters as it goes.
class Denoiser {
 public:
  virtual ~Denoiser() = default;
  /// `observed` is Z, n x r, and `noise` is Sigma, r x r, which may be singular.
  virtual Estimate denoise(const Block& observed, const Eigen::MatrixXd& noise) = 0;
};

/// The sites along one side of the data.
struct Side {
  /// The data times a block of the other side's estimates, which gives a block for this side.
  /// A symmetric matrix is its own other side.
  std::function<Block(const Block&)> product;
  Denoiser* denoiser;
};

struct AmpStart {
  /// Of the last side. Its Jacobian is read only if `previous` is given.
  Estimate estimate;
  /// The block whose product gave the observations behind `estimate`. If it is empty, the start
  /// counts as independent of the noise, and the first step has no correction.
  Block previous = {};
};

struct AmpOptions {
  double variance = 1;  // v, of the noise in one entry of the data
  int most_rounds = 100;
  /// Stops once a round moves every side's estimates by at most this share of their norm.
  double tolerance = 1e-4;
  /// If given, it is asked after each round, and the run also counts as converged once it says so.
  std::function<bool()> good_enough = {};
};

struct AmpResult {
  std::vector<Block> estimates;  // the last of each side
  int rounds = 0;
  bool converged = false;
};

/// Approximate message passing, on a symmetric matrix (one side) or a table (two).
/// A round visits the sides in order. With X the latest estimates, m their number of rows, B their
/// Jacobian and P the estimates before them, each visit computes
///
///     Z = product(X) - v m P B',    Sigma = v X'X,    next X, next B = denoise(Z, Sigma).
///
/// The second term of Z is Onsager's correction. It takes out the echo of P, which leaves Z as
/// signal plus Gaussian noise. Estimates that are not finite end the run, unconverged, with the
/// last finite ones. It polls `monitor`, and leaves the progress to the caller.
AmpResult pass_messages(const std::vector<Side>& sides, AmpStart start, const AmpOptions& options,
                        Monitor& monitor);

}  // namespace pmle::inference
