#include "parisi/shocks.hpp"

#include <algorithm>
#include <cmath>

namespace pmle::parisi {
namespace {

/// A shock has the strip pi / (2 sqrt(m phi_yy)). This m phi_yy strip^2 makes it 3/4 of another.
constexpr double kLeastBend = 4.4;

}  // namespace

bool find_shocks(const Level& level, double height, double strip, std::vector<Shock>& shocks) {
  std::vector<Shock> found;
  for (Index j = std::max<Index>(level.mirrored, 1); j < level.size(); ++j) {
    const double rise = level.slope[j] - level.slope[j - 1];
    const double run = level.mesh.nodes[j] - level.mesh.nodes[j - 1];
    if (rise < 1e-6 || height * rise * strip * strip < kLeastBend * run) continue;
    const double offset = (level.slope[j] * run - (level.value[j] - level.value[j - 1])) / rise;
    found.push_back(
        {level.mesh.nodes[j - 1] + std::clamp(offset, 0.0, run),
         std::min(M_PI / 2 * std::sqrt(run / (height * rise)), M_PI / (height * rise))});
  }
  std::ranges::sort(found, {}, &Shock::strip);
  const std::size_t before = shocks.size();
  for (const Shock& shock : found) {
    const auto covers = [&](const Shock& known) {
      return shock.strip > 0.75 * std::max(known.strip, 0.7 * std::abs(shock.field - known.field));
    };
    if (std::ranges::none_of(shocks, covers)) shocks.push_back(shock);
  }
  std::ranges::sort(shocks, {}, &Shock::strip);
  return shocks.size() > before;
}

}  // namespace pmle::parisi
