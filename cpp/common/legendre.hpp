#pragma once
#include <array>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

namespace pmle {

/// Increasing nodes and their weights.
struct GaussRule {
  std::vector<double> nodes;
  std::vector<double> weights;
};

/// The Gauss-Legendre rule on [-1, 1] with 1 to 32 nodes, by Newton's method on the polynomial.
/// Eigen's eigenvalues of the Jacobi matrix would give the nodes a digit less.
inline const GaussRule& gauss_legendre(int nodes) {
  static const auto rules = [] {
    std::array<GaussRule, 33> all;
    for (int size = 1; size < std::ssize(all); ++size) {
      for (int i = 0; i < size; ++i) {
        double x = -std::cos(std::numbers::pi * (i + 0.75) / (size + 0.5));
        double slope = 0;
        for (int step = 0; step < 5; ++step) {
          double lower = 0;
          double value = 1;
          for (int degree = 1; degree <= size; ++degree) {
            lower = std::exchange(value,
                                  ((2 * degree - 1) * x * value - (degree - 1) * lower) / degree);
          }
          slope = size * (x * value - lower) / (x * x - 1);
          x -= value / slope;
        }
        all[size].nodes.push_back(x);
        all[size].weights.push_back(2 / ((1 - x * x) * slope * slope));
      }
    }
    return all;
  }();
  return rules[nodes];
}

}  // namespace pmle
