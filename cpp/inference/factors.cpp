#include "inference/factors.hpp"

#include <limits>
#include <utility>

#include "inference/empirical_bayes.hpp"

namespace pmle::inference {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

namespace {

MatrixXd as_matrix(std::span<const double> entries, Index rows) {
  return MatrixXd::Map(entries.data(), rows, std::ssize(entries) / rows);
}

VectorXd as_vector(std::span<const double> entries) {
  return VectorXd::Map(entries.data(), std::ssize(entries));
}

std::vector<double> flattened(const MatrixXd& matrix) {
  return {matrix.data(), matrix.data() + matrix.size()};
}

PlainMixture plain(const Mixture& prior) {
  const Index r = prior.means.cols();
  MatrixXd roots = MatrixXd::Zero(r, r * prior.weights.size());
  for (Index k = 0; k < std::ssize(prior.roots); ++k)
    roots.middleCols(k * r, prior.roots[k].cols()) = prior.roots[k];
  return {flattened(prior.weights), flattened(prior.means), flattened(roots)};
}

Sample as_sample(const NoisyRows& rows) {
  const VectorXd factors = as_vector(rows.factors);
  return {as_matrix(rows.observed, factors.size()), factors.isOnes(0) ? VectorXd() : factors};
}

}  // namespace

Factors estimate_factors(const Rectangular& table, const FactorProblem& problem, Monitor& monitor) {
  std::vector<EmpiricalBayes> denoisers;
  denoisers.reserve(2);
  std::vector<Side> sides;
  int products = 0;
  for (int side = 0; side < 2; ++side) {
    const VectorXd factors = as_vector(problem.factors[side]);
    denoisers.emplace_back(
        EmpiricalBayes::Rows{factors.isOnes(0) ? VectorXd() : factors,
                             as_vector(problem.units[side]), as_vector(problem.nulls[side])},
        monitor);
    const auto product = [&, side](const Block& block) {
      monitor.set_progress(products++ / (2.0 * problem.most_rounds));
      const std::vector<double> image = table.times(problem.terms, side, flattened(block), monitor);
      return as_matrix(image, table.size(side));
    };
    sides.push_back({product, &denoisers.back()});
  }
  const Block observed = as_matrix(problem.observed, table.size(1));
  const MatrixXd white = MatrixXd::Identity(observed.cols(), observed.cols());
  AmpStart start = {denoisers[1].denoise(observed, white),
                    as_matrix(problem.previous, table.size(0))};
  // In the large limit every round raises the signal-to-noise ratio. Once one does not, further
  // rounds would only fit the priors to the noise.
  double before = -std::numeric_limits<double>::infinity();
  const auto stalled = [&] {
    const double now = denoisers[0].log_variance() + denoisers[1].log_variance();
    return now - std::exchange(before, now) < problem.least_gain;
  };
  const AmpResult passed =
      pass_messages(sides, std::move(start), {1, problem.most_rounds, 0, stalled}, monitor);

  Factors result = {{}, passed.rounds, passed.converged};
  for (int side = 0; side < 2; ++side) {
    const EmpiricalBayes& denoiser = denoisers[side];
    result.sides[side] = {flattened(passed.estimates[side]),
                          flattened(denoiser.observations()),
                          flattened(denoiser.covariance()),
                          flattened(denoiser.axes()),
                          {}};
    for (const Mixture& prior : denoiser.priors())
      result.sides[side].priors.push_back(plain(prior));
  }
  return result;
}

Groups find_groups(const NoisyRows& rows, int count, std::uint64_t seed, int threads,
                   Monitor& monitor) {
  const Sample all = as_sample(rows);
  const Sample sample = all.rows(spread_rows(all.size(), std::max(5000, 250 * count)));
  const MixtureFit fit = fit_groups(sample, count, seed, threads, monitor);
  return {flattened(membership(fit.prior, all.evidence).responsibilities),
          fit.score(sample.penalty()), fit.converged};
}

RowPosteriors row_posteriors(const PlainMixture& prior, const NoisyRows& rows) {
  Mixture mixture = {as_vector(prior.weights), as_matrix(prior.means, std::ssize(prior.weights))};
  const Index r = mixture.means.cols();
  const MatrixXd roots = as_matrix(prior.roots, r);
  for (Index k = 0; k < roots.cols(); k += r) mixture.roots.emplace_back(roots.middleCols(k, r));
  const Posterior found = posterior(mixture, as_sample(rows).evidence);
  return {flattened(found.means), flattened(found.responsibilities)};
}

}  // namespace pmle::inference
