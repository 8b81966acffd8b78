#pragma once
#include <limits>

#include "tensor/frontier.hpp"
#include "tensor/incumbent.hpp"
#include "tensor/links.hpp"

namespace pmle::tensor {

/// Branch and bound on the mean weight of the edges within a set, its density.
///
/// Removing a vertex of least degree never lowers the density. So each choice is reached by a
/// chain of sets, every one at least as dense as the choice itself, in which the vertex added last
/// has the least degree. The tree holds each set once, under that parent, and drops the sets less
/// dense than the incumbent. In noise few small sets are that dense, so the tree is tiny; a few
/// dominant weights, or many ties, defeat it.
///
/// Once it is exhausted, every choice that scores at least `goal` and the incumbent was offered.
Frontier density_tree(const Links& links, Incumbent& incumbent,
                      Index goal = std::numeric_limits<Index>::min());

}  // namespace pmle::tensor
