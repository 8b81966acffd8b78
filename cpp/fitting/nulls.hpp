#pragma once
#include "fitting/likelihood.hpp"

// What the score would be with no groups: fitted on the observed pairs, without the diagonal.
namespace pmle::fitting {

enum class Null {
  none,
  matrix,  // given, as the data's baseline or as the target's expected values
  mean,    // with the same total as the scores
  rows,    // a_i + a_j, with the same row sums
  degree,  // theta_i theta_j above the score of a 0, with the same row sums
  open,    // for the data to choose
};

PseudoLikelihood with_null(PseudoLikelihood target, Null null);

/// With the terms on the mean of x: a `ridge`, or without one, what the null gains by being fitted
/// jointly with x.
PseudoLikelihood with_mean_terms(PseudoLikelihood target, const search::Space& space, Null null,
                                 std::optional<double> ridge);

}  // namespace pmle::fitting
