#pragma once
#include "parisi/lower_bound.hpp"
#include "parisi/maximum.hpp"
#include "parisi/saddle.hpp"

// What the witness of a solved m proves.
namespace pmle::parisi {

/// The conditions of optimality over all of [0, S]: the integral from t to S of xi''(Gamma - t) is
/// nowhere negative, and is 0 where m rises. The duality gap measures by how much they fail.
struct Optimality {
  LowerBound::Fit fit;
  /// The least of 1 - xi''(q) E phi_yy^2 over the jumps of m. If it is negative, that jump spreads.
  double replicon = kInfinity;

  /// The part of the gap that an estimate, this far below the functional, leaves out.
  [[nodiscard]] double unexplained(double remainder) const;
};

/// Whether a bound on E phi_yy^2 shows, with no witness, that an m with no steps is optimal.
bool surely_symmetric(const Problem& problem, const Expansion& at);

/// Finds the gap to a few per cent, or to within `negligible`.
Optimality test_optimality(Functional& functional, const Saddle& solved, double depth,
                           double negligible);

inline constexpr Resolution kCertified{.depth = 34};

/// Lower bounds, less the change under a coarser integration.
struct LowerBounds {
  double maximum;
  double algorithmic;
  double norm = 0;  // E x^2
};

/// Of the noise's and the entropy's share of psi, at the moments that the process itself has.
LowerBounds lower_bounds(const Diffusion& diffusion, const Covariance& xi, double negligible,
                         const Resolution& resolution = kCertified);

/// Of the whole value.
LowerBounds lower_bounds(Functional& functional, const Saddle& solved, double negligible,
                         const Resolution& resolution = kCertified);

/// The functional where the last Newton step leads, so that no predicted gain is trusted. It adds
/// the change under a coarser integration, and what a further climb in S, M and v could gain.
double evaluated_upper_bound(Functional& functional, const Saddle& solved);

/// Brackets the least value of the functional over all m >= 0, monotone or not, at zero
/// temperature. `value` brackets that over non-decreasing m, at the point that was solved.
Bracket algorithmic_value(Functional& functional, const Saddle& solved, Bracket value,
                          double lower_bound);

}  // namespace pmle::parisi
