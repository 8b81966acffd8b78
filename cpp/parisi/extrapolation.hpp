#pragma once
#include <span>
#include <vector>

namespace pmle::parisi {

/// The value and other quantities at one number of steps, or their limits.
using Readings = std::vector<double>;

struct Limit {
  Readings estimate;
  Readings error;
};

/// The limit of readings taken at consecutive numbers of steps, the last at `steps`. The first
/// reading is the value, which must decrease, and whose rounding is at most `noise`.
Limit extrapolate(std::span<const Readings> sequence, int steps, double noise);

}  // namespace pmle::parisi
