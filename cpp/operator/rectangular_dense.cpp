#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "common/memory.hpp"
#include "common/parallel.hpp"
#include "operator/numeric.hpp"
#include "operator/rectangular.hpp"

namespace pmle {
namespace {

constexpr int kPackWidth = std::max<int>(Eigen::internal::packet_traits<float>::size, 4);
using FloatPack = Eigen::Array<float, kPackWidth, 1>;

/// A tile of this many lines and vectors keeps its sums in registers.
constexpr int kTileLines = 4;
constexpr int kTileVectors = kPackWidth == 16 ? 4 : 2;

template <int Power>
FloatPack raised(const float* entries) {
  FloatPack pack = FloatPack::Map(entries);
  if constexpr (Power >= 2) pack *= pack;
  if constexpr (Power == 4) pack *= pack;
  return pack;
}

/// out_ql = line l . vector q, for a tile. Lines and vectors have `width` entries.
template <int Power, int Vectors>
void tile_dots(const float* lines, std::ptrdiff_t width, const float* vectors, float* out,
               std::ptrdiff_t height) {
  FloatPack sums[Vectors][kTileLines];
  for (auto& group : sums) std::ranges::fill(group, FloatPack::Zero());
  for (std::ptrdiff_t j = 0; j < width; j += kPackWidth) {
#pragma GCC unroll 4
    for (int l = 0; l < kTileLines; ++l) {
      const FloatPack entries = raised<Power>(lines + l * width + j);
#pragma GCC unroll 4
      for (int q = 0; q < Vectors; ++q)
        sums[q][l] += entries * FloatPack::Map(vectors + q * width + j);
    }
  }
#pragma GCC unroll 4
  for (int q = 0; q < Vectors; ++q) {
#pragma GCC unroll 4
    for (int l = 0; l < kTileLines; ++l) out[q * height + l] = sums[q][l].sum();
  }
}

/// out_q += sum_l amounts_ql line l, for a tile.
template <int Power, int Vectors>
void tile_sums(const float* lines, std::ptrdiff_t width, const float* amounts,
               std::ptrdiff_t height, float* out) {
  FloatPack factors[Vectors][kTileLines];
  for (int q = 0; q < Vectors; ++q) {
    for (int l = 0; l < kTileLines; ++l) factors[q][l].setConstant(amounts[q * height + l]);
  }
  for (std::ptrdiff_t j = 0; j < width; j += kPackWidth) {
    FloatPack entries[kTileLines];
#pragma GCC unroll 4
    for (int l = 0; l < kTileLines; ++l) entries[l] = raised<Power>(lines + l * width + j);
#pragma GCC unroll 4
    for (int q = 0; q < Vectors; ++q) {
      FloatPack sum = FloatPack::Map(out + q * width + j);
#pragma GCC unroll 4
      for (int l = 0; l < kTileLines; ++l) sum += factors[q][l] * entries[l];
      FloatPack::Map(out + q * width + j) = sum;
    }
  }
}

/// line l -= sum_k amounts_kl vector k, for a tile. The vectors have `width` entries.
void subtract_fit(std::span<const double> amounts, const double* vectors, std::ptrdiff_t width,
                  std::array<std::vector<double>, kTileLines>& lines) {
  using Pack = Eigen::Array<double, kPackWidth, 1>;
  for (std::ptrdiff_t j = 0; j < width; j += kPackWidth) {
    Pack rests[kTileLines];
#pragma GCC unroll 4
    for (int l = 0; l < kTileLines; ++l) rests[l] = Pack::Map(lines[l].data() + j);
    for (std::ptrdiff_t k = 0; k < std::ssize(amounts) / kTileLines; ++k) {
      const Pack entries = Pack::Map(vectors + k * width + j);
#pragma GCC unroll 4
      for (int l = 0; l < kTileLines; ++l) rests[l] -= amounts[k * kTileLines + l] * entries;
    }
#pragma GCC unroll 4
    for (int l = 0; l < kTileLines; ++l) Pack::Map(lines[l].data() + j) = rests[l];
  }
}

/// NaN becomes 0. Two loops, since GCC turns the two choices in one loop into a branch.
void store_clipped(double* values, std::ptrdiff_t count, double most, float* line) {
#pragma omp simd
  for (std::ptrdiff_t j = 0; j < count; ++j) values[j] = std::isnan(values[j]) ? 0 : values[j];
#pragma omp simd
  for (std::ptrdiff_t j = 0; j < count; ++j)
    line[j] = static_cast<float>(clip(values[j], -most, most));
}

class DenseRectangular final : public Rectangular {
 public:
  DenseRectangular(const TableView& table, int threads)
      : Rectangular(table, threads),
        width_((table.count(1) + kPackWidth - 1) / kPackWidth * kPackWidth),
        runs_(runs(std::int64_t{table.count(0)} * width_, kTileLines)),
        height_(runs_.back()),
        buffer_(large_buffer(sizeof(float) * height_ * width_)),
        entries_(reinterpret_cast<float*>(buffer_.get())) {}

  void flip_signs(std::uint64_t seed, Monitor& monitor) override {
    const auto keys = sign_keys(seed);
    const int places = table_.count(1);
    parallel_for(std::ssize(runs_) - 1, threads_, monitor, [&](std::int64_t run, int) {
      const std::uint32_t* place_keys = keys[1].data();
      for (int i = runs_[run]; i < std::min(runs_[run + 1], table_.count(0)); ++i) {
        float* line = entries_ + i * width_;
        const std::uint32_t key = keys[0][i];
#pragma omp simd
        for (int j = 0; j < places; ++j) {
          line[j] = std::bit_cast<float>(std::bit_cast<std::uint32_t>(line[j]) ^
                                         sign_bit(key, place_keys[j]));
        }
      }
    });
  }

 private:
  void load_lines(const Residuals& residuals, Monitor& monitor) override {
    const std::ptrdiff_t lines = table_.count(0), places = table_.count(1);
    const std::ptrdiff_t rank = std::ssize(residuals.fit[0]) / lines;
    Aligned<double> vectors(rank * width_);
    for (std::ptrdiff_t k = 0; k < rank; ++k)
      std::copy_n(residuals.fit[1].data() + k * places, places, vectors.data() + k * width_);
    // The bound keeps fourth powers finite, should the scales be far off.
    const double most = std::min(residuals.clip, 1e7);
    parallel_for(std::ssize(runs_) - 1, threads_, monitor, [&](std::int64_t run, int) {
      // A line past the last keeps an earlier one's values, and is stored as zeros.
      std::array<std::vector<double>, kTileLines> values;
      values.fill(std::vector<double>(std::max<std::ptrdiff_t>(table_.extent[1], width_)));
      std::vector<double> amounts(rank * kTileLines);
      const double* scales = residuals.scales[1].data();
      for (int first = runs_[run]; first < runs_[run + 1]; first += kTileLines) {
        if (first % 256 == 0) monitor.poll();
        for (int l = 0; l < kTileLines && first + l < lines; ++l) {
          double* __restrict line = table_.read(first + l, values[l]).data();
          const double scale = residuals.scales[0][first + l];
          for (std::ptrdiff_t j = 0; j < places; ++j) line[j] *= scale * scales[j];
          for (std::ptrdiff_t k = 0; k < rank; ++k)
            amounts[k * kTileLines + l] = residuals.fit[0][k * lines + first + l];
        }
        subtract_fit(amounts, vectors.data(), width_, values);
        for (int l = 0; l < kTileLines; ++l) {
          float* line = entries_ + (first + l) * width_;
          const std::ptrdiff_t filled = first + l < lines ? places : 0;
          store_clipped(values[l].data(), filled, most, line);
          std::fill(line + filled, line + width_, 0.0F);
        }
      }
    });
  }

  [[nodiscard]] std::vector<double> product(int axis, int power, std::span<const double> block,
                                            Monitor& monitor) const override {
    const Sides<std::ptrdiff_t> room = {height_, width_};
    const std::ptrdiff_t n = table_.count(axis), m = table_.count(1 - axis);
    const std::ptrdiff_t vectors = std::ssize(block) / m;
    Aligned<float> input(vectors * room[1 - axis]);
    for (std::ptrdiff_t q = 0; q < vectors; ++q)
      std::copy_n(block.data() + q * m, m, input.data() + q * room[1 - axis]);

    // Runs write to different lines, but to the same places, so there each has sums of its own.
    const std::ptrdiff_t count = std::ssize(runs_) - 1, parts = axis == 0 ? 1 : count;
    Aligned<float> output(parts * vectors * room[axis]);
    parallel_for(count, threads_, monitor, [&](std::int64_t run, int) {
      float* out = output.data() + run % parts * vectors * room[axis];
      for (int line = runs_[run]; line < runs_[run + 1]; line += kTileLines) {
        if (power == 1) {
          tiles<1, kTileVectors>(axis, line, vectors, input.data(), out);
        } else if (power == 2) {
          tiles<2, 1>(axis, line, vectors, input.data(), out);
        } else {
          tiles<4, 1>(axis, line, vectors, input.data(), out);
        }
      }
    });
    std::vector<double> images(vectors * n);
    for (std::ptrdiff_t part = 0; part < parts * vectors; ++part) {
      double* image = images.data() + part % vectors * n;
      for (std::ptrdiff_t i = 0; i < n; ++i) image[i] += output[part * room[axis] + i];
    }
    return images;
  }

  /// The work of some lines on all the vectors, in tiles as large as are left.
  template <int Power, int Vectors>
  void tiles(int axis, int line, std::ptrdiff_t vectors, const float* in, float* out) const {
    const float* lines = entries_ + line * width_;
    for (; vectors >= Vectors; vectors -= Vectors) {
      if (axis == 0) {
        tile_dots<Power, Vectors>(lines, width_, in, out + line, height_);
      } else {
        tile_sums<Power, Vectors>(lines, width_, in + line, height_, out);
      }
      in += Vectors * (axis == 0 ? width_ : height_);
      out += Vectors * (axis == 0 ? height_ : width_);
    }
    if constexpr (Vectors > 1) tiles<Power, Vectors - 1>(axis, line, vectors, in, out);
  }

  std::ptrdiff_t width_;  // of a line, padded with zeros like the next
  std::vector<int> runs_;
  std::ptrdiff_t height_;
  std::shared_ptr<std::byte[]> buffer_;
  float* entries_;
};

}  // namespace

std::unique_ptr<Rectangular> make_dense_rectangular(const TableView& table, int threads) {
  return std::make_unique<DenseRectangular>(table, threads);
}

}  // namespace pmle
