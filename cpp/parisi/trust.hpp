#pragma once
#include <algorithm>
#include <cmath>
#include <utility>

#include "parisi/saddle.hpp"

// The rules that the descent's and the ascent's trust regions share.
namespace pmle::parisi {

/// Steps taken on the gradient's word once the value is all rounding.
inline constexpr int kBlindSteps = 4;
inline constexpr double kInnerRadius = 1.5;

/// Tells a search that only crawls.
struct Pace {
  static constexpr int kStretch = 25;
  double milestone;

  /// How far the value moved in the stretch that this iteration ends, or else infinity.
  double since_last(int iteration, double value) {
    if (iteration % kStretch != kStretch - 1) return kInfinity;
    return std::abs(std::exchange(milestone, value) - value);
  }
};

inline bool out_of_budget(const Functional& functional, Accuracy accuracy, int iteration) {
  return iteration >= accuracy.iterations || functional.cost() >= accuracy.most_cost;
}

/// The gain below which Newton's method may stop.
inline double goal_for(const Functional& functional, const Expansion& at, Accuracy accuracy) {
  if (accuracy.tolerance > 1e-6) return accuracy.tolerance * at.scale;
  // Kinks are as narrow as the noise is weak, and inside one Newton's gain is as small.
  return accuracy.tolerance *
         std::min(at.scale, functional.problem().covariance.energy(at.point.norm));
}

inline double curvature_floor(const Expansion& at) { return 1e-15 * at.scale; }

/// A step in some of the variables, as a step in all.
inline Vector spread(const Expansion& at, const std::vector<Index>& variables, const Vector& step) {
  Vector whole = Vector::Zero(at.gradient.size());
  whole(variables) = step;
  return whole;
}

/// `ratio` is the gain of the last step over that which the model promised.
inline double next_radius(double radius, double length, double ratio, double largest) {
  if (!(ratio > 0.05)) return length * (ratio < -4 ? 0.25 : 0.5);
  return ratio > 0.6 ? std::min(std::max(radius, 2 * length), largest) : radius;
}

}  // namespace pmle::parisi
