#include "operator/kernels.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "operator/numeric.hpp"

namespace pmle {
namespace {

static_assert(std::endian::native == std::endian::little, "two codes are read as one word");

/// Rows are streamed this many at a time, which spreads the cost of loading and storing sums.
constexpr int kGroup = 8;
/// Columns summed at a time, so that their sums stay in the first-level cache.
constexpr int kPanel = 8192;

/// Rows that are read side by side.
template <int Size>
struct Group {
  const Change* changes;
  std::array<const std::uint8_t*, Size> rows, next_rows;

  /// Calls use(byte) at each cache line of [first, last). Rows are too short for the processor to
  /// learn to fetch ahead, so this does it, and runs on into the rows of the next group.
  template <class Use>
  [[gnu::always_inline]] void for_each_line(int first, int last, const Use& use) const {
    const int ahead = std::min(8 * kLine, last - first);
    std::ptrdiff_t byte = first;
    for (; byte < last - ahead; byte += kLine) {
      for (const std::uint8_t* row : rows) __builtin_prefetch(row + byte + ahead);
      use(byte);
    }
    for (; byte < last; byte += kLine) {
      for (const std::uint8_t* row : next_rows)
        __builtin_prefetch(row + byte + ahead - last + first);
      use(byte);
    }
  }
};

/// Calls add(group) until all changes are used.
template <int Size = kGroup, class Add>
void in_groups(const Rows& rows, std::span<const Change> changes, const Add& add) {
  for (; changes.size() >= Size; changes = changes.subspan(Size)) {
    const auto row = [&](std::size_t k) {
      return rows.data + changes[std::min(k, changes.size() - 1)].site * rows.stride;
    };
    Group<Size> group;
    group.changes = changes.data();
    for (int k = 0; k < Size; ++k) {
      group.rows[k] = row(k);
      group.next_rows[k] = row(Size + k);
    }
    add(group);
  }
  if constexpr (Size > 1) in_groups<Size / 2>(rows, changes, add);
}

template <class Code>
void add_decoded(const Rows& rows, std::span<const Change> changes, float step, float* field) {
  in_groups(rows, changes, [&]<int Size>(const Group<Size> group) {
    float multipliers[Size];
    for (int k = 0; k < Size; ++k) multipliers[k] = group.changes[k].amount * step;
    group.for_each_line(0, rows.length * sizeof(Code), [&](std::ptrdiff_t byte) {
      const std::size_t column = byte / sizeof(Code);
      float* __restrict sums = field + column;
#pragma omp simd
      for (std::size_t j = 0; j < kLine / sizeof(Code); ++j) {
        float sum = sums[j];
#pragma GCC unroll 8
        for (int k = 0; k < Size; ++k) {
          sum += multipliers[k] * decode(reinterpret_cast<const Code*>(group.rows[k] + byte)[j]);
        }
        sums[j] = sum;
      }
    });
  });
}

/// Sums of biased bytes, modulo 2^16. A word holds two columns, low + 256 high. Summing the whole
/// words and their high bytes gives both columns, with no shuffle on any instruction set.
class WordSums {
 public:
  /// For the columns [first, first + count) of `field`. A multiple of 1 stands for `quantum`, and
  /// a byte's unit for `step`.
  WordSums(float* field, int first, int count, float quantum, float step)
      : field_(field),
        first_(first),
        words_(count / 2),
        per_quantum_(1 / quantum),
        unit_(quantum * step) {}

  template <int Size>
  void add(const Group<Size> group) {
    std::uint16_t multipliers[Size];
    int weight = 0, total = 0;
    for (int k = 0; k < Size; ++k) {
      const auto multiple = static_cast<int>(nearest_whole(group.changes[k].amount * per_quantum_));
      multipliers[k] = static_cast<std::uint16_t>(multiple);
      weight += std::abs(multiple);
      total += multiple;
    }
    if ((weight_ + weight) * kByteLimit >= 32768) flush();  // or the true sums might not fit
    if (weight_ == 0) clear();
    weight_ += weight;
    total_ += total;
    const int first = first_;
    group.for_each_line(first, first + 2 * words_, [&](std::ptrdiff_t byte) {
      std::uint16_t* __restrict wholes = whole_ + ((byte - first) >> 1);
      std::uint16_t* __restrict highs = high_ + ((byte - first) >> 1);
#pragma omp simd
      for (std::ptrdiff_t j = 0; j < kLine / 2; ++j) {
        std::uint16_t whole = wholes[j];
        std::uint16_t high = highs[j];
#pragma GCC unroll 8
        for (int k = 0; k < Size; ++k) {
          std::uint16_t word = 0;
          std::memcpy(&word, group.rows[k] + byte + 2 * j, 2);
          whole += static_cast<std::uint16_t>(unsigned{word} * multipliers[k]);
          high += static_cast<std::uint16_t>(static_cast<unsigned>(word >> 8) * multipliers[k]);
        }
        wholes[j] = whole;
        highs[j] = high;
      }
    });
  }

  void flush() {
    if (weight_ == 0) return;
    const auto bias = static_cast<std::uint16_t>(kByteBias * total_);
    float* __restrict sums = field_ + first_;
    const float unit = unit_;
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
  float* field_;
  int first_;
  int words_;
  float per_quantum_, unit_;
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
  for (int first = 0; first < rows.length; first += kPanel) {
    WordSums sums(field, first, std::min(kPanel, rows.length - first), quantum, step);
    in_groups(rows, changes, [&](const auto& group) { sums.add(group); });
    sums.flush();
  }
}

}  // namespace pmle
