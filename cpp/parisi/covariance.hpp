#pragma once
#include <cmath>
#include <utility>
#include <vector>

namespace pmle::parisi {

/// The t in [0, end] at which an increasing function reaches a value. Eigen has no root finder.
template <class Function>
double increasing_root(double value, double end, const Function& function) {
  double low = 0;
  for (int i = 0; i < 60; ++i) (function((low + end) / 2) < value ? low : end) = (low + end) / 2;
  return end;
}

/// xi(q) = sum of coefficient q^power. A matrix has xi = b1 q^2 / 2.
struct Covariance {
  std::vector<std::pair<int, double>> monomials;

  /// The derivative of the given order at q.
  [[nodiscard]] double at(int order, double q) const {
    return sum(order, [q](int power) {
      double product = 1;
      for (int i = 0; i < power; ++i) product *= q;
      return product;
    });
  }

  /// at(order, q + width) - at(order, q), which stays accurate when the width is tiny.
  [[nodiscard]] double increment(int order, double q, double width) const {
    return sum(order, [q, width](int power) {
      double difference = 0;
      double product = 1;
      for (int i = 0; i < power; ++i) {
        difference = difference * (q + width) + product * width;
        product *= q;
      }
      return difference;
    });
  }

  /// The increment of theta = q xi' - xi, which is the integral of t xi''(t).
  [[nodiscard]] double theta_increment(double q, double width) const {
    return (q + width) * increment(1, q, width) + (width * at(1, q) - increment(0, q, width));
  }

  /// Bounds the noise's maximum per site over all vectors of squared norm S.
  [[nodiscard]] double energy(double norm) const { return std::sqrt(norm * at(1, norm)); }

 private:
  template <class Power>
  [[nodiscard]] double sum(int order, const Power& raised) const {
    double total = 0;
    for (auto [power, coefficient] : monomials) {
      for (int i = 0; i < order; ++i) coefficient *= power - i;
      if (power >= order) total += coefficient * raised(power - order);
    }
    return total;
  }
};

}  // namespace pmle::parisi
