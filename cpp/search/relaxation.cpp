#include "search/relaxation.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "common/parallel.hpp"
#include "common/random.hpp"
#include "operator/numeric.hpp"

namespace pmle::search {
namespace {

/// The rank of the relaxation.
constexpr int kRank = 24;
/// One row of a tall, thin matrix.
using Thin = std::array<double, kRank>;

// As many rows as have room for their sums in the vector registers.
#ifdef __AVX512F__
constexpr int kRowsAtOnce = 8;
#else
constexpr int kRowsAtOnce = 2;
#endif

const double* row_of(const MatrixView& matrix, int i) {
  return reinterpret_cast<const double*>(static_cast<const char*>(matrix.data) +
                                         i * matrix.row_stride);
}

/// Shares the rows [first, last) among threads, as calls of use(begin, end).
template <class Use>
void in_row_shares(int first, int last, int threads, Monitor& monitor, const Use& use) {
  constexpr int kShare = 64;
  parallel_for((last - first + kShare - 1) / kShare, last - first > 4 * kShare ? threads : 1,
               monitor, [&](std::int64_t share, int) {
                 const int begin = first + static_cast<int>(share) * kShare;
                 use(begin, std::min(begin + kShare, last));
               });
}

/// Calls use(i, row(i) times `thin`) for each i in [begin, end).
template <class Row, class Use>
void times_thin(int begin, int end, const Row& row, std::span<const Thin> thin, const Use& use) {
  for (int top = begin; top < end; top += kRowsAtOnce) {
    const double* rows[kRowsAtOnce];
    for (int k = 0; k < kRowsAtOnce; ++k) rows[k] = row(std::min(top + k, end - 1));
    alignas(kLine) Thin sums[kRowsAtOnce] = {};
    for (std::size_t j = 0; j < thin.size(); ++j) {
#pragma GCC unroll 8
      for (int k = 0; k < kRowsAtOnce; ++k) {
        const double entry = rows[k][j];
#pragma omp simd
        for (int c = 0; c < kRank; ++c) sums[k][c] += entry * thin[j][c];
      }
    }
    for (int k = 0; k < std::min(kRowsAtOnce, end - top); ++k) use(top + k, sums[k]);
  }
}

double length_of(std::span<const double> vector) { return std::sqrt(dot(vector, vector)); }

/// first_weight * first + second_weight * second, scaled to length 1.
Thin unit_blend(double first_weight, Thin first, double second_weight, const Thin& second) {
  for (int c = 0; c < kRank; ++c) first[c] = first_weight * first[c] + second_weight * second[c];
  const double scale = 1 / length_of(first);
  for (double& entry : first) entry *= scale;
  return first;
}

}  // namespace

std::vector<double> relaxation_shape(const MatrixView& matrix, int threads, Monitor& monitor) {
  constexpr int kRounds = 150;
  const auto row = [&](int i) { return row_of(matrix, i); };
  Aligned<Thin> vectors(matrix.n);
  Random random(0);
  for (Thin& vector : vectors) {
    for (double& entry : vector) entry = random.normal();
    vector = unit_blend(1, vector, 0, vector);
  }
  // Each vector turns towards its force, which is taken a little ahead, as in Nesterov's method.
  Aligned<Thin> ahead = vectors, next_ahead = vectors;
  std::vector<double> sizes(matrix.n);
  for (int round = 1; round <= kRounds + 1; ++round) {
    monitor.set_progress(round / (kRounds + 1.0));
    const double momentum = round < kRounds ? round / (round + 4.0) : 0;
    in_row_shares(0, matrix.n, threads, monitor, [&](int begin, int end) {
      times_thin(begin, end, row, ahead, [&](int i, const Thin& force) {
        sizes[i] = length_of(force);
        const Thin turned = unit_blend(1.5, ahead[i], 1 / (sizes[i] + 1e-100), force);
        next_ahead[i] = unit_blend(1 + momentum, turned, -momentum, vectors[i]);
        vectors[i] = turned;
      });
    });
    ahead.swap(next_ahead);
  }
  const double least = 1e-12 * std::ranges::max(sizes) + 1e-100;
  for (double& size : sizes) size = std::max(size, least);
  return sizes;
}

}  // namespace pmle::search
