#pragma once
#include <optional>

#include "parisi/saddle.hpp"

namespace pmle::parisi {

inline constexpr int kMaxMeshCells = 300;

struct Halving {
  Saddle saddle;
  Limit limit;
};

/// Cuts the cells in two and solves for the heights, until the value's error is below `allowed`.
/// With the break points fixed the problem is convex, and its error needs no law in the number of
/// steps. `fine_start` adds cuts towards t = 0, for a maximum close to a threshold.
std::optional<Halving> halve_until(Functional& functional, const Saddle& start, Accuracy accuracy,
                                   double allowed, bool fine_start);

}  // namespace pmle::parisi
