// The float64 products with the caller's matrix, from which every value is scored.
#include <algorithm>
#include <functional>

#include "search/couplings.hpp"

namespace pmle::search {
namespace {

/// A product reads this many rows side by side, since one stream cannot keep memory busy.
constexpr int kBand = 8;

/// kBand rows of entries scale * source + shift, over a multiple of kBand columns.
struct Tile {
  const char* source;
  std::ptrdiff_t stride;  // in bytes
  double scale, shift;
  int top, first, count;
};

/// Adds the tile times x, and its mirror image times x, to `product`.
void add_tile(const Tile tile, const double* __restrict x, double* __restrict product) {
  alignas(kLine) double lanes[kBand][kBand] = {};
  double own[kBand];
  std::copy_n(x + tile.top, kBand, own);
  for (std::ptrdiff_t column = 0; column < tile.count; column += kBand) {
#pragma omp simd
    for (std::ptrdiff_t lane = 0; lane < kBand; ++lane) {
      const std::ptrdiff_t j = tile.first + column + lane;
      double sum = product[j];
#pragma GCC unroll 8
      for (int k = 0; k < kBand; ++k) {
        const auto* row = reinterpret_cast<const double*>(tile.source + k * tile.stride);
        const double entry = tile.scale * row[column + lane] + tile.shift;
        lanes[k][lane] += entry * x[j];
        sum += entry * own[k];
      }
      product[j] = sum;
    }
  }
  for (int k = 0; k < kBand; ++k) product[tile.top + k] += fold<kBand>(lanes[k], std::plus());
}

}  // namespace

void Couplings::add_row(int i, double multiplier, std::span<double> field) const {
  visit_row(i, [&](const Piece piece) {
    double* __restrict sums = &field[piece.first];
#pragma omp simd
    for (int j = 0; j < piece.count; ++j) sums[j] += multiplier * piece[j];
  });
}

std::vector<double> Couplings::multiply(std::span<const double> x, Monitor& monitor) const {
  Aligned<double> product(padded(size())), factors(padded(size()));
  std::ranges::copy(x, factors.begin());
  for (int top = 0; top < size(); top += kBand) {
    if (top % 256 == 128) monitor.poll();
    multiply_band(top, factors.data(), product.data());
  }
  return {product.begin(), product.begin() + size()};
}

/// The share of the entries above the diagonal in kBand rows. Both vectors are padded.
void Couplings::multiply_band(int top, const double* x, double* product) const {
  constexpr int kBuffer = 256;
  alignas(kLine) double buffer[kBand][kBuffer];
  for (int first = top, count = 0; first < size(); first += count) {
    count = in_place_ && first > top ? (size() - first) / kBand * kBand : 0;
    if (count > 0) {
      add_tile({address(top, first), matrix_.row_stride, scale_, -centre_, top, first, count}, x,
               product);
      continue;
    }
    const int last = std::min(size(), first + (in_place_ ? kBand : kBuffer));
    count = (last - first + kBand - 1) / kBand * kBand;
    for (int k = 0; k < kBand; ++k) {
      const int begin = clip(top + k + 1, first, last);
      std::fill_n(buffer[k], kBand, 0.0);
      std::fill_n(buffer[k] + count - kBand, kBand, 0.0);
      if (begin < last) read(top + k, begin, last - begin, buffer[k] + (begin - first));
    }
    add_tile({reinterpret_cast<const char*>(buffer), sizeof(buffer[0]), 1, 0, top, first, count}, x,
             product);
  }
}

}  // namespace pmle::search
