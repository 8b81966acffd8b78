#pragma once
#include "search/binary_quadratic.hpp"
#include "search/portfolio.hpp"

namespace pmle::search {

// The states and values here are in the caller's units.

/// Whether its rows are so short that reading them all beats updates from the sites that change.
inline bool suits_replicas(const BinaryQuadratic& problem) {
  return problem.sparse() && problem.matrix.stored() <= std::int64_t{200} * problem.matrix.n;
}

/// Independent multilevel runs on a sparse problem, whose ends are then recombined.
Runs run_sparse(const BinaryQuadratic& problem, const Options& options, Monitor& monitor);

/// Whether barriers stand between the problem's local maxima that dwarf their differences.
bool has_penalties(const BinaryQuadratic& problem, Monitor& monitor);

/// Anneals the best of the runs by chains of flips, and adds any state that beats them all.
void anneal_chains(const BinaryQuadratic& problem, const Options& options, Monitor& monitor,
                   Runs& runs);

}  // namespace pmle::search
