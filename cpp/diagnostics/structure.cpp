#include "diagnostics/structure.hpp"

#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>

namespace pmle::diagnostics {
namespace {

using fitting::PairMask;

constexpr double kFirstShare = 0.05;  // of the level, for the held-out pairs where copies follow

/// The null's vectors, times the weights; and if it has one for rows, the row sums of the
/// mask's pairs likewise.
Complement beyond_null(const PseudoLikelihood& scores, const Vector& weights,
                       std::optional<PairMask> mask = {}) {
  std::vector<Vector> vectors = {weights};
  for (int k = 0; k < scores.null.rank(); ++k)
    vectors.push_back(multiplied(weights, {scores.null.vector(k), weights.size()}));
  if (vectors.size() > 1 && mask)
    vectors.push_back(multiplied(row_sums(tabulated(scores, 1, mask)), weights));
  return Complement(std::move(vectors));
}

/// The Tracy-Widom law of a real matrix is taken as the gamma law with its first three moments.
double edge_p_value(const PseudoLikelihood& scores, double unevenness, Skewness skewness,
                    const Complement& within, const NoiseTest& test, Random& random) {
  constexpr double kMean = -1.2065335746, kDeviation = 1.2679830577, kSkewness = 0.2934645241;
  const double n = scores.data.n(), spacing = std::pow(n, -2.0 / 3);
  const double top = std::abs(
      top_eigenpair(scores, test.eigensolver, {1e-3 * spacing, test.both_ends}, random, within)
          .value);
  const double skew = test.both_ends ? std::abs(skewness.value) : std::max(skewness.value, 0.0);
  const double edge = 2 + skew + unevenness - search::kEdgeShift / n;
  const double scale = std::pow(1 + skew, 4.0 / 3) * spacing, shape = std::pow(2 / kSkewness, 2);
  const double deviations =
      (top - edge - kMean * scale) / std::hypot(kDeviation * scale, skewness.error);
  const double tail =
      Eigen::numext::igammac(shape, std::max(shape + std::sqrt(shape) * deviations, 1e-300));
  return std::min((test.both_ends ? 2 : 1) * tail, 1.0);
}

/// As correlations the rows are even. The null was fitted before that, so it is left out.
double gram_p_value(const CentredScores& centred, Skewness skewness, const NoiseTest& test,
                    Random& random) {
  PseudoLikelihood even = centred.scores;
  Vector weights(even.data.n(), 1.0), variances = centred.moments.squares;
  for (const double power : {-0.5, -0.25, -0.25, -0.25}) {
    for (std::size_t i = 0; i < weights.size(); ++i)
      weights[i] *= variances[i] > 0 ? std::pow(variances[i], power) : 0;
    even = tabulated(centred.scores, weights);
    variances = row_moments(even).squares;
  }
  const double mean = mean_of(variances);
  return edge_p_value(even.scaled(1 / std::sqrt(mean)), variance_of(variances) / (mean * mean),
                      skewness, beyond_null(centred.scores, weights), test, random);
}

/// With v from the other pairs, sum score_ij v_i v_j over these is a sum of independent terms.
/// v is orthogonal to the null's vectors, so that neither the null nor its error adds to the sum.
double held_out_p_value(const PseudoLikelihood& scores, const NoiseTest& test, Random& random) {
  constexpr double kHeldOut = 0.15;
  const int n = scores.data.n();
  const std::uint64_t seed = random.bits();
  const PairMask training = {seed, kHeldOut, 1, 1}, held = {seed, 0, kHeldOut, kHeldOut};
  Vector weights = row_moments(tabulated(scores, 1, training)).squares;
  for (const double mean = mean_of(weights); double& weight : weights)
    weight = 1 / std::sqrt(weight + mean + 1e-30);
  auto [value, v] =
      top_eigenpair(tabulated(scores, weights, training), test.eigensolver, {2e-3, test.both_ends},
                    random, beyond_null(scores, weights, training));
  // No few rows may carry the sum.
  v = multiplied(std::move(v), weights);
  const double limit = 3 * sum_over(n, [&v = v](auto i) { return std::abs(v[i]); }) / n;
  for (double& entry : v) entry = std::tanh(entry / limit);
  const PseudoLikelihood terms =
      tabulated(scores, beyond_null(scores, Vector(n, 1.0), held).projected(v), held);
  const double spread = std::sqrt(total(row_moments(terms).squares) / 2);
  if (!(spread > 0)) return 1;
  const double sum = (test.both_ends && value < 0 ? -1 : 1) * total(row_sums(terms)) / 2;
  return std::erfc(sum / spread / std::numbers::sqrt2) / 2;
}

/// Besag and Clifford's sequential Monte Carlo test. A copy keeps the size of each entry.
double copies_p_value(const CentredScores& centred, const NoiseTest& test, Random& random) {
  constexpr int kEnoughExceedances = 3;
  const PseudoLikelihood& scores = centred.scores;
  const Moments& moments = centred.moments;
  // Evening out the rows keeps a few heavy ones from hiding the structure.
  Vector weights = moments.squares, positive = weights;
  std::erase(positive, 0);
  for (const double median = quantile(positive, 0.5); double& weight : weights)
    weight = 1 / std::sqrt(weight + 0.2 * median);
  // A table of sparse scores leaves out the null. And an outlier drags a fitted mean or row effect
  // away from all other entries, along the weights, which would pass for structure.
  const Complement within = scores.data.implicit() ? beyond_null(scores, weights)
                            : moments.largest > 1  ? Complement({weights})
                                                   : Complement();
  const auto top = [&](std::optional<PairMask> signs, bool both_ends) {
    const double value = top_eigenpair(tabulated(scores, weights, signs), test.eigensolver,
                                       {1e-3, both_ends}, random, within)
                             .value;
    return both_ends ? std::abs(value) : value;
  };
  // A sparse graph's triangles all raise its top eigenvalue, but in a copy only half of them do.
  const bool skewed = std::abs(mean_of(moments.cubes)) * std::sqrt(scores.data.n()) > 1;
  const double observed = top({}, test.both_ends);
  const int most = static_cast<int>(std::ceil(2 / (test.level * (1 - kFirstShare)))) - 1;
  double exceedances = 0;
  for (int count = 1; count <= most; ++count) {
    const double copy = top(PairMask{random.bits(), 0, 0.5, 1}, test.both_ends || skewed);
    if (copy >= observed - 1e-4 * std::abs(observed)) ++exceedances;
    if (exceedances == kEnoughExceedances) return exceedances / count;
    scores.data.monitor().set_progress(1.0 * count / most);
  }
  return (exceedances + 1) / (most + 1);
}

}  // namespace

double p_value_of(const CentredScores& centred, Skewness skewness, const NoiseTest& test) {
  constexpr int kFewestRows = 150, kMostRowsToCopy = 5000, kMostEntriesToCopy = 1'000'000;
  Random random(test.seed);
  if (skewness.value != 0) return gram_p_value(centred, skewness, test, random);
  const MatrixView& matrix = centred.scores.data.matrix();
  const double unevenness = variance_of(centred.moments.squares);
  if (matrix.n >= kFewestRows && unevenness <= std::pow(matrix.n, -2.0 / 3) &&
      centred.moments.largest <= 0.5)
    return edge_p_value(centred.scores, unevenness, {}, {}, test, random);
  const double p_value = held_out_p_value(centred.scores, test, random);
  if (matrix.n > kMostRowsToCopy || matrix.stored() > kMostEntriesToCopy) return p_value;
  if (p_value <= kFirstShare * test.level) return p_value / kFirstShare;
  return std::min(copies_p_value(centred, test, random) / (1 - kFirstShare), 1.0);
}

double noise_p_value(const PseudoLikelihood& target, const NoiseTest& test) {
  const CentredScores centred = centred_scores(target);
  return p_value_of(centred, gram_skewness(centred, test), test);
}

}  // namespace pmle::diagnostics
