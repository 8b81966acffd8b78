#include "parisi/path_terms.hpp"

#include <algorithm>
#include <cmath>

namespace pmle::parisi {
namespace {

/// m is of the order of its present height, or else of one over the remaining noise times an entry,
/// whose usual `square` is more than S if few entries are not 0.
Vector rise_units(const std::vector<Cell>& cells, double square, Index count) {
  Vector units =
      Vector::Constant(count, cells.back().height + 1 / std::sqrt(cells.back().variance));
  double remaining = 0;
  for (Index c = std::ssize(cells) - 1; c > 0; --c) {
    remaining += cells[c].variance;
    units[c - 1] = std::max(cells[c].height, 1 / std::sqrt(remaining * std::min(square, 1.0)));
  }
  return units;
}

}  // namespace

Matrix Sizes::jacobian(Index variables) const {
  Matrix rows = Matrix::Zero(count(), variables);
  rows.middleCols(first, count()) = -sizes * fractions().transpose();
  rows.middleCols(first, count()).diagonal() += sizes;
  return rows;
}

void Sizes::add(const Vector& by_size, Jet& jet) const {
  const Vector share = fractions();
  const Vector slope = sizes.array() * (by_size.array() - share.dot(by_size));
  jet.gradient.segment(first, count()) += slope;
  auto block = jet.hessian.block(first, first, count(), count());
  block -= slope.lazyProduct(share.transpose()) + share.lazyProduct(slope.transpose());
  block.diagonal() += slope;
}

void Sizes::list(std::vector<Index>& variables) const {
  Index idle = -1;
  if (conserved) sizes.maxCoeff(&idle);
  for (Index i = 0; i < count(); ++i) {
    if (i != idle) variables.push_back(first + i);
  }
}

PathTerms::PathTerms(const Problem& problem, const Point& point, double depth)
    : problem_(problem),
      point_(point),
      widths_{Expansion::kFirstShare, point.norm * to_vector(point.path.shares), true},
      rises_{Expansion::kFirstShare + widths_.count(), to_vector(point.path.rises),
             problem.inverse_temperature < kInfinity} {
  const Covariance& xi = problem.covariance;
  // Early cells may close up; the floor keeps their steps above the integration's error.
  const double least_variance = std::exp(-depth) * xi.at(1, point.norm) * std::min(point.norm, 1.0);
  ends_ = {widths_.sizes[0]};
  cells_ = {{xi.at(1, ends_[0]) + least_variance, 0}};
  for (Index c = 1; c < widths_.count() - (rises_.conserved ? 1 : 0); ++c) {
    const double variance = xi.increment(1, ends_.back(), widths_.sizes[c]);
    ends_.push_back(ends_.back() + widths_.sizes[c]);
    cells_.push_back({std::max(variance, ends_.back() < 0.9 * point.norm ? least_variance : 0),
                      std::max(cells_.back().height + rises_.sizes[c - 1], 0.0)});
  }
}

void PathTerms::add_cell(Index cell, const Vector& phi_gradient, Matrix& chain,
                         Expansion& expansion) {
  const Covariance& xi = problem_.covariance;
  const Index count = std::ssize(cells_);
  const Index height = Expectation::height_index(cell, count);
  const Index variance = Expectation::variance_index(cell, count);
  const double q = ends_[cell];
  const double rate = xi.at(2, q);
  chain.row(variance) = rate * of_width_.row(cell);
  if (cell > 0) {
    const double theta = xi.theta_increment(ends_[cell - 1], widths_.sizes[cell]);
    expansion.value -= cells_[cell].height * theta / 2;
    by_rise_.head(cell).array() += phi_gradient[height] - theta / 2;
    of_end_.row(cell) += of_end_.row(cell - 1);
    chain.row(variance) +=
        xi.increment(2, ends_[cell - 1], widths_.sizes[cell]) * of_end_.row(cell - 1);
    chain.row(height) =
        chain.row(Expectation::height_index(cell - 1, count)) + of_rise_.row(cell - 1);
    chain.row(Expectation::kMu) -=
        (cells_[cell].variance * chain.row(height) + cells_[cell].height * chain.row(variance)) / 2;
  }
  // Moving a cell's end trades its variance and penalty for those of the next cell.
  const bool last = cell + 1 == count;
  const double jump = last ? -cells_[cell].height : rises_.sizes[cell];
  const double traded = phi_gradient[variance] + jump * q / 2 -
                        (last ? 0 : phi_gradient[Expectation::variance_index(cell + 1, count)]);
  by_width_.head(cell + 1).array() += rate * traded;
  end_partner_.row(cell) = (xi.at(3, q) * traded + jump * rate / 2) / 2 * of_end_.row(cell);
  if (last) {
    end_partner_.row(cell) -= q * rate / 2 * chain.row(height);
  } else {
    end_partner_.row(cell) += q * rate / 2 * of_rise_.row(cell);
  }
}

/// The cell with m = L leaves L [xi(S) - xi(q) - (S - q) xi'(q)] / 2.
void PathTerms::add_warm_cell(Expansion& expansion) {
  const Covariance& xi = problem_.covariance;
  const Index cell = std::ssize(cells_);
  const double half = problem_.inverse_temperature / 2;
  const double q = ends_.back();
  const double width = widths_.sizes[cell];
  const double bend = half * xi.increment(2, q, width);
  const double remainder = half * (xi.increment(0, q, width) - width * xi.at(1, q));
  expansion.value += remainder;
  expansion.observables.entropy -= remainder;
  by_width_.array() += half * xi.increment(1, q, width);
  by_width_.head(cell).array() -= half * width * xi.at(2, q);
  end_partner_.row(cell - 1) +=
      (bend - half * width * xi.at(3, q)) / 2 * of_end_.row(cell - 1) + bend * of_width_.row(cell);
  end_partner_.row(cell) = half * xi.at(2, point_.norm) / 2 * of_width_.row(cell);
}

void PathTerms::add(const Vector& phi_gradient, Matrix& chain, Expansion& expansion) {
  const bool meshed = point_.path.meshed();
  of_width_ = widths_.jacobian(variables());
  of_width_.col(Expansion::kNorm) = widths_.sizes;
  of_end_ = of_width_;
  of_rise_ = rises_.jacobian(variables());
  if (meshed) {
    const double square = expansion.observables.fourth_moment / (3 * point_.norm);
    expansion.rise_units = rise_units(cells_, std::max(point_.norm, square), rises_.count());
    of_rise_.rightCols(rises_.count()) = expansion.rise_units.asDiagonal();
    for (Index i = 1; i < rises_.count() && !point_.path.monotone; ++i)
      of_rise_(i, rises_.first + i - 1) = -expansion.rise_units[i - 1];
    if (expansion.warm) {
      rises_.sizes.maxCoeff(&expansion.idle_rise);
      of_rise_.row(expansion.idle_rise).tail(rises_.count()) -= expansion.rise_units;
    }
  }
  end_partner_.setZero(widths_.count(), variables());
  by_width_.setZero(widths_.count());
  by_rise_.setZero(rises_.count());
  for (Index cell = 0; cell < std::ssize(cells_); ++cell)
    add_cell(cell, phi_gradient, chain, expansion);
  if (expansion.warm) add_warm_cell(expansion);

  widths_.add(by_width_, expansion);
  const auto by_share = expansion.gradient.segment(Expansion::kFirstShare, widths_.count());
  expansion.gradient[Expansion::kNorm] += widths_.sizes.dot(by_width_);
  expansion.hessian(Expansion::kNorm, Expansion::kNorm) += widths_.sizes.dot(by_width_);
  expansion.hessian.col(Expansion::kNorm).segment(Expansion::kFirstShare, widths_.count()) +=
      by_share;
  expansion.hessian.row(Expansion::kNorm).segment(Expansion::kFirstShare, widths_.count()) +=
      by_share;
  if (meshed) {
    add_inner_products(of_rise_, by_rise_, expansion.gradient);
  } else {
    rises_.add(by_rise_, expansion);
  }
  const Matrix half = inner_products(of_end_, end_partner_);
  expansion.hessian += half + half.transpose();
}

void PathTerms::list(std::vector<Index>& inner) const {
  const std::vector<bool>& loose = point_.path.loose;
  if (std::ranges::count(loose, false) == 0) {
    widths_.list(inner);
  } else {
    for (Index cell = 0; cell < widths_.count(); ++cell) {
      if (loose[cell]) inner.push_back(Expansion::kFirstShare + cell);
    }
  }
  rises_.list(inner);
}

}  // namespace pmle::parisi
