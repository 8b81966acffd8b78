#pragma once
#include <memory>

#include "search/hamiltonian.hpp"

namespace pmle::search {

/// Whether some rows of a dense matrix are nearly parallel, with the sign that a penalty gives.
bool shows_penalty(const Operator& couplings);

/// The same objective with a large penalty -(a . x - b)^2 / 2 taken out of its dense couplings and
/// its field, or null unless they hold just one. `whole` is the objective's own Hamiltonian.
///
/// What is left then keeps its precision when it is compressed, and the dynamics follow a . x as
/// the overlap, through its augmented Lagrangian. The two agree up to a constant, whatever a is
/// taken.
std::unique_ptr<Hamiltonian> without_penalty(const Objective& objective, const Hamiltonian& whole,
                                             int threads, Monitor& monitor);

}  // namespace pmle::search
