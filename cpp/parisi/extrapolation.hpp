#pragma once
#include <span>

#include "parisi/quantities.hpp"

namespace pmle::parisi {

/// The limit of quantities taken at consecutive numbers of steps, the last at `steps`. The first
/// quantity is the value, which must decrease, and whose rounding is at most `noise`.
Limit extrapolate(std::span<const Quantities> sequence, int steps, double noise);

}  // namespace pmle::parisi
