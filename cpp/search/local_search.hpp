#pragma once
#include "search/dynamics.hpp"
#include "search/state.hpp"

namespace pmle::search {

/// Brings the state inside its windows if it can, then climbs until no move of one site gains.
/// With `pairs`, moves of two sites are tried too. Only the repair goes on past the time limit.
void local_search(State& state, bool pairs, Monitor& monitor);

/// On an interval: over-relaxed coordinate ascent for at most `sweeps`, which ends inside the
/// windows if it can. With a support size, only the non-zero entries move.
void coordinate_ascent(const SiteScales& scales, State& state, Totals& multipliers,
                       std::int64_t sweeps, Monitor& monitor);

}  // namespace pmle::search
