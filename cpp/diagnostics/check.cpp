#include "diagnostics/decomposition.hpp"
#include "inference/spike.hpp"

namespace pmle::diagnostics {
namespace {

using fitting::Null;

/// Whether the row variances, which average 1, spread more than sampling explains.
bool is_uneven(const Moments& moments) {
  constexpr double kMostUnevenness = 0.15;
  return variance_of(moments.squares) - mean_of(moments.fourths) >
         kMostUnevenness * kMostUnevenness;
}

/// The theory needs a large matrix of even, light-tailed noise with nothing else in it.
std::vector<Objection> about_noise(const Decomposition& parts, const NoiseTest& test,
                                   Random& random) {
  constexpr int kFewestRows = 100;
  constexpr double kLargestEntry = 0.7;   // of a row's norm; at 1 it makes an eigenvalue of its own
  constexpr double kMostKurtosis = 0.05;  // of N, beyond the 6 of Laplace noise
  const Vector& variances = parts.moments.squares;
  const double n = parts.rest.data.n(), fourth = mean_of(parts.moments.fourths);
  std::vector<Objection> found;
  if (n < kFewestRows) found.push_back({"small", n});
  if (is_uneven(parts.moments))
    found.push_back({"uneven", quantile(variances, 0.05), quantile(variances, 0.95)});
  if (n >= kFewestRows && (fourth > kMostKurtosis + 6 / n || parts.moments.largest > kLargestEntry))
    found.push_back({!test.graph && parts.rest.data.complete() ? "tails" : "sparse", n * fourth});
  if (!found.empty()) return found;
  const double end = top_eigenpair(parts.rest, test.eigensolver, {2e-3, true}, random).value;
  if (std::abs(end) <= 2.05 + variance_of(variances) + 4 * std::pow(n, -2.0 / 3)) return {};
  return {{end > 0 ? "more groups" : "opposite groups", end}};
}

/// `offset` is N times the mean score.
std::vector<Objection> about_estimator(const Decomposition& parts, double offset,
                                       const CheckedEstimate& estimate) {
  constexpr double kMostOffset = 0.2;     // b4 sqrt(N / b1)
  constexpr double kMostImbalance = 0.1;  // (E x0)^2 / E x0^2
  const RestoredSpike& spike = parts.spikes[1];
  const double n = estimate.x.size();
  std::vector<Objection> found;
  const double allowed =
      kMostOffset * spike.offset + (kMostOffset + 4 / std::sqrt(n)) * parts.noise;
  if ((estimate.null == Null::none || estimate.null == Null::matrix) &&
      std::abs(offset - spike.offset) > allowed)
    found.push_back({"ill-scored"});
  if ((estimate.null == Null::degree || estimate.null == Null::rows) && estimate.space.interval &&
      spike.value > 0 &&
      std::pow(total(estimate.x), 2) > kMostImbalance * n * dot(estimate.x, estimate.x))
    found.push_back({"lost mean"});
  if (peak(estimate.x) == 0) found.push_back({"zero"});
  return found;
}

/// The scores behave like xi xi' / N + Gaussian noise, where xi is the truth in other units.
/// Message passing gives each entry's posterior, and the cosine is averaged over that. Unlike the
/// limit from the Parisi formula, this follows the luck of one matrix and of one search.
Accuracy accuracy_of(const RescaledScores& even, const Decomposition& parts, bool centred,
                     const CheckedEstimate& estimate) {
  std::vector<inference::Spike> starts;
  starts.reserve(parts.spikes.size());
  for (const RestoredSpike& spike : parts.spikes)
    starts.push_back({spike.vector, spike_strength(spike.value / parts.noise)});
  const fitting::Observations& data = even.scores.data;
  const inference::ExpectedAccuracy found = inference::expected_accuracy(
      *make_operator(even.scores.couplings(1 / parts.noise), "the matrix"), starts, estimate.x,
      estimate.space.interval ? Vector() : estimate.space.values, estimate.borders, centred,
      even.gains, data.threads(), data.monitor());
  const double widening =
      search::kWidening / std::max(1 - std::pow(found.strength, -2), 1 / std::cbrt(data.n()));
  // Entries go wrong one at a time, which adds 1 / N.
  const double reach =
      estimate.deviations * std::sqrt(found.variance * widening * widening + found.fluctuation) +
      1.0 / data.n() + found.grid_error;
  return {found.strength,
          found.cosine,
          {std::max(found.cosine - reach, 0.0), std::min(found.cosine + reach, 1.0)},
          found.error};
}

}  // namespace

Findings check(const PseudoLikelihood& target, const NoiseTest& test,
               const CheckedEstimate& estimate) {
  const CentredScores centred = centred_scores(target);
  const Skewness skewness = gram_skewness(centred, test);
  Findings found = {p_value_of(centred, skewness, test), {}};
  const bool structure = found.p_value <= test.level;
  // A null for rows leaves their sums far smaller than noise does.
  const Vector sums = row_sums(centred.scores);
  const bool rows_centred = dot(sums, sums) < 0.1 * sums.size();

  Random random(test.seed, 1);
  RescaledScores even = {centred.scores};
  Decomposition parts =
      decompose(even, estimate.x, rows_centred, structure, test.eigensolver, random);
  const std::vector<Objection> own = about_estimator(parts, centred.offset, estimate);
  if (skewness.value == 0 && is_uneven(parts.moments)) {
    if (auto scaled = rescaled(centred, estimate.x, test.eigensolver, random)) {
      even = std::move(*scaled);
      parts = decompose(even, estimate.x, rows_centred, structure, test.eigensolver, random);
    }
  }
  found.objections =
      skewness.value != 0
          ? std::vector<Objection>{{"gram", sums.size() / std::pow(skewness.value, 2)}}
          : about_noise(parts, test, random);
  found.objections.insert(found.objections.end(), own.begin(), own.end());
  if (structure && found.objections.empty())
    found.accuracy = accuracy_of(even, parts, rows_centred, estimate);
  return found;
}

}  // namespace pmle::diagnostics
