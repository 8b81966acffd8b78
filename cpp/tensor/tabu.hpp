#pragma once
#include <cstdint>
#include <vector>

#include "tensor/incumbent.hpp"
#include "tensor/links.hpp"

namespace pmle::tensor {

/// The heuristic. A run grows a choice greedily from a face, then keeps adding the best outside
/// vertex and dropping the weakest member, without undoing its recent moves.
class Tabu {
 public:
  Tabu(const Links& links, std::uint64_t seed, Monitor& monitor);

  /// Offers the best choice of run `number`. Runs start from the faces of the heaviest edges
  /// first, and each depends on its number and the seed alone.
  void run(Index number, Incumbent& incumbent, Monitor& monitor) const;

 private:
  const Links& links_;
  std::uint64_t seed_;
  std::vector<Index> starts_;  // ranks of faces
};

/// Offers the heaviest set of the highest order, grown by the best vertex at a time. It needs no
/// links, so it serves when there is no time to make them.
void grow_greedily(const Problem& problem, Incumbent& incumbent, Monitor& monitor);

/// Swaps one vertex at a time while that raises the exact score, which sees what the rounding of
/// the links hides.
void polish(const Problem& problem, Incumbent& incumbent, Monitor& monitor);

}  // namespace pmle::tensor
