#include "inference/singular_vectors.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "common/eigensolver.hpp"

namespace pmle::inference {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

namespace {

/// An orthonormal basis of what `block` adds to the span of the orthonormal `basis`.
MatrixXd new_directions(MatrixXd block, const MatrixXd& basis) {
  constexpr double kLeastSquare = 1e-12;  // of a direction that is more than rounding
  for (Index k = 0; k < block.cols(); ++k) block.col(k).normalize();
  for (int pass = 0; pass < 2 && block.cols() > 0; ++pass) {
    block.noalias() -= basis * MatrixXd(basis.transpose() * block);
    const EigenDecomposition spectrum = eigen_decomposition(block.transpose() * block);
    const Index kept = (spectrum.values.array() > kLeastSquare).count();
    MatrixXd whitening = spectrum.vectors.rightCols(kept);
    for (Index k = 0; k < kept; ++k)
      whitening.col(k) /= std::sqrt(spectrum.values[block.cols() - kept + k]);
    block = block * whitening;
    if (spectrum.values[0] > 0.01) break;  // too little has cancelled to need a second pass
  }
  return block;
}

void append_columns(MatrixXd& matrix, const MatrixXd& columns) {
  matrix.conservativeResize(Eigen::NoChange, matrix.cols() + columns.cols());
  matrix.rightCols(columns.cols()) = columns;
}

}  // namespace

SingularVectors singular_vectors(const Rectangular& table, const Terms& terms,
                                 std::span<const double> start, int count, double tolerance,
                                 Monitor& monitor) {
  constexpr int kMostSteps = 200;
  constexpr double kRounding = 1e-14;  // of a residual, over the largest eigenvalue
  const int side = table.size(1) <= table.size(0) ? 1 : 0;
  const Index n = table.size(side), longer = table.size(1 - side);
  const auto across = [&](const MatrixXd& block) {
    return table.times(terms, 1 - side, std::span(block.data(), block.size()), monitor);
  };

  // The basis holds the last vectors, their last steps, and their residuals. `images` is G basis.
  MatrixXd basis(n, 0), images(n, 0), vectors;
  MatrixXd fresh = new_directions(MatrixXd::Map(start.data(), n, std::ssize(start) / n), basis);
  if (count < 1 || fresh.cols() < count)
    throw std::invalid_argument("the start must span as many vectors as are asked for");
  for (int step = 0; step < kMostSteps && fresh.cols() > 0; ++step) {
    const std::vector<double> image = table.times(terms, side, across(fresh), monitor);
    append_columns(basis, fresh);
    append_columns(images, MatrixXd::Map(image.data(), n, fresh.cols()));
    const EigenDecomposition spectrum = eigen_decomposition(basis.transpose() * images);
    const MatrixXd best = spectrum.vectors.rightCols(count).rowwise().reverse();
    const VectorXd values = spectrum.values.tail(count).reverse();
    vectors = basis * best;
    MatrixXd next_images = images * best, residuals(n, count), steps(best.rows(), count);
    Index open = 0;
    for (Index k = 0; k < count; ++k) {
      residuals.col(open) = next_images.col(k) - values[k] * vectors.col(k);
      steps.col(open) = best.col(k);
      const double allowed = tolerance * std::sqrt(longer * (longer + std::abs(values[k])));
      if (residuals.col(open).norm() > allowed + kRounding * values[0]) ++open;
    }
    if (open == 0) break;
    steps.topRows(count).setZero();
    steps = new_directions(steps.leftCols(open), best);
    append_columns(next_images, images * steps);
    images = std::move(next_images);
    steps = basis * steps;
    basis = vectors;
    append_columns(basis, steps);
    fresh = new_directions(residuals.leftCols(open), basis);
  }

  SingularVectors found;
  found.vectors[side].assign(vectors.data(), vectors.data() + vectors.size());
  found.vectors[1 - side] = across(vectors);
  for (Index k = 0; k < count; ++k) {
    auto other = VectorXd::Map(found.vectors[1 - side].data() + k * longer, longer);
    found.values.push_back(other.norm());
    other /= std::max(found.values.back(), std::numeric_limits<double>::min());
  }
  return found;
}

}  // namespace pmle::inference
