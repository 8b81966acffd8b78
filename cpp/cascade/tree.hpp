#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "cascade/problem.hpp"
#include "common/random.hpp"

namespace pmle::cascade {

/// The heaviest part of a Ruelle cascade, grown a level at a time.
///
/// The shares of a node's children at exponent zeta, under a level of exponent zeta', have the
/// Poisson-Dirichlet law (zeta, -zeta'). Breaking a stick draws them exactly and already
/// normalised, so the weight that a truncation leaves out is known. Weights are held as energies
/// log(weight) / L, which stay finite at zero temperature: there the best child has the energy
/// of its parent, and the gap below child i is exponential with rate i m - m'.
///
/// Heights increase strictly and stay below L. A level of height 0 has one child a node.
class Tree {
 public:
  /// The nodes of one level. Siblings are adjacent, in the order drawn.
  struct Layer {
    std::vector<std::uint32_t> parents;
    std::vector<double> energies;
    std::vector<double> shares;     ///< energy relative to the parent
    std::vector<double> leftovers;  ///< the same for all later siblings together, drawn or not
  };

  Tree(std::span<const Level> levels, double inverse_temperature);

  /// Adds level `depth`, counted from 0, to the levels above it, and forgets those below.
  /// Each node of the layer above gets one child, and about `states` more are dealt out among
  /// them in proportion to exp(m score). That explores every node down to the same score.
  void grow(std::size_t depth, std::span<const double> scores, std::uint32_t states,
            Random& random);
  /// Grows every level, with the energies as scores.
  void grow_all(std::uint32_t states, Random& random);

  /// Layer 0 is the root, and layer p + 1 comes from level p.
  [[nodiscard]] const Layer& layer(std::size_t index) const { return layers_[index]; }

 private:
  void add_children(std::size_t depth, std::uint32_t parent, std::uint32_t count, Random& random);

  std::span<const Level> levels_;
  double inverse_temperature_;
  std::vector<Layer> layers_;
  std::vector<double> claims_;
};

}  // namespace pmle::cascade
