#pragma once
#include "parisi/cuts.hpp"
#include "parisi/lower_bound.hpp"
#include "parisi/saddle.hpp"

// Where to put the next step of m.
namespace pmle::parisi {

/// What trial steps would gain.
struct Survey {
  double gain = 0;             // from one more step in every cell, to second order
  std::optional<Point> split;  // the path with the best single step added
};

/// Tries a new step at many times, and at a `suspect` one. Gains below `negligible` need not be
/// looked for.
Survey survey(Functional& functional, const Saddle& solved, double depth, double negligible,
              std::optional<Instant> suspect = {});

/// The path with one step more, by extrapolation from two or more optima of consecutive sizes.
Point continued(std::span<const Point> optima, bool warm);

/// Drops steps that have collapsed, as they do when the outer variables travel far.
Saddle pruned(Functional& functional, Saddle solved, Accuracy accuracy);

/// The best path with no step at these outer variables.
Saddle replica_symmetric(Functional& functional, Point point, Accuracy accuracy);

}  // namespace pmle::parisi
