#pragma once
#include <cstdint>
#include <cstring>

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

inline Pack broadcast(double value) { return value - Pack{}; }
inline Pack larger(Pack a, Pack b) { return a > b ? a : b; }

inline Pack load(const double* source) {
  Pack pack;
  std::memcpy(&pack, source, sizeof pack);
  return pack;
}

inline void store(double* target, Pack pack) { std::memcpy(target, &pack, sizeof pack); }

inline double total(Pack pack) {
  double sum = 0;
  for (int lane = 0; lane < kLanes; ++lane) sum += pack[lane];
  return sum;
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
  using Bits = std::uint64_t __attribute__((vector_size(sizeof(Pack))));
  constexpr double kRounder = 0x1.8p52 + 1023;  // leaves the biased exponent in the low bits
  x = larger(x, broadcast(-300));
  const Pack shifted = x * 1.4426950408889634 + kRounder;
  const Pack whole = shifted - kRounder;
  const Pack t = x - whole * 0.693147180369123816490 - whole * 1.90821492927058770002e-10;
  const Pack series = 1 + t * (1 + t * (0.5 + t * exp_remainder(t)));
  return series * reinterpret_cast<Pack>(reinterpret_cast<Bits>(shifted) << 52);
}

}  // namespace pmle::parisi
