#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "operator/numeric.hpp"
#include "operator/operator.hpp"

namespace pmle {

class DenseOperator;

/// A copy of a dense R small enough to stream from cache. An entry takes one byte where that serves
/// every row, and otherwise two (bfloat16), which keep their precision at any size.
class CompactMatrix {
 public:
  struct RowReport {
    float energy = 0;        // the sum of squares, in steps
    float error = 0;         // the same, of what was lost
    std::uint32_t hash = 0;  // over all rows, mirrored entries cancel
    int partner = 0;         // in a wide copy, the column of the largest entry
  };

  /// Makes the copy. `wide` rules bytes out, and `peak` is about the largest size of an entry.
  std::vector<RowReport> compress(const DenseOperator& couplings, bool wide, double peak,
                                  int threads, Monitor& monitor);

  /// Whether entries take two bytes.
  [[nodiscard]] bool wide() const { return wide_; }
  /// The value of one unit of a code.
  [[nodiscard]] float step() const { return step_; }

  /// As in Operator. A `quantum` lets the sums be taken in 16-bit integers.
  void add_rows(std::span<const Change> changes, float quantum, float* field) const;
  /// Adds the columns [first, first + count) of one row to part[0, count).
  void add_part(Change change, int first, int count, float* part) const;

 private:
  template <bool Wide>
  std::vector<RowReport> encode(const DenseOperator& couplings, int threads, Monitor& monitor);
  void allocate(int bytes_per_entry);
  [[nodiscard]] std::uint8_t* row(int i) const { return data_ + i * stride_; }

  int n_ = 0;
  bool wide_ = false;
  float step_ = 1;
  std::ptrdiff_t stride_ = 0;
  std::shared_ptr<std::byte[]> storage_;
  std::uint8_t* data_ = nullptr;
};

}  // namespace pmle
