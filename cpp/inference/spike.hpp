#pragma once
#include <span>
#include <vector>

#include "operator/operator.hpp"

// Approximate message passing on J = xi xi' / n + noise of variance 1 / n, for a vector xi.
namespace pmle::inference {

/// An eigenvector of length 1, and the size of xi xi' / n that its eigenvalue implies.
struct Spike {
  std::span<const double> vector;
  double strength;
};

struct SignalPosterior {
  std::vector<double> means, variances;  // of xi
  double free_energy;                    // Bethe's log-likelihood over that of xi = 0
  int rounds;
  bool converged;
};

/// The posterior under a known law of xi. It starts from `start` if that is not empty, and
/// otherwise from the law's mean or the spike, whichever says more.
SignalPosterior signal_posterior(const Operator& matrix, std::span<const double> atoms,
                                 std::span<const double> weights, Spike spike,
                                 std::span<const double> start, int most_rounds, int threads,
                                 Monitor& monitor);

struct ExpectedAccuracy {
  double strength;
  double cosine;
  double variance;     // of the cosine, if the entries were independent
  double fluctuation;  // the variance of the cosine from round to round
  double grid_error;   // what a grid may add to the cosine's error
  double error;        // the share of rows on the wrong side of a border
};

/// What to expect of an estimate x, under a law of xi that is learned on the way.
///
/// xi is a multiple of the truth, less its mean if the rows are `centred`; J itself has had its
/// mean taken out. The truth lies on `points`, unless there are none or the spikes, which are tried
/// in turn, show otherwise. `borders` divide the values of x and of the truth into groups.
/// If rows differ in their scales, each entry of xi is also multiplied by one of `gains`, whose
/// mean square is 1.
ExpectedAccuracy expected_accuracy(const Operator& matrix, std::span<const Spike> spikes,
                                   std::span<const double> x, std::span<const double> points,
                                   std::span<const double> borders, bool centred,
                                   std::span<const double> gains, int threads, Monitor& monitor);

}  // namespace pmle::inference
