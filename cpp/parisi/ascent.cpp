// The outer maximum of the saddle: over S, M and v.
#include <algorithm>
#include <cmath>

#include "parisi/trust.hpp"

namespace pmle::parisi {
namespace {

constexpr double kOuterRadius = 0.3;
/// Of the descents in one ascent, this many may run out of iterations.
constexpr int kMostCutShort = 8;

/// The least curvature of the maximum in M and v, as a share of that of the duals alone.
double stability_of(const Functional& functional, const Expansion& at, const Matrix& hessian) {
  const Index first = functional.norm_varies() ? 1 : 0;
  const Index count = hessian.rows() - first;
  if (count == 0) return 1;
  Vector scaling(count);
  for (Index i = 0; i < count; ++i) {
    const Index variable = at.outer[first + i];
    scaling[i] =
        1 / (at.units[variable] *
             std::sqrt(functional.part(variable - Expansion::kFirstDual).stiffness(at.point.norm)));
  }
  return eigen_decomposition(-hessian.bottomRightCorner(count, count)
                                  .cwiseProduct(scaling.lazyProduct(scaling.transpose())))
      .values[0];
}

/// The curvature that the sizes of the terms would give a smooth maximum.
double plain_curvature(const Functional& functional, const Expansion& at) {
  const double norm = at.point.norm;
  const Problem& problem = functional.problem();
  const double penalty = problem.norm_penalty(norm) - problem.square(at.moments[kSquareMoment]);
  return at.scale + problem.order * problem.order * std::abs(penalty) +
         functional.signal_energy(norm);
}

}  // namespace

Saddle ascend(Functional& functional, Saddle here, Accuracy accuracy) {
  double radius = kOuterRadius;
  int blind_steps = 0;
  int cut_short = 0;
  bool tight = true;
  double record = here.value - here.residual;
  Pace pace{record};
  std::optional<double> crawl;  // the progress of a stretch along a nearly flat ridge
  for (int iteration = 0; !here.at.outer.empty() && std::isfinite(here.value); ++iteration) {
    const Expansion& at = here.at;
    if (at.point.norm < functional.problem().least_norm / 10 ||
        at.point.norm > std::min(10 * functional.problem().greatest_norm, kFarNorm))
      return {at, here.step, -kInfinity};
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
    const bool spent = out_of_budget(functional, accuracy, iteration) || cut_short > kMostCutShort;
    // Descents that stall can lead round in a circle, so only a new record counts as progress.
    record = std::max(record, here.value - here.residual);
    const double progress = pace.since_last(iteration, record);
    if (progress < accuracy.tolerance * at.scale) crawl = progress;
    if ((small && placed) || crawl ||
        ((small || trust.gain < 20 * at.noise) && ++blind_steps > 3 * kBlindSteps) || spent) {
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
      if (functional.norm_varies()) {
        here.stiffness =
            1 / solve_shifted(-hessian, Vector::Unit(hessian.rows(), 0), curvature_floor(at))(0, 0);
      }
      here.drift = (placed ? 0.01 : 3) * at.moment_changes(step).cwiseAbs();
      // A collapsed radius must not pass for a maximum.
      const bool stuck = radius < 1e-4 || spent;
      here.residual +=
          stuck ? trust_step(-gradient, -hessian, 0.01, curvature_floor(at)).gain : trust.gain;
      // In a corner the curvature can be all rounding, so the slope is also held to a plain one.
      if (!(small && placed))
        here.residual += gradient.squaredNorm() / plain_curvature(functional, at);
      if (crawl) here.residual += *crawl * accuracy.iterations / Pace::kStretch;
      break;
    }
    std::optional<Saddle> trial;
    if (auto moved = functional.try_expand(at.moved(step), accuracy.depth)) {
      // Any value on the way down is an upper bound, so a bad step shows early.
      Accuracy hopeful = accuracy;
      hopeful.floor = here.value - here.residual - 20 * at.noise - 5 * trust.gain;
      trial = descend(functional, std::move(*moved), hopeful, 0.02 * trust.gain);
      cut_short += trial->cut_short ? 1 : 0;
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
