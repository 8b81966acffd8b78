#pragma once
#include "fitting/statistics.hpp"
#include "operator/eigenpairs.hpp"
#include "operator/vectors.hpp"

// A pair's score is g'(y, 0) less the null. Tabulated, any loss's scores become the data of least
// squares, which can be multiplied by a vector.
namespace pmle::fitting {

/// Thrown where the null explains every entry.
struct NoInformation : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// factor_i factor_j score_ij as data of their own, without the implicit part.
PseudoLikelihood tabulated(const PseudoLikelihood& target, std::span<const double> factors,
                           std::optional<PairMask> mask = {});

/// factor^2 score_ij, likewise.
PseudoLikelihood tabulated(const PseudoLikelihood& target, double factor = 1,
                           std::optional<PairMask> mask = {});

/// (score - shift) / unit, with the implicit part.
PseudoLikelihood score_matrix(const PseudoLikelihood& target, double unit = 1, double shift = 0);

/// Scores with the mean 0, scaled so that the row variances average 1.
struct CentredScores {
  PseudoLikelihood scores;
  Moments moments;
  double offset;  // N times the mean that was taken out, in that unit
};

CentredScores centred_scores(const PseudoLikelihood& target);

/// The scales that give each row the same noise, and the loadings that this leaves on the signal.
/// A row's signal grows with its observed share, and `by_degree` with the null's factor.
std::pair<Vector, Vector> scales_and_loadings(const CentredScores& centred, bool by_degree);

/// By the scores of least squares, which must outlive it.
Product product(const PseudoLikelihood& scores);

/// The extreme eigenpair of the scores of least squares, among the vectors of a complement.
Eigenpair top_eigenpair(const PseudoLikelihood& scores, const Eigensolver& solver, EigenQuery query,
                        Random& random, const Complement& within = {});

}  // namespace pmle::fitting
