#include "inference/deconvolution.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>
#include <vector>

#include "common/eigensolver.hpp"
#include "common/parallel.hpp"
#include "common/random.hpp"

namespace pmle::inference {

using Eigen::ArrayXd;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

namespace {

constexpr double kSettledGain = 0.05;  // in log-likelihood, from one step of EM
constexpr double kLeastMass = 0.5;     // of a component, in rows
constexpr int kMostComponents = 24;
constexpr Effort kSplitEffort = {10, 0.02}, kGrowthEffort = {20, 0.02};

/// Weighted sums of (x - m)(x - m)' and of the noise's variance, over a component's rows.
struct Scatter {
  MatrixXd squares;
  double noise = 0, weight = 0, mass = 0;

  void operator+=(const Scatter& other) {
    squares += other.squares;
    noise += other.noise;
    weight += other.weight;
    mass += other.mass;
  }
};

/// `variance` is the component's in a typical direction. It sets how much a precise row counts.
Scatter scatter(const Sample& sample, const VectorXd& mass, double variance, VectorXd& mean) {
  const VectorXd& factors = sample.evidence.factors;
  VectorXd weights = mass;
  ArrayXd precisions;
  if (factors.size() > 0) {
    precisions = (1 + variance) * factors.array() / (1 + variance * factors.array());
    weights.array() *= precisions;
  }
  mean.noalias() = sample.points.transpose() * (weights / weights.sum());
  if (factors.size() > 0) weights.array() *= precisions;

  const MatrixXd centred = sample.points.rowwise() - mean.transpose();
  MatrixXd squares(mean.size(), mean.size());
  for (Index a = 0; a < mean.size(); ++a) {
    const VectorXd weighted = weights.cwiseProduct(centred.col(a));
    squares.col(a).head(a + 1).noalias() = centred.leftCols(a + 1).transpose() * weighted;
    squares.row(a).head(a) = squares.col(a).head(a).transpose();
  }
  const double total = weights.sum();
  return {squares, factors.size() > 0 ? weights.cwiseQuotient(factors).sum() : total, total,
          mass.sum()};
}

/// A root of the covariance that is left once the noise is taken out. Adds its parameters.
MatrixXd deconvolved(const Scatter& sums, double& parameters) {
  const EigenDecomposition spectrum = eigen_decomposition(sums.squares / sums.noise);
  const Index r = sums.squares.rows();
  Index kept = 0;
  for (; kept < r; ++kept) {
    const double ratio = spectrum.values[r - 1 - kept];
    const auto cost = static_cast<double>(r - kept);
    if (!(ratio > 1 && sums.mass * (ratio - 1 - std::log(ratio)) / 2 > cost)) break;
    parameters += cost;
  }
  const VectorXd lengths =
      ((spectrum.values.tail(kept).array() - 1) * (sums.noise / sums.weight)).sqrt();
  return spectrum.vectors.rightCols(kept) * lengths.asDiagonal();
}

/// The mean square of x, which bounds a component's variance until that has been fitted.
double first_spread(const Sample& sample) {
  const VectorXd& factors = sample.evidence.factors;
  if (factors.size() == 0) return 1;  // it then has no effect
  const VectorXd weights = factors.cwiseProduct(sample.counts);
  const double squares = weights.dot(sample.points.rowwise().squaredNorm());
  return std::max(squares / weights.sum() / static_cast<double>(sample.points.cols()), 1.0);
}

void update_prior(const Sample& sample, Covariances covariances, MixtureFit& fit) {
  const Index r = sample.points.cols();
  const VectorXd masses = fit.responsibilities.transpose() * sample.counts;
  const double least = std::min(kLeastMass, masses.maxCoeff());
  const Index count = (masses.array() >= least).count();
  Mixture prior = {VectorXd(count), MatrixXd(count, r)};
  fit.parameters = static_cast<double>(count * (r + 1) - 1);
  Scatter pooled = {MatrixXd::Zero(r, r)};
  VectorXd mean;
  for (Index k = 0, next = 0; k < masses.size(); ++k) {
    if (masses[k] < least) continue;
    const double spread =
        fit.prior.roots.empty() ? first_spread(sample) : fit.prior.roots[k].squaredNorm() / r;
    const Scatter sums =
        scatter(sample, fit.responsibilities.col(k).cwiseProduct(sample.counts), spread, mean);
    prior.weights[next] = masses[k];
    prior.means.row(next++) = mean;
    pooled += sums;
    if (covariances == Covariances::separate)
      prior.roots.push_back(deconvolved(sums, fit.parameters));
  }
  if (covariances == Covariances::shared)
    prior.roots.assign(count, deconvolved(pooled, fit.parameters));
  prior.weights /= pooled.mass;
  fit.prior = std::move(prior);
}

struct Split {
  Index component = 0;
  double gain = -std::numeric_limits<double>::infinity();
  std::vector<Index> rows = {};
  VectorXd shares = {};  // of those rows, the part that goes to the new component
};

/// The better of two splits, each fitted to the component's own rows: across its longest axis,
/// and into a core and a halo.
Split best_split(const Sample& sample, const MixtureFit& fit, Index k, double penalty) {
  constexpr double kLeastShare = 0.01;
  Split split = {k};
  const MatrixXd& root = fit.prior.roots[k];
  if (root.cols() == 0) return split;
  for (Index i = 0; i < sample.size(); ++i) {
    if (fit.responsibilities(i, k) > kLeastShare) split.rows.push_back(i);
  }
  if (split.rows.size() < 2) return split;
  Sample part = sample.rows(split.rows);
  part.counts = fit.responsibilities(split.rows, k);
  part.counts.array() *= VectorXd(sample.counts(split.rows)).array();
  const double whole = fit_mixture(part, MatrixXd::Ones(part.size(), 1), {2}).score(penalty);

  const MatrixXd along = MatrixXd(part.points.rowwise() - fit.prior.means.row(k)) *
                         MatrixXd(root.colwise().normalized());
  const VectorXd radii = along.rowwise().squaredNorm();
  const double typical = radii.dot(part.counts) / part.counts.sum();
  for (const VectorXd& side : {VectorXd(along.rightCols(1)), VectorXd(radii.array() - typical)}) {
    MatrixXd start(part.size(), 2);
    start.col(1) = (side.array() > 0).cast<double>();
    start.col(0) = 1 - start.col(1).array();
    const MixtureFit halves = fit_mixture(part, start, kSplitEffort);
    if (halves.prior.weights.size() == 2 && halves.score(penalty) - whole > split.gain) {
      split.gain = halves.score(penalty) - whole;
      split.shares = halves.responsibilities.col(1);
    }
  }
  return split;
}

MatrixXd divided(const MatrixXd& responsibilities, std::span<const Split> splits) {
  Index next = responsibilities.cols();
  MatrixXd shares = MatrixXd::Zero(responsibilities.rows(), next + std::ssize(splits));
  shares.leftCols(next) = responsibilities;
  for (const Split& split : splits) {
    for (Index place = 0; place < split.shares.size(); ++place) {
      const Index i = split.rows[place];
      shares(i, next) = split.shares[place] * shares(i, split.component);
      shares(i, split.component) -= shares(i, next);
    }
    ++next;
  }
  return shares;
}

/// Each row goes to the nearest of `count` centres. Each centre is the best of a few rows drawn in
/// proportion to their squared distance from the earlier ones.
MatrixXd seeded_groups(const Sample& sample, int count, Random& random) {
  constexpr int kDraws = 3;
  const Index n = sample.size();
  const VectorXd& factors = sample.evidence.factors;
  const ArrayXd weights = factors.size() > 0 ? ArrayXd(factors.array().min(1.0)) : ArrayXd::Ones(n);
  ArrayXd nearest = ArrayXd::Constant(n, std::numeric_limits<float>::max());
  Eigen::ArrayXi group = Eigen::ArrayXi::Zero(n);
  ArrayXd totals(n);
  for (int k = 0; k < count; ++k) {
    std::partial_sum(nearest.begin(), nearest.end(), totals.begin());
    ArrayXd best = nearest;
    for (int draw = 0; draw < (k == 0 ? 1 : kDraws); ++draw) {
      const double target = random.uniform() * totals[n - 1];
      const Index centre = std::lower_bound(totals.begin(), totals.end(), target) - totals.begin();
      const ArrayXd distances = nearest.min(
          weights *
          (sample.points.rowwise() - sample.points.row(centre)).rowwise().squaredNorm().array());
      if (distances.sum() < best.sum()) best = distances;
    }
    group = (best < nearest).select(k, group);
    nearest = best;
  }
  MatrixXd shares = MatrixXd::Zero(n, count);
  for (Index i = 0; i < n; ++i) shares(i, group[i]) = 1;
  return shares;
}

/// Joins the two groups that add least to the sum of squares (Ward), until `count` are left.
/// Spare centres reach the groups that a draw of exactly `count` would miss.
MatrixXd joined_groups(const Sample& sample, MatrixXd shares, Index count) {
  VectorXd masses = shares.colwise().sum().array() + 1e-9;
  MatrixXd means = masses.cwiseInverse().asDiagonal() * (shares.transpose() * sample.points);
  for (Index last = shares.cols() - 1; last >= count; --last) {
    double least = std::numeric_limits<double>::infinity();
    Index a = 0, b = last;
    for (Index k = 1; k <= last; ++k) {
      for (Index l = 0; l < k; ++l) {
        const double cost =
            (means.row(k) - means.row(l)).squaredNorm() / (1 / masses[k] + 1 / masses[l]);
        if (cost < least) std::tie(least, a, b) = std::tuple(cost, l, k);
      }
    }
    masses[a] += masses[b];
    means.row(a) += masses[b] / masses[a] * (means.row(b) - means.row(a));
    shares.col(a) += shares.col(b);
    masses[b] = masses[last];
    means.row(b) = means.row(last);
    shares.col(b) = shares.col(last);
  }
  return shares.leftCols(count);
}

}  // namespace

Sample::Sample(const MatrixXd& observed, const VectorXd& factors)
    : evidence{observed, MatrixXd::Identity(observed.cols(), observed.cols()), factors},
      points(observed),
      counts(VectorXd::Ones(observed.rows())) {
  if (factors.size() == 0) return;
  const ArrayXd roots = factors.array().sqrt();
  evidence.fields.array().colwise() *= roots;
  points.array().colwise() /= roots;
}

Sample Sample::rows(const std::vector<Index>& chosen) const {
  const MatrixXd part = points(chosen, Eigen::indexing::all);
  if (evidence.factors.size() == 0) return {part, {}};
  const VectorXd factors = evidence.factors(chosen);
  return {factors.cwiseSqrt().asDiagonal() * part, factors};
}

Sample Sample::binned(std::vector<Index>& cell_of) const {
  constexpr double kWidth = 0.25;  // in y and in log w; it hides 0.5% of the noise's variance
  const bool even = evidence.factors.size() == 0;
  const VectorXd factors = even ? VectorXd::Ones(size()) : evidence.factors;
  // An open-addressed table of the cells, since a strong signal spreads them widely.
  const int bits = std::bit_width(static_cast<std::uint64_t>(size())) + 1;
  std::vector<std::pair<std::uint64_t, Index>> table(std::size_t{1} << bits, {0, -1});
  VectorXd masses = VectorXd::Zero(size()), fields = masses, precisions = masses;
  Index cells = 0;
  cell_of.resize(size());
  for (Index i = 0; i < size(); ++i) {
    const double place = std::floor(points(i, 0) * std::sqrt(factors[i]) / kWidth);
    const double level = even ? 0 : std::floor(std::log(factors[i]) / kWidth);
    const auto key = std::bit_cast<std::uint64_t>(place * 1024 + level);
    std::size_t slot = (key ^ (key >> 32)) * 0x9e3779b97f4a7c15U >> (64 - bits);
    while (table[slot].second >= 0 && table[slot].first != key) slot = (slot + 1) % table.size();
    if (table[slot].second < 0) table[slot] = {key, cells++};
    const Index cell = cell_of[i] = table[slot].second;
    masses[cell] += counts[i];
    fields[cell] += counts[i] * evidence.fields(i, 0);
    precisions[cell] += counts[i] * factors[i];
  }
  for (VectorXd* sums : {&masses, &fields, &precisions}) sums->conservativeResize(cells);
  for (Index cell = 0; cell < cells; ++cell) {
    precisions[cell] /= masses[cell];
    fields[cell] /= masses[cell] * std::sqrt(precisions[cell]);
  }
  Sample result(fields, even ? VectorXd() : precisions);
  result.counts = masses;
  return result;
}

double Sample::penalty() const { return std::log(counts.sum()) / 2; }

MixtureFit fit_mixture(const Sample& sample, MatrixXd responsibilities, Effort effort,
                       Covariances covariances) {
  MixtureFit fit = {{}, std::move(responsibilities)};
  for (int step = 0; step < effort.steps && !fit.converged; ++step) {
    update_prior(sample, covariances, fit);
    Membership found = membership(fit.prior, sample.evidence);
    const double before =
        std::exchange(fit.log_likelihood, found.log_likelihoods.dot(sample.counts));
    fit.responsibilities = std::move(found.responsibilities);
    const double least = std::max(kSettledGain, effort.gain * fit.parameters);
    fit.converged = step > 0 && fit.log_likelihood - before < least;
  }
  return fit;
}

MixtureFit grow_mixture(const Sample& sample, MixtureFit fit, double penalty, Monitor& monitor) {
  while (fit.prior.weights.size() < kMostComponents) {
    std::vector<Split> splits;
    for (Index k = 0; k < fit.prior.weights.size(); ++k) {
      monitor.poll();
      Split split = best_split(sample, fit, k, penalty);
      // The other components may yet make room for it, so a small loss is worth a try.
      if (split.gain > -penalty) splits.push_back(std::move(split));
    }
    if (splits.empty()) break;
    std::ranges::sort(splits, std::greater(), &Split::gain);
    const Index gaining = std::ranges::count_if(splits, [](const Split& s) { return s.gain > 0; });
    const Index taken = std::clamp<Index>(gaining, 1, kMostComponents - fit.prior.weights.size());
    MixtureFit larger = fit_mixture(
        sample, divided(fit.responsibilities, std::span(splits).first(taken)), kGrowthEffort);
    if (!(larger.score(penalty) > fit.score(penalty) + kSettledGain)) break;
    fit = std::move(larger);
  }
  return fit;
}

MixtureFit fit_groups(const Sample& sample, int count, std::uint64_t seed, int threads,
                      Monitor& monitor) {
  constexpr int kStarts = 16;
  constexpr Effort kTrial = {20}, kFinal = {1000};
  std::vector<MixtureFit> fits(count == 1 ? 1 : kStarts);
  parallel_for(std::ssize(fits), threads, monitor, [&](std::int64_t start, int) {
    Random random(seed, start);
    const MatrixXd seeded = seeded_groups(sample, start % 2 == 0 ? count : 2 * count, random);
    fits[start] =
        fit_mixture(sample, joined_groups(sample, seeded, count), kTrial, Covariances::shared);
  });
  const double penalty = sample.penalty();
  const auto rank = [&](const MixtureFit& fit) {
    return std::pair(fit.prior.weights.size(), fit.score(penalty));
  };
  const MixtureFit& best = *std::ranges::max_element(fits, {}, rank);
  MixtureFit shared = fit_mixture(sample, best.responsibilities, kFinal, Covariances::shared);
  MixtureFit separate = fit_mixture(sample, shared.responsibilities, kFinal);
  return rank(separate) > rank(shared) ? separate : shared;
}

}  // namespace pmle::inference
