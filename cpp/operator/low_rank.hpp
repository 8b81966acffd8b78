#pragma once
#include <memory>
#include <span>
#include <vector>

namespace pmle {

/// L_ij = offset + sum_k weights_k u_ki u_kj, with the u_k as the rows of `vectors`.
///
/// L x depends on x only through the totals, sum_j x_j and then each u_k . x. Whoever moves x
/// keeps those, so a move and an entry of L x each cost O(rank).
struct LowRank {
  double offset = 0;
  std::span<const double> vectors = {};  // rank x n
  std::vector<double> weights = {};
  std::shared_ptr<const std::vector<double>> owned = {};  // the vectors, unless they are borrowed

  [[nodiscard]] int rank() const { return static_cast<int>(weights.size()); }
  [[nodiscard]] bool empty() const { return offset == 0 && weights.empty(); }
  [[nodiscard]] const double* vector(int k) const {
    return vectors.data() + k * (vectors.size() / weights.size());
  }
  [[nodiscard]] LowRank scaled(double factor) const;
  /// With the further term weight u_i u_j.
  [[nodiscard]] LowRank plus(std::span<const double> u, double weight) const;

  [[nodiscard]] double at(int i, int j) const {
    double entry = offset;
    for (int k = 0; k < rank(); ++k) entry += weights[k] * (vector(k)[i] * vector(k)[j]);
    return entry;
  }

  [[nodiscard]] std::vector<double> totals(std::span<const double> x) const;
  /// Updates the totals as x_i grows by `amount`.
  void move(int i, double amount, std::span<double> totals) const {
    totals[0] += amount;
    for (int k = 0; k < rank(); ++k) totals[k + 1] += amount * vector(k)[i];
  }
  /// (L x)_i, the diagonal included.
  [[nodiscard]] double field(int i, std::span<const double> totals) const {
    double sum = offset * totals[0];
    for (int k = 0; k < rank(); ++k) sum += weights[k] * totals[k + 1] * vector(k)[i];
    return sum;
  }

  /// sum_{j != i} L_ij^2 for each of the n rows.
  [[nodiscard]] std::vector<double> row_squares(int n) const;
};

}  // namespace pmle
