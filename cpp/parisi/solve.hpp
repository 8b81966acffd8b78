#pragma once
#include "common/monitor.hpp"
#include "parisi/maximum.hpp"
#include "parisi/model.hpp"

// The solver's one entry point.
namespace pmle::parisi {

/// What an uncorrected b4 does to the estimate.
enum class Collapse {
  kNone,         // nothing: it is 0, it is corrected, or the mean is fixed
  kLargestMean,  // b4 > 0; the value is then not a number
  kForcedMean,   // b4 < 0, and the mean goes as near to 0 as it can
  kConstant,     // b4 < 0, and only a constant vector has that mean
};

struct Solution {
  /// The highest first; none if the constraints lie outside C.
  std::vector<Maximum> maxima;
  Collapse collapse = Collapse::kNone;
  double mean = 0;  // to which it collapses; the maximum has the leading term sqrt(N) b4 v^2 / 2
  /// The maxima whose values cannot be told from the first's. The rest covers them all.
  std::vector<std::size_t> tied = {};
  double error = 0;
  double cosine_error = kNotANumber;
  double upper_bound = -kInfinity;
  bool converged = true;
};

/// Throws std::domain_error if the model's terms are out of the range of a double.
Solution solve(const Model& model, const Options& options, Monitor& monitor);

}  // namespace pmle::parisi
