#pragma once
#include "fitting/likelihood.hpp"

// The passes from which a fit's few parameters, and its checks, are worked out.
namespace pmle::fitting {

/// Each row's sum, over its observed pairs, of the score less the null, or of the curvature.
Vector row_sums(const PseudoLikelihood& target, Loss::Order order = Loss::Order::slope);

/// Each row's sums of powers of the score less the null, and the largest size of that.
struct Moments {
  Vector squares, cubes, fourths;
  double largest;

  [[nodiscard]] Moments scaled(double factor) const;
};

/// Implicit entries count in the second power alone, since they are small.
Moments row_moments(const PseudoLikelihood& target);

/// Gives each pair a fixed random number in [0, 1). Those in [low, middle) keep their score, those
/// in [middle, high) change its sign, and the rest become 0.
struct PairMask {
  std::uint64_t seed;
  double low, middle, high;
};

/// factor_i factor_j (score less the null) at the stored pairs, and NaN at missing ones. A sparse
/// table leaves the implicit part out.
PairTable score_table(const PseudoLikelihood& target, std::span<const double> factors,
                      std::optional<PairMask> mask);

/// The value of each row whose observed entries are all equal, and NaN for the others.
/// A baseline is not subtracted.
Vector row_levels(MatrixView matrix);

/// Observed pairs, each of which stands for `weights` of them.
struct PairSample {
  std::vector<std::int32_t> rows, columns;
  Vector entries, weights;

  /// w = x_i x_j / sqrt(N) at each pair.
  [[nodiscard]] Vector signal(std::span<const double> x) const;
  /// The weighted median of value(entry), leaving out where that is NaN.
  [[nodiscard]] std::optional<double> median(const std::function<double(double)>& value) const;
};

constexpr double kSamplePairs = 20'000;  // enough to know the typical entries

/// About `most` stored pairs and as many implicit ones, or all of either if there are no more.
PairSample sample_pairs(const Observations& data, double most);

/// The stored pairs whose entries are largest in size, largest first.
PairSample farthest_pairs(const Observations& data, int count);

}  // namespace pmle::fitting
