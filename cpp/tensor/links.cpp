#include "tensor/links.hpp"

#include <cmath>

namespace pmle::tensor {
namespace {

/// Adds each t-set's number in `lower` to its supersets in `upper`, over the vertices below n.
/// The sets whose largest vertex is v stand together, in the order of what is left without v.
void add_to_supersets(const Subsets& subsets, int n, int t, const double* lower, double* upper,
                      Pacer& pacer) {
  for (int v = t; v < n; ++v) {
    double* with_v = upper + subsets.binomial(v, t + 1);
    pacer.count(subsets.binomial(v, t));
    if (t == 1) {
      for (int i = 0; i < v; ++i) with_v[i] += lower[i] + lower[v];
    } else {
      for (Index i = 0; i < subsets.binomial(v, t); ++i) with_v[i] += lower[i];
      add_to_supersets(subsets, v, t - 1, lower + subsets.binomial(v, t), with_v, pacer);
    }
  }
}

/// The weights of the edges, by rank. None is above 0.
Storage<double> edge_weights(const Problem& problem, Monitor& monitor) {
  const Subsets& subsets = problem.subsets();
  Pacer pacer(monitor);
  Storage<double> lower;
  for (int t = 1; t <= problem.order(); ++t) {
    const Index* own = subsets.layer(problem.weights(), t).data();
    Storage<double> upper(subsets.count(t));
    for_each_stretch(subsets.count(t), monitor, [&](Index begin, Index end) {
      std::copy(own + begin, own + end, upper.data() + begin);
    });
    for (std::size_t i = 0; i < lower.size(); ++i) lower[i] /= problem.k() - t + 1;
    if (t > 1) add_to_supersets(subsets, problem.p(), t - 1, lower.data(), upper.data(), pacer);
    lower = std::move(upper);
  }
  return lower;
}

}  // namespace

Links::Links(const Problem& problem, Monitor& monitor)
    : problem_(problem), blocks_((problem.p() + kLanes - 1) / kLanes) {
  const Subsets& subsets = problem.subsets();
  const int order = problem.order();
  const Storage<double> edges = edge_weights(problem, monitor);
  const double lowest = std::min(range_of({edges.data(), edges.size()}, monitor).lowest, -1.0);
  // A vertex's edges into the k + 1 members that a tabu step holds must add up within 31 bits.
  scale_ = 0x1p30 / (-lowest * choose(problem.k() + 1, order - 1));

  rows_ = Storage<Lanes>(subsets.count(order - 1) * blocks_);
  Pacer pacer(monitor);
  const Index first_edge = subsets.first(order);
  for (int begin = 0; begin < problem.p(); begin += kTileWidth) {
    const int end = std::min(begin + kTileWidth, problem.p());
    Lanes* row = rows_.data();
    for_each_subset(problem.p(), order - 1, [&](SetView face) {
      subsets.for_each_extension(face, begin, end, [&, scale = scale_](int v, Index index) {
        lane(row, v) = static_cast<std::int32_t>(edges[index - first_edge] * scale);  // towards 0
      });
      row += blocks_;
      pacer.count(end - begin);
    });
  }
}

Index Links::target(Index score) const {
  // All terms have one sign, so their rounding errors are relative, and far below this.
  constexpr double kAllowance = 1e-12;
  return static_cast<Index>(static_cast<double>(score) * scale_ * (1 + kAllowance)) - 1;
}

}  // namespace pmle::tensor
