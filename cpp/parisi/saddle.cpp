#include "parisi/saddle.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "parisi/cuts.hpp"

namespace pmle::parisi {
namespace {

constexpr int kBlindSteps = 4;  // taken on the gradient's word once the value is all rounding
constexpr int kPatience = 25;   // iterations in which the value must fall by its tolerance
constexpr double kInnerRadius = 1.5;
constexpr double kOuterRadius = 0.3;

double goal_for(const Functional& functional, const Expansion& at, Accuracy accuracy) {
  if (accuracy.tolerance > 1e-6) return accuracy.tolerance * at.scale;
  // Kinks are as narrow as the noise is weak, and inside one Newton's gain is as small.
  return accuracy.tolerance *
         std::min(at.scale, functional.problem().covariance.energy(at.point.norm));
}

/// Whether the constraint on S is nearly met. On the flank of a narrow kink the gain can be all
/// rounding while it is not.
bool balanced(const Functional& functional, const Expansion& at) {
  const double allowed = 0.1 * at.units[Expansion::kMu] * std::max(at.point.norm, at.moments[0]);
  return functional.site().least_norm() == 1 || std::abs(at.gradient[Expansion::kMu]) <= allowed;
}

double curvature_floor(const Expansion& at) { return 1e-15 * at.scale; }

Vector spread(const Expansion& at, const std::vector<Index>& variables, const Vector& step) {
  Vector whole = Vector::Zero(at.gradient.size());
  whole(variables) = step;
  return whole;
}

/// The steps at which the rises of a mesh reach 0.
Vector lower_bounds(const Expansion& at) {
  Vector lower = Vector::Constant(at.gradient.size(), -kInfinity);
  for (Index i = 0; i < at.rise_units.size(); ++i) {
    lower[at.first_rise() + i] = -at.point.path.rises[i] / at.rise_units[i];
  }
  return lower(at.inner);
}

/// A step on a mesh, in the inner variables. The moving cells can force a damping that stalls the
/// heights, so the convex problem without them is tried as well.
TrustStep mesh_step(const Expansion& at, const Vector& gradient, Matrix hessian, double radius,
                    std::vector<Index>& free) {
  const Vector lower = lower_bounds(at);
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

/// The least curvature of the maximum in M and v, as a share of that of the handles alone.
double stability_of(const Functional& functional, const Expansion& at, const Matrix& hessian) {
  const Index first = functional.norm_varies() ? 1 : 0;
  const Index count = hessian.rows() - first;
  if (count == 0) return 1;
  Vector scaling(count);
  for (Index i = 0; i < count; ++i) {
    const Index variable = at.outer[first + i];
    scaling[i] = 1 / (at.units[variable] *
                      std::sqrt(functional.part(variable - Expansion::kFirstHandle).quadratic));
  }
  return eigen_decomposition(-hessian.bottomRightCorner(count, count)
                                  .cwiseProduct(scaling.lazyProduct(scaling.transpose())))
      .values[0];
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
    auto between = try_expand(functional, start.moved(length * step), depth);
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

double next_radius(double radius, double length, double ratio, double largest) {
  if (!(ratio > 0.05)) return length * (ratio < -4 ? 0.25 : 0.5);
  return ratio > 0.6 ? std::min(std::max(radius, 2 * length), largest) : radius;
}

}  // namespace

std::optional<Expansion> try_expand(Functional& functional, const Point& point, double depth) {
  try {
    Expansion expansion = functional.expand(point, depth);
    if (std::isfinite(expansion.value + expansion.hessian.sum())) return expansion;
  } catch (const TooFine&) {
    return std::nullopt;  // a step that went too far, like any other
  }
  return std::nullopt;
}

Saddle descend(Functional& functional, Expansion here, Accuracy accuracy, double slack) {
  double radius = kInnerRadius;
  int blind_steps = 0;
  int level_steps = 0;
  double milestone = here.value;
  for (int iteration = 0;; ++iteration) {
    if (here.value < accuracy.floor) return {here, Vector::Zero(here.gradient.size()), -kInfinity};
    if (Point point = here.point; iteration < 100 && reopen(here, point)) {
      auto reopened = try_expand(functional, point, accuracy.depth);
      if (reopened && reopened->value < here.value) here = std::move(*reopened);
    }
    if (const auto step = runaway_step(functional.problem(), here)) {
      auto fewer =
          try_expand(functional, without_step(here.point, *step, here.warm), accuracy.depth);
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
    const bool done =
        balanced(functional, here) &&
        ((unhindered && left < std::max(slack, goal_for(functional, here, accuracy))) ||
         (trust.gain < 20 * here.noise && ++blind_steps > kBlindSteps));
    const bool stalled =
        iteration % kPatience == kPatience - 1 && balanced(functional, here) &&
        std::exchange(milestone, here.value) - here.value < goal_for(functional, here, accuracy);
    if (done || stalled || iteration >= accuracy.iterations) {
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
      const double unmet = balanced(functional, here) ? 0 : std::abs(here.gradient[Expansion::kMu]);
      return {std::move(here), step, value, unmet + (newton_short ? left : 16 * trust.gain),
              moving};
    }
    auto trial =
        try_expand(functional, here.moved(spread(here, here.inner, trust.step)), accuracy.depth);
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
      auto corrected = try_expand(
          functional, here.moved(spread(here, here.inner, trust.step + back)), accuracy.depth);
      if (corrected && corrected->value < trial->value) trial = std::move(corrected);
    }
    radius = next_radius(radius, length, ratio(), 4);
    if (trial && ratio() > 0.01) here = std::move(*trial);
  }
}

Saddle minimise(Functional& functional, const Point& start, Accuracy accuracy) {
  return descend(functional, functional.expand(start, accuracy.depth), accuracy);
}

Saddle ascend(Functional& functional, Saddle here, Accuracy accuracy) {
  double radius = kOuterRadius;
  int blind_steps = 0;
  bool tight = true;
  for (int iteration = 0; !here.at.outer.empty() && std::isfinite(here.value); ++iteration) {
    const Expansion& at = here.at;
    if (at.point.norm < functional.problem().least_norm / 10) return {at, here.step, -kInfinity};
    const Matrix coupling = at.hessian(here.free, at.outer);
    const Matrix following =
        solve_shifted(at.hessian(here.free, here.free), -coupling, curvature_floor(at));
    const Vector gradient = at.gradient(at.outer) + inner_products(coupling, here.step(here.free));
    const Matrix hessian = at.hessian(at.outer, at.outer) + inner_products(coupling, following);
    const TrustStep trust = trust_step(-gradient, -hessian, radius, curvature_floor(at));
    Vector step = here.step + spread(at, at.outer, trust.step) +
                  spread(at, here.free, following.lazyProduct(trust.step));
    auto shape = step.tail(step.size() - Expansion::kFirstShare);
    shape *= std::min(1.0, kInnerRadius / shape.lpNorm<Eigen::Infinity>());

    // Near a threshold the value settles long before the place does.
    const bool placed = trust.step.squaredNorm() < 1000 * accuracy.tolerance;
    const bool small = trust.gain < goal_for(functional, at, accuracy);
    if ((small && placed) ||
        ((small || trust.gain < 20 * at.noise) && ++blind_steps > 3 * kBlindSteps) ||
        iteration >= accuracy.iterations) {
      if (!tight) {
        here = descend(functional, std::move(here.at), accuracy);
        tight = true;
        continue;
      }
      if (trust.damping == 0 && shape.norm() < 0.3) {
        here.step = step;
        here.value += trust.gain;
      }
      here.stability = stability_of(functional, at, hessian);
      here.drift = (placed ? 0.01 : 3) * inner_products(at.moment_gradients, step).cwiseAbs();
      // A collapsed radius must not pass for a maximum.
      const bool stuck = radius < 1e-4 || iteration >= accuracy.iterations;
      here.residual +=
          stuck ? trust_step(-gradient, -hessian, 0.01, curvature_floor(at)).gain : trust.gain;
      break;
    }
    std::optional<Saddle> trial;
    if (auto moved = try_expand(functional, at.moved(step), accuracy.depth)) {
      // Any value on the way down is an upper bound, so a bad step shows early.
      Accuracy hopeful = accuracy;
      hopeful.floor = here.value - here.residual - 20 * at.noise - 5 * trust.gain;
      trial = descend(functional, std::move(*moved), hopeful, 0.02 * trust.gain);
    }
    if (trial && !tight && here.residual > 0.1 * trust.gain &&
        trial->value < here.value + 0.1 * trust.gain) {
      // An inner problem that is not fully minimised looks like a better maximum.
      here = descend(functional, std::move(here.at), accuracy);
      tight = true;
      continue;
    }
    const double ratio =
        trial
            ? (trial->value - trial->residual - here.value + here.residual + at.noise) / trust.gain
            : -kInfinity;
    radius = next_radius(radius, trust.step.norm(), ratio, 0.7);
    if (trial && ratio > 0.01) {
      here = std::move(*trial);
      tight = false;
    }
  }
  return here;
}

}  // namespace pmle::parisi
