#pragma once
#include "fitting/likelihood.hpp"

namespace pmle::fitting {

/// Moves x to a local maximum on an interval, and returns its value. With a size, the support
/// stays. The method is the spectral projected gradient: steps of Barzilai and Borwein's lengths,
/// accepted by a line search that need not gain at every step.
double spectral_ascent(const PseudoLikelihood& target, const search::Space& space, Vector& x);

struct AscentPath {
  Vector states;  // (steps taken + 1) x n
  Vector values;
  double rounded_value = 0;  // at the point of the space that is nearest to the last state
  bool converged = false;
};

/// Repeats x <- clip(x + step gradient) in the convex hull of the space, as in the paper. Without
/// a `step`, it grows after a gain and is halved until there is one.
AscentPath gradient_ascent(PseudoLikelihood target, const search::Space& space,
                           std::span<const double> start, int steps, std::optional<double> step);

}  // namespace pmle::fitting
