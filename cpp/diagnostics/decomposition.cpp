#include "diagnostics/decomposition.hpp"

namespace pmle::diagnostics {
namespace {

/// Between x and the logarithms of the variances, where those are positive; 0 for a constant.
double log_correlation(const Vector& variances, std::span<const double> x) {
  Vector logs, values;
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (variances[i] <= 0) continue;
    logs.push_back(std::log(variances[i]));
    values.push_back(x[i] - x[0]);
  }
  const Complement centring({Vector(logs.size(), 1.0)});
  return dot(normalised(centring.projected(logs)), normalised(centring.projected(values)));
}

/// With uneven rows, the `gains` take the place of 1.
std::array<RestoredSpike, 2> find_spikes(const PseudoLikelihood& scores, std::span<const double> x,
                                         bool centred, const Vector& gains,
                                         const Eigensolver& solver, Random& random) {
  constexpr int kMostRounds = 60;
  const int n = scores.data.n();
  const Product times = product(scores);
  const double largest = peak(x) > 0 ? peak(x) : 1;
  Vector start = normalised(generated(n, [&](auto i) { return gains[i] * x[i] / largest; }));
  const auto balance_of = [&](const Vector& v) { return std::pow(dot(gains, v), 2) / n; };
  const double balance = centred ? 0 : std::min(balance_of(start), 0.95);
  double offset = std::max(dot(start, times(start)), 0.0) * balance / (1 - balance * balance);
  for (double& entry : start) entry += 0.1 * random.normal() / std::sqrt(n);

  const auto restored = [&](const Vector& v) {
    Vector image = times(v);
    const double share = offset * dot(gains, v) / n;
    for (int i = 0; i < n; ++i) image[i] += share * gains[i];
    return image;
  };
  const RestoredSpike first = {solver(restored, start, {1e-5}).back(), offset};
  RestoredSpike last = first;
  for (int round = 1; round < kMostRounds; ++round) {
    offset = last.value * balance_of(last.vector);
    if (std::abs(offset - last.offset) <= 1e-3 * last.value) break;
    last = {solver(restored, last.vector, {1e-5}).back(), offset};
  }
  return {first, last};
}

}  // namespace

std::optional<RescaledScores> rescaled(const CentredScores& centred, std::span<const double> x,
                                       const Eigensolver& solver, Random& random) {
  constexpr double kMostGroupCorrelation = 0.3;
  const PseudoLikelihood& scores = centred.scores;
  const Vector& variances = centred.moments.squares;
  const int n = scores.data.n();
  if (std::abs(log_correlation(variances, x)) > kMostGroupCorrelation + 3 / std::sqrt(n)) return {};
  const Vector weights = inverse_roots(variances);
  RescaledScores even = {tabulated(scores, weights)};
  if (scores.data.implicit()) {  // a dense table has taken its null in
    LowRank& null = even.scores.null = LowRank().plus(weights, scores.null.offset);
    for (int k = 0; k < scores.null.rank(); ++k)
      null =
          null.plus(multiplied(weights, {scores.null.vector(k), x.size()}), scores.null.weights[k]);
  }
  const double seen = n - std::ranges::count(weights, 0);
  even.scores = even.scores.scaled(std::sqrt(seen / total(row_moments(even.scores).squares)));
  even.observed = scores.data.counts();
  for (double& count : even.observed) count = std::max(count, 1.0);
  even.observed = multiplied(even.observed, 1 / std::sqrt(total(even.observed)));

  // The power is the one under which the eigenvector's entries are the likeliest.
  const Eigenpair top = top_eigenpair(even.scores, solver, {1e-3}, random);
  const double explained = 1 - std::pow(spike_strength(top.value), -2);
  double least = search::Range().high;
  for (const int power : {-1, 0, 1}) {
    const Vector gains = normalised(generated(n, [&](auto i) {
      const double share = even.observed[i];
      return weights[i] > 0 ? std::sqrt(share * std::pow(variances[i] / share, power)) : 0;
    }));
    const double misfit = sum_over(n, [&](auto i) {
      const double spread =
          std::max(explained, 0.1) * n * gains[i] * gains[i] + std::max(1 - explained, 1e-3);
      return weights[i] > 0 ? std::log(spread) + n * top.vector[i] * top.vector[i] / spread : 0;
    });
    if (misfit >= least) continue;
    least = misfit;
    even.gains = multiplied(gains, std::sqrt(n));
  }
  return even;
}

Decomposition decompose(const RescaledScores& even, std::span<const double> x, bool centred,
                        bool structure, const Eigensolver& solver, Random& random) {
  constexpr double kLeastNoise = 1e-4;
  PseudoLikelihood rest = even.scores;
  const int n = rest.data.n();
  std::array<RestoredSpike, 2> spikes = {};
  if (structure) {
    const bool scaled = !even.gains.empty();
    spikes = find_spikes(rest, x, centred, scaled ? even.gains : Vector(n, 1.0), solver, random);
    const RestoredSpike& spike = spikes[1];
    if (scaled) {
      const auto unseen = [&](const Vector& v) {
        return generated(n, [&](auto i) { return v[i] / even.observed[i]; });
      };
      rest.null = rest.null.plus(unseen(even.gains), -spike.offset / n)
                      .plus(unseen(spike.vector), spike.value);
    } else {
      const double per_share = rest.data.all_pairs() / rest.data.pairs();
      rest.null = rest.null.plus(spike.vector, per_share * spike.value);
      rest.null.offset -= per_share * spike.offset / n;
    }
  }
  const Moments moments = row_moments(rest);
  // The spike's missing diagonal, and single precision, both leave a trace that is not noise.
  const double noise = std::max({std::sqrt(total(moments.squares) / std::max(n - 3, 1)),
                                 3 * spikes[1].value / n, kLeastNoise});
  return {std::move(spikes), noise, rest.scaled(1 / noise), moments.scaled(1 / noise)};
}

}  // namespace pmle::diagnostics
