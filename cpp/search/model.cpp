#include "search/model.hpp"

#include <cmath>
#include <numeric>
#include <stdexcept>

namespace pmle::search {
namespace {

double peak(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double most, double value) { return std::max(most, std::abs(value)); });
}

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

/// The offset is subtracted later from every pair, so a missing pair is filled with it.
Reading reading_of(const Problem& problem) {
  return {problem.scale, problem.null_vectors, problem.null_weights,
          problem.missing ? std::optional(problem.offset) : std::nullopt, problem.offset};
}

}  // namespace

Model::Model(const Problem& problem, int threads, Monitor& monitor)
    : n(problem.matrix.n),
      couplings(Couplings(problem.matrix, "the matrix", reading_of(problem)), threads, monitor),
      interval(problem.interval),
      length_exponent(exponent_above(peak(problem.values))) {
  double quartic = problem.quartic;
  if (problem.quartic_matrix) {
    quartics.emplace(Couplings(*problem.quartic_matrix, "the quartic matrix", {quartic}), threads,
                     monitor);
    quartic = 0;
  } else if (problem.missing && quartic != 0) {
    // This matrix takes the quartic term back from the missing pairs.
    const Reading gaps = {.scale = 0, .fill = -quartic};
    quartics.emplace(Couplings(problem.matrix, "the matrix", gaps), threads, monitor);
  }
  if (quartics) {
    quartic += quartics->exact.centre();
    if (quartics->exact.sampled_peak() == 0) quartics.reset();
  }
  const double pair = couplings.exact.centre() - problem.offset;

  value_exponent = couplings.exact.exponent() + 2 * length_exponent;
  if (couplings.exact.sampled_peak() == 0) {
    // R is zero, so the largest of the other terms sets the unit.
    std::optional<int> largest;
    const auto include = [&](double weight, int degree) {
      const int exponent = exponent_above(std::abs(weight)) + degree * length_exponent;
      if (weight != 0) largest = std::max(largest.value_or(exponent), exponent);
    };
    include(peak(problem.field), 1);
    for (const double weight : {pair, problem.ridge}) include(weight, 2);
    for (const double weight : {problem.quartic, problem.pair_square}) include(weight, 4);
    value_exponent = largest.value_or(0);
  }
  const auto in_units = [&](double weight, int degree, int exponent = 0) {
    const double scaled = std::ldexp(weight, exponent + degree * length_exponent - value_exponent);
    if (!std::isfinite(scaled * n * n * n * n)) {
      throw std::overflow_error("the terms of the objective differ by more than float64 can hold");
    }
    return scaled;
  };
  if (quartics) quartic_weight = in_units(1, 4, quartics->exact.exponent());
  in_units(peak(problem.field), 1);
  field = shifted(problem.field, length_exponent - value_exponent, n);
  collective.pair = in_units(pair, 2);
  collective.ridge = in_units(problem.ridge / n, 2);
  collective.quartic = in_units(quartic, 4);
  collective.pair_square = in_units(problem.pair_square, 4);

  const int truth_exponent = exponent_above(peak(problem.truth));
  truth = shifted(problem.truth, -truth_exponent, n);
  collective.windows[kSum] = total_window(problem.mean, n, length_exponent);
  collective.windows[kNorm] = total_window(problem.norm, n, 2 * length_exponent);
  collective.windows[kOverlap] = total_window(problem.overlap, n, length_exponent + truth_exponent);
  if (problem.size) {
    collective.windows[kCount] = {interval ? 0.0 : *problem.size, 1.0 * *problem.size};
  }

  values = shifted(problem.values, -length_exponent, problem.values.size());
  const bool convex = !quartics && collective.quartic <= 0 && collective.ridge >= 0 &&
                      collective.pair_square >= 0 && !collective.constrained();
  if (convex && values.size() > 1) {
    values = {low(), high()};
    interval = false;
  }
}

double Model::nearest(double x) const {
  if (interval || !(x > low() && x < high())) return clip(x, low(), high());
  const auto above = std::ranges::lower_bound(values, x);
  return *above - x <= x - above[-1] ? *above : above[-1];
}

Totals Model::totals(std::span<const double> x) const {
  Totals sums = {};
  for (int i = 0; i < n; ++i) sums = sums + site_totals(x[i], truth[i]);
  return sums;
}

}  // namespace pmle::search
