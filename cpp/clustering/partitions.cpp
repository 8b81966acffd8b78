#include "clustering/partitions.hpp"

#include <numeric>

namespace pmle::clustering {
namespace {

/// The sums of an embedding's entries over blocks, and the likelihood that each block gains.
struct BlockSums {
  BlockSums(const Block& marginals, const Embedding& matrix) : counts(matrix.counts) {
    const Eigen::Index k = marginals.cols();
    Block in = Block::Zero(marginals.rows(), (k + 3) / 4 * 4), out = in;
    in.leftCols(k) = marginals;
    matrix.multiply(in, {1, 0, 0}, out);
    in.leftCols(k) = matrix.metric.asDiagonal() * marginals;
    const Block across = in.leftCols(k).transpose();
    sums = Block(across * out).leftCols(k).cast<double>();
    volumes = (across * matrix.profile).cast<double>().array() + 1;
    total = volumes.sum();
  }

  /// Poisson's for counts, and otherwise that of least squares.
  [[nodiscard]] double gain(double sum, double first, double second) const {
    const double expected = first * second / total, count = std::max(sum + expected, 1e-9);
    return counts ? count * std::log(count / expected) - sum : sum * sum / expected;
  }
  /// What the blocks of r and s with a third group t lose if r and s are joined.
  [[nodiscard]] double loss_beside(int r, int s, int t) const {
    return 2 *
           (gain(sums(r, t), volumes[r], volumes[t]) + gain(sums(s, t), volumes[s], volumes[t]) -
            gain(sums(r, t) + sums(s, t), volumes[r] + volumes[s], volumes[t]));
  }
  [[nodiscard]] double loss(int r, int s, const std::vector<int>& groups) const {
    const double first = volumes[r], second = volumes[s];
    double lost = gain(sums(r, r), first, first) + gain(sums(s, s), second, second) +
                  2 * gain(sums(r, s), first, second) -
                  gain(sums(r, r) + sums(s, s) + 2 * sums(r, s), first + second, first + second);
    for (const int t : groups) lost += t != r && t != s ? loss_beside(r, s, t) : 0;
    return lost;
  }

  bool counts;
  Eigen::MatrixXd sums;
  Eigen::VectorXd volumes;
  double total;
};

}  // namespace

Labels likeliest(const Block& marginals) {
  Labels labels(marginals.rows());
  for (Eigen::Index i = 0; i < marginals.rows(); ++i) {
    if (marginals.row(i).maxCoeff(&labels[i]) == 0) labels[i] = -1;
  }
  return labels;
}

Labels merged(const Block& marginals, const Embedding& matrix, int k) {
  BlockSums blocks(marginals, matrix);
  const int many = static_cast<int>(marginals.cols());
  std::vector<int> groups(many);
  std::iota(groups.begin(), groups.end(), 0);
  std::vector<int> into = groups;
  const auto for_pairs = [&](const auto& use) {
    for (const int r : groups) {
      for (auto s = groups.begin(); *s < r; ++s) use(r, *s);
    }
  };
  Eigen::MatrixXd losses(many, many);
  for_pairs([&](int r, int s) { losses(r, s) = blocks.loss(r, s, groups); });
  while (std::ssize(groups) > k) {
    std::tuple best(losses(groups[1], groups[0]), groups[1], groups[0]);
    for_pairs([&](int r, int s) { best = std::min(best, {losses(r, s), r, s}); });
    const int gone = std::get<1>(best), kept = std::get<2>(best);
    std::erase(groups, gone);
    for_pairs([&](int r, int s) {
      losses(r, s) -= blocks.loss_beside(r, s, gone) + blocks.loss_beside(r, s, kept);
    });
    blocks.sums.row(kept) += blocks.sums.row(gone);
    blocks.sums.col(kept) += blocks.sums.col(gone);
    blocks.volumes[kept] += blocks.volumes[gone];
    std::ranges::replace(into, gone, kept);
    for_pairs([&](int r, int s) {
      losses(r, s) = r == kept || s == kept ? blocks.loss(r, s, groups)
                                            : losses(r, s) + blocks.loss_beside(r, s, kept);
    });
  }
  Block joins = Block::Zero(many, k);
  for (int r = 0; r < many; ++r) joins(r, std::ranges::find(groups, into[r]) - groups.begin()) = 1;
  return likeliest(marginals * joins);
}

/// The contrast of two groups is the eigenvalue that they would have alone.
bool has_near_duplicates(const FixedPoint& found) {
  const Eigen::VectorXf sizes = found.marginals.colwise().sum();
  const Eigen::MatrixXd& affinity = found.affinities;
  std::vector<double> contrasts;
  for (int r = 0; r < found.k(); ++r) {
    for (int s = 0; s < r; ++s) {
      contrasts.push_back(std::abs(affinity(r, r) + affinity(s, s) - 2 * affinity(r, s)) *
                          sizes[r] * sizes[s] / (sizes[r] + sizes[s] + 1e-30));
    }
  }
  return 2 * std::ranges::min(contrasts) < std::ranges::max(contrasts);
}

std::vector<int> matching(Block overlaps) {
  std::vector<int> rows(overlaps.cols());
  for (std::size_t matched = 0; matched < rows.size(); ++matched) {
    int r = 0, s = 0;
    overlaps.maxCoeff(&r, &s);
    rows[s] = r;
    overlaps.row(r).setConstant(-1);
    overlaps.col(s).setConstant(-1);
  }
  return rows;
}

Block consensus(std::span<const FixedPoint> ends) {
  constexpr int kPasses = 3;
  Block mean = ends[0].marginals;
  for (int pass = 0; ends.size() > 1 && pass < kPasses; ++pass) {
    const Block across = mean.transpose();
    mean.setZero();
    for (const FixedPoint& end : ends) {
      const std::vector<int> names = matching(across * end.marginals);
      for (int s = 0; s < end.k(); ++s)
        mean.col(names[s]) += end.marginals.col(s) / static_cast<float>(ends.size());
    }
  }
  return mean;
}

}  // namespace pmle::clustering
