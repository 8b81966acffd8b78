#pragma once
#include <Eigen/Core>
#include <functional>

#include "common/memory.hpp"
#include "common/monitor.hpp"
#include "common/random.hpp"

namespace pmle::clustering {

/// Vectors side by side, a multiple of four of them.
using Block = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Uninitialised, and on huge pages if it is large.
inline Block large_block(Eigen::Index rows, Eigen::Index columns) {
  Block block(rows, columns);
  advise_huge_pages(block.data(), block.size() * sizeof(float));
  return block;
}

/// `count` rows of out <- left right, from row `first`.
inline void multiply_rows(const Block& left, const Block& right, Eigen::Index first,
                          Eigen::Index count, Block& out) {
  out.middleRows(first, count).noalias() = left.middleRows(first, count) * right;
}

/// A matrix M that is symmetric under the inner product sum_i metric_i x_i y_i.
struct Embedding {
  /// The terms of out <- gain M in + shift in + keep out.
  struct Step {
    float gain, shift, keep;
  };
  std::function<void(const Block& in, Step step, Block& out)> multiply = {};
  Eigen::VectorXf metric;
  Eigen::VectorXf profile;  // how large each row's entries of an eigenvector tend to be
  double edge = 0;          // where the spectrum of noise would end
  bool counts = false;      // whether the entries are counts, less their means
};

/// The extreme eigenvectors, by subspace iteration with Chebyshev filters. They are only a start,
/// and one pass over the matrix serves them all, where Lanczos needs a pass for each.
class Spectrum {
 public:
  /// `sign` is 0 for the eigenvalues largest in size. With 1 or -1 they are those at that end, and
  /// `radius` must bound the other.
  Spectrum(const Embedding& matrix, int sign, double radius, Random random, int threads,
           Monitor& monitor);

  /// Iterates until the first `count` stand apart from the rest, or for a fixed number of products.
  void resolve(int count);
  /// How many eigenvalues lie outside the noise, up to `most`.
  int outliers(int most);

  [[nodiscard]] const Eigen::VectorXd& values() const { return values_; }
  [[nodiscard]] const Block& vectors() const { return vectors_; }
  [[nodiscard]] const Embedding& matrix() const { return *matrix_; }

 private:
  void widen(int width);
  [[nodiscard]] double unwanted() const;
  void filter();
  void rayleigh_ritz();
  [[nodiscard]] double size_of(double value) const {
    return sign_ != 0 ? sign_ * value : std::abs(value);
  }

  const Embedding* matrix_;
  int sign_;
  double radius_;
  Random random_;
  int threads_;
  Monitor* monitor_;
  Block vectors_, images_;
  Eigen::VectorXd values_, residuals_;
  int filters_ = 0;  // since the block last grew
};

}  // namespace pmle::clustering
