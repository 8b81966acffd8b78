#pragma once
#include <cstdint>
#include <optional>
#include <utility>

#include "common/monitor.hpp"
#include "operator/view.hpp"

namespace pmle {

/// What one pass over the stored pairs finds. Entries are in the view's own order.
struct Inspection {
  std::optional<std::pair<int, int>> infinite, asymmetric;  // the first of each
  std::int64_t observed = 0;                                // stored pairs i < j that have a value
  std::int64_t missing = 0;                                 // and those that have none
  std::int64_t zeros = 0;                                   // among the observed
  double least = 0;                                         // the lowest entry, or 0
  double peak = 0;                                          // the largest size off the diagonal
  bool upper = false;  // whether that triangle holds a non-zero number
  bool lower = false;
};

/// The one rule for symmetry. Integers must equal their mirror images. Floats a and b may differ by
///   2e-5 (min(|a|, 100 (scale + |a - centre|)) + scale) + 8 eps (|a| + scale),
/// which admits a matrix computed in single precision or printed with six digits. The centre and
/// the scale are the middle and half the range of a typical row, so neither an outlier nor a large
/// constant hides an asymmetry. A pair is missing on both sides or on neither.
/// A sparse matrix that was built `mirrored` is spared the search for the mirror images.
Inspection inspect(const MatrixView& matrix, int threads, Monitor& monitor, bool mirrored = false);

}  // namespace pmle
