#pragma once
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace pmle::search {

/// One state of a spin graph: 1 where the spin is -1, and 0 where it is +1.
using Spins = std::vector<std::uint8_t>;

inline double sign_of(unsigned bit) { return 1 - 2 * static_cast<int>(bit); }

struct Edge {
  int first, second;
  double weight;
};

/// Maximise sum_edges weight s_first s_second + field . s over s in {-1, 1}^n.
/// Each coupled pair has one edge, so its two directions cannot differ by round-off.
struct SpinGraph {
  std::vector<Edge> edges;
  std::vector<double> field;

  [[nodiscard]] int size() const { return static_cast<int>(field.size()); }
  /// Adds up the edges of each pair and drops those that cancel. Then first < second, and the edges
  /// are in the order of `first`.
  void merge_edges();
};

/// Union-find.
class Clusters {
 public:
  explicit Clusters(int n) : parent_(n), count_(n) { std::iota(parent_.begin(), parent_.end(), 0); }

  void join(int i, int j) {
    i = root(i);
    j = root(j);
    count_ -= static_cast<int>(i != j);
    parent_[std::max(i, j)] = std::min(i, j);
  }
  [[nodiscard]] int count() const { return count_; }
  /// Each site's cluster, numbered in the order of their first sites.
  [[nodiscard]] std::vector<int> labels() &&;

 private:
  int root(int i) {
    // Two steps with no branch reach most roots.
    i = parent_[i] = parent_[parent_[i]];
    while (parent_[i] != i) i = parent_[i] = parent_[parent_[i]];
    return i;
  }

  std::vector<int> parent_;  // never a later site
  int count_;
};

/// Several states of a spin graph. Bit r of a site's word is its entry in state r.
struct Population {
  static constexpr int kMost = 32;

  Population(int n, int count) : words(n), count(count) {}
  explicit Population(std::span<const Spins* const> states);

  std::vector<std::uint32_t> words;
  int count;
};

/// The states of a population, compared in float64 on each connected component apart.
struct Ranking {
  Ranking(const SpinGraph& graph, std::span<const int> components, const Population& population);

  Spins best;              // takes each component from the first state that is best on it
  std::vector<int> order;  // of the states, by falling value
};

/// The graph whose spins each turn a whole cluster of `state`. So +1 everywhere is `state` itself.
SpinGraph contract(const SpinGraph& graph, const Spins& state, std::span<const int> labels,
                   int clusters);

}  // namespace pmle::search
