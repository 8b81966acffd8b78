#include "operator/low_rank.hpp"

#include <numeric>

#include "operator/numeric.hpp"

namespace pmle {

LowRank LowRank::scaled(double factor) const {
  LowRank result = {offset * factor, vectors, weights, owned};
  for (double& weight : result.weights) weight *= factor;
  return result;
}

LowRank LowRank::plus(std::span<const double> u, double weight) const {
  const auto all = std::make_shared<std::vector<double>>(vectors.begin(), vectors.end());
  all->insert(all->end(), u.begin(), u.end());
  LowRank result = {offset, *all, weights, all};
  result.weights.push_back(weight);
  return result;
}

std::vector<double> LowRank::totals(std::span<const double> x) const {
  std::vector<double> sums = {std::reduce(x.begin(), x.end())};
  for (int k = 0; k < rank(); ++k) sums.push_back(dot(x, {vector(k), x.size()}));
  return sums;
}

std::vector<double> LowRank::row_squares(int n) const {
  // (L L)_ii = sum_k weights_k u_ki (L u_k)_i, where the offset's u is all ones.
  const std::vector<double> ones(n, 1.0);
  std::vector<double> squares(n);
  for (int k = -1; k < rank(); ++k) {
    const std::span<const double> u(k < 0 ? ones.data() : vector(k), n);
    const std::vector<double> sums = totals(u);
    const double weight = k < 0 ? offset : weights[k];
    for (int i = 0; i < n; ++i) squares[i] += weight * u[i] * field(i, sums);
  }
  for (int i = 0; i < n; ++i) squares[i] -= at(i, i) * at(i, i);
  return squares;
}

}  // namespace pmle
