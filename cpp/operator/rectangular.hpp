#pragma once
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "common/monitor.hpp"
#include "operator/table_view.hpp"

namespace pmle {

/// A table's clipped residuals, which are the score of Huber's loss:
///
///     R_ij = clamp(a_i b_j X_ij - sum_k P_ki Q_kj, -clip, clip), and 0 where X_ij is missing.
struct Residuals {
  Sides<std::span<const double>> scales;  // a and b
  Sides<std::span<const double>> fit;     // P and Q, with one vector after another
  double clip = std::numeric_limits<double>::infinity();
};

/// The matrix W = diag(alpha) R diag(beta) + U'V, made from a table's residuals R.
struct Terms {
  Sides<std::span<const double>> scales;    // alpha and beta
  Sides<std::span<const double>> low_rank;  // U and V, with one vector after another
};

/// The one way to a table. The dense back end holds R in float32. The sparse one holds the stored
/// entries, and keeps the fit at the others as a low-rank term, so it cannot clip those.
///
/// A block is several vectors, one after another. No result depends on the number of threads, and
/// tests/operator holds both back ends to this contract.
class Rectangular {
 public:
  Rectangular(const Rectangular&) = delete;
  Rectangular& operator=(const Rectangular&) = delete;
  virtual ~Rectangular() = default;

  /// The number of rows (side 0) or columns (side 1).
  [[nodiscard]] int size(int side) const { return table_.count(table_.axis(side)); }

  /// Computes R. Call this before all that follows.
  void load(const Residuals& residuals, Monitor& monitor);

  /// A block for `side`: W times one for the columns, or W' times one for the rows.
  [[nodiscard]] std::vector<double> times(const Terms& terms, int side,
                                          std::span<const double> block, Monitor& monitor) const;

  /// For each row or column on `side`, the weighted sum of its R_ij^2, or of its R_ij^4.
  /// Fourth powers leave out the entries that a sparse table does not store.
  [[nodiscard]] std::vector<double> power_sums(int side, int power, std::span<const double> weights,
                                               Monitor& monitor) const;

  /// Gives each entry of R a random sign, the same on both sides of a symmetric table's diagonal.
  /// A table with implicit zeros keeps them: its R becomes the scaled entries with random signs.
  virtual void flip_signs(std::uint64_t seed, Monitor& monitor) = 0;

 protected:
  Rectangular(const TableView& table, int threads) : table_(table), threads_(threads) {}

  /// As `load`, with the sides in the order of the view's axes.
  virtual void load_lines(const Residuals& residuals, Monitor& monitor) = 0;
  /// A block for `axis`: R's entries to the power 1, 2 or 4, times a block for the other axis.
  [[nodiscard]] virtual std::vector<double> product(int axis, int power,
                                                    std::span<const double> block,
                                                    Monitor& monitor) const = 0;

  /// Work is cut into at most this many runs of lines, whatever the number of threads.
  static constexpr int kMostRuns = 8;
  /// The first line of each run, and the end of the last. All are multiples of `step`.
  [[nodiscard]] std::vector<int> runs(std::int64_t entries, int step) const;

  /// Random keys for lines and places, from which `sign_bit` makes the sign of an entry.
  [[nodiscard]] Sides<std::vector<std::uint32_t>> sign_keys(std::uint64_t seed) const;
  static std::uint32_t sign_bit(std::uint32_t line_key, std::uint32_t place_key) {
    std::uint32_t word = line_key + place_key;
    word = (word ^ (word >> 16)) * 0x7feb352dU;
    return ((word ^ (word >> 15)) * 0x846ca68bU) & 0x80000000U;
  }

  TableView table_;
  int threads_;
};

std::unique_ptr<Rectangular> make_dense_rectangular(const TableView& table, int threads);
std::unique_ptr<Rectangular> make_sparse_rectangular(const TableView& table, int threads);

}  // namespace pmle
