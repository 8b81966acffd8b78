#include "search/spin_graph.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "common/memory.hpp"

namespace pmle::search {

// Whether an edge is kept cannot be predicted, so these loops write every edge, and advance past
// those that they keep.

void SpinGraph::merge_edges() {
  std::vector<std::int64_t> places = large_vector<std::int64_t>(size() + 1);
  for (const Edge& edge : edges) ++places[std::min(edge.first, edge.second) + 1];
  std::partial_sum(places.begin(), places.end(), places.begin());
  std::vector<Edge> sorted = large_vector<Edge>(edges.size());
  for (const auto [i, j, weight] : edges) {
    const int first = std::min(i, j);
    sorted[places[first]++] = {first, i + j - first, weight};
  }
  std::ranges::fill(places, 0);  // now of the last edge that ends at each site
  std::int64_t kept = 0;
  for (const Edge& edge : sorted) {
    edges[kept] = {edge.first, edge.second, 0};
    const Edge& last = edges[places[edge.second]];
    const bool repeat = ((last.first ^ edge.first) | (last.second ^ edge.second)) == 0;
    const std::int64_t place = kept + (places[edge.second] - kept) * static_cast<int>(repeat);
    edges[place].weight += edge.weight;
    places[edge.second] = place;
    kept += static_cast<int>(place == kept);
  }
  std::int64_t coupled = 0;
  for (const Edge edge : std::span(edges).first(kept)) {
    edges[coupled] = edge;
    coupled += static_cast<int>(edge.weight != 0);
  }
  edges.resize(coupled);
}

std::vector<int> Clusters::labels() && {
  int next = 0;
  for (int i = 0; i < std::ssize(parent_); ++i) {
    const int parent = parent_[i];
    parent_[i] = next;
    parent_[i] = parent_[parent];
    next += static_cast<int>(parent == i);
  }
  return std::move(parent_);
}

Population::Population(std::span<const Spins* const> states)
    : words(states[0]->size()), count(static_cast<int>(states.size())) {
  for (int r = 0; r < count; ++r) {
    const std::uint8_t* spins = states[r]->data();
    std::uint32_t* __restrict out = words.data();
    for (std::size_t i = 0, n = words.size(); i < n; ++i) out[i] |= std::uint32_t{spins[i]} << r;
  }
}

namespace {

/// For each component, the weight of the terms that are negative in each of `Width` states.
template <int Width>
std::vector<double> negative_weights(const SpinGraph& graph, std::span<const int> components,
                                     int count, std::span<const std::uint32_t> words) {
  static const auto kBits = [] {
    std::array<std::array<double, 8>, 256> bits = {};
    for (int k = 0; k < 256 * 8; ++k) bits[k / 8][k % 8] = k / 8 >> k % 8 & 1;
    return bits;
  }();
  std::vector<double> sums(static_cast<std::size_t>(count) * Width);
  // The sums of a stretch of terms in one component stay in registers.
  std::array<double, Width> part = {};
  int current = 0;
  const auto flush = [&]() __attribute__((always_inline)) {
    for (int r = 0; r < Width; ++r) sums[static_cast<std::size_t>(current) * Width + r] += part[r];
    part = {};
  };
  const auto add = [&](int site, std::uint32_t negative, double weight)
                       __attribute__((always_inline)) {
                         if (components[site] != current) [[unlikely]] {
                           flush();
                           current = components[site];
                         }
#pragma GCC unroll 4
                         for (int byte = 0; byte < Width / 8; ++byte) {
                           const double* bits = kBits[negative >> 8 * byte & 255].data();
#pragma omp simd
                           for (int r = 0; r < 8; ++r) part[8 * byte + r] += weight * bits[r];
                         }
                       };
  for (const auto [i, j, weight] : graph.edges) add(i, words[i] ^ words[j], weight);
  for (int i = 0; i < graph.size(); ++i) {
    if (graph.field[i] != 0) add(i, words[i], graph.field[i]);
  }
  flush();
  return sums;
}

}  // namespace

Ranking::Ranking(const SpinGraph& graph, std::span<const int> components,
                 const Population& population)
    : best(graph.size()), order(population.count) {
  const int count = std::ranges::max(components) + 1;
  const int bytes = (population.count + 7) / 8, width = 8 * bytes;
  constexpr std::array kByWidth = {negative_weights<8>, negative_weights<16>, negative_weights<24>,
                                   negative_weights<32>};
  const std::vector<double> losses =
      kByWidth[bytes - 1](graph, components, count, population.words);
  std::vector<double> totals(population.count);
  std::vector<int> leaders(count);
  for (std::ptrdiff_t c = 0; c < count; ++c) {
    const double* loss = &losses[c * width];
    leaders[c] = static_cast<int>(std::min_element(loss, loss + population.count) - loss);
    for (int r = 0; r < population.count; ++r) totals[r] += loss[r];
  }
  for (int i = 0; i < graph.size(); ++i)
    best[i] = population.words[i] >> leaders[components[i]] & 1;
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int r) { return std::pair(totals[r], r); });
}

SpinGraph contract(const SpinGraph& graph, const Spins& state, std::span<const int> labels,
                   int clusters) {
  SpinGraph coarse = {large_vector<Edge>(graph.edges.size()), std::vector<double>(clusters)};
  std::size_t kept = 0;
  for (const auto [i, j, weight] : graph.edges) {
    coarse.edges[kept] = {labels[i], labels[j], weight * sign_of(state[i] ^ state[j])};
    kept += static_cast<int>(labels[i] != labels[j]);
  }
  coarse.edges.resize(kept);
  coarse.merge_edges();
  for (int i = 0; i < graph.size(); ++i)
    coarse.field[labels[i]] += graph.field[i] * sign_of(state[i]);
  return coarse;
}

}  // namespace pmle::search
