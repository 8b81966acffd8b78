#pragma once
#include "clustering/cluster.hpp"
#include "clustering/spectrum.hpp"
#include "operator/numeric.hpp"

namespace pmle::clustering {

constexpr int kLanes = 16;
constexpr int kMostKinds = 16;
/// One number for each node of a slice.
using Lanes = Eigen::Array<float, kLanes, 1>;

/// A graph in the order that propagation reads it. Nodes of like degree share a slice, one to a
/// vector lane, and are known by their slot, kLanes * slice + lane. Isolated nodes have no slot.
/// The slices are dealt into batches; those of one batch are updated side by side.
struct Graph {
  /// Keeps a share `kept` of the edges, drawn by `seed`. With `zeros`, an entry of 0 is no edge.
  Graph(const MatrixView& matrix, bool zeros, double kept, std::uint64_t seed, int threads,
        Monitor& monitor);

  /// Makes all edges of one kind.
  void drop_weights() {
    kinds.clear();
    kind_edges = {volume};
    weightings = {{1}};
  }

  [[nodiscard]] int slices() const { return static_cast<int>(starts.size()) - 1; }
  [[nodiscard]] int slots() const { return kLanes * slices(); }
  [[nodiscard]] int kind_count() const { return static_cast<int>(kind_edges.size()); }
  /// A value for each slot, from one for each node.
  [[nodiscard]] std::vector<std::int32_t> by_slot(std::span<const std::int32_t> values) const;
  /// log(1 + degree / mean degree) for each slot, standardised.
  [[nodiscard]] Eigen::ArrayXf features() const;
  /// Each slot's side, 0 or 1, if every edge joins two sides. Otherwise it is empty.
  [[nodiscard]] std::vector<std::int32_t> sides() const;

  /// (D + tau)^-1 (A - null), where A holds the weight of each edge's kind, and D the row sums of
  /// its squares. With no `tau` it is the one that makes the eigenvalues outside the noise those
  /// for which the Bethe Hessian is negative. Otherwise tau is in units of the mean of D.
  [[nodiscard]] Embedding embedding(const std::vector<float>& kind_weights,
                                    std::optional<double> tau, int threads, Monitor& monitor) const;

  int nodes;
  int linked = 0;       // nodes with an edge
  bool absent_is_zero;  // so that where the edges lie says something of the groups
  double volume = 0;    // twice the number of edges

  std::vector<std::int32_t> node_at;  // for each slot; -1 in an empty one
  Eigen::ArrayXf degrees;
  /// theta_i theta_j / sum theta edges are expected at an observed pair, which gives each node its
  /// degree. It is 0 unless `absent_is_zero`.
  Eigen::ArrayXf theta;

  /// Edge e of a slice's lane stands at kLanes * (starts[slice] + e) + lane in the next two.
  std::vector<std::int64_t> starts;
  Aligned<std::int32_t> neighbours;
  /// Edges are sorted into kinds by their sign and weight. Empty if there is just one kind.
  Aligned<std::uint8_t> kinds;
  std::vector<double> kind_edges;  // each counted at both ends
  /// Weights for the kinds, of mean square 1, with which eigenvectors may show the groups. These
  /// can lie in the edges' weights, in where the edges are, or in both.
  std::vector<std::vector<float>> weightings;

  /// The slots with which each slot's pair is missing, among pairs that are otherwise 0.
  std::vector<std::int64_t> missing_starts;
  std::vector<std::int32_t> missing;

  /// For each slice, the edges that stay within its batch, as kLanes * e + lane.
  std::vector<std::int64_t> inner_starts;
  std::vector<std::int32_t> inner;

  std::vector<int> runs;     // the first slice of each thread's share of work, and the end
  std::vector<int> batches;  // the first run of each batch, and the end
};

}  // namespace pmle::clustering
