#pragma once
#include <algorithm>
#include <vector>

#include "search/state.hpp"

namespace pmle::search {

struct Runs {
  std::vector<Candidate> ends;  // from the caller's starts first; never empty
  bool truncated = false;       // whether the time limit cut any work short
};

/// The heuristic search: independent runs of the fast dynamics, each finished in float64.
Runs run_portfolio(const Hamiltonian& hamiltonian, const Options& options, Monitor& monitor);

/// The earliest of the best.
inline Candidate& best_of(std::span<Candidate> runs) {
  return *std::ranges::min_element(runs, &Candidate::beats);
}

}  // namespace pmle::search
