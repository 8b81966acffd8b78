#pragma once
#include <vector>

#include "parisi/functional.hpp"

// With faint noise the functional has a near corner for every atom and value, and shows Newton's
// method no curvature between them. Its maxima are then found in more noise, and followed down.
namespace pmle::parisi {

/// Whether the problem is of that kind.
bool needs_continuation(const Functional& functional);

/// Points close to the local maxima of the problem, with no steps in m.
std::vector<Point> continued_peaks(const Functional& functional, bool thorough, Monitor& monitor);

}  // namespace pmle::parisi
