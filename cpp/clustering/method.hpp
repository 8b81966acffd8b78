#pragma once
#include "clustering/cluster.hpp"
#include "clustering/kmeans.hpp"

namespace pmle::clustering {

constexpr double kCloseEvidence = 0.03;  // two ends that differ by this share of it are as good

/// Where message passing ended, from one start.
struct FixedPoint {
  Block marginals;  // a row for each of the method's rows
  Eigen::MatrixXd affinities;
  double evidence = 0;
  int rounds = 0;
  bool converged = true;

  [[nodiscard]] int k() const { return static_cast<int>(marginals.cols()); }
};

struct Schedule {
  int most_rounds;
  bool tempered = false;  // whether to run under weakened contrasts first, which frees the start
};

/// Whether the marginals of n rows have stopped moving, or have fallen back to the prior. `change`
/// is how far they moved in a round, and `polarisation` how far they are from the prior. It
/// reports, as progress, how near they are to stopping.
inline bool settled(double change, double polarisation, Eigen::Index n, Monitor& monitor) {
  constexpr double kLeastChange = 5e-3, kLeastPolarisation = 1e-3;
  if (change <= kLeastChange * polarisation ||
      polarisation <= kLeastPolarisation * static_cast<double>(n))
    return true;
  monitor.set_progress(std::max(std::log(change / polarisation) / std::log(kLeastChange), 0.0));
  return false;
}

/// Message passing on one data set, whose rows it may hold in an order of its own.
struct Method {
  /// Variant 0 is the one whose outliers count the groups. The others give different starts.
  std::function<Embedding(int variant)> embedding = {};
  int variants = 1;
  /// Learns the parameters and the posterior from labels, of which any may be -1.
  std::function<FixedPoint(const Labels& start, int k, Schedule schedule)> refine = {};
  Labels known, start;  // those of the request
  int rows;             // that can be given a group
  double entries;       // read in each round
};

/// The posterior from the likeliest starts, and at the likeliest k if the request leaves it open.
FixedPoint best_fixed_point(const Method& method, const Request& request, Monitor& monitor);

/// `row_at` gives the caller's row, out of n, for each of the method's; -1 for none.
Groups as_groups(const FixedPoint& found, std::span<const std::int32_t> row_at, int n, int threads,
                 Monitor& monitor);

}  // namespace pmle::clustering
