#include "search/kernels.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "search/numeric.hpp"

namespace pmle::search {
namespace {

static_assert(std::endian::native == std::endian::little, "two codes are read as one word");

/// Rows are streamed this many at a time, which spreads the cost of loading and storing sums.
constexpr int kGroup = 8;
/// Columns summed at a time, so that their sums stay in the first-level cache.
constexpr int kPanel = 8192;

/// Calls add(size, first change), with size a compile-time constant, until all are used.
template <class Add>
void in_groups(std::span<const Change> changes, const Add& add) {
  const Change* next = changes.data();
  auto left = std::ssize(changes);
  const auto take = [&](auto size) {
    for (; left >= size; left -= size, next += size) add(size, next);
  };
  take(std::integral_constant<int, kGroup>());
  take(std::integral_constant<int, 4>());
  take(std::integral_constant<int, 2>());
  take(std::integral_constant<int, 1>());
}

template <class Code>
void add_decoded(const Rows& rows, std::span<const Change> changes, float step, float* field) {
  in_groups(changes, [&]<int Size>(std::integral_constant<int, Size>, const Change* group) {
    const Code* codes[Size];
    float multipliers[Size];
    for (int k = 0; k < Size; ++k) {
      codes[k] = reinterpret_cast<const Code*>(rows.data + group[k].site * rows.stride);
      multipliers[k] = group[k].amount * step;
    }
    float* __restrict sums = field;
    const int length = rows.length;
#pragma omp simd
    for (int j = 0; j < length; ++j) {
      float sum = sums[j];
#pragma GCC unroll 8
      for (int k = 0; k < Size; ++k) sum += multipliers[k] * decode(codes[k][j]);
      sums[j] = sum;
    }
  });
}

/// Sums of biased bytes, modulo 2^16. A word holds two columns, low + 256 high. Summing the whole
/// words and their high bytes gives both columns, with no shuffle on any instruction set.
class WordSums {
 public:
  WordSums(int first, int count) : first_(first), words_(count / 2) {}

  /// Whether the true sums are still sure to fit in 16 bits after another group.
  [[nodiscard]] bool has_room(int weight) const { return (weight_ + weight) * kByteLimit < 32768; }

  template <int Size>
  void add(const Rows& rows, const Change* group, const int* multiples, int weight) {
    const std::uint8_t* codes[Size];
    std::uint16_t multipliers[Size];
    if (weight_ == 0) clear();
    for (int k = 0; k < Size; ++k) {
      codes[k] = rows.data + group[k].site * rows.stride + first_;
      multipliers[k] = static_cast<std::uint16_t>(multiples[k]);
      total_ += multiples[k];
    }
    weight_ += weight;
    const std::ptrdiff_t words = words_;
#pragma omp simd
    for (std::ptrdiff_t j = 0; j < words; ++j) {
      std::uint16_t whole = whole_[j];
      std::uint16_t high = high_[j];
#pragma GCC unroll 8
      for (int k = 0; k < Size; ++k) {
        std::uint16_t word = 0;
        std::memcpy(&word, codes[k] + 2 * j, 2);
        whole += static_cast<std::uint16_t>(unsigned{word} * multipliers[k]);
        high += static_cast<std::uint16_t>(static_cast<unsigned>(word >> 8) * multipliers[k]);
      }
      whole_[j] = whole;
      high_[j] = high;
    }
  }

  void flush(float unit, float* field) {
    if (weight_ == 0) return;
    const auto bias = static_cast<std::uint16_t>(kByteBias * total_);
    float* __restrict sums = field + first_;
    const std::ptrdiff_t words = words_;
#pragma omp simd
    for (std::ptrdiff_t j = 0; j < words; ++j) {
      sums[2 * j] += unit * static_cast<std::int16_t>(whole_[j] - (high_[j] << 8) - bias);
      sums[2 * j + 1] += unit * static_cast<std::int16_t>(high_[j] - bias);
    }
    weight_ = total_ = 0;
  }

 private:
  void clear() {
    std::fill_n(whole_, words_, 0);
    std::fill_n(high_, words_, 0);
  }

  alignas(kLine) std::uint16_t whole_[kPanel / 2];
  alignas(kLine) std::uint16_t high_[kPanel / 2];
  int first_;
  int words_;
  int weight_ = 0;  // the sum of |multiple|
  int total_ = 0;   // the sum of multiples
};

static_assert(kGroup * kMostQuanta * kByteLimit < 32768);

}  // namespace

void add_bfloat_rows(const Rows& rows, std::span<const Change> changes, float* field) {
  add_decoded<std::uint16_t>(rows, changes, 1, field);
}

void add_byte_rows(const Rows& rows, std::span<const Change> changes, float step, float* field) {
  add_decoded<std::uint8_t>(rows, changes, step, field);
}

void add_byte_rows_whole(const Rows& rows, std::span<const Change> changes, float quantum,
                         float step, float* field) {
  const float per_quantum = 1 / quantum;
  for (int first = 0; first < rows.length; first += kPanel) {
    WordSums sums(first, std::min(kPanel, rows.length - first));
    in_groups(changes, [&](auto size, const Change* group) {
      int multiples[size];
      int weight = 0;
      for (int k = 0; k < size; ++k) {
        multiples[k] = static_cast<int>(nearest_whole(group[k].amount * per_quantum));
        weight += std::abs(multiples[k]);
      }
      if (!sums.has_room(weight)) sums.flush(quantum * step, field);
      sums.add<size>(rows, group, multiples, weight);
    });
    sums.flush(quantum * step, field);
  }
}

}  // namespace pmle::search
