#pragma once
#include <algorithm>
#include <cmath>

// The constants of the error bounds that were fitted, not derived. Each is the least round number
// that gave no false bound in `python bench/stress.py`, which is also how to check a change.
// No certificate rests on any of them.
namespace pmle::parisi {

/// A rough bound is this many times what a trial of one more step in every cell gains...
inline constexpr double kTrialCaution = 8;
/// ... or this many, if m has no steps yet.
inline constexpr double kSymmetricTrialCaution = 30;
/// Next to a corner Newton's method creeps, and may leave this many times its own tolerance.
inline constexpr double kNewtonCaution = 200;
/// The test of optimality finds the duality gap on few nodes, and so may miss this factor.
inline constexpr double kGapCaution = 1.15;
/// The duality gap may predict this many times the extrapolated remainder. The excess is error.
inline constexpr double kGapAllowance = 1;
/// On a mesh a cell's error goes as its width to the fifth, so halving leaves a fifteenth of its
/// gain where m is smooth. Next to S it leaves this share, and the bound takes the second.
inline constexpr double kMeshRemainder = 1.0 / 13;
inline constexpr double kMeshError = 1.0 / 6;
/// S, M and v move by this many times the value's relative error, with steps and without.
inline constexpr double kPlaceCaution = 30;
inline constexpr double kSymmetricPlaceCaution = 100;
/// The noise's floor, over the other terms; and the floors for when the solver stalls on that.
inline constexpr double kLeastNoise = 1e-11;
inline constexpr double kSafeNoise = 1e-9;
inline constexpr double kLoudestFloor = 1e-8;
/// On the boundary of C, a gain below this share of the noise's greatest is rounding.
inline constexpr double kUnresolvedNoise = 1e-5;
/// An interval is wide if it reaches this many times the size that the penalty gives to x.
inline constexpr double kWide = 30;

/// The entropy is the value's slope in temperature, and the value is convex in it. So an error in
/// the value moves the entropy by the root of that error times a curvature, of about L^2 scale.
inline double entropy_error(double inverse_temperature, double error, double scale) {
  const double cold = std::min(inverse_temperature * scale, 1.0);
  return std::sqrt(inverse_temperature * error * cold) + 10 * inverse_temperature * error;
}

}  // namespace pmle::parisi
