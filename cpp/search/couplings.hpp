#pragma once
#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "search/numeric.hpp"
#include "search/search.hpp"

namespace pmle::search {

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

/// How to read a matrix A: as scale A_ij - sum_k c_k u_ki u_kj, or as `fill` where A_ij is NaN.
struct Reading {
  double scale = 1;
  std::span<const double> null_vectors = {};  // u
  std::span<const double> null_weights = {};  // c
  std::optional<double> fill = {};            // without it, a NaN is refused
  double usual = 0;                           // the centre, unless a sample says otherwise
};

/// The caller's matrix, read in place and in float64, as centre + 2^exponent R_ij with R_ii = 0.
/// A sample of rows sets the centre and the exponent, so that R has no large mean and the largest
/// entry of a typical row is near 1. Both are dyadic, so integers still add without rounding.
class Couplings {
 public:
  /// `name` is for error messages.
  Couplings(const MatrixView& matrix, std::string name, const Reading& reading);

  [[nodiscard]] int size() const { return matrix_.n; }
  [[nodiscard]] double centre() const;
  [[nodiscard]] int exponent() const { return exponent_; }
  /// The largest |R_ij| of the sample. It is zero only if all of R is.
  [[nodiscard]] double sampled_peak() const { return sampled_peak_; }

  [[nodiscard]] double at(int i, int j) const;

  /// Calls use(piece) on the pieces of row i.
  /// Plain float64 rows are used where they lie, so that arithmetic overlaps the wait for memory.
  template <class Use>
  void visit_row(int i, const Use& use) const {
    constexpr int kBuffer = 512;
    alignas(kLine) double buffer[kBuffer];
    for (int first = 0, count = 0; first < size(); first += count) {
      count = in_place_ ? ((first > i ? size() : i) - first) / kLine * kLine : 0;
      if (count > 0) {
        use(Piece{reinterpret_cast<const double*>(address(i, first)), scale_, 0 - centre_, first,
                  count, matrix_.row_stride});
        continue;
      }
      count = std::min(in_place_ ? kLine : kBuffer, size() - first);
      read(i, first, count, buffer);
      std::fill(buffer + count, buffer + padded(count), 0.0);
      use(Piece{buffer, 1, 0, first, count,
                in_place_ ? address(i + 1, first) - reinterpret_cast<const char*>(buffer) : 0});
    }
  }

  /// field += multiplier * row i.
  void add_row(int i, double multiplier, std::span<double> field) const;
  /// R x, from one triangle.
  [[nodiscard]] std::vector<double> multiply(std::span<const double> x, Monitor& monitor) const;

  /// These two throw std::invalid_argument, naming the entry at fault.
  void require_finite(int row) const;
  /// `row_norms` sets the size of round-off for entries that are near zero.
  void require_symmetric(std::span<const float> row_norms, int threads, Monitor& monitor) const;

 private:
  struct RowSummary {
    double least, mean, greatest;
  };

  [[nodiscard]] const char* address(int i, int j) const {
    return static_cast<const char*>(matrix_.data) + i * matrix_.row_stride +
           j * matrix_.column_stride;
  }
  void read(int i, int first, int count, double* out) const;
  void multiply_band(int top, const double* x, double* product) const;
  [[nodiscard]] double raw(int i, int j) const;
  [[nodiscard]] std::string describe(int i, int j) const;
  [[nodiscard]] std::vector<RowSummary> summarise(int rows) const;
  void normalise(double usual);

  MatrixView matrix_;
  bool transposed_;
  bool in_place_ = false;
  std::string name_;
  double scale_;
  double centre_ = 0;  // in units of 2^exponent, like scale_, fill_ and null_weights_
  std::optional<double> fill_;
  int exponent_ = 0;
  double sampled_peak_ = 0;
  std::span<const double> null_vectors_;
  std::vector<double> null_weights_;
};

}  // namespace pmle::search
