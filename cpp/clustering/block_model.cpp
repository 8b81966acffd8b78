#include "clustering/block_model.hpp"

namespace pmle::clustering {
namespace {

using Eigen::ArrayXd;
using Eigen::MatrixXd;

/// Eight factors in this range multiply without leaving single precision.
constexpr double kLeastAffinity = 1e-3, kMostAffinity = 1e3, kMostRatio = 30;

struct Shrunk {
  ArrayXd ratios;
  double cost;
};

/// Empirical Bayes for Poisson counts of mean expected * ratio, with gamma ratios of mean 1. The
/// gamma's variance is what Pearson's statistic shows beyond two of its standard deviations, and at
/// most 1 / least_shape.
Shrunk shrunk_ratios(const ArrayXd& counts, const ArrayXd& expected, double freedom,
                     double least_shape) {
  const double pearson = ((counts - expected).square() / (expected + 0.5)).sum();
  const double excess = pearson - freedom - 2 * std::sqrt(2 * std::max(freedom, 0.0));
  if (freedom < 1 || excess <= 0) return {ArrayXd::Ones(counts.size()), 0};
  const double shape = std::max(expected.sum() / excess, least_shape);
  const ArrayXd ratios = (counts + shape) / (expected + shape);
  return {ratios, ((1 + counts / shape).log() / 2 + shape * (ratios - 1 - ratios.log())).sum()};
}

}  // namespace

Expectations::Expectations(int k, int kinds)
    : edges(MatrixXd::Zero(k, k)),
      exposure(edges),
      inside(ArrayXd::Zero(kinds)),
      nodes(Eigen::ArrayXXd::Zero(k, kSums)) {}

void Expectations::operator+=(const Expectations& other) {
  edges += other.edges;
  exposure += other.exposure;
  inside += other.inside;
  nodes += other.nodes;
  log_likelihood += other.log_likelihood;
  change += other.change;
  polarisation += other.polarisation;
}

BlockModel::BlockModel(const Graph& graph, int k)
    : level(ArrayXd::Zero(k)),
      slope(level),
      affinity(MatrixXd::Ones(k, k)),
      factor(Eigen::VectorXd::Ones(k)),
      within(ArrayXd::Ones(graph.kind_count())),
      across(within),
      graph_(&graph),
      last_score_(level),
      trust_(ArrayXd::Ones(k)) {}

void BlockModel::refit(const Expectations& sums, bool accelerate) {
  const auto sum = [&](int column) { return sums.nodes.col(column); };
  cost = (1 + sum(Expectations::kPsi) * size_information(sums)).log().sum() * (k() - 1) / k() / 2;
  level += ((sum(Expectations::kPsi) + 1) / (sum(Expectations::kPi) + 1)).log();
  refit_slopes(sums);

  MatrixXd edges = (sums.edges + sums.edges.transpose()) / 2;
  const MatrixXd exposure = (sums.exposure + sums.exposure.transpose()) / 2;
  if (accelerate) {
    const ArrayXd step = size_step(sums), shares = sum(Expectations::kPsiDegree) / graph_->volume;
    const MatrixXd contrast = affinity.array() - 1;
    MatrixXd shift = step.matrix().asDiagonal() * contrast;
    shift.rowwise() += (contrast * (shares * step).matrix()).transpose();
    edges = (edges - (shift + shift.transpose()).cwiseProduct(exposure) / 2).cwiseMax(edges / 2);
    level += step;
  }
  level -= level.maxCoeff();
  if (graph_->absent_is_zero) refit_affinities(edges, exposure);

  if (const int kinds = graph_->kind_count(); kinds > 1) {
    const auto totals = ArrayXd::Map(graph_->kind_edges.data(), kinds);
    const ArrayXd shares = totals / graph_->volume;
    const auto ratios = [&](const ArrayXd& counts) {
      const ArrayXd ratio = (counts / shares + 2 * kinds) / (counts.sum() + 2 * kinds);
      return ArrayXd(ratio.cwiseMax(1 / kMostRatio).cwiseMin(kMostRatio));
    };
    within = ratios(sums.inside);
    across = ratios((totals - sums.inside).cwiseMax(0));
    cost += (kinds - 1) * std::log(graph_->volume / (2 * kinds) + 1) / 2;
  }
}

/// Degrees are evidence of a node's group if they are near Poisson within each, as under `fit`'s
/// mean null. Uneven ones would steer the groups towards hubs and leaves.
void BlockModel::refit_slopes(const Expectations& sums) {
  constexpr double kMostDispersion = 2, kPrecision = 4;  // of the slopes' normal prior
  const auto sum = [&](int column) { return sums.nodes.col(column); };
  const ArrayXd ends = sum(Expectations::kPsiDegree) + 1e-30;
  const double pearson =
      (sum(Expectations::kPsiDegreeSquare) * sum(Expectations::kPsi) / ends - ends).sum();
  if (pearson > kMostDispersion * graph_->linked || !graph_->absent_is_zero) {
    slope.setZero();
    return;
  }
  const ArrayXd curvature = sum(Expectations::kCurvature) + kPrecision;
  slope += ((sum(Expectations::kSlope) - kPrecision * slope) / curvature).max(-1.0).min(1.0);
  cost +=
      (kPrecision * slope.square() + (curvature / kPrecision).log()).sum() * (k() - 1) / k() / 2;
}

void BlockModel::temper(const Expectations& sums) {
  const double chance = sums.exposure.trace();
  const double strength =
      std::abs(sums.edges.trace() - chance) / std::max(graph_->volume - chance, 1.0);
  const double branching = graph_->degrees.cast<double>().square().sum() / graph_->volume - 1;
  const double share = std::min(1 / (std::sqrt(std::max(branching, 0.0)) * strength + 1e-300), 1.0);
  affinity = 1 + share * (affinity.array() - 1);
  factor.resize(0);
}

/// What a node says of each group's size, as a share of what its label would.
///
/// With the spectrum of the affinities held, sizes show only in the third moments of the messages.
/// So this is of order q^3, for a squared correlation q between the posterior and the truth.
ArrayXd BlockModel::size_information(const Expectations& sums) const {
  const double n = graph_->linked;
  const ArrayXd mass = (sums.nodes.col(Expectations::kPsi) + 0.5) / (n + 1);
  const ArrayXd q =
      (sums.nodes.col(Expectations::kPsiSquare) / n - mass.square()) / (mass * (1 - mass));
  return q.max(0.1).min(1.0).cube();
}

/// A step in the logarithms of the groups' sizes, on top of the M step, which near the threshold
/// would need thousands. It is Newton's step along the direction that keeps the spectrum of the
/// affinities, cut back whenever the score changes sign.
ArrayXd BlockModel::size_step(const Expectations& sums) {
  const auto sum = [&](int column) { return sums.nodes.col(column); };
  const double n = graph_->linked;
  const ArrayXd shares = (sum(Expectations::kPsiDegree) + 1) / graph_->volume;
  const ArrayXd mass = (sum(Expectations::kPsi) + 0.5) / (n + 1);
  const MatrixXd contrast = affinity.array() - 1;
  const MatrixXd gradient = sums.edges.cwiseQuotient(affinity) - sums.exposure;
  ArrayXd score = (sum(Expectations::kPsi) - sum(Expectations::kPi) -
                   contrast.cwiseProduct(gradient).rowwise().sum().array() / 2) /
                      shares -
                  (contrast * gradient.colwise().sum().transpose()).array() / 2;
  score -= (score * shares).sum();
  // The prior of the M step, one node in each group, must be hastened alike.
  score += 1 / mass - k();
  const ArrayXd information = size_information(sums) + 4 / (n * mass);
  trust_ = (score * last_score_ < 0).select(trust_ / 2, (trust_ * 1.25).min(1.0));
  last_score_ = score;
  constexpr double kLongest = 0.15;
  const ArrayXd step =
      (trust_ * (1 / information - 1).max(0.0) * score / n).max(-kLongest).min(kLongest);
  return step - (step * shares).sum();
}

/// The more groups there are, the more each ratio is shrunk: free ones would sooner describe roles
/// within a group than find the groups.
void BlockModel::refit_affinities(const MatrixXd& edges, const MatrixXd& exposure) {
  constexpr int kScalings = 6;
  const int k = this->k();
  const auto pooled = [](double count, double expected) { return (count + 1) / (expected + 1); };
  const double inside = pooled(edges.trace(), exposure.trace());
  const double outside = pooled(edges.sum() - edges.trace(), exposure.sum() - exposure.trace());
  const Shrunk diagonal =
      shrunk_ratios(edges.diagonal() / 2, inside / 2 * exposure.diagonal(), k - 1, k - 1);

  MatrixXd apart = outside * exposure;
  apart.diagonal().setZero();
  const ArrayXd leaving = edges.rowwise().sum() - edges.diagonal();
  Shrunk rows = {ArrayXd::Ones(k), 0};
  for (int step = 0; k > 2 && step < kScalings; ++step) {
    const Shrunk next = shrunk_ratios(leaving, apart * rows.ratios.matrix(), k - 1, k - 1);
    rows = {(rows.ratios * next.ratios).sqrt(), next.cost};
  }
  factor = (std::sqrt(outside) * rows.ratios).max(std::sqrt(kLeastAffinity));
  affinity = factor * factor.transpose();

  ArrayXd counts(k * (k - 1) / 2), expected(counts.size());
  for (int r = 0, pair = 0; r < k; ++r) {
    for (int s = 0; s < r; ++s, ++pair) {
      counts[pair] = edges(r, s);
      expected[pair] = affinity(r, s) * exposure(r, s);
    }
  }
  const Shrunk pairs =
      shrunk_ratios(counts, expected, static_cast<double>(counts.size()) - k, 3.0 * k);
  for (int r = 0, pair = 0; r < k; ++r) {
    for (int s = 0; s < r; ++s, ++pair) affinity(s, r) = affinity(r, s) *= pairs.ratios[pair];
  }
  if (pairs.cost > 0) factor.resize(0);
  affinity.diagonal() = inside * diagonal.ratios;
  affinity = affinity.cwiseMax(kLeastAffinity).cwiseMin(kMostAffinity);
  cost += std::log(graph_->volume / 2 + 1) / 2 + diagonal.cost + rows.cost + pairs.cost;
}

}  // namespace pmle::clustering
