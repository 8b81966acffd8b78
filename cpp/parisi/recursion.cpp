#include "parisi/recursion.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "parisi/shocks.hpp"

namespace pmle::parisi {
namespace {

constexpr double kKinkWeight = 1e-40;

/// The trapezoid spacing for a Gaussian of deviation sigma times a function analytic in a strip.
double spacing_for(double sigma, double strip, double depth) {
  const double shift = std::min(strip, sigma * std::sqrt(2 * depth));
  return 2 * M_PI * shift / (depth + shift * shift / (2 * sigma * sigma));
}

const Zone* zone_at(const std::vector<Zone>& zones, double y) {
  const auto zone = std::ranges::lower_bound(zones, y, {}, &Zone::high);
  return zone->low < y ? &*zone : nullptr;
}

}  // namespace

Future future_of(std::span<const Cell> cells, const Resolution& resolution) {
  const double depth = resolution.tail_depth();
  Future future{.monotone = std::ranges::is_sorted(cells, {}, &Cell::height)};
  double variance = 0;
  for (const Cell& cell : cells) {
    variance += cell.variance;
    future.drift += cell.variance * cell.height;
  }
  future.spread = std::sqrt(2 * depth * variance);
  if (future.monotone && !cells.empty() && cells[0].height > 0)
    future.deficit = depth / cells[0].height;
  return future;
}

Range Recursion::reach(std::size_t cell, Range from) const {
  const double variance = cells_[cell].variance, height = cells_[cell].height;
  const auto edge = [&](double y, double side) {
    const double slope = std::clamp(site_.slope_bound(y, mu_, levels_[cell].future, side),
                                    slopes_.low, slopes_.high);
    return y + height * variance * slope + side * sigmas_ * std::sqrt(variance);
  };
  return {edge(from.low, -1), edge(from.high, 1)};
}

bool Recursion::settles(std::size_t level, const Zone& zone) const {
  return zone.exact && level >= resolution_.whole;
}

void Recursion::plan_demand() {
  const auto& starts = levels_[0].mesh.nodes;
  levels_[0].demand.clear();
  for (const double y : starts) levels_[0].demand.push_back({y, y});
  merge_ranges(levels_[0].demand);
  // Cut-offs add up faster than variances do, so the total spread also bounds the demand.
  Range hull{levels_[0].demand.front().low, levels_[0].demand.back().high};
  // For the same reason, a value that the whole noise cannot reach is out of reach at every time.
  slopes_.high = site_.slope_bound(hull.high, mu_, levels_[0].future, 1);
  slopes_.low = mirror_ ? -slopes_.high : site_.slope_bound(hull.low, mu_, levels_[0].future, -1);
  double variance = 0;
  for (std::size_t cell = 0; cell < cells_.size(); ++cell) {
    const double excess = sigmas_ * (std::sqrt(variance) + std::sqrt(cells_[cell].variance) -
                                     std::sqrt(variance + cells_[cell].variance));
    variance += cells_[cell].variance;
    hull = reach(cell, hull);
    hull = {hull.low + excess, hull.high - excess};
    if (mirror_) hull.high = std::max(hull.high, -hull.low);
    auto& demand = levels_[cell + 1].demand;
    demand.clear();
    const auto request = [&](double from, double to) {
      const Range reached = reach(cell, {from, to});
      demand.push_back({std::max(reached.low, hull.low), std::min(reached.high, hull.high)});
    };
    for (Range range : levels_[cell].demand) {
      if (mirror_) range = {std::max(range.low, 0.0), std::max(range.high, -range.low)};
      for (const Zone& zone : levels_[cell].zones) {
        if (!settles(cell, zone) || zone.high < range.low || zone.low >= range.high) continue;
        if (range.low <= zone.low) request(range.low, zone.low);
        range.low = zone.high > range.high ? kInfinity : zone.high;
      }
      if (range.low <= range.high) request(range.low, range.high);
    }
    merge_ranges(demand);
  }
}

void Recursion::place_nodes(std::size_t index, double strip) {
  Level& level = levels_[index];
  const bool last = index == cells_.size();
  std::vector<Range> ranges = level.demand;
  const double extent = mirror_ && !ranges.empty() ? -ranges.front().low : -kInfinity;
  if (extent > 0) {
    ranges.front() = {0, std::max(ranges.front().high, extent)};
    merge_ranges(ranges);
  }
  // A density that is read after further cells sees these nodes through their noise alone.
  double ahead = index < resolution_.whole ? 0 : kInfinity;
  for (std::size_t cell = index; cell < resolution_.whole; ++cell) ahead += cells_[cell].variance;
  const double sigma = std::sqrt(1 / (1 / cells_[index - 1].variance + 1 / ahead));
  // The panels beside a kink lose their relative accuracy in the tail, where a rare value lives.
  const double steepness = last ? 1 - std::log(resolution_.rarity) / 15 : 1;
  const Smoothness smoothness{
      spacing_for(sigma, kInfinity, resolution_.depth * steepness),
      spacing_for(sigma, strip, resolution_.depth),
      spacing_for(sigma, shocks_.empty() ? strip : shocks_[0].strip, resolution_.depth),
      shocks_,
      level.zones,
      last ? resolution_.cuts : std::span<const double>()};
  build_mesh(ranges, smoothness, level.mesh);
  auto& [nodes, log_weights] = level.mesh;
  if (last) {
    kink_nodes_.clear();
    for (const Kink& kink : kinks_) {
      if (mirror_ && kink.field < 0) continue;
      const Index at = std::ranges::upper_bound(nodes, kink.field) - nodes.begin();
      const bool own_image = mirror_ && kink.field == 0;
      nodes.insert(nodes.begin() + at, kink.field);
      log_weights.insert(log_weights.begin() + at,
                         std::log(kKinkWeight * sigma / (own_image ? 2 : 1)));
      kink_nodes_.emplace_back(at, kink);
    }
  }
  level.prepend_images(extent);
}

void Recursion::fill_terminal() {
  Level& level = levels_[cells_.size()];
  level.allocate(1);
  level.blocks.clear();
  level.settled.clear();
  terminal_.assign(level.size(), {});
  for (Index j = level.mirrored; j < level.size(); ++j)
    terminal_[j] = site_.respond(level.mesh.nodes[j], mu_);
  for (auto& [node, kink] : kink_nodes_) {
    node += level.mirrored;
    terminal_[node].curvature = kink.jump / (kKinkWeight * std::sqrt(cells_.back().variance));
    terminal_[node].stiffness = 4 * kink.middle * kink.middle * terminal_[node].curvature;
  }
  for (Index j = level.mirrored; j < level.size(); ++j) {
    level.value[j] = terminal_[j].value;
    level.slope[j] = terminal_[j].slope;
    level.curvature[j] = terminal_[j].curvature;
    level.tangent(0)[j] = terminal_[j].square;
  }
  level.fill_images();
}

void Recursion::group_nodes(std::size_t index) {
  Level& level = levels_[index];
  const auto& nodes = level.mesh.nodes;
  const auto& sources = levels_[index + 1].mesh.nodes;
  const double widest = 1.5 * sigmas_ * std::sqrt(cells_[index].variance);
  const auto settled = [&](Index j) {
    const Zone* zone = zone_at(level.zones, nodes[j]);
    return zone != nullptr && settles(index, *zone);
  };
  level.blocks.clear();
  level.settled.clear();
  Index room = 0;
  for (Index first = level.mirrored; first < level.size();) {
    if (settled(first)) {
      level.settled.push_back(first++);
      continue;
    }
    Range span{nodes[first], nodes[first]};
    Pack y = broadcast(nodes[first]);
    Index count = 1;
    for (; count < kLanes && first + count < level.size() && !settled(first + count); ++count) {
      const double node = nodes[first + count];
      const Range wider{std::min(span.low, node), std::max(span.high, node)};
      if (wider.high - wider.low > widest) break;
      span = wider;
      y[count] = node;
    }
    const Range reached = reach(index, span);
    const Index begin = std::ranges::lower_bound(sources, reached.low) - sources.begin();
    const Index end = std::ranges::upper_bound(sources, reached.high) - sources.begin();
    if (begin >= end) throw TooFine();  // the step is lost in the rounding of the field
    const Index offset = resolution_.tangents ? room : 0;
    level.blocks.emplace_back(first, count, begin, end, offset, y);
    room = std::max(room, offset + end - begin);
    first += count;
  }
  if (stored_ + level.numbers() > resolution_.most_numbers) throw TooFine();
  // Storage is kept from call to call, but not far beyond the need, which would add up over levels.
  if (room > std::ssize(level.transitions) || 2 * room + 4096 < std::ssize(level.transitions))
    level.transitions = std::vector<Pack>(room + room / 8);
}

void Recursion::fill_level(std::size_t index) {
  Level& level = levels_[index];
  const Level& next = levels_[index + 1];
  level.allocate((resolution_.tangents ? next.columns : 1) + 2);
  group_nodes(index);
  for (Block& block : level.blocks) step_back(cells_[index], next, block, level);
  for (const Index j : level.settled) {
    const double x = zone_at(level.zones, level.mesh.nodes[j])->slope;
    level.value[j] = x * (level.mesh.nodes[j] + x * (mu_ + level.future.drift / 2)) - site_.cost(x);
    level.slope[j] = x;
    level.curvature[j] = 0;
    level.tangent(0)[j] = x * x;
    for (Index column = 1; column < level.columns; column += 2) {
      const Cell& cell = cells_[cells_.size() - 1 - column / 2];
      level.tangent(column)[j] = x * x * cell.variance / 2;
      level.tangent(column + 1)[j] = x * x * cell.height / 2;
    }
  }
  level.fill_images();
}

void Recursion::solve(std::span<const Cell> cells, double mu, std::span<const double> starts,
                      const Resolution& resolution) {
  cells_.assign(cells.begin(), cells.end());
  mu_ = mu;
  stored_ = 0;
  resolution_ = resolution;
  mirror_ = resolution.mirror && site_.symmetric();
  sigmas_ = std::sqrt(2 * resolution.tail_depth());
  const std::size_t last = cells.size();
  if (levels_.size() <= last) levels_.resize(last + 1);

  for (std::size_t index = 0; index <= last; ++index) {
    Level& level = levels_[index];
    level.future = future_of(cells.subspan(index), resolution);
    site_.find_zones(mu, level.future, resolution.tail_depth(), level.zones);
  }
  site_.find_kinks(mu, kinks_);
  levels_[0].mesh.nodes.assign(starts.begin(), starts.end());
  if (mirror_) {
    for (double& y : levels_[0].mesh.nodes) y = std::abs(y);
  }
  plan_demand();

  double strip = site_.strip(mu);
  shocks_.clear();
  if (!site_.zero_temperature()) {
    for (const Kink& kink : std::exchange(kinks_, {})) {
      const double rounded = M_PI / (site_.inverse_temperature() * kink.jump);
      if (rounded < strip) shocks_.push_back({kink.field, rounded});
    }
    std::ranges::sort(shocks_, {}, &Shock::strip);
  }
  place_nodes(last, strip);
  fill_terminal();
  for (std::size_t index = last - 1; index > 0; --index) {
    if (!shocks_.empty()) strip = shocks_[0].strip;
    shocks_.clear();
    // Noise smooths phi, but a large m sharpens it into shocks, which show only once computed.
    strip = std::sqrt(strip * strip + 4 * cells[index].variance);
    for (int attempt = 0;; ++attempt) {
      place_nodes(index, strip);
      fill_level(index);
      if (!find_shocks(levels_[index], cells[index].height, strip, shocks_)) break;
      if (attempt == 8) throw TooFine();
    }
    stored_ += levels_[index].numbers();
  }
  fill_level(0);
  stored_ += levels_[0].numbers();
}

}  // namespace pmle::parisi
