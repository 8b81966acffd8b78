#pragma once
#include <vector>

#include "parisi/level.hpp"

namespace pmle::parisi {

/// Adds the places where phi bends faster than the mesh assumed, and says if there were any.
/// Secants show a shock that falls between nodes, and its tangents cross where it lies.
bool find_shocks(const Level& level, double height, double strip, std::vector<Shock>& shocks);

}  // namespace pmle::parisi
