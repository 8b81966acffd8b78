#pragma once
#include <Eigen/Core>
#include <cmath>
#include <numbers>

namespace pmle::cascade {

inline constexpr int kNodes = 16;
/// One number for each node of a panel.
using Panel = Eigen::Array<double, kNodes, 1>;

/// The Gauss-Legendre rule on [-1, 1].
struct GaussLegendre {
  Panel nodes;
  Panel weights;

  GaussLegendre() {
    nodes = (std::numbers::pi * (Panel::LinSpaced(0, kNodes - 1) + 0.75) / (kNodes + 0.5)).cos();
    for (int iteration = 0; iteration < 6; ++iteration) {  // Newton on the Legendre polynomial
      Panel previous = Panel::Ones();
      Panel current = nodes;
      for (int degree = 2; degree <= kNodes; ++degree) {
        previous = ((2 * degree - 1) * nodes * current - (degree - 1) * previous) / degree;
        previous.swap(current);
      }
      const Panel slope = kNodes * (previous - nodes * current) / (1 - nodes.square());
      weights = 2 / ((1 - nodes.square()) * slope.square());
      nodes -= current / slope;
    }
  }
};

inline const GaussLegendre& gauss_legendre() {
  static const GaussLegendre rule;
  return rule;
}

}  // namespace pmle::cascade
