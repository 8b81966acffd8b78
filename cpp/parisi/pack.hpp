#pragma once
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#if defined(__AVX2__)
#include <immintrin.h>
#endif

namespace pmle::parisi {

#if defined(__AVX512F__)
inline constexpr int kLanes = 8;
#elif defined(__AVX2__)
inline constexpr int kLanes = 4;
#else
inline constexpr int kLanes = 2;
#endif

/// One vector register of doubles.
using Pack = double __attribute__((vector_size(kLanes * sizeof(double))));
using Bits = std::uint64_t __attribute__((vector_size(sizeof(Pack))));

inline Pack broadcast(double value) { return value - Pack{}; }
inline Pack larger(Pack a, Pack b) { return a > b ? a : b; }

inline Pack load(const double* source) {
  Pack pack;
  std::memcpy(&pack, source, sizeof pack);
  return pack;
}

inline void store(double* target, Pack pack) { std::memcpy(target, &pack, sizeof pack); }

/// The first `count` lanes from memory, and zeros in the others.
inline Pack load_some(const double* source, std::ptrdiff_t count) {
  if (count >= kLanes) return load(source);
#if defined(__AVX512F__)
  return _mm512_maskz_loadu_pd((1U << count) - 1, source);
#elif defined(__AVX2__)
  return _mm256_maskload_pd(source, __m256i{0, 1, 2, 3} < count);
#else
  return Pack{count > 0 ? *source : 0, 0};
#endif
}

inline void store_some(double* target, Pack pack, std::ptrdiff_t count) {
  if (count >= kLanes) return store(target, pack);
#if defined(__AVX512F__)
  _mm512_mask_storeu_pd(target, (1U << count) - 1, pack);
#elif defined(__AVX2__)
  _mm256_maskstore_pd(target, __m256i{0, 1, 2, 3} < count, pack);
#else
  if (count > 0) *target = pack[0];
#endif
}

/// The sums of neighbouring lanes: those of a, then those of b.
inline Pack pair_sums(Pack a, Pack b) {
  return [&]<int... kLane>(std::integer_sequence<int, kLane...>) {
#ifdef __clang__
    return __builtin_shufflevector(a, b, 2 * kLane...) +
           __builtin_shufflevector(a, b, 2 * kLane + 1 ...);
#else  // GCC has Clang's builtin only from version 12
    constexpr Bits kEven{2 * kLane...};
    return __builtin_shuffle(a, b, kEven) + __builtin_shuffle(a, b, kEven + 1);
#endif
  }(std::make_integer_sequence<int, kLanes>());
}

inline double total(Pack pack) {
  for (int width = kLanes; width > 1; width /= 2) pack = pair_sums(pack, pack);
  return pack[0];
}

/// Lane i holds the total of packs[i].
template <int kCount = kLanes>
Pack totals(const Pack* packs) {
  if constexpr (kCount == 1) {
    return *packs;
  } else {
    return pair_sums(totals<kCount / 2>(packs), totals<kCount / 2>(packs + kCount / 2));
  }
}

/// (e^t - 1 - t - t^2 / 2) / t^3, to rounding for |t| <= 0.35.
inline Pack exp_remainder(Pack t) {
  const Pack square = t * t;
  const auto pair = [t](double factorial, double next) {
    return 1 / factorial + t * (1 / (factorial * next));
  };
  return pair(6, 4) +
         square *
             (pair(120, 6) +
              square * (pair(5040, 8) + square * (pair(362880, 10) + square * pair(39916800, 12))));
}

/// e^x for x < 700. Results stop falling at e^-300, so that their products are not subnormal.
inline Pack exponential(Pack x) {
  constexpr double kSteps = kLanes == 8 ? 16 : 1;        // between powers of two
  constexpr double kRounder = 0x1.8p52 / kSteps + 1023;  // leaves the steps in the low bits
  x = larger(x, broadcast(-300));
  const Pack shifted = x * 1.4426950408889634 + kRounder;
  const Pack whole = shifted - kRounder;
  const Pack t = x - whole * 0.693147180369123816490 - whole * 1.90821492927058770002e-10;
#if defined(__AVX512F__)
  // Two registers hold the powers 2^(i / 16), which leaves half the series to sum.
  constexpr Pack kLow{1.0,
                      1.0442737824274138,
                      1.0905077326652577,
                      1.1387886347566916,
                      1.189207115002721,
                      1.241857812073484,
                      1.2968395546510096,
                      1.3542555469368927};
  constexpr Pack kHigh{1.4142135623730951, 1.4768261459394993, 1.5422108254079407,
                       1.6104903319492543, 1.681792830507429,  1.7562521603732995,
                       1.8340080864093424, 1.9152065613971474};
  const Pack step = _mm512_permutex2var_pd(kLow, reinterpret_cast<__m512i>(shifted), kHigh);
  const Pack square = t * t;
  const Pack rest =
      (0.5 + t * (1.0 / 6)) + square * ((1.0 / 24 + t * (1.0 / 120)) + square * (1.0 / 720));
  return _mm512_scalef_pd(step + step * (t + square * rest), whole);
#else
  const Pack series = 1 + t * (1 + t * (0.5 + t * exp_remainder(t)));
  return series * reinterpret_cast<Pack>(reinterpret_cast<Bits>(shifted) << 52);
#endif
}

/// log x, for a positive normal x.
inline Pack logarithm(Pack x) {
  constexpr std::uint64_t kRootHalf = 0x3fe6a09e667f3bcd;
  constexpr std::uint64_t kOne = 0x3ff0000000000000;
  constexpr std::uint64_t kTwoTo52 = 0x4330000000000000;
  const Bits biased = (reinterpret_cast<Bits>(x) + (kOne - kRootHalf)) >> 52;
  const Pack whole = reinterpret_cast<Pack>(biased | kTwoTo52) - (0x1p52 + 1023);
  const auto near_one = reinterpret_cast<Pack>(reinterpret_cast<Bits>(x) + kOne - (biased << 52));
  const Pack t = (near_one - 1) / (near_one + 1);
  Pack series{};
  for (int odd = 21; odd > 0; odd -= 2) series = series * (t * t) + 2.0 / odd;
  return whole * M_LN2 + t * series;
}

}  // namespace pmle::parisi
