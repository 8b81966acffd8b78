#include "parisi/process.hpp"

#include <algorithm>
#include <cmath>

#include "parisi/certificate.hpp"
#include "parisi/recursion.hpp"

namespace pmle::parisi {
namespace {

constexpr double kDepth = 38;
constexpr std::size_t kFieldsAtOnce = 4096;  // bounds the memory

}  // namespace

std::vector<double> phi_at(const Process& process, std::span<const double> fields) {
  const Site site(process.space, process.inverse_temperature);
  std::vector<double> jets;
  if (process.cells.empty()) {
    for (const double y : fields) {
      const Response response = site.respond(y, process.mu);
      jets.insert(jets.end(), {response.value, response.slope, response.curvature});
    }
    return jets;
  }
  Recursion recursion(site);
  for (std::size_t first = 0; first < fields.size(); first += kFieldsAtOnce) {
    const auto some = fields.subspan(first, std::min(kFieldsAtOnce, fields.size() - first));
    recursion.solve(process.cells, process.mu, some,
                    {.depth = kDepth, .mirror = false, .tangents = false});
    const Level& start = recursion.levels()[0];
    for (Index i = 0; i < start.size(); ++i) {
      jets.insert(jets.end(), {start.value[i], start.slope[i], start.curvature[i]});
    }
  }
  return jets;
}

FieldLaw field_law(const Process& process, const Law& start, std::size_t cells) {
  const Site site(process.space, process.inverse_temperature);
  Recursion recursion(site);
  recursion.solve(process.cells, process.mu, start.atoms,
                  {.depth = kDepth, .whole = cells, .mirror = false, .tangents = false});
  const std::span<Level> levels = recursion.levels();
  levels[0].mass = start.weights;
  std::vector<Pack> scratch;
  for (std::size_t cell = 0; cell < cells; ++cell)
    carry_mass(process.cells[cell], levels[cell], levels[cell + 1], scratch);
  const Level& end = levels[cells];
  FieldLaw law{end.mesh.nodes, end.mass, end.mass};
  for (Index j = 0; j < end.size(); ++j) law.densities[j] *= std::exp(-end.mesh.log_weights[j]);
  return law;
}

std::array<double, 3> witness_bounds(const Process& process, const Law& start,
                                     const Covariance& xi) {
  const Site site(process.space, process.inverse_temperature);
  const LowerBounds bounds = lower_bounds({{{site, start, process.mu}}, process.cells}, xi, 0);
  return {bounds.maximum, bounds.algorithmic, bounds.norm};
}

std::vector<double> ending_law(const Process& process, std::span<const double> fields,
                               std::span<const double> edges) {
  const Site site(process.space, kInfinity);
  std::vector<double> cuts;
  if (process.space.interval && process.mu < 0) {
    const auto& values = process.space.values;
    for (const double edge : edges) {
      const auto piece =
          std::lower_bound(values.begin() + 1, values.end() - 1, edge) - values.begin();
      cuts.push_back(process.space.cost_slope(piece - 1, piece) - 2 * process.mu * edge);
    }
  }
  Recursion recursion(site);
  recursion.solve(process.cells, process.mu, fields, {.depth = 25, .mirror = false, .cuts = cuts});
  const std::span<Level> levels = recursion.levels();
  const Index bins = std::ssize(edges) + 1;
  Matrix next;
  for (std::size_t index = levels.size(); index-- > 0;) {
    const Level& level = levels[index];
    Matrix chances = Matrix::Zero(level.stride(), bins);
    for (const Block& block : level.blocks)
      average_columns(level, block, next.data(), next.rows(), bins, chances.data());
    const auto decide = [&](Index j) {
      chances.row(j).setZero();
      chances(j, std::ranges::upper_bound(edges, level.slope[j]) - edges.begin()) = 1;
    };
    std::ranges::for_each(level.settled, decide);
    for (Index j = 0; index + 1 == levels.size() && j < level.size(); ++j) decide(j);
    next = std::move(chances);
  }
  const Matrix rows = next.topRows(std::ssize(fields)).transpose();
  return {rows.data(), rows.data() + rows.size()};
}

}  // namespace pmle::parisi
