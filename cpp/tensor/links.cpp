#include "tensor/links.hpp"

#include <cmath>

namespace pmle::tensor {
namespace {

/// Adds each t-set's number in `lower` to its supersets in `upper`, over the vertices below n.
/// The sets whose largest vertex is v stand together, in the order of what is left without v.
void add_to_supersets(const Subsets& subsets, int n, int t, const double* lower, double* upper) {
  for (int v = t; v < n; ++v) {
    double* with_v = upper + subsets.binomial(v, t + 1);
    if (t == 1) {
      for (int i = 0; i < v; ++i) with_v[i] += lower[i] + lower[v];
    } else {
      for (Index i = 0; i < subsets.binomial(v, t); ++i) with_v[i] += lower[i];
      add_to_supersets(subsets, v, t - 1, lower + subsets.binomial(v, t), with_v);
    }
  }
}

/// The weights of the edges, by rank. None is above 0.
std::vector<double> edge_weights(const Problem& problem, Monitor& monitor) {
  const Subsets& subsets = problem.subsets();
  std::vector<double> lower;
  for (int t = 1; t <= problem.order(); ++t) {
    monitor.poll();
    const auto own = subsets.layer(problem.weights(), t);
    std::vector<double> upper(own.begin(), own.end());
    for (double& weight : lower) weight /= problem.k() - t + 1;
    if (t > 1) add_to_supersets(subsets, problem.p(), t - 1, lower.data(), upper.data());
    lower = std::move(upper);
  }
  return lower;
}

}  // namespace

Links::Links(const Problem& problem, Monitor& monitor)
    : problem_(problem), blocks_((problem.p() + kLanes - 1) / kLanes) {
  const Subsets& subsets = problem.subsets();
  const int order = problem.order();
  const std::vector<double> edges = edge_weights(problem, monitor);
  double lowest = -1;
#pragma omp simd reduction(min : lowest)
  for (std::size_t i = 0; i < edges.size(); ++i) lowest = lowest < edges[i] ? lowest : edges[i];
  // A vertex's edges into the k + 1 members that a tabu step holds must add up within 31 bits.
  scale_ = 0x1p30 / (-lowest * choose(problem.k() + 1, order - 1));

  rows_.resize(subsets.count(order - 1) * blocks_);
  const Index first_edge = subsets.first(order);
  for (int begin = 0; begin < problem.p(); begin += kTileWidth) {
    monitor.poll();
    const int end = std::min(begin + kTileWidth, problem.p());
    Lanes* row = rows_.data();
    for_each_subset(problem.p(), order - 1, [&](SetView face) {
      subsets.for_each_extension(face, begin, end, [&, scale = scale_](int v, Index index) {
        lane(row, v) = static_cast<std::int32_t>(edges[index - first_edge] * scale);  // towards 0
      });
      row += blocks_;
    });
  }
}

Index Links::target(Index score) const {
  // All terms have one sign, so their rounding errors are relative, and far below this.
  constexpr double kAllowance = 1e-12;
  return static_cast<Index>(static_cast<double>(score) * scale_ * (1 + kAllowance)) - 1;
}

}  // namespace pmle::tensor
