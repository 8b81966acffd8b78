// The driver. Each function wraps the one above it, and makes one decision.
#include "parisi/solve.hpp"

#include <algorithm>
#include <cmath>

#include "parisi/budget.hpp"
#include "parisi/constants.hpp"
#include "parisi/maxima.hpp"
#include "parisi/mesh.hpp"
#include "parisi/reductions.hpp"

namespace pmle::parisi {
namespace {

using Maxima = std::vector<Maximum>;

constexpr int kMostSignalRefinements = 2;
constexpr double kGeometryTolerance = 1e-9;

/// Rescales and solves, in louder noise if the solver stalls in the faintest.
Maxima scaled_maxima(const Model& model, double greatest_norm, Options options, Monitor& monitor) {
  const std::optional<int> steps = options.steps;
  for (double floor = noise_floor(model, options.tolerance, false);;) {
    const Scaling scaling(model, greatest_norm, floor);
    options.steps = scaling.added_noise() > 0 ? 0 : steps;
    Maxima maxima = local_maxima(scaling.problem(), options, monitor);
    for (Maximum& maximum : maxima) {
      scaling.restore(maximum);
      add_scaling_errors(scaling, maximum);
    }
    const double allowed = std::max(options.tolerance, 100 * kSafeNoise);
    const bool stalled = std::ranges::any_of(maxima, [&](const Maximum& each) {
      return each.value() + each.error() > maxima[0].value() + allowed * maxima[0].scale;
    });
    const double safe = noise_floor(model, options.tolerance, true);
    const double louder = floor < safe ? safe : kLoudestFloor;
    if (stalled && std::exchange(floor, louder) < louder && scaling.noise() < louder) continue;
    if (!scaling.problem().may_vanish) return maxima;
    // A maximum that only the added noise makes is dropped, but not one that is merely in doubt.
    // Along an interval's ridge of constant vectors, the true noise makes one as well.
    const bool ridge = model.fitted_offset && model.rows.any_interval() && model.b1 > 0 &&
                       greatest_norm == kInfinity;
    std::erase_if(maxima, [&](const Maximum& each) {
      return !ridge && (scaling.added_noise() > 0 || each.value() <= 1e-12 * each.scale) &&
             std::abs(each.value()) <= 2 * each.error() &&
             each.error() <= 1e-6 * std::max(each.scale, 1e-6 * scaling.energy());
    });
    if (maxima.empty() || maxima[0].value() <= 0) {
      const Maxima zero = vanishing_maxima(model);
      maxima.insert(maxima.begin(), zero.begin(), zero.end());
    }
    return maxima;
  }
}

/// Leaves out the large S that a fitted offset rules out, but for the constant vectors there.
Maxima capped_maxima(const Model& model, const Options& options, Monitor& monitor) {
  const NormCap cap = norm_cap(model);
  Maxima maxima;
  if (cap.norm >= model.rows.least_norm())
    maxima = scaled_maxima(model, cap.norm, options, monitor);
  if (cap.rival > -kInfinity && (maxima.empty() || maxima[0].value() < cap.rival))
    maxima = scaled_maxima(model, kInfinity, options, monitor);
  if (model.fitted_offset) add_isolated_constants(model, cap.norm, maxima);
  return maxima;
}

/// Settles the degenerate cases, and cuts off the part of the space that is out of reach.
Maxima maxima_on_atoms(Model model, const Options& options, Monitor& monitor) {
  if (std::optional<Maxima> known = reduce_constraints(model)) return *known;
  if (const std::optional<Model> pair = on_two_values(model)) {
    Maxima maxima = maxima_on_atoms(*pair, options, monitor);
    // Two values fix only a combination of mu and rho. This choice keeps the others out.
    const auto& values = pair->rows.typical().space.values;
    for (Maximum& maximum : maxima) {
      const double slope = model.b3 * raised(maximum.norm(), model.order - 1) / 2;
      maximum.mu -= slope;
      maximum.rho += slope * (values[0] + values[1]);
    }
    return maxima;
  }
  if (const std::optional<Model> narrow = narrowed(model)) {
    Maxima maxima = capped_maxima(*narrow, options, monitor);
    if (maxima.empty() || maxima[0].norm() <= narrow->rows.greatest_norm() / 100) {
      // The measure on the whole interval is thinner.
      const double lost =
          std::log(narrow->rows.typical().space.range() / model.rows.typical().space.range());
      for (Maximum& maximum : maxima) {
        maximum.transform(1, lost / model.inverse_temperature);
        if (!model.zero_temperature()) maximum.quantities[kEntropyQuantity] += lost;
      }
      return maxima;
    }
  }
  return capped_maxima(model, options, monitor);
}

/// Refines a continuous signal's quadrature rule until its error is negligible.
Maxima maxima_of(const Model& model, const Options& options, Monitor& monitor) {
  Maxima maxima = maxima_on_atoms(model, options, monitor);
  if (maxima.empty() || !model.rows.continuous_signal()) return maxima;
  std::vector<Model> rules{model};
  for (int level = 1; level <= kMostSignalRefinements; ++level) {
    if (!(quadrature_error(rules.back(), maxima[0]) > options.tolerance * maxima[0].scale / 20))
      break;
    rules.push_back(model);
    for (RowClass& each : rules.back().rows.classes) {
      if (each.finer_signal) each.signal = each.finer_signal(level);
    }
  }
  while (rules.size() > 1) {
    try {
      maxima = maxima_on_atoms(rules.back(), options, monitor);
      break;
    } catch (const TooFine&) {
      rules.pop_back();  // a coarser rule will do, since its error is counted
    }
  }
  for (Maximum& maximum : maxima) add_quadrature_error(rules.back(), maximum);
  return maxima;
}

/// Points of the least and the greatest mean that the constraints allow, if they allow any.
Maxima extreme_means(Model model, Monitor& monitor) {
  Maxima ends;
  if (model.unconstrained()) {
    ends = constant_maxima(model, {-kInfinity, kInfinity});
    std::ranges::sort(ends, {}, &Maximum::mean);
    if (model.rows.typical().space.range() == 0) ends.resize(1);
    return ends;
  }
  model.b1 = model.b2 = model.b3 = model.b4 = 0;
  model.rows = model.rows.unpenalised();
  model.inverse_temperature = kInfinity;
  for (const double field : {-1.0, 1.0}) {
    model.field = field;  // which alone pushes the mean as far as it can go
    const Maxima found = maxima_of(model, {kGeometryTolerance}, monitor);
    if (!found.empty()) ends.push_back(found[0]);
  }
  return ends;
}

/// An uncorrected b4 outweighs all else, so it settles the mean first.
Solution solve_regime(Model model, const Options& options, Monitor& monitor) {
  if (model.corrected() || model.b4 == 0 || model.mean) {
    return {maxima_of(model, options, monitor), Collapse::kNone,
            model.corrected() ? 0 : model.mean.value_or(0)};
  }
  Maxima ends = extreme_means(model, monitor);
  if (ends.empty()) return {};
  const double low = ends.front().mean();
  const double high = ends.back().mean();
  const bool free = model.unconstrained();
  const double margin = free ? 0 : 10 * kGeometryTolerance * std::sqrt(ends.back().norm());
  if (model.b4 > 0) {
    const double mean = std::max(-low, high);
    std::erase_if(ends, [&](const Maximum& end) { return std::abs(end.mean()) < mean - margin; });
    const auto against_field = [&](const Maximum& end) { return end.mean() * model.field < 0; };
    if (!std::ranges::all_of(ends, against_field)) std::erase_if(ends, against_field);
    for (Maximum& end : ends) {
      end.transform(1, kNotANumber);
      if (!free) end.quantities[kEntropyQuantity] = kNotANumber;
    }
    std::ranges::sort(ends, std::greater(),
                      [](const Maximum& end) { return std::pair{end.overlap(), end.mean()}; });
    return {ends, Collapse::kLargestMean, mean};
  }
  const double mean = std::min(std::max(0.0, low), high);
  if (free && !(low < 0 && 0 < high))
    return {constant_maxima(model, {low < 0 ? kInfinity : -kInfinity}), Collapse::kConstant, mean};
  model.mean = std::abs(mean) <= margin ? 0 : mean;
  return {maxima_of(model, options, monitor), Collapse::kForcedMean, *model.mean};
}

/// Adds what is constant in the penalties, and holds the errors to the tolerance.
Solution judged(Solution solution, const Model& model, double tolerance) {
  for (Maximum& maximum : solution.maxima)
    maximum.transform(1, model.rows.mean(&RowClass::constant));
  judge(solution, tolerance);
  return solution;
}

}  // namespace

Solution solve(const Model& model, const Options& options, Monitor& monitor) {
  Solution solution = judged(solve_regime(model, options, monitor), model, options.tolerance);
  if (solution.converged || !(solution.error < 100 * options.tolerance * solution.maxima[0].scale))
    return solution;
  // The final checks, or a mesh that stopped early, can leave a near miss. A finer solve mends it.
  Options finer = options;
  finer.tolerance /= 5;
  Solution second = judged(solve_regime(model, finer, monitor), model, options.tolerance);
  return second.error < solution.error ? second : solution;
}

}  // namespace pmle::parisi
