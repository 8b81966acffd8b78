#pragma once
#include <optional>
#include <vector>

#include "common/random.hpp"
#include "search/state.hpp"

namespace pmle::search {

/// Whether the matrix is sparse, and the space so small that an edge can try all pairs of values.
inline bool suits_forests(const Hamiltonian& hamiltonian) {
  constexpr std::size_t kMostValues = 16;
  return hamiltonian.couplings->sparse() && !hamiltonian.space.interval &&
         hamiltonian.space.values.size() <= kMostValues;
}

struct ForestSolution {
  std::vector<double> x;  // it can miss a window, unless it is optimal
  bool optimal;
};

/// None unless the graph is a forest, and nothing but a window joins its sites otherwise. Without
/// a window the solution is optimal. A window gets a Lagrange multiplier, by bisection, and the
/// solution is optimal if some multiplier gives exactly the size that is asked for.
std::optional<ForestSolution> solve_forest(const Hamiltonian& hamiltonian, Monitor& monitor);

/// Improves a feasible state. Each round draws an induced forest, maximises over its sites with
/// the others held, and crosses the state with the result. It ends after `rounds`, or sooner once
/// they stop gaining.
void climb_forests(State& state, int rounds, Random& random, Monitor& monitor);

}  // namespace pmle::search
