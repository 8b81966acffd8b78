#include "parisi/witness.hpp"

#include <algorithm>
#include <cmath>

#include "common/legendre.hpp"

namespace pmle::parisi {
namespace {

constexpr int kMostSweeps = 9;
constexpr std::size_t kMostStretches = 1500;

/// One backward and one forward sweep, which adds a part's share to the witness.
void sweep(Recursion& recursion, const Diffusion::Part& part, const Resolution& resolution,
           Witness& witness) {
  const Law& start = part.start;
  std::vector<Cell> cells;
  cells.reserve(witness.stretches.size());
  for (const Stretch& stretch : witness.stretches) cells.push_back(stretch.cell);
  recursion.solve(cells, part.mu, start.atoms, resolution);
  const std::span<Level> levels = recursion.levels();
  levels[0].mass = start.weights;
  for (Index j = 0; j < levels[0].size(); ++j) {
    witness.first_overlap += start.weights[j] * levels[0].slope[j] * levels[0].slope[j];
    witness.norm += start.weights[j] * levels[0].tangent(0)[j];
  }
  std::vector<Pack> scratch;
  for (std::size_t index = 0; index < cells.size(); ++index) {
    const Level& level = levels[index];
    Pack rise{}, mean{}, square{}, cube{};
    for (const Block& block : level.blocks) {
      const auto at = [&](const double* column) {
        return load_some(column + block.first, block.count);
      };
      const Pack mass = at(level.mass.data());
      const Pack slope = at(level.slope.data());
      const Pack curvature = at(level.curvature.data());
      rise += mass * block.slope_variance;
      // phi's derivative in the height is half the integral of phi_y^2.
      mean += mass * (at(level.tangent(1)) * (2 / cells[index].variance) - slope * slope);
      square += mass * curvature * curvature;
      cube += mass * curvature * curvature * curvature;
    }
    Stretch& stretch = witness.stretches[index];
    stretch.rise += total(rise);
    stretch.mean_rise += std::clamp(total(mean), 0.0, total(rise));
    stretch.slope += total(square);
    stretch.skew += total(cube);
    carry_mass(cells[index], level, levels[index + 1], scratch);
  }
  std::vector<double>& mass = levels.back().mass;
  for (const auto& [node, kink] : recursion.kink_nodes()) {
    const double strength = std::exchange(mass[node], 0) * recursion.terminal()[node].curvature;
    witness.susceptibility += strength;
    witness.kink_slope += strength * kink.jump / std::sqrt(M_PI);
  }
  for (Index j = levels.back().mirrored; j < levels.back().size(); ++j) {
    const Response& site = recursion.terminal()[j];
    witness.susceptibility += mass[j] * site.curvature;
    witness.last_slope += mass[j] * site.curvature * site.curvature;
    witness.entropy += mass[j] * site.entropy(levels.back().mesh.nodes[j], part.mu);
  }
}

/// Appends the stretch in pieces, even in the root of the remaining variance.
void append_pieces(const Stretch& whole, int pieces, std::vector<Stretch>& stretches) {
  const double last = std::sqrt(whole.left);
  const double step =
      whole.cell.variance / (std::sqrt(whole.left + whole.cell.variance) + last) / pieces;
  for (int after = pieces - 1; after >= 0; --after) {
    const double root = last + after * step;
    stretches.push_back({{step * (2 * root + step), whole.cell.height}, whole.parent, root * root});
  }
}

}  // namespace

Interpolant::Interpolant(const Witness& witness, std::size_t stretch) {
  const Stretch& own = witness.stretches[stretch];
  const bool last = stretch + 1 == witness.stretches.size();
  const double first_root = std::sqrt(own.left + own.cell.variance);
  last_root_ = std::sqrt(own.left);
  span_ = own.cell.variance / (first_root + last_root_);
  rise_ = own.rise;
  const double start = 2 * span_ * first_root * own.slope;
  const double end =
      span_ * (last ? witness.kink_slope : 2 * last_root_ * witness.stretches[stretch + 1].slope);
  // Hermite's cubic, and then the multiple of u^2 (1 - u)^2, whose mean is 1/30, that mends its
  // mean.
  coefficients_ = {start, 3 * rise_ - 2 * start - end, start + end - 2 * rise_, 0};
  const double tilt = span_ / (first_root + last_root_);
  double mean = 0;
  for (int power = 1; power < 4; ++power) {
    mean += coefficients_[power - 1] * (1 - tilt * power / (power + 2)) / (power + 1);
  }
  const double bump = 30 * (own.mean_rise - mean);
  coefficients_ = {start, coefficients_[1] + bump, coefficients_[2] - 2 * bump, bump};
}

double Interpolant::rise(double from, double to) const {
  const auto& [a, b, c, d] = coefficients_;
  const double sum = from + to;
  const double squares = from * from + to * to;
  return (to - from) * (a + b * sum + c * (squares + from * to) + d * sum * squares);
}

double Interpolant::variance(double from, double to) const {
  return (to - from) * span_ * (2 * last_root_ + span_ * ((1 - from) + (1 - to)));
}

double Interpolant::mean_rise(double from, double to) const {
  const GaussRule& rule = gauss_legendre(3);
  double sum = 0;
  double weights = 0;
  for (std::size_t i = 0; i < rule.nodes.size(); ++i) {
    const double u = from + (to - from) * (1 + rule.nodes[i]) / 2;
    const double weight = rule.weights[i] * (last_root_ + span_ * (1 - u));
    sum += weight * rise(from, u);
    weights += weight;
  }
  return sum / weights;
}

double Interpolant::roughness() const {
  return rise_ > 0 ? std::abs(coefficients_[3]) / (16 * rise_) : 0;
}

Witness trace_witness(const Diffusion& diffusion, Resolution resolution, int pieces,
                      double roughness, double negligible) {
  const auto& [rows, cells, rarity] = diffusion;
  resolution.rarity = rarity;
  resolution.tangents = false;
  std::vector<double> left(cells.size());
  for (std::size_t cell = cells.size() - 1; cell > 0; --cell)
    left[cell - 1] = left[cell] + cells[cell].variance;
  std::vector<Stretch> stretches;
  for (std::size_t cell = 0; cell < cells.size(); ++cell) {
    // A symmetric detail could escape the test of roughness, so wide cells start in pieces.
    const double share = std::sqrt(cells[cell].variance / (left[0] + cells[0].variance));
    const bool wide = cells[cell].variance > 3 * left[cell];
    append_pieces({cells[cell], cell, left[cell]},
                  pieces * (wide ? 2 + static_cast<int>(2 * share) : 1), stretches);
  }
  std::vector<Recursion> recursions;
  recursions.reserve(rows.size());
  for (const Diffusion::Part& part : rows) recursions.emplace_back(part.site);
  for (int round = 1;; ++round) {
    Witness witness{std::move(stretches)};
    for (std::size_t i = 0; i < rows.size(); ++i)
      sweep(recursions[i], rows[i], resolution, witness);
    double chi = witness.susceptibility;
    for (const Stretch& stretch : witness.stretches) chi += stretch.cell.height * stretch.rise;
    stretches = {};
    for (std::size_t index = 0; index < witness.stretches.size(); ++index) {
      const Stretch& stretch = witness.stretches[index];
      const double rough = Interpolant(witness, index).roughness();
      // The mean is a difference, whose rounding must not pass for detail.
      const bool resolved = rough * stretch.rise > 1e3 * std::exp(-resolution.depth) * witness.norm;
      const bool matters = resolved && chi * stretch.cell.variance * rough > negligible;
      const double parts = matters ? std::ceil(std::cbrt(rough / roughness)) : 1;
      append_pieces(stretch, static_cast<int>(std::clamp(parts, 1.0, 4.0)), stretches);
      chi -= stretch.cell.height * stretch.rise;
    }
    if (stretches.size() == witness.stretches.size() || stretches.size() > kMostStretches ||
        round == kMostSweeps)
      return witness;
  }
}

}  // namespace pmle::parisi
