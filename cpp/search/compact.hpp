#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "search/couplings.hpp"
#include "search/kernels.hpp"
#include "search/numeric.hpp"

namespace pmle::search {

/// A copy of R small enough to stream from cache. An entry takes one byte where that serves
/// every row, and otherwise two (bfloat16), which keep their precision at any size.
/// The pass that makes the copy also checks that the matrix is finite and symmetric.
class CompactMatrix {
 public:
  CompactMatrix(const Couplings& couplings, int threads, Monitor& monitor);

  /// Whether entries take two bytes, because their sizes differ widely.
  [[nodiscard]] bool wide() const { return wide_; }
  /// Whether the two triangles agree in float32, and not just up to round-off.
  [[nodiscard]] bool mirrored() const { return mirrored_; }
  [[nodiscard]] std::span<const float> row_norms() const { return row_norms_; }

  /// For each site of a wide matrix, the one it is most strongly coupled to. Otherwise empty.
  [[nodiscard]] std::span<const int> partners() const { return partners_; }

  /// Adds the rows to a field of padded(n) entries. Pass a `quantum` of which every amount is a
  /// small whole multiple, to sum in 16-bit integers; or else zero.
  void add_rows(std::span<const Change> changes, float quantum, float* field) const;
  /// Adds the columns [first, first + count) of one row to part[0, count).
  void add_part(Change change, int first, int count, float* part) const;

 private:
  struct RowReport {
    float energy = 0;        // the sum of squares
    float error = 0;         // the same, of what was lost
    std::uint32_t hash = 0;  // over all rows, mirrored entries cancel
  };

  template <bool Wide>
  std::vector<RowReport> encode(const Couplings& couplings, int threads, Monitor& monitor);
  void allocate(int bytes_per_entry);
  [[nodiscard]] std::uint8_t* row(int i) const { return data_ + i * stride_; }

  int n_;
  bool wide_ = false;
  bool mirrored_ = true;
  float step_ = 1;  // the value of one unit of a byte
  std::ptrdiff_t stride_ = 0;
  std::unique_ptr<std::uint8_t[]> storage_;
  std::uint8_t* data_ = nullptr;  // aligned, within storage_
  std::vector<float> row_norms_;
  std::vector<int> partners_;
};

}  // namespace pmle::search
