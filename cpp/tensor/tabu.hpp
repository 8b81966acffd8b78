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
  Set blurring_;  // a set so heavy that the links hide the rest, so runs also grow it exactly
};

/// Of the highest order.
Set heaviest_set(const Problem& problem);

/// The first k distinct `seeds`, grown to a choice by the best vertex at a time. It needs no links,
/// so it also serves when there is no time to make them.
Set grown(const Problem& problem, SetView seeds, Monitor& monitor);

/// Swaps one vertex at a time while that raises the exact score, which sees what the rounding of
/// the links hides.
Set polished(const Problem& problem, Set members, Monitor& monitor);

}  // namespace pmle::tensor
