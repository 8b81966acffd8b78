#pragma once
#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "search/search.hpp"

namespace pmle::search {

/// The caller's matrix, read in place and in float64, as
///   scale A_ij - sum_k c_k u_ki u_kj = centre + 2^exponent R_ij,    R_ii = 0.
/// A sample of rows sets the centre and the exponent, so that R has no large mean and the largest
/// entry of a typical row is near 1. Both are dyadic, so integers still add without rounding.
class Couplings {
 public:
  /// A row is read in pieces that stay in the first-level cache.
  static constexpr int kPiece = 512;

  /// `name` is for error messages. `offset` is the centre of a matrix too small to sample.
  Couplings(const MatrixView& matrix, std::string name, double scale, double offset = 0,
            std::span<const double> null_vectors = {}, std::span<const double> null_weights = {});

  [[nodiscard]] int size() const { return matrix_.n; }
  [[nodiscard]] double centre() const;
  [[nodiscard]] int exponent() const { return exponent_; }
  /// The largest |R_ij| of the sample. It is zero only if all of R is.
  [[nodiscard]] double sampled_peak() const { return sampled_peak_; }

  [[nodiscard]] double at(int i, int j) const;

  /// Calls use(entries, first column, count) on the pieces of row i, from column `from`.
  template <class Use>
  void visit_row(int i, int from, const Use& use) const {
    alignas(64) double piece[kPiece];
    for (int first = from; first < size(); first += kPiece) {
      const int count = std::min(kPiece, size() - first);
      read(i, first, count, piece);
      use(piece, first, count);
    }
  }

  /// field += multiplier * row i.
  void add_row(int i, double multiplier, std::span<double> field) const;
  /// R x, from one triangle.
  [[nodiscard]] std::vector<double> multiply(std::span<const double> x, Monitor& monitor) const;

  /// These two throw std::invalid_argument, naming the entry at fault.
  void require_finite(int row) const;
  /// `row_norms` sets the size of round-off for entries that are near zero.
  void require_symmetric(std::span<const float> row_norms, int threads, Monitor& monitor) const;

 private:
  struct RowSummary {
    double least, mean, greatest;
  };

  void read(int i, int first, int count, double* out) const;
  [[nodiscard]] double raw(int i, int j) const;
  [[nodiscard]] std::string describe(int i, int j) const;
  [[nodiscard]] std::vector<RowSummary> summarise(int rows) const;
  void normalise(double offset);

  MatrixView matrix_;
  bool transposed_;
  std::string name_;
  double scale_;
  double centre_ = 0;  // in units of 2^exponent, like scale_ and null_weights_
  int exponent_ = 0;
  double sampled_peak_ = 0;
  std::span<const double> null_vectors_;
  std::vector<double> null_weights_;
};

}  // namespace pmle::search
