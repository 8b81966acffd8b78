#pragma once
#include <algorithm>
#include <optional>
#include <vector>

#include "operator/compact.hpp"
#include "operator/numeric.hpp"
#include "operator/operator.hpp"

namespace pmle {

/// The columns [first, first + count) of a row of R. Entries up to padded(count) may be read,
/// and are zero.
struct Piece {
  const double* source;
  double scale, shift;
  int first, count;
  std::ptrdiff_t ahead;  // from an entry to one that will be wanted soon, in bytes

  /// Never -0, so that equal entries have equal bits.
  double operator[](int j) const { return scale * source[j] + shift; }

  /// Calls use(j) for j = 0, kLine, 2 kLine and so on, and keeps memory busy meanwhile.
  template <class Use>
  void for_each_line(const Use& use) const {
    for (int j = 0; j < count; j += kLine) {
      for (int part = 0; part < kLine; part += kLine / sizeof(double)) {
        const auto wanted = reinterpret_cast<std::uintptr_t>(source + j + part) + ahead;
        // NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie outside the matrix
        __builtin_prefetch(reinterpret_cast<const void*>(wanted));
      }
      use(j);
    }
  }
};

/// The caller's dense matrix, read in place, with a compact copy for the search.
/// A sample of rows sets the centre and the exponent. Both are dyadic, so integers still add
/// without rounding.
class DenseOperator final : public Operator {
 public:
  DenseOperator(const Couplings& couplings, const std::string& name);

  [[nodiscard]] double at(int i, int j) const override;
  [[nodiscard]] std::vector<double> stored_times(std::span<const double> x, int threads,
                                                 Monitor& monitor) const override;
  void add_row(int i, double amount, double* field) const override;

  void prepare_search(int threads, Monitor& monitor) override;
  void add_rows(std::span<const Change> changes, float quantum, float* field) const override {
    compact_.add_rows(changes, quantum, field);
  }
  [[nodiscard]] const CompactMatrix* compact() const override { return &compact_; }

  /// Calls use(piece) on the pieces of row i.
  /// Plain float64 rows are used where they lie, so that arithmetic overlaps the wait for memory.
  template <class Use>
  void visit_row(int i, const Use& use) const {
    constexpr int kBuffer = 512;
    alignas(kLine) double buffer[kBuffer];
    for (int first = 0, count = 0; first < size(); first += count) {
      count = in_place_ ? ((first > i ? size() : i) - first) / kLine * kLine : 0;
      if (count > 0) {
        use(Piece{reinterpret_cast<const double*>(address(i, first)), scale_, 0 - shift_, first,
                  count, couplings_.matrix.row_stride});
        continue;
      }
      count = std::min(in_place_ ? kLine : kBuffer, size() - first);
      read(i, first, count, buffer);
      std::fill(buffer + count, buffer + padded(count), 0.0);
      use(Piece{buffer, 1, 0, first, count,
                in_place_ ? address(i + 1, first) - reinterpret_cast<const char*>(buffer) : 0});
    }
  }

 private:
  struct RowSummary {
    double least, mean, greatest;
  };

  [[nodiscard]] const char* address(int i, int j) const { return couplings_.matrix.address(i, j); }
  void read(int i, int first, int count, double* out, bool with_null = true) const;
  template <class T>
  void multiply_band(int top, bool with_null, const double* x, double* product) const;
  [[nodiscard]] std::vector<RowSummary> summarise(int rows) const;
  void normalise();
  void require_finite(int row) const;

  // R_ij = scale_ A_ij - shift_ - null_ij, or fill_ - shift_ at a missing pair.
  double scale_;
  double shift_ = 0;
  LowRank null_;  // without its offset
  std::optional<double> fill_;
  double sampled_peak_ = 0;  // the largest |R_ij| of the sample
  bool contiguous_;          // whether rows lie in memory as they are
  bool in_place_;            // and are float64, with no null or missing pair either
  CompactMatrix compact_;
  // Where it only has a baseline, the matrix is the difference of two that can be read in place.
  std::unique_ptr<Operator> minuend_, subtrahend_;
};

}  // namespace pmle
