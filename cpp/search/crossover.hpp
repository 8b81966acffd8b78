#pragma once
#include <optional>
#include <span>

#include "search/state.hpp"

namespace pmle::search {

/// The first of the totals that has a window.
std::optional<Total> windowed_total(const Hamiltonian& hamiltonian);

/// Partition crossover, on a sparse matrix and a finite space. The sites at which `other` differs
/// from a feasible state fall into connected clusters, which interact through the totals and the
/// null alone. The state takes over each cluster that loses nothing, and then the best set of the
/// others that keeps to a window. Where no such term joins the components of the graph, it ends at
/// least as good as both states on each. Returns the gain.
double cross(State& state, std::span<const double> other);

}  // namespace pmle::search
