#pragma once
#include "parisi/functional.hpp"
#include "parisi/quantities.hpp"

namespace pmle::parisi {

/// How well to solve at a fixed number of steps.
struct Accuracy {
  double depth;      // of the integration
  double tolerance;  // on the gain that Newton's method may leave, relative to the value's scale
  int iterations = 400;
  double floor = -kInfinity;     // a value below this shows that there is no minimum
  double most_cost = kInfinity;  // it stops once the functional's cost has reached this
  bool placed = false;  // whether a replica-symmetric overlap must settle, and not only the value
};

/// Enough to tell one local maximum from another.
inline constexpr Accuracy kAscent{18, 1e-7};

/// C ends at S = 1. A steep xi makes the functional rise again beyond it, so an ascent stops here.
inline constexpr double kFarNorm = 3;

/// A solved point. `step` is the last Newton step, which the value includes but `at` does not.
struct Saddle {
  Expansion at;
  Vector step;
  double value = 0;              // -infinity if the constraints cannot be met
  double residual = 0;           // a bound on what further iterations could change
  std::vector<Index> free = {};  // the inner variables that no bound holds
  double stability = 1;          // of the maximum in M and v: 0 at a continuous threshold
  double stiffness = kInfinity;  // the curvature of the maximum in log S, as M and v follow
  Expansion::Moments drift = Expansion::Moments::Zero();  // the same bound for the moments
  bool cut_short = false;  // whether the descent ran out of iterations

  [[nodiscard]] Point point() const { return at.moved(step); }
  [[nodiscard]] Quantities quantities() const {
    Quantities all(kQuantities);
    Eigen::Map<Expansion::Moments> moments(&all[kNormQuantity]);
    moments = at.moments + at.moment_changes(step);
    all[kValue] = value;
    all[kNormQuantity] = at.point.norm * std::exp(step[Expansion::kNorm]);
    all[kEntropyQuantity] = at.observables.entropy;
    return all;
  }
  /// A bound on the error of the value at this m.
  [[nodiscard]] double error() const { return residual + at.noise + at.imbalance; }
};

/// Minimises over the multipliers and the path, by Newton's method in a trust region.
Saddle minimise(Functional& functional, const Point& start, Accuracy accuracy);

/// The same from an expansion. It may stop once the gain left is below `slack`.
Saddle descend(Functional& functional, Expansion here, Accuracy accuracy, double slack = 0);

/// Climbs to a local maximum, over the outer variables, of that minimum.
Saddle ascend(Functional& functional, Saddle start, Accuracy accuracy);

}  // namespace pmle::parisi
