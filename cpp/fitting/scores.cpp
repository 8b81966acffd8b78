#include "fitting/scores.hpp"

namespace pmle::fitting {

PseudoLikelihood tabulated(const PseudoLikelihood& target, std::span<const double> factors,
                           std::optional<PairMask> mask) {
  return {target.data.with_entries(score_table(target, factors, mask)), least_squares({1, 1})};
}

PseudoLikelihood tabulated(const PseudoLikelihood& target, double factor,
                           std::optional<PairMask> mask) {
  return tabulated(target, Vector(target.data.n(), factor), mask);
}

PseudoLikelihood score_matrix(const PseudoLikelihood& target, double unit, double shift) {
  PseudoLikelihood scores = tabulated(target, 1 / std::sqrt(unit));
  // A dense table has lost its null already, but the null's vectors are still of use to the tests.
  const bool implicit = target.data.implicit();
  LowRank null = target.null.scaled(implicit ? 1 : 0);
  null.offset += shift - (implicit ? target.at_zero(Loss::Order::slope) : 0);
  scores.null = null.scaled(1 / unit);
  return scores;
}

CentredScores centred_scores(const PseudoLikelihood& target) {
  const Observations& data = target.data;
  const double mean = total(row_sums(target)) / (2 * data.pairs());
  const double peak = row_moments(target).largest, largest = peak > 0 ? peak : 1;
  const PseudoLikelihood scores = score_matrix(target, largest, mean);
  const Moments moments = row_moments(scores);
  if (moments.largest <= 1e-6) throw NoInformation("The score is constant. Use another loss.");
  const double unit = std::sqrt(mean_of(moments.squares));
  return {scores.scaled(1 / unit), moments.scaled(1 / unit),
          mean / largest / unit * 2 * data.pairs() / (data.n() - 1)};
}

std::pair<Vector, Vector> scales_and_loadings(const CentredScores& centred, bool by_degree) {
  Vector sizes = centred.scores.data.counts(), scales = inverse_roots(centred.moments.squares);
  if (by_degree) sizes = multiplied(std::move(sizes), centred.scores.null.vectors);
  for (std::size_t i = 0; i < sizes.size(); ++i) scales[i] = sizes[i] > 0 ? scales[i] : 0;
  return {scales, multiplied(normalised(multiplied(sizes, scales)), std::sqrt(sizes.size()))};
}

Product product(const PseudoLikelihood& scores) {
  const std::shared_ptr matrix = make_operator(scores.couplings(), "the matrix");
  return [matrix, threads = scores.data.threads(), monitor = &scores.data.monitor()](
             const Vector& x) { return matrix->times(x, threads, *monitor); };
}

Eigenpair top_eigenpair(const PseudoLikelihood& scores, const Eigensolver& solver, EigenQuery query,
                        Random& random, const Complement& within) {
  const Product times = product(scores);
  const auto restricted = [&](Vector x) {
    return within.projected(times(within.projected(std::move(x))));
  };
  return std::move(solver(restricted, normal_vector(scores.data.n(), random), query).back());
}

}  // namespace pmle::fitting
