#pragma once
#include <algorithm>
#include <optional>
#include <vector>

#include "search/state.hpp"

namespace pmle::search {

/// What the rows of a dense matrix showed of low-rank penalties.
enum class Penalties { unseen, lifted, left };

struct Runs {
  std::vector<Candidate> ends;           // from the caller's starts first; never empty
  bool truncated = false;                // whether the time limit cut any work short
  bool optimal = false;                  // whether the maximum is proven
  std::optional<Candidate> proven = {};  // what the proof found, if it beats every run
  Penalties penalties = Penalties::unseen;
};

/// The heuristic search: independent runs of the fast dynamics, each finished in float64.
Runs run_portfolio(const Objective& objective, const Hamiltonian& hamiltonian,
                   const Options& options, Monitor& monitor);

/// The earliest of the best.
inline Candidate& best_of(std::span<Candidate> runs) {
  return *std::ranges::min_element(runs, &Candidate::beats);
}

}  // namespace pmle::search
