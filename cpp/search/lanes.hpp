#pragma once
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <immintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

namespace pmle::search {

/// A 16-bit number written twice, since a load alone can spread 32 bits over a vector.
struct Broadcast {
  Broadcast() = default;
  explicit Broadcast(int value) : bits(static_cast<std::uint16_t>(value) * 0x10001U) {}
  std::uint32_t bits = 0;
};

/// `Width` 16-bit numbers in fixed point, held in as many vector registers as they need.
template <int Width>
class Lanes {
#ifdef __AVX512BW__
  static constexpr int kBytes = std::min(2 * Width, 64);
#elif defined(__AVX2__)
  static constexpr int kBytes = std::min(2 * Width, 32);
#else
  static constexpr int kBytes = std::min(2 * Width, 16);
#endif
  // NOLINTBEGIN(modernize-use-using): GCC drops a dependent vector size from an alias
  typedef std::int16_t Vector __attribute__((vector_size(kBytes)));
  typedef std::uint32_t Twins __attribute__((vector_size(kBytes)));
  // NOLINTEND(modernize-use-using)
  static constexpr int kParts = 2 * Width / kBytes;

 public:
  Lanes() = default;
  explicit Lanes(Broadcast value) {
    for (Vector& part : parts_) part = Vector(Twins{} + value.bits);
  }

  static Lanes load(const std::int16_t* source) {
    Lanes lanes;
    std::memcpy(lanes.parts_, source, sizeof lanes.parts_);
    return lanes;
  }

  /// Saturates.
  friend Lanes operator+(const Lanes& a, const Lanes& b) { return each<add>(a, b); }
  friend Lanes operator-(const Lanes& a, const Lanes& b) { return each<subtract>(a, b); }
  /// a b / 2^15, rounded.
  friend Lanes operator*(const Lanes& a, const Lanes& b) { return each<multiply>(a, b); }
  friend Lanes min(const Lanes& a, const Lanes& b) { return each<lesser>(a, b); }
  friend Lanes max(const Lanes& a, const Lanes& b) { return each<greater>(a, b); }
  /// -1 where a < b, and otherwise 0.
  friend Lanes operator<(const Lanes& a, const Lanes& b) { return each<below>(a, b); }
  friend Lanes operator^(const Lanes& a, const Lanes& b) { return each<differ>(a, b); }

  /// Bit r is set if lane r is negative.
  [[nodiscard]] std::uint32_t signs() const {
    const auto lanes = std::bit_cast<std::array<std::int16_t, Width>>(*this);
    std::uint32_t word = 0;
#pragma omp simd reduction(| : word)
    for (int r = 0; r < Width; ++r) word |= static_cast<std::uint32_t>(lanes[r] < 0) << r;
    return word;
  }

 private:
  template <auto Operation>
  [[gnu::always_inline]] static Lanes each(const Lanes& a, const Lanes& b) {
    Lanes result;
#pragma GCC unroll 4
    for (int k = 0; k < kParts; ++k) result.parts_[k] = Operation(a.parts_[k], b.parts_[k]);
    return result;
  }

  static Vector subtract(Vector a, Vector b) { return a - b; }
  static Vector lesser(Vector a, Vector b) { return a < b ? a : b; }
  static Vector greater(Vector a, Vector b) { return a > b ? a : b; }
  static Vector below(Vector a, Vector b) { return a < b; }
  static Vector differ(Vector a, Vector b) { return a ^ b; }

  static Vector add(Vector a, Vector b) {
#ifdef __SSE2__
    if constexpr (kBytes == 64) return Vector(_mm512_adds_epi16(__m512i(a), __m512i(b)));
    if constexpr (kBytes == 32) return Vector(_mm256_adds_epi16(__m256i(a), __m256i(b)));
    if constexpr (kBytes == 16) return Vector(_mm_adds_epi16(__m128i(a), __m128i(b)));
#elif defined(__ARM_NEON)
    return Vector(vqaddq_s16(int16x8_t(a), int16x8_t(b)));
#else
    for (int r = 0; r < kBytes / 2; ++r) a[r] = std::clamp(a[r] + b[r], -32768, 32767);
    return a;
#endif
  }

  static Vector multiply(Vector a, Vector b) {
#ifdef __SSSE3__
    if constexpr (kBytes == 64) return Vector(_mm512_mulhrs_epi16(__m512i(a), __m512i(b)));
    if constexpr (kBytes == 32) return Vector(_mm256_mulhrs_epi16(__m256i(a), __m256i(b)));
    if constexpr (kBytes == 16) return Vector(_mm_mulhrs_epi16(__m128i(a), __m128i(b)));
#elif defined(__SSE2__)
    const __m128i high = _mm_mulhi_epi16(__m128i(a), __m128i(b));
    const __m128i low = _mm_srli_epi16(_mm_mullo_epi16(__m128i(a), __m128i(b)), 14);
    return Vector(_mm_add_epi16(_mm_slli_epi16(high, 1), _mm_avg_epu16(low, __m128i{})));
#elif defined(__ARM_NEON)
    return Vector(vqrdmulhq_s16(int16x8_t(a), int16x8_t(b)));
#else
    for (int r = 0; r < kBytes / 2; ++r) a[r] = (a[r] * b[r] + (1 << 14)) >> 15;
    return a;
#endif
  }

  Vector parts_[kParts];
};

}  // namespace pmle::search
