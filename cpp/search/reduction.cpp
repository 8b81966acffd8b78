#include "search/reduction.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <span>

#include "common/memory.hpp"

namespace pmle::search {
namespace {

constexpr int kEnumerated = 10;  // the most sites of a component that is enumerated

/// The weight of s_1 s_2 in |a s_1 + b s_2 + c s_3|, in a form that does not cancel.
double triangle_weight(double a, double b, double c) {
  const double x = std::abs(a), y = std::abs(b), z = std::abs(c);
  const double size = std::min({x, y, std::max((x + y - z) / 2, 0.0)});
  return std::copysign(size, a) * std::copysign(1.0, b);
}

/// A small component as a dense table.
struct SmallComponent {
  /// The best state, as bits, by a walk along the Gray code.
  [[nodiscard]] unsigned enumerate() const {
    std::array<double, kEnumerated> local = field;
    for (int i = 0; i < size; ++i) {
      for (int j = 0; j < size; ++j) local[i] += couplings[i][j];
    }
    double value = 0, most = 0;
    unsigned state = 0, best = 0;
    for (unsigned step = 1; step < 1U << size; ++step) {
      const int i = std::countr_zero(step);
      const double change = -2 * sign_of(state >> i & 1);
      state ^= 1U << i;
      value += change * local[i];
      for (int j = 0; j < kEnumerated; ++j) local[j] += change * couplings[i][j];
      if (value > most) best = state;
      most = std::max(most, value);
    }
    return best;
  }

  int size = 0;
  std::array<int, kEnumerated> sites = {};
  std::array<double, kEnumerated> field = {};
  std::array<std::array<double, kEnumerated>, kEnumerated> couplings = {};
};

}  // namespace

Reduction::Reduction(SpinGraph graph, Monitor& monitor)
    : n_(graph.size()), graph_(std::move(graph)), sites_(n_) {
  std::iota(sites_.begin(), sites_.end(), 0);
  stars_.reserve(n_);
  remove_trees();
  while (remove_stars()) monitor.poll();
  remove_small_components();
}

// A site's edges are held as the exclusive or of their numbers, which names the edge of a leaf.
void Reduction::remove_trees() {
  struct Incident {
    std::uint32_t edges;
    int degree;
  };
  const int n = graph_.size();
  std::vector<Incident> incident = large_vector<Incident>(n);
  for (std::uint32_t e = 0; e < graph_.edges.size(); ++e) {
    for (const int i : {graph_.edges[e].first, graph_.edges[e].second})
      incident[i] = {incident[i].edges ^ e, incident[i].degree + 1};
  }
  std::vector<int> queue(n + 1);
  int queued = 0;
  for (int i = 0; i < n; ++i) {
    queue[queued] = i;
    queued += static_cast<int>(incident[i].degree <= 1);
  }
  if (queued == 0) return;
  std::vector<std::uint8_t> stays(n, 1);
  for (int next = 0; next < queued; ++next) {
    const int i = queue[next];
    const double field = graph_.field[i];
    stays[i] = 0;
    if (incident[i].degree == 0) {
      stars_.push_back({sites_[i], {n_, n_, n_}, {field, 0, 0}});
      continue;
    }
    const Edge& edge = graph_.edges[incident[i].edges];
    const int j = edge.first + edge.second - i;
    stars_.push_back({sites_[i], {n_, sites_[j], n_}, {field, edge.weight, 0}});
    graph_.field[j] += triangle_weight(field, edge.weight, 0);
    incident[j] = {incident[j].edges ^ incident[i].edges, incident[j].degree - 1};
    queue[queued] = j;
    queued += static_cast<int>(incident[j].degree == 1);
  }
  std::size_t kept = 0;
  for (const Edge edge : graph_.edges) {
    graph_.edges[kept] = edge;
    kept += stays[edge.first] & stays[edge.second];
  }
  graph_.edges.resize(kept);
  keep(stays);
}

bool Reduction::remove_stars() {
  constexpr int kLeastShare = 14;  // a pass must remove one site in so many
  const int n = graph_.size();
  std::vector<Edge>& edges = graph_.edges;
  std::vector<int> terms = large_vector<int>(n);
  for (int i = 0; i < n; ++i) terms[i] = static_cast<int>(graph_.field[i] != 0);
  for (const Edge& edge : edges) {
    ++terms[edge.first];
    ++terms[edge.second];
  }
  std::vector<std::uint8_t> stays(n);
  int candidates = 0;
  for (int i = 0; i < n; ++i) {
    stays[i] = static_cast<std::uint8_t>(terms[i] > 3);
    candidates += 1 - stays[i];
  }
  if (candidates <= n / kLeastShare) return false;
  // No two neighbours go in one pass. The one with more terms stays.
  for (const auto [i, j, weight] : edges) {
    const int loser = j + (i - j) * static_cast<int>(terms[i] > terms[j]);
    stays[loser] |= 1 ^ (stays[i] | stays[j]);
  }

  // Each site that goes gathers its edges. One more star takes those that stay, and is dropped.
  std::vector<int> places = large_vector<int>(n);
  const std::size_t first = stars_.size();
  int count = 0;
  for (int i = 0; i < n; ++i) {
    places[i] = count;
    count += 1 - stays[i];
  }
  stars_.resize(first + count + 1, {0, {n, n, n}, {}});
  Star* stars = &stars_[first];
  for (int i = 0; i < n; ++i) stars[places[i]].site = i;
  std::ranges::fill(terms, 0);
  std::size_t kept = 0;
  for (const Edge edge : edges) {
    const int both = stays[edge.first] & stays[edge.second];
    const int i = edge.first + (edge.second - edge.first) * stays[edge.first];
    Star& star = stars[places[i] + (count - places[i]) * both];
    star.neighbours[terms[i]] = edge.first + edge.second - i;
    star.weights[terms[i]] = edge.weight;
    terms[i] += 1 - both;
    edges[kept] = edge;
    kept += both;
  }
  stars_.pop_back();

  edges.resize(kept + 3 * static_cast<std::size_t>(count));
  graph_.field.push_back(0);
  sites_.push_back(n_);
  for (Star& star : std::span(stars, count)) {
    star.weights[2] += graph_.field[star.site];
    for (const auto [a, b, c] : {std::array{0, 1, 2}, {0, 2, 1}, {1, 2, 0}}) {
      const double weight = triangle_weight(star.weights[a], star.weights[b], star.weights[c]);
      const int coupled = static_cast<int>(star.neighbours[b] != n);
      edges[kept] = {star.neighbours[a], star.neighbours[b], weight};
      kept += coupled & static_cast<int>(weight != 0);
      graph_.field[star.neighbours[a]] += weight * (1 - coupled);
    }
    star.site = sites_[star.site];
    for (int& neighbour : star.neighbours) neighbour = sites_[neighbour];
  }
  edges.resize(kept);
  keep(stays);
  graph_.merge_edges();
  return true;
}

void Reduction::remove_small_components() {
  const int n = graph_.size();
  Clusters clusters(n);
  for (const Edge& edge : graph_.edges) {
    if (clusters.count() == 1) break;
    clusters.join(edge.first, edge.second);
  }
  std::vector<int> sizes(clusters.count());
  components_ = std::move(clusters).labels();
  for (const int component : components_) ++sizes[component];
  if (std::ranges::all_of(sizes, [](int size) { return size > kEnumerated; })) return;

  std::vector<std::uint8_t> stays(n);
  std::vector<int> sites;
  for (int i = 0; i < n; ++i) {
    stays[i] = static_cast<std::uint8_t>(sizes[components_[i]] > kEnumerated);
    if (stays[i] == 0) sites.push_back(i);
  }
  std::vector<Edge>& edges = graph_.edges;
  const auto in_large = [&](const Edge& edge) { return stays[edge.first]; };
  const std::span small(std::stable_partition(edges.begin(), edges.end(), in_large), edges.end());
  std::ranges::stable_sort(small, {}, [&](const Edge& edge) { return components_[edge.first]; });
  std::ranges::stable_sort(sites, {}, [&](int i) { return components_[i]; });
  auto edge = small.begin();
  for (auto site = sites.begin(); site != sites.end();) {
    const int label = components_[*site];
    SmallComponent component;
    for (; component.size < sizes[label]; ++component.size, ++site) {
      component.sites[component.size] = *site;
      component.field[component.size] = graph_.field[*site];
    }
    for (; edge != small.end() && components_[edge->first] == label; ++edge) {
      const auto i = std::ranges::find(component.sites, edge->first) - component.sites.begin();
      const auto j = std::ranges::find(component.sites, edge->second) - component.sites.begin();
      component.couplings[i][j] = component.couplings[j][i] = edge->weight;
    }
    const unsigned best = component.enumerate();
    for (int k = 0; k < component.size; ++k)
      stars_.push_back({sites_[component.sites[k]], {n_, n_, n_}, {sign_of(best >> k & 1), 0, 0}});
  }
  edges.resize(edges.size() - small.size());

  int large = 0;
  for (int& size : sizes) size = size > kEnumerated ? large++ : -1;
  for (int& component : components_) component = sizes[component];
  std::erase(components_, -1);
  keep(stays);
}

void Reduction::keep(std::span<const std::uint8_t> stays) {
  std::vector<int> numbers = large_vector<int>(stays.size());
  int count = 0;
  for (std::size_t i = 0; i < stays.size(); ++i) {
    numbers[i] = count;
    sites_[count] = sites_[i];
    graph_.field[count] = graph_.field[i];
    count += stays[i];
  }
  sites_.resize(count);
  graph_.field.resize(count);
  for (Edge& edge : graph_.edges) edge = {numbers[edge.first], numbers[edge.second], edge.weight};
}

Spins Reduction::restrict(const Spins& whole) const {
  Spins core(sites_.size());
  for (std::size_t i = 0; i < core.size(); ++i) core[i] = whole[sites_[i]];
  return core;
}

Spins Reduction::expand(const Spins& core) const {
  Spins spins(n_ + 1);
  for (std::size_t i = 0; i < core.size(); ++i) spins[sites_[i]] = core[i];
  for (auto star = stars_.rbegin(); star != stars_.rend(); ++star) {
    double local = 0;
    for (int k = 0; k < 3; ++k) local += star->weights[k] * sign_of(spins[star->neighbours[k]]);
    spins[star->site] = static_cast<std::uint8_t>(local < 0);
  }
  spins.pop_back();
  return spins;
}

}  // namespace pmle::search
