// The float64 products with the caller's matrix, from which every value is scored.
#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>

#include "common/parallel.hpp"
#include "operator/dense.hpp"

namespace pmle {
namespace {

/// A product reads this many rows side by side, since one stream cannot keep memory busy.
constexpr int kBand = 8;

/// kBand rows of entries scale * source + shift, over a multiple of kBand columns.
struct Tile {
  const char* source;
  std::ptrdiff_t stride;  // in bytes
  double scale, shift;
  int top, first, count;
  double filled = 0;  // stands for a NaN
};

using Lanes = double[kBand][kBand];

/// Adds the tile times x to each row's `sums`, and its mirror image times x to `product`.
template <class T, bool Fills>
void add_tile(const Tile tile, const double* __restrict x, Lanes& sums,
              double* __restrict product) {
  alignas(kLine) Lanes lanes;
  std::memcpy(lanes, sums, sizeof(Lanes));
  double own[kBand];
  std::copy_n(x + tile.top, kBand, own);
  for (std::ptrdiff_t column = 0; column < tile.count; column += kBand) {
#pragma omp simd
    for (std::ptrdiff_t lane = 0; lane < kBand; ++lane) {
      const std::ptrdiff_t j = tile.first + column + lane;
      double sum = product[j];
#pragma GCC unroll 8
      for (int k = 0; k < kBand; ++k) {
        const auto* row = reinterpret_cast<const T*>(tile.source + k * tile.stride);
        double entry = tile.scale * row[column + lane] + tile.shift;
        if constexpr (Fills) entry = std::isnan(entry) ? tile.filled : entry;
        lanes[k][lane] += entry * x[j];
        sum += entry * own[k];
      }
      product[j] = sum;
    }
  }
  std::memcpy(sums, lanes, sizeof(Lanes));
}

}  // namespace

std::vector<double> DenseOperator::stored_times(std::span<const double> x, int threads,
                                                Monitor& monitor) const {
  if (minuend_) {
    std::vector<double> product = minuend_->times(x, threads, monitor);
    const std::vector<double> other = subtrahend_->times(x, threads, monitor);
    const double sum = std::reduce(x.begin(), x.end()), per_unit = std::ldexp(1.0, -exponent_);
    for (int i = 0; i < n_; ++i)
      product[i] = per_unit * (product[i] - other[i] - centre_ * (sum - x[i]));
    return product;
  }
  // With no missing pair the null acts through its totals, and the rows are used where they lie.
  const bool with_null = fill_ && !null_.empty();
  const auto multiply = couplings_.matrix.element == Element::f32
                            ? &DenseOperator::multiply_band<float>
                            : &DenseOperator::multiply_band<double>;
  Aligned<double> factors(padded(n_));
  std::ranges::copy(x, factors.begin());
  // The shares are fixed, so that the order of the sums does not depend on the threads.
  constexpr int kRowsPerShare = 1024;
  std::vector products(n_ / kRowsPerShare + 1, Aligned<double>(padded(n_)));
  const int shares = static_cast<int>(products.size());
  parallel_for(shares, threads, monitor, [&](std::int64_t share, int) {
    for (int top = static_cast<int>(share) * kBand; top < n_; top += shares * kBand) {
      (this->*multiply)(top, with_null, factors.data(), products[share].data());
    }
  });
  std::vector<double> product(n_);
  for (const Aligned<double>& part : products) {
    for (int i = 0; i < n_; ++i) product[i] += part[i];
  }
  if (with_null || null_.empty()) return product;
  const std::vector<double> totals = null_.totals(x);
  for (int i = 0; i < n_; ++i) product[i] -= null_.field(i, totals) - null_.at(i, i) * x[i];
  return product;
}

/// The share of the entries above the diagonal in kBand rows. Both vectors are padded.
template <class T>
void DenseOperator::multiply_band(int top, bool with_null, const double* x, double* product) const {
  constexpr int kBuffer = 256;
  alignas(kLine) double buffer[kBand][kBuffer];
  alignas(kLine) Lanes sums = {};  // kept over the tiles, so that the layout changes no bit
  const MatrixView& matrix = couplings_.matrix;
  const bool direct = contiguous_ && matrix.element >= Element::f32 && !with_null;
  for (int first = top, count = 0; first < size(); first += count) {
    count = direct && first > top ? (size() - first) / kBand * kBand : 0;
    if (count > 0) {
      const Tile tile = {
          address(top, first),       matrix.row_stride, scale_, -shift_, top, first, count,
          fill_.value_or(0) - shift_};
      fill_ ? add_tile<T, true>(tile, x, sums, product)
            : add_tile<T, false>(tile, x, sums, product);
      continue;
    }
    const int last = std::min(size(), first + (direct ? kBand : kBuffer));
    count = (last - first + kBand - 1) / kBand * kBand;
    for (int k = 0; k < kBand; ++k) {
      const int begin = clip(top + k + 1, first, last);
      std::fill_n(buffer[k], kBand, 0.0);
      std::fill_n(buffer[k] + count - kBand, kBand, 0.0);
      if (begin < last) read(top + k, begin, last - begin, buffer[k] + (begin - first), with_null);
    }
    add_tile<double, false>(
        {reinterpret_cast<const char*>(buffer), sizeof(buffer[0]), 1, 0, top, first, count}, x,
        sums, product);
  }
  for (int k = 0; k < kBand; ++k) product[top + k] += fold<kBand>(sums[k], std::plus());
}

}  // namespace pmle
