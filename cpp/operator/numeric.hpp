#pragma once
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <new>
#include <span>
#include <vector>

#include "common/memory.hpp"

namespace pmle {

/// Vectors and rows are padded to a multiple of this many entries, so loops need no remainder.
constexpr int kLine = 64;

constexpr int padded(int n) { return (n + kLine - 1) / kLine * kLine; }

template <class T>
struct LineAllocator {
  using value_type = T;
  LineAllocator() = default;
  template <class U>
  LineAllocator(const LineAllocator<U>&) {}
  T* allocate(std::size_t count) {
    void* data = ::operator new(count * sizeof(T), std::align_val_t{kLine});
    advise_huge_pages(data, count * sizeof(T));
    return static_cast<T*>(data);
  }
  void deallocate(T* data, std::size_t) { ::operator delete(data, std::align_val_t{kLine}); }
  bool operator==(const LineAllocator&) const = default;
};

/// A vector that starts on a cache line.
template <class T>
using Aligned = std::vector<T, LineAllocator<T>>;

/// By value, since GCC does not vectorise std::clamp.
template <class T>
T clip(T value, T low, T high) {
  value = value > low ? value : low;
  return value < high ? value : high;
}

/// Clips to [-most, most], NaN included. On the bits it is one vector minimum, with no branches.
inline float limit_size(float value, float most) {
  const auto size = std::min(std::bit_cast<int>(std::abs(value)), std::bit_cast<int>(most));
  return std::copysign(std::bit_cast<float>(size), value);
}

/// The nearest whole number to a value below 2^22, in two additions on any instruction set.
inline float nearest_whole(float value) { return (value + 0x1.8p23F) - 0x1.8p23F; }

/// A float that can be multiplied by another like it without overflow.
inline float to_float(double value) { return static_cast<float>(clip(value, -1e15, 1e15)); }

/// Combines the lanes by halves, in place.
template <int Width = kLine, class T, class Combine>
[[gnu::always_inline]] inline T fold(T* lanes, Combine combine) {
  if constexpr (Width == 1) {
    return lanes[0];
  } else {
#pragma omp simd
    for (int lane = 0; lane < Width / 2; ++lane) {
      lanes[lane] = combine(lanes[lane], lanes[lane + Width / 2]);
    }
    return fold<Width / 2>(lanes, combine);
  }
}

inline double dot(std::span<const double> first, std::span<const double> second) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t j = 0; j < first.size(); ++j) sum += first[j] * second[j];
  return sum;
}

/// The largest size.
inline double peak(std::span<const double> values) {
  double most = 0;
#pragma omp simd reduction(max : most)
  for (std::size_t j = 0; j < values.size(); ++j)
    most = std::abs(values[j]) > most ? std::abs(values[j]) : most;
  return most;
}

inline std::vector<double> squared(std::span<const double> values) {
  std::vector<double> squares(values.begin(), values.end());
  for (double& entry : squares) entry *= entry;
  return squares;
}

/// `values` must not be empty.
inline double quantile(std::vector<double> values, double share) {
  const auto chosen = values.begin() + static_cast<std::ptrdiff_t>(share * (values.size() - 1));
  std::nth_element(values.begin(), chosen, values.end());
  return *chosen;
}

}  // namespace pmle
