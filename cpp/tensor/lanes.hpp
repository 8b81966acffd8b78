#pragma once
#include <cstdint>
#include <vector>

#ifdef __SSE2__
#include <immintrin.h>
#endif

namespace pmle::tensor {

/// One cache line of 32-bit sums. Rows of them need no loop for a remainder.
inline constexpr int kLanes = 16;
struct alignas(64) Lanes {
  std::int32_t at[kLanes];
};
using Row = std::vector<Lanes>;

inline std::int32_t& lane(Lanes* row, unsigned v) { return row[v / kLanes].at[v % kLanes]; }
inline std::int32_t lane(const Lanes* row, unsigned v) { return row[v / kLanes].at[v % kLanes]; }

/// sum = left + kSign * right, over `blocks` blocks. `sum` may be `left`.
template <int kSign = 1>
void add_rows(const Lanes* left, const Lanes* right, Lanes* sum, int blocks) {
  for (int block = 0; block < blocks; ++block) {
#pragma omp simd
    for (int i = 0; i < kLanes; ++i)
      sum[block].at[i] = left[block].at[i] + kSign * right[block].at[i];
  }
}

/// Bit i tells whether lane i is above `limit`.
inline std::uint64_t lanes_above(const Lanes& lanes, std::int32_t limit) {
#if defined(__AVX512F__)
  return _mm512_cmpgt_epi32_mask(_mm512_load_si512(lanes.at), _mm512_set1_epi32(limit));
#elif defined(__AVX2__)
  const auto half = [&](int i) -> std::uint64_t {
    const __m256i values = _mm256_load_si256(reinterpret_cast<const __m256i*>(lanes.at) + i);
    return _mm256_movemask_ps(
        _mm256_castsi256_ps(_mm256_cmpgt_epi32(values, _mm256_set1_epi32(limit))));
  };
  return half(0) | half(1) << 8U;
#elif defined(__SSE2__)
  const auto quarter = [&](int i) {
    const __m128i values = _mm_load_si128(reinterpret_cast<const __m128i*>(lanes.at) + i);
    return _mm_cmpgt_epi32(values, _mm_set1_epi32(limit));
  };
  return _mm_movemask_epi8(_mm_packs_epi16(_mm_packs_epi32(quarter(0), quarter(1)),
                                           _mm_packs_epi32(quarter(2), quarter(3))));
#else
  std::uint64_t mask = 0;
  for (int i = 0; i < kLanes; ++i) mask |= std::uint64_t{lanes.at[i] > limit} << i;
  return mask;
#endif
}

}  // namespace pmle::tensor
