#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "common/monitor.hpp"
#include "operator/rectangular.hpp"

/// What the bindings call. It holds no Eigen type: a matrix is its columns, one after another.
namespace pmle::inference {

/// A `Mixture`, with each root padded with zeros to r x r.
struct PlainMixture {
  std::vector<double> weights, means, roots;
};

struct FactorProblem {
  Terms terms;                                           // of W = signal + noise of variance 1
  Sides<std::span<const double>> factors, units, nulls;  // each side's `EmpiricalBayes::Rows`
  /// The start: observations of the columns with white noise, p x r, and the orthonormal n x r
  /// block whose product stands behind them.
  std::span<const double> observed, previous;
  int most_rounds = 0;
  /// Stops once a round adds less to the log of the observations' variance, summed over the sides
  /// and averaged over the factors.
  double least_gain = 0;
};

/// `EmpiricalBayes` describes the fields.
struct SideEstimate {
  std::vector<double> estimates, observations, covariance, axes;
  std::vector<PlainMixture> priors;
};

struct Factors {
  Sides<SideEstimate> sides;
  int rounds = 0;
  bool converged = false;
};

/// Message passing on a table, with both priors learned as it goes. See Zhong, Su and Fan,
/// "Empirical Bayes PCA in high dimensions".
Factors estimate_factors(const Rectangular& table, const FactorProblem& problem, Monitor& monitor);

/// Observations y_i = sqrt(w_i) x_i + N(0, I) of n rows.
struct NoisyRows {
  std::span<const double> observed;  // n x r
  std::span<const double> factors;   // w, n
};

struct Groups {
  std::vector<double> probabilities;  // n x k; a group that no row needs is left out
  double score = 0;                   // the information criterion: larger is better
  bool converged = false;
};

Groups find_groups(const NoisyRows& rows, int count, std::uint64_t seed, int threads,
                   Monitor& monitor);

struct RowPosteriors {
  std::vector<double> means;             // of the x_i, n x r
  std::vector<double> responsibilities;  // n x K
};

RowPosteriors row_posteriors(const PlainMixture& prior, const NoisyRows& rows);

}  // namespace pmle::inference
