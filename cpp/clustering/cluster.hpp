#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "common/pattern.hpp"
#include "operator/operator.hpp"

namespace pmle::clustering {

struct Request {
  std::optional<int> groups;  // chosen if there is none
  int most_groups = 1;        // bounds that choice
  Pattern pattern = Pattern::either;
  std::span<const std::int32_t> known;  // a group for each row, or -1; may be empty
  std::span<const std::int32_t> start;  // in the same form, the only start; may be empty
  double kept = 1;                      // the share of the edges to use, drawn by `seed`
  int most_rounds = 1;
  double effort = 1;
  std::uint64_t seed = 0;
  int threads = 1;
};

/// A fitted block model, and each row's posterior under it.
struct Groups {
  int k = 1;
  std::vector<double> probabilities;  // n x k; NaN in a row of which the data say nothing
  std::vector<double> affinities;     // k x k
  double evidence =
      0;  // the Bethe log-likelihood over that of one group, less the parameters' cost
  int rounds = 0;
  bool converged = true;
};

/// Belief propagation on the degree-corrected block model, which block_model.hpp describes. The
/// edges are the observed pairs, but with `zeros` not those that are 0.
Groups cluster_graph(const MatrixView& matrix, bool zeros, const Request& request,
                     Monitor& monitor);

/// What evens out the rows of couplings J: S_ij = scale_i scale_j J_ij has noise of one variance.
struct RowWeights {
  std::span<const double> scales;  // a row of scale 0 is left out
  std::span<const double> loadings;
};

/// Approximate message passing on S_ij = loading_i loading_j Lambda_rs + noise, for i in group r
/// and j in group s.
Groups cluster_matrix(const Couplings& couplings, const RowWeights& weights, const Request& request,
                      Monitor& monitor);

}  // namespace pmle::clustering
