// The inner minimum of the saddle: over the multipliers and the path.
#include <algorithm>
#include <cmath>

#include "parisi/cuts.hpp"
#include "parisi/trust.hpp"

namespace pmle::parisi {
namespace {

/// Whether the constraint on S is nearly met. On the flank of a narrow kink the gain can be all
/// rounding while it is not.
bool balanced(const Functional& functional, const Expansion& at) {
  const double allowed = 0.1 * at.units[Expansion::kMu] * std::max(at.point.norm, at.moments[0]);
  return functional.least_norm() == 1 || std::abs(at.gradient[Expansion::kMu]) <= allowed;
}

/// The steps at which the rises of a mesh reach 0.
Vector least_steps(const Expansion& at) {
  Vector lower = Vector::Constant(at.gradient.size(), -kInfinity);
  const std::vector<double> variables = at.point.path.variables();
  for (Index i = 0; i < at.rise_units.size(); ++i) {
    lower[at.first_rise() + i] = -variables[i] / at.rise_units[i];
  }
  return lower(at.inner);
}

/// A step on a mesh, in the inner variables. The moving cells can force a damping that stalls the
/// heights, so the convex problem without them is tried as well.
TrustStep mesh_step(const Expansion& at, const Vector& gradient, Matrix hessian, double radius,
                    std::vector<Index>& free) {
  const Vector lower = least_steps(at);
  TrustStep step = bounded_step(gradient, hessian, lower, radius, curvature_floor(at), free);
  if (step.damping == 0) return step;
  for (Index i = 0; i < gradient.size(); ++i) {
    if (at.inner[i] >= Expansion::kFirstShare && at.inner[i] < at.first_rise())
      hessian(i, i) += 1e6 * at.scale;
  }
  std::vector<Index> convex_free;
  TrustStep convex =
      bounded_step(gradient, hessian, lower, radius, curvature_floor(at), convex_free);
  if (convex.gain <= step.gain) return step;
  free = std::move(convex_free);
  return convex;
}

/// The first cell closes up where the overlap can be 0, and then its logarithm cannot feel that it
/// should open again. Its width must be at least E phi_y^2 at time 0.
bool reopen(const Expansion& at, Point& point) {
  auto& shares = point.path.shares;
  if (shares.size() < 2 || point.path.meshed()) return false;
  const double wanted = std::min(at.observables.least_overlap / point.norm, shares[1] / 2);
  if (wanted < 1e-12 || wanted < 10 * shares[0]) return false;
  shares[1] -= wanted - shares[0];
  shares[0] = wanted;
  return true;
}

/// The lowest point along a step that overshot. Weak noise leaves the functional with near
/// corners, which halving would take dozens of tries to find; its tangents cross right on them.
Expansion lowest_along(Functional& functional, const Expansion& start, const Vector& step,
                       Expansion end, double depth) {
  struct Probe {
    double length, value, slope;
  };
  const auto probe = [&](const Expansion& at, double length) {
    Vector own = step;
    for (std::size_t i = 0; i < at.units.size(); ++i) {
      if (own[i] != 0) own[i] *= start.units[i] / at.units[i];
    }
    return Probe{length, at.value, at.gradient.dot(own)};
  };
  const Probe origin = probe(start, 0);
  Probe low = origin;
  Probe high = probe(end, 1);
  for (int attempt = 0; attempt < 20 && high.slope > 0 && origin.slope < 0; ++attempt) {
    const double span = high.length - low.length;
    const double crossing = (low.value - high.value + high.slope * span) / (high.slope - low.slope);
    const double length = low.length + (crossing > 0 && crossing < span ? crossing : span / 2);
    auto between = functional.try_expand(start.moved(length * step), depth);
    if (!between) break;
    const Probe found = probe(*between, length);
    const bool downhill = found.value < origin.value + start.noise;
    (found.slope < 0 && downhill ? low : high) = found;
    // Only inside the corner does the Hessian show it.
    if (downhill && std::abs(found.slope) < -0.5 * origin.slope) return *between;
    if (found.value < end.value) end = std::move(*between);
  }
  return end;
}

}  // namespace

Saddle descend(Functional& functional, Expansion here, Accuracy accuracy, double slack) {
  double radius = kInnerRadius;
  int blind_steps = 0;
  int level_steps = 0;
  int full_steps = 0;
  Pace pace{here.value};
  for (int iteration = 0;; ++iteration) {
    if (here.value < accuracy.floor) return {here, Vector::Zero(here.gradient.size()), -kInfinity};
    if (Point point = here.point; iteration < 100 && reopen(here, point)) {
      auto reopened = functional.try_expand(point, accuracy.depth);
      if (reopened && reopened->value < here.value) here = std::move(*reopened);
    }
    // Until mu is about right, every step looks useless.
    if (const auto step = runaway_step(functional.problem(), here);
        step && balanced(functional, here)) {
      auto fewer =
          functional.try_expand(without_step(here.point, *step, here.warm), accuracy.depth);
      if (fewer && fewer->value < here.value + here.noise + goal_for(functional, here, accuracy))
        here = std::move(*fewer);
    }
    const Vector gradient = here.gradient(here.inner);
    const Matrix hessian = here.hessian(here.inner, here.inner);
    const double floor = curvature_floor(here);
    std::vector<Index> free;
    const auto step_within = [&](double reach) {
      if (!here.point.path.meshed()) return trust_step(gradient, hessian, reach, floor);
      return mesh_step(here, gradient, hessian, reach, free);
    };
    TrustStep trust = step_within(radius);
    const bool unhindered = trust.damping == 0 || radius >= kInnerRadius;
    // The value takes in a short Newton step's gain, which is itself wrong only at the next order.
    const double length = std::min(trust.step.norm(), radius);
    const bool newton_short = trust.damping == 0 && length < 0.1;
    const double left = trust.gain * (newton_short ? std::max(5 * length, 0.02) : 1);
    const bool met = balanced(functional, here);
    const double goal = goal_for(functional, here, accuracy);
    // Next to a transition the value is flat in a small overlap, but the replicon's sign is not.
    const bool placed = !accuracy.placed || slack > 0 || !here.warm || step_count(here) > 0 ||
                        here.point.path.shares[0] > 0.5 || length < 1e-3;
    const bool done =
        met && ((unhindered && placed && left < std::max(slack, goal)) ||
                (trust.gain < 20 * here.noise && ++blind_steps > (placed ? 1 : 3) * kBlindSteps));
    const bool stalled = pace.since_last(iteration, here.value) <= (met ? goal : 0);
    const bool cut_short = !done && !stalled && out_of_budget(functional, accuracy, iteration);
    if (done || stalled || cut_short) {
      // A collapsed radius must not pass for a minimum. A mesh has its own bound on moving its
      // cells.
      if (!unhindered)
        trust = step_within(here.point.path.meshed() ? std::max(radius, 0.2) : kInnerRadius);
      const bool newton = trust.damping == 0 && trust.step.norm() < 0.3;
      const Vector step = spread(here, here.inner, newton ? trust.step : 0 * trust.step);
      const double value = here.value - (newton ? trust.gain : 0);
      std::vector<Index> moving = here.point.path.meshed() ? free : here.inner;
      for (Index i = 0; here.point.path.meshed() && i < std::ssize(free); ++i)
        moving[i] = here.inner[free[i]];
      const double unmet = met ? 0 : std::abs(here.gradient[Expansion::kMu]);
      double residual = newton_short ? left : 16 * trust.gain;
      // With no steps the problem is convex, so a gain beyond the slope's is a corner's rounding.
      const double by_slope = gradient.norm() * kInnerRadius;
      if (here.point.path.rises.empty() && trust.gain > 10 * by_slope) residual = by_slope;
      return {.at = std::move(here),
              .step = step,
              .value = value,
              .residual = unmet + residual,
              .free = moving,
              .cut_short = cut_short};
    }
    auto trial =
        functional.try_expand(here.moved(spread(here, here.inner, trust.step)), accuracy.depth);
    const auto ratio = [&] {
      return trial ? (here.value - trial->value + here.noise) / trust.gain : -kInfinity;
    };
    const bool weak_noise = functional.problem().covariance.energy(here.point.norm) <
                            0.03 * std::abs(here.units[Expansion::kMu]) * here.point.norm;
    if (trial && ratio() < 0.01 && step_count(here) == 0 && weak_noise) {
      trial = lowest_along(functional, here, spread(here, here.inner, trust.step),
                           std::move(*trial), accuracy.depth);
      if (trial->value < here.value - here.noise ||
          (trial->value < here.value + here.noise && ++level_steps <= kBlindSteps)) {
        here = std::move(*trial);
        continue;
      }
    } else if (trial && ratio() < 0.3 && !here.point.path.meshed()) {
      // The valley is narrow and curved: step back to its floor before judging.
      Vector back = solve_shifted(hessian, -trial->gradient(here.inner), trust.damping + floor);
      back *= std::min(1.0, length / back.norm() / 2);
      auto corrected = functional.try_expand(
          here.moved(spread(here, here.inner, trust.step + back)), accuracy.depth);
      if (corrected && corrected->value < trial->value) trial = std::move(corrected);
    }
    // A long run of full steps that succeed shows that the units are too small for the way to go.
    full_steps = trust.damping > 0 && ratio() > 0.6 ? full_steps + 1 : 0;
    radius = next_radius(radius, length, ratio(), full_steps < Pace::kStretch ? 4 : 1e6);
    if (trial && ratio() > 0.01) here = std::move(*trial);
  }
}

Saddle minimise(Functional& functional, const Point& start, Accuracy accuracy) {
  return descend(functional, functional.expand(start, accuracy.depth), accuracy);
}

}  // namespace pmle::parisi
