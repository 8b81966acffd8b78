#pragma once
#include "search/state.hpp"

namespace pmle::search {

/// Branch and bound over a finite space. Replaces `best` if a better feasible state exists.
/// Returns false if time ran out before the proof was complete.
bool prove(const Hamiltonian& hamiltonian, Candidate& best, int threads, Monitor& monitor);

}  // namespace pmle::search
