#pragma once
#include "search/dynamics.hpp"
#include "search/state.hpp"

namespace pmle::search {

/// Which moves of two sites a local search tries.
enum class Pairs { none, shortlist, all };

/// Brings the state inside its windows if it can, then climbs until no move of one site gains,
/// nor any of the `pairs`. Only the repair goes on past the time limit.
void local_search(State& state, Pairs pairs, Monitor& monitor);

/// On a finite space: makes the feasible moves of two sites that gain. False if there is none.
bool sweep_pairs(State& state, Monitor& monitor);

/// On an interval: over-relaxed coordinate ascent for at most `sweeps`, which ends inside the
/// windows if it can. With a support size, only the non-zero entries move.
void coordinate_ascent(const SiteScales& scales, State& state, Totals& multipliers,
                       std::int64_t sweeps, Monitor& monitor);

}  // namespace pmle::search
