#pragma once
#include <cmath>
#include <span>
#include <vector>

#include "common/random.hpp"
#include "operator/numeric.hpp"

// Arithmetic on one number for each row.
namespace pmle {

/// entry(0), ..., entry(n - 1).
template <class Entry>
std::vector<double> generated(std::ptrdiff_t n, const Entry& entry) {
  std::vector<double> values(n);
  for (std::ptrdiff_t i = 0; i < n; ++i) values[i] = entry(i);
  return values;
}

/// term(0) + ... + term(n - 1).
template <class Term>
double sum_over(std::ptrdiff_t n, const Term& term) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::ptrdiff_t i = 0; i < n; ++i) sum += term(i);
  return sum;
}

inline double total(std::span<const double> values) {
  return sum_over(std::ssize(values), [&](auto i) { return values[i]; });
}

inline double mean_of(std::span<const double> values) { return total(values) / values.size(); }

inline double variance_of(std::span<const double> values) {
  const double mean = mean_of(values);
  return sum_over(std::ssize(values), [&](auto i) { return std::pow(values[i] - mean, 2); }) /
         values.size();
}

inline std::vector<double> multiplied(std::vector<double> values, double factor) {
  for (double& value : values) value *= factor;
  return values;
}

inline std::vector<double> multiplied(std::vector<double> values, std::span<const double> factors) {
  for (std::size_t i = 0; i < values.size(); ++i) values[i] *= factors[i];
  return values;
}

/// 1 / sqrt(value), and 0 where the value is not positive.
inline std::vector<double> inverse_roots(std::vector<double> values) {
  for (double& value : values) value = value > 0 ? 1 / std::sqrt(value) : 0;
  return values;
}

/// Of length 1, unless it is 0.
inline std::vector<double> normalised(std::vector<double> values) {
  const double length = std::sqrt(dot(values, values));
  return multiplied(std::move(values), length > 0 ? 1 / length : 1);
}

inline std::vector<double> normal_vector(int n, Random& random) {
  return generated(n, [&](auto) { return random.normal(); });
}

/// The vectors that are orthogonal to some given ones.
class Complement {
 public:
  Complement() = default;
  explicit Complement(std::vector<std::vector<double>> vectors) {
    for (std::vector<double>& vector : vectors) {
      vector = projected(normalised(std::move(vector)));
      if (dot(vector, vector) > 1e-12) basis_.push_back(normalised(std::move(vector)));
    }
  }

  [[nodiscard]] std::vector<double> projected(std::vector<double> x) const {
    for (const std::vector<double>& unit : basis_) {
      const double along = dot(unit, x);
      for (std::size_t i = 0; i < x.size(); ++i) x[i] -= along * unit[i];
    }
    return x;
  }

 private:
  std::vector<std::vector<double>> basis_;
};

}  // namespace pmle
