#pragma once
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "common/monitor.hpp"

namespace pmle::search {

enum class Element { u8, u16, u32, u64, i8, i16, i32, i64, f32, f64 };

/// The caller's n x n matrix, with n < 2^16. Strides are in bytes, and the diagonal may hold
/// anything.
struct MatrixView {
  const void* data = nullptr;
  int n = 0;
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t column_stride = 0;
  Element element = Element::f64;
};

struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  /// On both sides.
  [[nodiscard]] bool bounded() const { return high - low < Range().high; }
};

/// Maximise, over x with entries in the space,
///   sum_{i<j} (scale A_ij - offset - sum_k c_k u_ki u_kj) x_i x_j + field . x
///     - quartic sum_{i<j} K_ij x_i^2 x_j^2 + ridge n mean(x)^2 / 2
///     + pair_square (sum_{i<j} x_i x_j)^2.
struct Problem {
  MatrixView matrix;     // A
  bool missing = false;  // whether a NaN in A takes its pair out of the sum that A stands in
  double scale = 1;
  double offset = 0;
  std::span<const double> null_vectors;  // u, rank x n
  std::span<const double> null_weights;  // c
  std::span<const double> field;         // n, or empty
  double quartic = 0;
  std::optional<MatrixView> quartic_matrix;  // K; if absent, 1 at each pair that is not missing
  double ridge = 0;
  double pair_square = 0;

  std::vector<double> values = {-1, 1};  // sorted; the two ends of an interval
  bool interval = false;

  std::optional<int> size;        // non-zero entries; an upper limit on an interval
  std::span<const double> truth;  // n, or empty without a window on the overlap
  Range norm, overlap, mean;      // of |x|^2 / n, x . truth / n and mean(x)
};

struct Options {
  double effort = 1;
  std::optional<int> restarts;
  std::span<const double> starts;  // count x n, in the space
  std::uint64_t seed = 0;
  int threads = 1;
  bool exact = false;
  double time_limit = Monitor::kNoLimit;  // on the monitor's clock
};

enum class Status { optimal, heuristic, time_limit };

struct Result {
  std::vector<double> x;
  double value = 0;
  Status status = Status::heuristic;
  std::vector<double> restart_states;  // runs x n
  std::vector<double> restart_values;  // -infinity where a run ended infeasible
};

/// Throws std::invalid_argument if a matrix is not finite and symmetric, or if no feasible x
/// is found, and std::overflow_error if the maximum is beyond float64.
Result maximize(const Problem& problem, const Options& options, Monitor& monitor);

}  // namespace pmle::search
