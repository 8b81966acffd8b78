#include <numeric>

#include "clustering/propagation.hpp"

namespace pmle::clustering {
namespace {

/// The two sides of a bipartite graph explain more than any groups that span them, but its user
/// knows the sides already. So such groups are credited with the sides' evidence, and the sides
/// themselves are the answer only where nothing else is found.
FixedPoint beyond_sides(const MessagePassing& method, Request request, const FixedPoint& sides,
                        Monitor& monitor) {
  const Request open = request;
  request.pattern = Pattern::attract;
  FixedPoint spanning = best_fixed_point(method, request, monitor);
  if (request.groups.value_or(2) == 2) return spanning.evidence > 0 ? spanning : sides;
  FixedPoint nested = best_fixed_point(method, open, monitor);
  if (spanning.evidence + sides.evidence <= nested.evidence) return nested;
  if (!request.groups) return spanning;
  // If half as many spanning groups do as well, the caller has counted each side's apart.
  request.groups = (*request.groups + 1) / 2;
  const double halved = best_fixed_point(method, request, monitor).evidence;
  return spanning.evidence > (1 + kCloseEvidence) * halved ? spanning : nested;
}

/// The graph's weightings, by how far their largest eigenvalue stands out from the noise. Beyond
/// the first, only those are kept for which it does.
std::vector<int> ranked_weightings(const Graph& graph, const Request& request, Monitor& monitor) {
  std::vector<int> order(graph.weightings.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<double> ratios(order.size());
  for (std::size_t place = 0; order.size() > 1 && place < order.size(); ++place) {
    const Embedding matrix = graph.embedding(graph.weightings[place], {}, request.threads, monitor);
    Spectrum spectrum(matrix, 0, 0, Random(request.seed), request.threads, monitor);
    spectrum.resolve(1);
    ratios[place] = std::abs(spectrum.values()[0]) / matrix.edge;
  }
  std::ranges::stable_sort(order, std::greater(), [&](int place) { return ratios[place]; });
  while (order.size() > 1 && ratios[order.back()] <= 1) order.pop_back();
  return order;
}

FixedPoint best_on(const Graph& graph, const Request& request, Monitor& monitor) {
  const int threads = request.threads;
  const std::vector<int> weightings = ranked_weightings(graph, request, monitor);
  constexpr static std::array<std::optional<double>, 4> kTaus = {std::nullopt, 1, 0.25, 4};
  MessagePassing method = {.variants = static_cast<int>(kTaus.size() * weightings.size()),
                           .known = graph.by_slot(request.known),
                           .start = graph.by_slot(request.start),
                           .rows = graph.linked,
                           .entries = graph.volume};
  method.embedding = [&](int variant) {
    return graph.embedding(graph.weightings[weightings[variant % weightings.size()]],
                           kTaus[variant / weightings.size()], threads, monitor);
  };
  method.refine = [&](const Labels& start, int k, Schedule schedule) {
    return propagate(graph, start, method.known, k, schedule, threads, monitor);
  };
  FixedPoint found;
  if (graph.absent_is_zero && request.pattern == Pattern::either && request.groups != 1 &&
      request.known.empty() && request.start.empty()) {
    if (const Labels sides = graph.sides(); !sides.empty())
      found = method.refine(sides, 2, {request.most_rounds});
  }
  return found.evidence > 0 ? beyond_sides(method, request, found, monitor)
                            : best_fixed_point(method, request, monitor);
}

/// The share of the variance of the logarithm of the degree, over the ends of the edges, that lies
/// between the groups.
double degree_share(const Graph& graph, const FixedPoint& found) {
  const Eigen::ArrayXd ends = graph.degrees.cast<double>();
  Eigen::ArrayXd logs = ends.max(1.0).log();
  logs -= (ends * logs).sum() / graph.volume;
  double between = 0;
  for (int r = 0; r < found.k(); ++r) {
    const Eigen::ArrayXd inside = ends * found.marginals.col(r).cast<double>().array();
    between += std::pow((inside * logs).sum(), 2) / (inside.sum() + 1e-9);
  }
  return between / ((ends * logs.square()).sum() + 1e-9);
}

}  // namespace

Groups cluster_graph(const MatrixView& matrix, bool zeros, const Request& request,
                     Monitor& monitor) {
  constexpr double kMostDegreeShare = 0.1;
  Graph graph(matrix, zeros, request.kept, request.seed, request.threads, monitor);
  if (graph.linked == 0) return as_groups({}, {}, matrix.n, request.threads, monitor);
  FixedPoint found = best_on(graph, request, monitor);
  // Edges between hubs are often heavy, as in any multigraph, and would make the hubs a group.
  // So weights of one sign are dropped if that is what they add.
  const double share = zeros && !graph.kinds.empty() ? degree_share(graph, found) : 0;
  if (share > kMostDegreeShare && graph.weightings[0][0] > 0) {
    graph.drop_weights();
    FixedPoint plain = best_on(graph, request, monitor);
    if (share > degree_share(graph, plain) + kMostDegreeShare) found = std::move(plain);
  }
  return as_groups(found, graph.node_at, matrix.n, request.threads, monitor);
}

}  // namespace pmle::clustering
