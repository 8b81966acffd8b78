#include "operator/compact.hpp"

#include <bit>
#include <cmath>
#include <functional>

#include "common/memory.hpp"
#include "common/parallel.hpp"
#include "common/random.hpp"
#include "operator/dense.hpp"
#include "operator/kernels.hpp"

namespace pmle {
namespace {

constexpr float kWideLimit = 0x1p50F;  // sums of squares must not overflow a float

/// Bytes serve if nearly every row keeps its shape, and no entry is clipped by much.
bool bytes_serve(const auto& reports) {
  const float rounding = reports.size() / 4.0F + 64;  // more than a row can lose without clipping
  std::size_t coarse = 0;
  for (const auto& report : reports) {
    if (!(report.error <= std::min(rounding, 0.02F * report.energy))) return false;
    coarse += report.error > 1e-3F * report.energy;
  }
  return 20 * coarse <= reports.size();
}

/// Sizes order as their codes do, so one integer maximum finds the size and the column together.
int largest_column(const std::uint16_t* codes, int count) {
  int largest = 0;
  for (int j = 0; j < count; ++j) largest = std::max(largest, (codes[j] & 0x7fff) << 16 | j);
  return largest & 0xffff;
}

}  // namespace

std::vector<CompactMatrix::RowReport> CompactMatrix::compress(const DenseOperator& couplings,
                                                              bool wide, double peak, int threads,
                                                              Monitor& monitor) {
  constexpr double kHeadroom = 1.35;
  n_ = couplings.size();
  if (!wide) {
    if (peak > 0) step_ = kHeadroom * peak / kByteLimit;
    std::vector<RowReport> reports = encode<false>(couplings, threads, monitor);
    if (bytes_serve(reports)) return reports;
  }
  wide_ = true;
  step_ = 1;
  return encode<true>(couplings, threads, monitor);
}

void CompactMatrix::allocate(int bytes_per_entry) {
  stride_ = std::ptrdiff_t{padded(n_)} * bytes_per_entry;
  if (stride_ % 1024 == 0) stride_ += kLine;  // or all rows would compete for the same cache sets
  storage_.reset();
  storage_ = large_buffer(stride_ * n_);
  data_ = reinterpret_cast<std::uint8_t*>(storage_.get());
}

template <bool Wide>
std::vector<CompactMatrix::RowReport> CompactMatrix::encode(const DenseOperator& couplings,
                                                            int threads, Monitor& monitor) {
  using Code = std::conditional_t<Wide, std::uint16_t, std::uint8_t>;
  allocate(sizeof(Code));
  Aligned<std::uint32_t> keys(padded(n_));
  Random random(0);
  for (auto& key : keys) key = static_cast<std::uint32_t>(random.bits());

  std::vector<RowReport> reports(n_);
  const auto encode_row = [&](int i) {
    alignas(kLine) float energy[kLine] = {}, error[kLine] = {};
    alignas(kLine) std::uint32_t hash[kLine] = {};
    const std::uint32_t row_key = keys[i];
    const float per_step = 1 / step_;
    couplings.visit_row(i, [&](const Piece piece) {
      Code* __restrict codes = reinterpret_cast<Code*>(row(i)) + piece.first;
      const std::uint32_t* column_keys = &keys[piece.first];
      piece.for_each_line([&](int line) {
#pragma omp simd
        for (int lane = 0; lane < kLine; ++lane) {
          const int j = line + lane;
          const auto entry = static_cast<float>(piece[j]);
          const auto bits = std::bit_cast<std::uint32_t>(entry);
          hash[lane] ^= (bits ^ (bits >> 16)) * ((row_key ^ column_keys[j]) | 1);
          const float scaled = entry * per_step;
          float kept = limit_size(scaled, Wide ? kWideLimit : kByteLimit);
          if constexpr (Wide) {
            codes[j] = to_bfloat(kept);
          } else {
            // Adding 2^23 leaves the rounded value in the lowest bits.
            constexpr float kRounder = 0x1p23F + kByteBias;
            codes[j] = static_cast<Code>(std::bit_cast<std::uint32_t>(kept + kRounder));
            kept = (kept + kRounder) - kRounder;
          }
          energy[lane] += kept * kept;
          error[lane] += (scaled - kept) * (scaled - kept);
        }
      });
    });
    reports[i] = {fold(energy, std::plus()), fold(error, std::plus()), fold(hash, std::bit_xor())};
    if constexpr (Wide)
      reports[i].partner = largest_column(reinterpret_cast<const Code*>(row(i)), n_);
  };

  const int rows_per_task = std::max(1, (1 << 19) / n_);
  const int tasks = (n_ + rows_per_task - 1) / rows_per_task;
  parallel_for(tasks, threads, monitor, [&](std::int64_t task, int) {
    // Ending at the top leaves the long rows of the upper triangle in cache, for scoring.
    const int begin = static_cast<int>(tasks - 1 - task) * rows_per_task;
    for (int i = begin; i < std::min(n_, begin + rows_per_task); ++i) encode_row(i);
  });
  return reports;
}

void CompactMatrix::add_rows(std::span<const Change> changes, float quantum, float* field) const {
  const Rows rows{data_, stride_, padded(n_)};
  constexpr std::size_t kWorthWholeSums = 4;
  if (wide_) {
    add_bfloat_rows(rows, changes, field);
  } else if (quantum > 0 && changes.size() >= kWorthWholeSums) {
    add_byte_rows_whole(rows, changes, quantum, step_, field);
  } else {
    add_byte_rows(rows, changes, step_, field);
  }
}

void CompactMatrix::add_part(Change change, int first, int count, float* __restrict part) const {
  const float multiplier = change.amount * step_;
  if (wide_) {
    const auto* codes = reinterpret_cast<const std::uint16_t*>(row(change.site)) + first;
#pragma omp simd
    for (int j = 0; j < count; ++j) part[j] += multiplier * decode(codes[j]);
  } else {
    const std::uint8_t* codes = row(change.site) + first;
#pragma omp simd
    for (int j = 0; j < count; ++j) part[j] += multiplier * decode(codes[j]);
  }
}

}  // namespace pmle
