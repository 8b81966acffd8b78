#include "parisi/mesh.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "common/legendre.hpp"

namespace pmle::parisi {
namespace {

constexpr double kMaxNodes = 1e6;
constexpr int kPanelNodes = 12;
constexpr double kPanelSpacings = 5;  // a panel this wide is as accurate as the trapezoid rule

/// Calls visit(low, high, widest panel) on each stretch of the ranges that has one smoothness.
template <class Visit>
void for_each_stretch(std::span<const Range> ranges, const Smoothness& smoothness,
                      const Visit& visit) {
  const double coarse = kPanelSpacings * smoothness.coarse;
  const double fine = smoothness.fine > 0 ? kPanelSpacings * smoothness.fine : coarse;
  auto zone = smoothness.zones.begin();
  auto cut = smoothness.cuts.begin();
  for (const Range& range : ranges) {
    for (double from = range.low; from < range.high;) {
      while (zone->high <= from) ++zone;  // the last zone never ends
      while (cut != smoothness.cuts.end() && *cut <= from) ++cut;
      const bool inside = zone->low <= from;
      double to = std::min(range.high, inside ? zone->high : zone->low);
      if (cut != smoothness.cuts.end()) to = std::min(to, *cut);
      if (inside && !zone->exact && std::isinf(zone->high - zone->low)) {
        // Beyond a warm interval's ends phi has a logarithm, so panels grow with the distance.
        const double step = fine + std::min((zone->high - from) / 2, from - zone->low);
        if (from + step > from) to = std::min(to, from + step);
      }
      double widest = inside ? coarse : fine;
      for (const Shock& shock : smoothness.shocks) {
        // Panels shrink towards a shock, and grow again after it.
        const double ahead = shock.field - from;
        const double step = std::max(
            kPanelSpacings * smoothness.finest * shock.strip / smoothness.shocks.front().strip,
            ahead > 0 ? 0.55 * ahead : -1.2 * ahead);
        if (step < widest && from + step > from) {
          widest = step;
          to = std::min(to, from + step);
        } else if (ahead > 0 && shock.field - widest > from) {
          to = std::min(to, std::max(shock.field - 0.8 * widest, from + widest));
        }
      }
      visit(from, to, widest);
      from = to;
    }
  }
}

/// Narrow panels reach the same accuracy with fewer nodes.
int nodes_for(double share_of_widest) {
  if (share_of_widest < 0.14) return 5;
  if (share_of_widest < 0.5) return 8;
  return share_of_widest < 0.74 ? 10 : kPanelNodes;
}

void append_panels(double from, double to, double widest, Mesh& mesh) {
  static const auto log_weights = [] {
    std::array<std::vector<double>, kPanelNodes + 1> all;
    for (int size = 1; size <= kPanelNodes; ++size) {
      for (const double weight : gauss_legendre(size).weights)
        all[size].push_back(std::log(weight));
    }
    return all;
  }();
  const int panels = static_cast<int>(std::ceil((to - from) / widest));
  const double radius = (to - from) / (2 * panels);
  const double log_radius = std::log(radius);
  const int size = nodes_for(2 * radius / widest);
  const GaussRule& rule = gauss_legendre(size);
  for (int panel = 0; panel < panels; ++panel) {
    for (int i = 0; i < size; ++i) {
      mesh.nodes.push_back(from + radius * (2 * panel + 1 + rule.nodes[i]));
      mesh.log_weights.push_back(log_radius + log_weights[size][i]);
    }
  }
}

void append_lattice(Range range, double spacing, Mesh& mesh) {
  const double first = std::ceil(range.low / spacing - 0.5) + 0.5;
  const int count = static_cast<int>(std::floor(range.high / spacing - first)) + 1;
  for (int i = 0; i < count; ++i) mesh.nodes.push_back((first + i) * spacing);
  mesh.log_weights.resize(mesh.nodes.size(), std::log(spacing));
}

}  // namespace

void merge_ranges(std::vector<Range>& ranges) {
  std::ranges::sort(ranges, {}, &Range::low);
  std::size_t kept = 0;
  for (const Range& range : ranges) {
    if (kept > 0 && range.low <= ranges[kept - 1].high) {
      ranges[kept - 1].high = std::max(ranges[kept - 1].high, range.high);
    } else {
      ranges[kept++] = range;
    }
  }
  ranges.resize(kept);
}

void build_mesh(std::span<const Range> ranges, const Smoothness& smoothness, Mesh& mesh) {
  mesh.nodes.clear();
  mesh.log_weights.clear();
  double length = 0;
  double panel_nodes = 0;
  for_each_stretch(ranges, smoothness, [&](double from, double to, double widest) {
    length += to - from;
    panel_nodes += kPanelNodes * std::ceil((to - from) / widest);
  });
  const double lattice_nodes =
      smoothness.fine > 0 && smoothness.cuts.empty() ? length / smoothness.finest : kInfinity;
  if (!(std::min(lattice_nodes, panel_nodes) < kMaxNodes)) throw TooFine();
  if (lattice_nodes < panel_nodes) {
    for (const Range& range : ranges) append_lattice(range, smoothness.finest, mesh);
  } else {
    for_each_stretch(ranges, smoothness, [&](double from, double to, double widest) {
      append_panels(from, to, widest, mesh);
    });
  }
}

}  // namespace pmle::parisi
