#pragma once
#include "fitting/moves.hpp"
#include "fitting/surrogate.hpp"

namespace pmle::fitting {

/// Restarts within this share of the best value are the estimate's rivals.
constexpr double kNearlyAsGood = 0.05;

/// The space and the options of a fit, whose searches share the time limit of one monitor.
struct Searcher {
  search::Space space;
  search::Options options;  // without its starts
  std::vector<Vector> starts = {};
  double tie_breaker = 0;  // the size of a fixed random field that settles ties before round-off

  /// With one more start; and, with `only_near`, no run from a random state.
  [[nodiscard]] Searcher also_from(Vector x, bool only_near = false) const;
  /// `share` is that of the time that is left. The result's restarts are the random ones alone.
  [[nodiscard]] search::Result run(search::Objective objective, double share,
                                   Monitor& monitor) const;
};

struct Maximum {
  PseudoLikelihood target;
  Vector x;
  double value;
  search::Status status;
  Vector restarts;                    // the random runs that ended nearly as well, side by side
  std::shared_ptr<Moves> moves = {};  // at x, on a finite space

  [[nodiscard]] Vector margins(const search::Space& space) const {
    return moves ? moves->margins() : mirror_margins(target, space, x);
  }
};

/// The first of those that tie up to round-off. It is proven only if all of them are.
template <class End>
End best_of(std::vector<End> ends) {
  const double top = std::ranges::max_element(ends, {}, &End::value)->value;
  const search::Status weakest = std::ranges::max_element(ends, {}, &End::status)->status;
  End& best = *std::ranges::find_if(
      ends, [&](const End& end) { return !(end.value < top - 1e-10 * std::abs(top)); });
  best.status = weakest;
  return std::move(best);
}

/// Searches the surrogate. Where that is not exact, it fits the surrogate again at the estimate,
/// searches from there, and ends with local moves on the pseudo-likelihood itself.
/// A caller that will change the target anyway may spare the pass for the `value` and the moves.
Maximum find_maximum(PseudoLikelihood target, const Searcher& searcher, bool value = true);

}  // namespace pmle::fitting
