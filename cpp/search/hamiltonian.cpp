#include "search/hamiltonian.hpp"

#include <cmath>
#include <stdexcept>

namespace pmle::search {
namespace {

/// The least e with size <= 2^e.
int exponent_above(double size) { return size > 0 ? std::ilogb(std::nextafter(size, 0.0)) + 1 : 0; }

std::vector<double> shifted(std::span<const double> values, int exponent, std::size_t count) {
  std::vector<double> result(count);
  std::ranges::transform(values, result.begin(), [&](double value) {
    return value == 0 ? 0 : std::ldexp(value, exponent);
  });
  return result;
}

/// The window on a total, widened so that round-off cannot shut out a state on its edge.
Range total_window(const Range& per_site, int n, int exponent) {
  constexpr double kSlack = 1e-12;
  if (per_site.low == Range().low && per_site.high == Range().high) return {};
  // No total exceeds n, and far ends would overflow.
  const auto total = [&](double end) { return n * clip(std::ldexp(end, -exponent), -2.0, 2.0); };
  return {total(per_site.low) - kSlack * n, total(per_site.high) + kSlack * n};
}

std::unique_ptr<Operator> searchable(const Couplings& couplings, const char* name, int threads,
                                     Monitor& monitor) {
  std::unique_ptr<Operator> matrix = make_operator(couplings, name);
  matrix->prepare_search(threads, monitor);
  return matrix;
}

}  // namespace

Hamiltonian::Hamiltonian(const Objective& objective, int threads, Monitor& monitor)
    : n(objective.couplings.matrix.n),
      couplings(searchable(objective.couplings, "the matrix", threads, monitor)),
      space(objective.space),
      length_exponent(exponent_above(space.radius())) {
  double quartic = objective.quartic;
  if (objective.quartics) {
    quartics = searchable(*objective.quartics, "the quartic matrix", threads, monitor);
    quartic += quartics->centre();
    if (quartics->zero()) quartics.reset();
  }
  const double pair = couplings->centre();

  value_exponent = couplings->exponent() + 2 * length_exponent;
  if (couplings->zero()) {
    // R is zero, so the largest of the other terms sets the unit.
    std::optional<int> largest;
    const auto include = [&](double weight, int degree) {
      const int exponent = exponent_above(std::abs(weight)) + degree * length_exponent;
      if (weight != 0) largest = std::max(largest.value_or(exponent), exponent);
    };
    include(peak(objective.field), 1);
    include(peak(space.costs), space.interval ? 1 : 0);
    for (const double weight : {pair, objective.ridge, peak(objective.diagonal)})
      include(weight, 2);
    for (const double weight : {quartic, objective.pair_square}) include(weight, 4);
    if (quartics) include(std::ldexp(1.0, quartics->exponent()), 4);
    value_exponent = largest.value_or(0);
  }
  const auto in_units = [&](double weight, int degree, int exponent = 0) {
    const double scaled = std::ldexp(weight, exponent + degree * length_exponent - value_exponent);
    if (!std::isfinite(scaled * n * n * n * n)) {
      throw std::overflow_error("the terms of the objective differ by more than float64 can hold");
    }
    return scaled;
  };
  if (quartics) quartic_weight = in_units(1, 4, quartics->exponent());
  in_units(peak(objective.field), 1);
  field = shifted(objective.field, length_exponent - value_exponent, n);
  in_units(peak(objective.diagonal), 2);
  diagonal = shifted(objective.diagonal, 2 * length_exponent - value_exponent, n);
  terms.pair = in_units(pair, 2);
  terms.ridge = in_units(objective.ridge / n, 2);
  terms.quartic = in_units(quartic, 4);
  terms.pair_square = in_units(objective.pair_square, 4);

  const int truth_exponent = exponent_above(peak(objective.truth));
  truth = shifted(objective.truth, -truth_exponent, n);
  if (objective.overlap_target) {
    terms.penalty = in_units(1, 2, 2 * truth_exponent);
    terms.target = std::ldexp(*objective.overlap_target, -length_exponent - truth_exponent);
  }
  terms.windows[kSum] = total_window(objective.mean, n, length_exponent);
  terms.windows[kNorm] = total_window(objective.norm, n, 2 * length_exponent);
  terms.windows[kOverlap] = total_window(objective.overlap, n, length_exponent + truth_exponent);
  if (space.size) terms.windows[kCount] = {space.interval ? 0.0 : *space.size, 1.0 * *space.size};

  // On a finite space the point nearest to 0 costs nothing, as the methods for a support assume.
  const int levels = static_cast<int>(space.costs_per_site());
  for (int i = 0; !space.interval && i * levels < std::ssize(space.costs); ++i) {
    const double level = space.cost(i, space.nearest(0));
    for (double& cost : std::span(space.costs).subspan(std::size_t{1} * i * levels, levels))
      cost -= level;
    constant -= std::ssize(space.costs) > levels ? level : n * level;
  }
  for (double& cost : space.costs) cost = in_units(cost, space.interval ? 1 : 0);

  space.values = shifted(space.values, -length_exponent, space.values.size());
  const bool convex = !quartics && !space.penalised() && terms.quartic <= 0 && terms.ridge >= 0 &&
                      terms.pair_square >= 0 && terms.penalty == 0 && !terms.constrained() &&
                      std::ranges::all_of(diagonal, [](double weight) { return weight >= 0; });
  if (convex && space.values.size() > 1) space = {{space.low(), space.high()}};
  if (two_valued() && !objective.diagonal.empty()) {
    constant +=
        std::ldexp(fold_squares(diagonal, space.low(), space.high(), field), value_exponent);
    std::ranges::fill(diagonal, 0.0);
  }
  has_diagonal = peak(diagonal) > 0;
}

Totals Hamiltonian::totals(std::span<const double> x) const {
  Totals sums = {};
  for (int i = 0; i < n; ++i) sums = sums + site_totals(x[i], truth[i]);
  return sums;
}

}  // namespace pmle::search
