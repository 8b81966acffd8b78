#pragma once
#include <memory>
#include <optional>
#include <vector>

#include "operator/edges.hpp"
#include "search/search.hpp"
#include "search/spin_graph.hpp"

namespace pmle::search {

/// An Ising model or a QUBO, in the caller's units:
///   sum_{i<j} J_ij x_i x_j + field . x + constant,  with each x_i at `low` or at `high`.
struct BinaryQuadratic {
  /// None if the objective has other terms, constraints or sizes near the limits of float64, or may
  /// peak inside its space. A dense matrix that is mostly zeros is read as a sparse one.
  /// Throws std::invalid_argument if a sparse one is not finite and symmetric.
  static std::optional<BinaryQuadratic> of(const Objective& objective, int threads,
                                           Monitor& monitor);

  [[nodiscard]] bool sparse() const { return matrix.sparse(); }
  /// A sparse problem in spins, with -1 for `low`.
  [[nodiscard]] SpinGraph spin_graph() const;

  MatrixView matrix;  // J is `scale` times it
  double scale = 1;
  double low = -1, high = 1;
  std::vector<double> field;
  double constant = 0;
  std::vector<Edge> edges;               // of a sparse J
  std::shared_ptr<CompressedRows> rows;  // what `matrix` views, if it is not the caller's
};

}  // namespace pmle::search
