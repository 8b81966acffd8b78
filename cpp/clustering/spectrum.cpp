#include "clustering/spectrum.hpp"

#include <numeric>

#include "clustering/ranges.hpp"
#include "common/eigensolver.hpp"

namespace pmle::clustering {
namespace {

constexpr int kDegree = 7;  // more would lose the weaker vectors in single precision
constexpr int kMostFilters = 10;
constexpr int kSpareVectors = 2;
constexpr double kResidualOverGap = 0.25;

}  // namespace

Spectrum::Spectrum(const Embedding& matrix, int sign, double radius, Random random, int threads,
                   Monitor& monitor)
    : matrix_(&matrix),
      sign_(sign),
      radius_(radius),
      random_(random),
      threads_(threads),
      monitor_(&monitor),
      vectors_(matrix.metric.size(), 0) {}

void Spectrum::resolve(int count) {
  const int needed = count + kSpareVectors, unit = needed > 4 ? 8 : 4;
  if (needed > vectors_.cols()) widen((needed + unit - 1) / unit * unit);
  const auto apart = [&] {
    const double last = unwanted();
    for (int j = 0; j < count; ++j) {
      if (residuals_[j] > kResidualOverGap * (size_of(values_[j]) - last)) return false;
    }
    return true;
  };
  while (filters_ == 0 || (filters_ < kMostFilters && !apart())) {
    filter();
    rayleigh_ritz();
  }
}

int Spectrum::outliers(int most) {
  for (int count = std::min(most, 6);; count = std::min(most, 2 * count + kSpareVectors)) {
    resolve(count);
    int found = 0;
    while (found < count && size_of(values_[found]) > matrix_->edge) ++found;
    if (found < count || count == most) return found;
  }
}

/// How far the eigenvalues beyond the block reach. A vector that mixes both ends of the spectrum
/// has a Ritz value near 0, so there it is the length of its image that counts.
double Spectrum::unwanted() const {
  if (sign_ != 0) return size_of(values_[values_.size() - 1]);
  return std::sqrt((values_.cwiseAbs2() + residuals_.cwiseAbs2()).minCoeff());
}

void Spectrum::widen(int width) {
  const Eigen::Index n = vectors_.rows(), old = vectors_.cols();
  Block wider = large_block(n, width);
  const std::uint64_t seed = random_.bits();
  for_ranges(n, threads_, *monitor_, [&](Eigen::Index first, Eigen::Index count) {
    Random random(seed, first);
    wider.block(first, 0, count, old) = vectors_.middleRows(first, count);
    for (Eigen::Index i = first; i < first + count; ++i) {
      for (Eigen::Index j = old; j < width; ++j)
        wider(i, j) = static_cast<float>(random.uniform() - 0.5);
    }
  });
  vectors_ = std::move(wider);
  images_ = large_block(n, width);
  images_.setZero();
  filters_ = 0;
  rayleigh_ritz();
}

/// vectors <- T(M) vectors, where the Chebyshev polynomial T is small on the unwanted values.
void Spectrum::filter() {
  const double most = std::max(values_.cwiseAbs().maxCoeff(), matrix_->edge);
  const double last = unwanted();
  // Random vectors have Ritz values near 0, which say nothing of where the noise ends.
  const double cut = std::max(last, (filters_ == 0 ? 0.95 : 0.5) * matrix_->edge);
  const double other = sign_ != 0 ? std::max(radius_, cut) : cut;
  const double centre = sign_ * (cut - other) / 2, half = std::max((cut + other) / 2, 1e-3 * most);
  // The growth at the largest eigenvalue must not swamp the smallest.
  const double growth = std::acosh(std::max((most + std::abs(centre)) / half, 1.01));
  const int degree = static_cast<int>(std::fmax(std::fmin(9 / growth, kDegree), 1));
  for (int step = 0; step < degree; ++step) {
    const double gain = (step == 0 ? 1 : 2) / half;
    matrix_->multiply(
        vectors_,
        {static_cast<float>(gain), static_cast<float>(-gain * centre), step == 0 ? 0.0F : -1.0F},
        images_);
    vectors_.swap(images_);
  }
  ++filters_;
}

void Spectrum::rayleigh_ritz() {
  using Eigen::MatrixXd;
  const Eigen::Index n = vectors_.rows(), width = vectors_.cols();
  matrix_->multiply(vectors_, {1, 0, 0}, images_);
  const MatrixXd products = sum_ranges(n, threads_, *monitor_, [&](auto first, auto count) {
    MatrixXd both(2 * width, count);
    const auto roots = matrix_->metric.segment(first, count).cwiseSqrt().eval();
    both.topRows(width) = (roots.asDiagonal() * vectors_.middleRows(first, count))
                              .transpose()
                              .template cast<double>();
    both.bottomRows(width) =
        (roots.asDiagonal() * images_.middleRows(first, count)).transpose().template cast<double>();
    return MatrixXd(both * both.transpose());
  });
  // Directions that are lost in round-off stay short, and so have Ritz values near 0. What is left
  // of them serves the next filter as a random start.
  const auto lengths = products.diagonal().head(width).array();
  const Eigen::VectorXd units = (lengths > 0).select(lengths.rsqrt(), 0);
  const EigenDecomposition gram = eigen_decomposition(
      units.asDiagonal() * products.topLeftCorner(width, width) * units.asDiagonal());
  const Eigen::VectorXd factors = gram.values.array().max(1e-10).rsqrt();
  const MatrixXd white = units.asDiagonal() * gram.vectors * factors.asDiagonal();
  const auto within = [&](const MatrixXd& basis, const MatrixXd& form) {
    return MatrixXd(MatrixXd(basis.transpose()) * MatrixXd(form * basis));
  };
  const EigenDecomposition ritz =
      eigen_decomposition(within(white, products.topRightCorner(width, width)));
  std::vector<int> order(width);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int j) { return size_of(ritz.values[j]); });
  values_ = ritz.values(order);
  const MatrixXd rotation = white * MatrixXd(ritz.vectors(Eigen::all, order));
  const MatrixXd squares = within(rotation, products.bottomRightCorner(width, width));
  residuals_ = (squares.diagonal() - values_.cwiseAbs2()).cwiseMax(0).cwiseSqrt();
  const Block turn = rotation.cast<float>();
  for_ranges(n, threads_, *monitor_, [&](Eigen::Index first, Eigen::Index count) {
    multiply_rows(vectors_, turn, first, count, images_);
  });
  vectors_.swap(images_);
}

}  // namespace pmle::clustering
