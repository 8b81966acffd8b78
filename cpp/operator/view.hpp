#pragma once
#include <cstddef>
#include <cstdint>

namespace pmle {

enum class Element { u8, u16, u32, u64, i8, i16, i32, i64, f32, f64 };

/// The caller's symmetric n x n matrix, read in place. A NaN is a missing pair.
///
/// A dense view has n < 2^16, and its diagonal may hold anything. A sparse one is in compressed
/// rows, with sorted, distinct columns and nothing on the diagonal.
struct MatrixView {
  const void* data = nullptr;
  int n = 0;
  std::ptrdiff_t row_stride = 0;  // in bytes, like the next
  std::ptrdiff_t column_stride = 0;
  Element element = Element::f64;
  bool transposed = false;  // whether the caller would name entry (i, j) as (j, i)

  const std::int64_t* starts = nullptr;  // n + 1 places in `data` and `columns`; null if dense
  const std::int32_t* columns = nullptr;
  bool absent_is_missing = false;  // otherwise a pair that is not stored is 0

  // Both store the same pairs as this view.
  const MatrixView* mask = nullptr;      // non-zero at further missing pairs
  const MatrixView* baseline = nullptr;  // subtracted from every entry
  bool squared = false;                  // whether each entry is then squared

  /// Whether the entries are just those in `data`.
  [[nodiscard]] bool plain() const { return mask == nullptr && baseline == nullptr && !squared; }
  [[nodiscard]] bool sparse() const { return starts != nullptr; }
  /// Whether there are pairs that count as 0 without being stored.
  [[nodiscard]] bool implicit_zeros() const { return sparse() && !absent_is_missing; }
  [[nodiscard]] std::int64_t stored() const { return start(n); }
  /// The number of stored entries above row i.
  [[nodiscard]] std::int64_t start(int i) const {
    return sparse() ? starts[i] : std::int64_t{i} * n;
  }
  [[nodiscard]] int length(int i) const { return static_cast<int>(start(i + 1) - start(i)); }
  /// The place of column j among the stored entries of row i, or -1.
  [[nodiscard]] int find(int i, int j) const;

  [[nodiscard]] const char* address(int i, std::int64_t place) const {
    return static_cast<const char*>(data) + (sparse() ? (starts[i] + place) * column_stride
                                                      : i * row_stride + place * column_stride);
  }
  /// scale * entry - shift, for `count` stored entries of row i from the place `first`.
  /// In a sparse view they may run on into the following rows.
  void read(int i, std::int64_t first, int count, double* out, double scale = 1,
            double shift = 0) const;
  [[nodiscard]] double at(int i, int j) const;

  /// A view of contiguous values that stores the same pairs as this one.
  [[nodiscard]] MatrixView with_values(const void* values, Element type) const;
};

}  // namespace pmle
