#pragma once
#include <span>

#include "parisi/readings.hpp"

namespace pmle::parisi {

/// The limit of readings taken at consecutive numbers of steps, the last at `steps`. The first
/// reading is the value, which must decrease, and whose rounding is at most `noise`.
Limit extrapolate(std::span<const Readings> sequence, int steps, double noise);

}  // namespace pmle::parisi
