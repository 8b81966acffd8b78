#pragma once
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "operator/operator.hpp"

namespace pmle {

/// A byte holds a whole number of steps in [-kByteLimit, kByteLimit], plus kByteBias.
constexpr int kByteLimit = 127;
constexpr int kByteBias = 128;

inline std::uint16_t to_bfloat(float value) {
  return static_cast<std::uint16_t>((std::bit_cast<std::uint32_t>(value) + 0x8000) >> 16);
}
inline float decode(std::uint16_t code) { return std::bit_cast<float>(std::uint32_t{code} << 16); }
inline float decode(std::uint8_t code) { return static_cast<float>(code - kByteBias); }

struct Rows {
  const std::uint8_t* data;
  std::ptrdiff_t stride;  // in bytes
  int length;             // in entries; a multiple of kLine
};

/// Each does field += step * sum of amount * row. They are where a search spends its time.
void add_bfloat_rows(const Rows& rows, std::span<const Change> changes, float* field);
void add_byte_rows(const Rows& rows, std::span<const Change> changes, float step, float* field);
/// Every amount must be a whole multiple of `quantum`, and at most kMostQuanta of it.
void add_byte_rows_whole(const Rows& rows, std::span<const Change> changes, float quantum,
                         float step, float* field);

}  // namespace pmle
