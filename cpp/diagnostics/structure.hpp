#pragma once
#include "diagnostics/check.hpp"
#include "fitting/scores.hpp"

namespace pmle::diagnostics {

using fitting::CentredScores;
using fitting::Moments;

/// Of the noise's spectrum. Both are 0 for independent entries.
///
/// Off its diagonal and scaled to unit variance, the spectrum of a correlation, covariance or Gram
/// matrix follows the Marchenko-Pastur law with skewness sqrt(N / samples), and ends at 2 plus
/// that.
struct Skewness {
  double value = 0, error = 0;
};

Skewness gram_skewness(const CentredScores& centred, const NoiseTest& test);

/// Large, even, light-tailed noise has a top eigenvalue with the Tracy-Widom law. For any other
/// matrix, the top eigenvector of most of the pairs must predict the pairs that were held out. A
/// small one is also compared with copies whose entries have random signs, which is slower but more
/// powerful.
double p_value_of(const CentredScores& centred, Skewness skewness, const NoiseTest& test);

}  // namespace pmle::diagnostics
