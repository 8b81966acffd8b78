#pragma once
#include <array>
#include <vector>

#include "common/monitor.hpp"
#include "search/spin_graph.hpp"

namespace pmle::search {

/// Removes the parts of a spin graph that can be solved exactly, and leaves a core with the same
/// maximum up to a constant.
///
/// A site with at most three terms, its field included, adds |a s_1 + b s_2 + c s_3| at its best.
/// That is even in the spins, so it is a constant plus a coupling of each pair (the star-triangle
/// transformation). Small components are enumerated.
class Reduction {
 public:
  Reduction(SpinGraph graph, Monitor& monitor);

  [[nodiscard]] const SpinGraph& core() const { return graph_; }
  /// The connected component of each site of the core.
  [[nodiscard]] std::span<const int> components() const { return components_; }
  /// A state of the whole graph, on the core.
  [[nodiscard]] Spins restrict(const Spins& whole) const;
  /// The best state of the whole graph that agrees with a state of the core.
  [[nodiscard]] Spins expand(const Spins& core) const;

 private:
  /// A removed site follows the sign of sum_k weights_k s_{neighbours_k}. All are numbered as in
  /// the whole graph, after which stands one more spin, fixed at +1, that carries the fields.
  struct Star {
    int site;
    std::array<int, 3> neighbours;
    std::array<double, 3> weights;
  };

  void remove_trees();
  /// False if too few sites would go to pay for the pass.
  bool remove_stars();
  void remove_small_components();
  /// Numbers the sites that stay anew. No edge may touch another.
  void keep(std::span<const std::uint8_t> stays);

  int n_;
  SpinGraph graph_;
  std::vector<int> sites_;  // of the whole graph, for each of graph_
  std::vector<int> components_;
  std::vector<Star> stars_;  // in the order of removal
};

}  // namespace pmle::search
