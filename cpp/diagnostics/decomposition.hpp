#pragma once
#include "diagnostics/structure.hpp"

// The best description of the centred scores as one spike, an offset and noise.
namespace pmle::diagnostics {

/// Scores whose rows have been divided by their scales, so that the theory of even noise applies.
///
/// If the pair (i, j) has the variance s_i^2 s_j^2, the scores over s_i s_j are even noise around a
/// spike whose entries are gain_i x0_i. A row that is seen a share o of the time has the gain
/// sqrt(o) (s / sqrt(o))^p. The power p is -1 where only the noise grows with s, 0 where the whole
/// row does, and 1 for the degrees of a graph.
struct RescaledScores {
  PseudoLikelihood scores;  // whose row variances average 1
  Vector gains = {};        // of mean square 1; empty if the rows were even already
  Vector observed = {};     // the pair (i, j) is seen with about the chance observed_i observed_j
};

/// Nothing if the rows' variances follow the estimate x, as no row scale would.
std::optional<RescaledScores> rescaled(const CentredScores& centred, std::span<const double> x,
                                       const Eigensolver& solver, Random& random);

struct RestoredSpike : Eigenpair {
  double offset;  // N times what centring took from each entry of the spike
};

struct Decomposition {
  /// The spike near x, with what centring took from it put back. That multiple of 1 1' is first the
  /// one that the mean of x implies, and then the one that agrees with the eigenvector's own mean.
  /// The first is the more precise, if x is of the right kind.
  std::array<RestoredSpike, 2> spikes;
  double noise;           // the spectrum of the rest ends at twice this
  PseudoLikelihood rest;  // what the second spike leaves, over the noise
  Moments moments;        // of that
};

/// `centred` says whether a null has taken up the row sums. Without `structure` there is no spike.
Decomposition decompose(const RescaledScores& even, std::span<const double> x, bool centred,
                        bool structure, const Eigensolver& solver, Random& random);

}  // namespace pmle::diagnostics
