#include "fitting/gradient.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

#include "fitting/moves.hpp"
#include "operator/numeric.hpp"

namespace pmle::fitting {
namespace {

/// clip(x + step gradient) - x, with soft thresholding for a penalty.
Vector projected_step(const Vector& x, const Vector& gradient, double step,
                      const search::Space& space) {
  Vector change(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) {
    const bool held = space.size && x[i] == 0;
    change[i] = held ? 0
                     : clip(space.shrunk(static_cast<int>(i), x[i] + step * gradient[i], step),
                            space.low(), space.high()) -
                           x[i];
  }
  return change;
}

Vector moved_by(Vector x, double share, const Vector& change, const search::Space& space) {
  for (std::size_t i = 0; i < x.size(); ++i)
    x[i] = clip(x[i] + share * change[i], space.low(), space.high());
  return x;
}

double mean_size(const Vector& vector) {
  double sum = 0;
  for (const double entry : vector) sum += std::abs(entry);
  return sum / static_cast<double>(vector.size());
}

}  // namespace

double spectral_ascent(const PseudoLikelihood& target, const search::Space& space, Vector& x) {
  constexpr int kMostEvaluations = 1000;
  constexpr std::size_t kMemory = 8;
  constexpr double kTolerance = 1e-12;  // on the relative gain that a unit step still promises
  Monitor& monitor = target.data.monitor();
  Vector here = x;
  const auto slope_at = [&](const Vector& point) {
    PseudoLikelihood::Slope found = target.value_and_gradient(point);
    found.value -= space.total_cost(point);
    return found;
  };
  PseudoLikelihood::Slope slope = slope_at(here);
  // To first order in the smooth part.
  const auto gain_of = [&](const Vector& change) {
    double gain = dot(slope.gradient, change);
    for (int i = 0; space.penalised() && i < std::ssize(here); ++i)
      gain -= space.cost(i, here[i] + change[i]) - space.cost(i, here[i]);
    return gain;
  };
  double best = slope.value;
  const double norm =
      dot(x, x) > 0 ? dot(x, x) : x.size() * std::pow(space.high() - space.low(), 2);
  // At a maximum the curvature along one entry is about 4 value / |x|^2.
  const double height =
      std::max(std::abs(best), std::sqrt(norm * x.size()) * mean_size(slope.gradient));
  double step = norm / (4 * height + 1e-300), longest = step;
  std::deque<double> recent = {best}, short_steps;

  for (int evaluations = 1; evaluations < kMostEvaluations && !monitor.out_of_time();) {
    const double left = gain_of(projected_step(here, slope.gradient, longest, space));
    if (!(left > kTolerance * std::abs(slope.value))) break;
    const Vector change = projected_step(here, slope.gradient, step, space);
    const double promised = gain_of(change), floor = std::ranges::min(recent);
    double share = 1;
    Vector next = moved_by(here, share, change, space);
    PseudoLikelihood::Slope trial = slope_at(next);
    for (++evaluations; trial.value < floor + 1e-4 * share * promised; ++evaluations) {
      // The peak of the parabola through the two values and the first slope.
      const double shortfall = slope.value + share * promised - trial.value;
      share *= clip(share * promised / (2 * shortfall), 0.1, 0.5);
      if (share * promised <= kTolerance * std::abs(best)) return best;
      next = moved_by(here, share, change, space);
      trial = slope_at(next);
    }

    double moved = 0, bend = 0, turned = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      const double distance = next[i] - here[i],
                   fall = (slope.gradient[i] - trial.gradient[i]) * step;
      moved += distance * distance;
      bend += distance * fall;
      turned += distance != 0 ? fall * fall : 0;
    }
    if (bend > 0) {
      // The long step serves once the move is close to an eigenvector of the curvature.
      short_steps.push_back(step * bend / turned);
      if (short_steps.size() > 3) short_steps.pop_front();
      step =
          bend * bend > 0.7 * moved * turned ? step * moved / bend : std::ranges::min(short_steps);
    } else {
      step *= 4;
    }
    longest = std::max(0.5 * longest, step);
    here = std::move(next);
    slope = std::move(trial);
    recent.push_back(slope.value);
    if (recent.size() > kMemory) recent.pop_front();
    if (slope.value > best) {
      best = slope.value;
      x = here;
    }
  }
  return best;
}

namespace {

AscentPath ascend(const PseudoLikelihood& target, const search::Space& space,
                  std::span<const double> start, int steps, std::optional<double> fixed_step) {
  constexpr double kGrowth = 1.2;
  constexpr double kStill = 1e-7;  // of the space's width
  const double width = space.high() - space.low();
  Vector x = moved_by({start.begin(), start.end()}, 0, Vector(start.size()), space);
  PseudoLikelihood::Slope slope = target.value_and_gradient(x);
  const double size = mean_size(slope.gradient);
  double step = fixed_step.value_or(0.1 * width / (size > 0 ? size : 1));
  AscentPath path = {x, {slope.value}};
  while (std::ssize(path.values) <= steps) {
    const Vector change = projected_step(x, slope.gradient, step, space);
    path.converged =
        std::ranges::all_of(change, [&](double c) { return std::abs(c) <= kStill * width; });
    if (path.converged) break;
    Vector next = moved_by(x, step, slope.gradient, space);
    PseudoLikelihood::Slope trial = target.value_and_gradient(next);
    if (!fixed_step) {
      // Armijo's rule: keep a fair share of the gain that the slope promises.
      const bool gained = trial.value - slope.value >= 0.1 * dot(slope.gradient, change);
      step *= gained ? kGrowth : 0.5;
      if (!gained) continue;
    }
    x = std::move(next);
    slope = std::move(trial);
    path.states.insert(path.states.end(), x.begin(), x.end());
    path.values.push_back(slope.value);
  }
  path.rounded_value = space.interval ? slope.value : Moves(target, space, x).value();
  return path;
}

}  // namespace

AscentPath gradient_ascent(PseudoLikelihood target, const search::Space& space,
                           std::span<const double> start, int steps, std::optional<double> step) {
  target.choose_degrees(space);
  AscentPath path = ascend(target, space, start, steps, step);
  if (!target.overrates(std::span(path.states).last(start.size()), path.values.back(),
                        space.radius()))
    return path;
  return ascend(target.with_secant(space.radius()), space, start, steps, step);
}

}  // namespace pmle::fitting
