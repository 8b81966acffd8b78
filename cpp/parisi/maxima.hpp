#pragma once
#include "common/monitor.hpp"
#include "parisi/maximum.hpp"

namespace pmle::parisi {

/// The local maxima of a scaled problem, the highest first; none if the constraints cannot be met.
/// Those that could be global are solved to the tolerance. `solve` adds the safeguards.
std::vector<Maximum> local_maxima(const Problem& problem, const Options& options, Monitor& monitor);

}  // namespace pmle::parisi
