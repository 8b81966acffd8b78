#include "parisi/expectation.hpp"

#include <algorithm>
#include <cmath>

namespace pmle::parisi {
namespace {

Eigen::Map<const Vector> on_nodes(const Level& level, const std::vector<double>& array) {
  return {array.data(), level.size()};
}

}  // namespace

/// Everything that involves lam or the shift, which only move the starting fields.
void Expectation::add_start(Cell cell) {
  Level& start = recursion_.levels()[0];
  const Level& next = recursion_.levels()[1];
  start.mass = starts_.weights;
  const auto mass = on_nodes(start, start.mass);
  const auto slope = on_nodes(start, start.slope);
  jet_.value = mass.dot(on_nodes(start, start.value));
  add_inner_products(start.tangents(), mass, jet_.gradient);
  observables_.least_overlap = mass.dot(slope.cwiseAbs2());

  Matrix directions(start.size(), 2);
  for (Index i = 0; i < start.size(); ++i) {
    const double sign = recursion_.mirrored() && starts_.atoms[i] < 0 ? -1 : 1;
    directions.row(i) << sign * truths_[i], sign;
    observables_.gain += mass[i] * fields_[i] * sign * slope[i];
  }
  for (Index which = 0; which < 2; ++which) {
    const Index row = start.columns + which;
    const Vector weights = mass.cwiseProduct(directions.col(which));
    jet_.gradient[row] = weights.dot(slope);
    const Vector response = shift_response(cell, start, next, {weights.data(), truths_.size()});
    add_inner_products(next.tangents(), response, jet_.hessian.col(row));
    jet_.hessian(start.columns - 1, row) = response.dot(on_nodes(next, next.curvature)) / 2;
    jet_.hessian.col(row).tail(2) =
        inner_products(directions, weights.cwiseProduct(on_nodes(start, start.curvature)));
  }
}

/// Adds to the upper triangle. A step's second variation is m Cov(u, u) in the tangents u of later
/// cells; the covariance is the mean square after the step less the square of the mean before it.
void Expectation::add_cell(std::span<const Cell> cells, Index index) {
  const Level& level = recursion_.levels()[index];
  Level& next = recursion_.levels()[index + 1];
  const Index height = next.columns;
  const Index variance = height + 1;
  Matrix& hessian = jet_.hessian;
  for (const Index j : level.settled) {
    const double square = level.slope[j] * level.slope[j];
    settled_norm_ += level.mass[j] * square;
    observables_.fourth_moment += level.mass[j] * square * square;
    observables_.gain -= level.mass[j] * recursion_.site().cost(level.slope[j]);
  }
  hessian(height, variance) += settled_norm_ / 2;
  Pack height_height{}, height_variance{}, variance_variance{};
  for (const Block& block : level.blocks) {
    const Pack mass = load_some(&level.mass[block.first], block.count);
    height_height += mass * block.height_height;
    height_variance += mass * block.height_variance;
    variance_variance += mass * block.variance_variance;
  }
  hessian(height, height) += total(height_height);
  hessian(height, variance) += total(height_variance);
  hessian(variance, variance) += total(variance_variance);

  // The columns: each tangent times its weight, the two responses, and those two weights.
  const Index rows = next.size() - next.mirrored;
  workspace_.resize(std::max<Index>(std::ssize(workspace_), rows * (next.columns + 4)));
  Eigen::Map<Matrix> weighted(workspace_.data(), rows, next.columns + 4);
  step_forward(cells[index], level, next, scratch_, weighted.middleCols(next.columns, 2));
  const auto mass = on_nodes(next, next.mass);
  auto arrived = weighted.col(next.columns + 2);
  auto net = weighted.col(next.columns + 3);
  net = arrived = cells[index].height * mass.tail(rows);
  for (const Block& block : next.blocks) {
    net.segment(block.first - next.mirrored, block.count) -=
        cells[index + 1].height * mass.segment(block.first, block.count);
  }
  const auto tangents = next.tangents().bottomRows(rows);
  for (Index column = 0; column < next.columns; ++column) {
    const double* weights = (column + 2 < next.columns ? net : arrived).data();
    const double* tangent = tangents.col(column).data();
    double* product = weighted.col(column).data();
    for (Index j = 0; j < rows; j += kLanes)
      store_some(product + j, load(tangent + j) * load_some(weights + j, rows - j), rows - j);
  }
  add_inner_products(tangents, weighted.leftCols(next.columns + 2), hessian, true);
}

void Expectation::add_terminal(double mu) {
  const Level& level = recursion_.levels().back();
  for (Index j = level.mirrored; j < level.size(); ++j) {
    const Response& site = recursion_.terminal()[j];
    const double mass = level.mass[j];
    jet_.hessian(kMu, kMu) += mass * site.stiffness;
    observables_.fourth_moment += mass * site.square * site.square;
    observables_.susceptibility += mass * site.curvature;
    observables_.replicon += mass * site.curvature * site.curvature;
    observables_.entropy += mass * site.entropy(level.mesh.nodes[j], mu);
    observables_.gain -= mass * site.cost;
  }
  double lowest = kInfinity;
  for (const auto& [node, kink] : recursion_.kink_nodes()) lowest = std::min(lowest, kink.jump);
  for (const auto& [node, kink] : recursion_.kink_nodes()) {
    if (kink.jump < 2 * lowest)
      observables_.kink_strength += level.mass[node] * level.curvature[node] * kink.jump;
    observables_.replicon = kInfinity;
  }
}

const Law& Expectation::starting_fields(std::span<const Cell> cells, double mu, double lam,
                                        double shift, const Resolution& resolution) {
  for (auto* array : {&starts_.atoms, &starts_.weights, &truths_, &fields_}) array->clear();
  const Site& site = recursion_.site();
  // Whatever follows, phi is smooth on the scale of the first cell's noise, and on that of the
  // heat.
  const double widest = std::max(60 / resolution.depth * std::sqrt(cells[0].variance),
                                 1 / (site.inverse_temperature() * (site.high() - site.low())));
  zones_.clear();
  for (Source& source : sources_) {
    const RowClass& rows = source.rows;
    const auto& [atoms, weights] = source.signal.at([&](double first, double last) {
      const double width = std::abs(lam) * (last - first);
      if (width <= widest) return true;
      // In a zone, its nearest singularity lies beyond the zone's ends.
      if (zones_.empty())
        site.find_zones(mu, future_of(cells, resolution), resolution.tail_depth(), zones_);
      const double centre = lam * (first + last) / 2 + shift + rows.field;
      const Zone& zone = *std::ranges::lower_bound(zones_, centre, {}, &Zone::high);
      return std::min(centre - zone.low, zone.high - centre) > (zone.exact ? 0.5 : 2.5) * width;
    });
    for (std::size_t i = 0; i < atoms.size(); ++i) {
      starts_.atoms.push_back(lam * atoms[i] + shift + rows.field);
      starts_.weights.push_back(rows.share * weights[i]);
    }
    truths_.insert(truths_.end(), atoms.begin(), atoms.end());
    fields_.resize(truths_.size(), rows.field);
  }
  return starts_;
}

Jet& Expectation::evaluate(std::span<const Cell> cells, double mu, double lam, double shift,
                           const Resolution& resolution) {
  recursion_.solve(cells, mu, starting_fields(cells, mu, lam, shift, resolution).atoms, resolution);

  const Index size = shift_index(std::ssize(cells)) + 1;
  jet_.gradient.setZero(size);
  jet_.hessian.setZero(size, size);
  observables_ = {};
  settled_norm_ = 0;
  add_start(cells[0]);
  for (Index index = 0; index < std::ssize(cells); ++index) add_cell(cells, index);
  add_terminal(mu);
  jet_.hessian.triangularView<Eigen::StrictlyLower>() = jet_.hessian.transpose();
  return jet_;
}

}  // namespace pmle::parisi
