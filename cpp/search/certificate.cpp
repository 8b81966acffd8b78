#include "search/certificate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <numeric>
#include <stdexcept>

#include "common/parallel.hpp"
#include "common/random.hpp"
#include "search/numeric.hpp"

namespace pmle::search {
namespace {

/// The rank of the relaxation, and the width of a panel of the factorisation.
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

/// The matrix with entries weights_i C_ij weights_j.
struct Weighted {
  MatrixView matrix;
  std::vector<double> weights;
};

/// The tridiagonal matrix that the Lanczos iteration makes.
struct Tridiagonal {
  std::vector<double> diagonal, beside;  // beside[k] joins k and k + 1

  /// Of the first `size` rows and columns, or zero if that is more. By bisection.
  [[nodiscard]] double top_eigenvalue(std::size_t size) const {
    double low = 0, high = length_of(diagonal) + 2 * length_of(beside);
    for (int round = 0; round < 64; ++round) {
      const double level = (low + high) / 2;
      double pivot = level - diagonal[0];
      for (std::size_t k = 1; k < size && pivot > 0; ++k) {
        pivot = level - diagonal[k] - beside[k - 1] * beside[k - 1] / pivot;
      }
      (pivot > 0 ? high : low) = level;
    }
    return high;
  }
};

Tridiagonal lanczos(const Weighted& scaled, std::size_t steps, int threads, Monitor& monitor) {
  const int n = scaled.matrix.n;
  std::vector<double> vector(n), last(n), weighted(n), next(n);
  Random random(0);
  for (double& entry : next) entry = random.normal();
  double length = length_of(next);
  Tridiagonal result;
  while (result.diagonal.size() < steps && length > 1e-100) {
    last.swap(vector);
    for (int i = 0; i < n; ++i) {
      vector[i] = next[i] / length;
      weighted[i] = scaled.weights[i] * vector[i];
    }
    in_row_shares(0, n, threads, monitor, [&](int begin, int end) {
      for (int i = begin; i < end; ++i) {
        next[i] = scaled.weights[i] * dot({row_of(scaled.matrix, i), weighted.size()}, weighted) -
                  length * last[i];
      }
    });
    const double own = result.diagonal.emplace_back(dot(next, vector));
    for (int i = 0; i < n; ++i) next[i] -= own * vector[i];
    length = result.beside.emplace_back(length_of(next));
  }
  return result;
}

/// Whether level I - scaled has a Cholesky factor. It is built in panels, from the left.
bool is_definite(const Weighted& scaled, double level, int threads, Monitor& monitor) {
  const int n = scaled.matrix.n;
  const auto triangle = [](std::size_t rows) { return rows * (rows + 1) / 2; };
  const auto storage = std::make_unique_for_overwrite<double[]>(triangle(n));
  const auto factor = [&](int i) { return &storage[triangle(i)]; };
  Aligned<Thin> panel_rows(n);  // transposed
  bool definite = true;
  for (int first = 0; first < n && definite; first += kRank) {
    monitor.set_progress(static_cast<double>(first) / n);
    const int last = std::min(first + kRank, n);
    for (int j = 0; j < first; ++j) {
      for (int i = first; i < last; ++i) panel_rows[j][i - first] = factor(i)[j];
    }
    const auto finish_row = [&](int i, const Thin& known) {
      double* row = factor(i);
      for (int j = first; j < std::min(last, i + 1); ++j) {
        const double entry = scaled.weights[i] * row_of(scaled.matrix, i)[j] * scaled.weights[j];
        const double rest = (i == j ? level - entry : -entry) - known[j - first] -
                            std::inner_product(row + first, row + j, factor(j) + first, 0.0);
        if (i == j && !(rest > 0)) definite = false;
        row[j] = i == j ? std::sqrt(rest) : rest / factor(j)[j];
      }
    };
    const auto finish_rows = [&](int begin, int end) {
      times_thin(begin, end, factor, std::span(panel_rows).first(first), finish_row);
    };
    finish_rows(first, last);
    in_row_shares(last, n, threads, monitor, finish_rows);
  }
  return definite;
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

std::vector<double> dominating_diagonal(const MatrixView& matrix, std::span<const double> shape,
                                        int threads, Monitor& monitor) {
  const double n = matrix.n;
  Weighted scaled = {matrix, {}};
  for (const double entry : shape) scaled.weights.push_back(1 / std::sqrt(entry));
  const Tridiagonal small = lanczos(scaled, n <= 256 ? 400 : 96, threads, monitor);
  // The estimate rises towards the truth, by less from here on than in its second half.
  // The floor lets a zero matrix pass.
  const double top = std::max(small.top_eigenvalue(small.diagonal.size()), 1e-30);
  const double rise = top - small.top_eigenvalue(small.diagonal.size() / 2);
  double margin = clip(rise / top, 1e-9, 1e-3);
  while (!is_definite(scaled, top * (1 + margin), threads, monitor)) {
    margin = std::max(10 * margin, 1e-4);
    if (!std::isfinite(top * margin)) throw std::overflow_error("the bound is beyond float64");
  }
  // A factorisation that completes is exact for a matrix within (n + 1) eps trace of this one.
  const double round_off = 2 * (n + 1) * n * std::numeric_limits<double>::epsilon();
  std::vector<double> diagonal(shape.begin(), shape.end());
  for (double& entry : diagonal) entry *= top * (1 + margin) * (1 + round_off);
  return diagonal;
}

}  // namespace pmle::search
