#include "cascade/table.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <stdexcept>

namespace pmle::cascade {
namespace {

constexpr std::size_t kMaxPieces = 100'000;
constexpr double kNarrowest = 512 * std::numeric_limits<double>::epsilon();

/// The Chebyshev-Lobatto points, and the map from values there to coefficients.
struct Chebyshev {
  Panel points;
  Eigen::Matrix<double, kNodes, kNodes> transform;

  Chebyshev() {
    constexpr int kDegree = kNodes - 1;
    const auto halved_at_ends = [](int i) { return i % kDegree == 0 ? 0.5 : 1.0; };
    for (int j = 0; j < kNodes; ++j) {
      points[j] = std::cos(std::numbers::pi * j / kDegree);
      for (int k = 0; k < kNodes; ++k) {
        const double angle = std::numbers::pi * (j * k % (2 * kDegree)) / kDegree;
        transform(k, j) = 2 * halved_at_ends(j) * halved_at_ends(k) * std::cos(angle) / kDegree;
      }
    }
  }
};

}  // namespace

Table::Table(const std::function<double(double)>& function, const std::vector<double>& edges,
             double tolerance, Monitor& monitor)
    : edges_{edges.front()} {
  for (const double edge : edges) {
    if (edge > edges_.back()) extend_to(edge, function, tolerance, monitor);
  }
}

void Table::extend_to(double high, const std::function<double(double)>& function, double tolerance,
                      Monitor& monitor) {
  static const Chebyshev chebyshev;
  monitor.poll();
  const double low = edges_.back();
  const double middle = (low + high) / 2;
  Panel values;
  for (int j = 0; j < kNodes; ++j)
    values[j] = function(middle + (high - middle) * chebyshev.points[j]);
  if (!values.isFinite().all()) throw std::overflow_error("the cascade's energies overflow");
  const Panel series = chebyshev.transform.lazyProduct(values.matrix());
  const double tail = series.tail<3>().abs().maxCoeff();
  const bool can_halve = high - low > kNarrowest * std::abs(middle);
  if (tail > tolerance && can_halve) {
    if (series_.size() > kMaxPieces)
      throw std::overflow_error("the cascade's recursion cannot be resolved in float64");
    extend_to(middle, function, tolerance, monitor);
    extend_to(high, function, tolerance, monitor);
    return;
  }
  edges_.push_back(high);
  series_.push_back(series);
  error_ = std::max(error_, tail);
}

std::size_t Table::piece_at(double y) const {
  return std::upper_bound(edges_.begin() + 1, edges_.end() - 1, y) - (edges_.begin() + 1);
}

}  // namespace pmle::cascade
