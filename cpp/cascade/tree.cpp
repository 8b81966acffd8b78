#include "cascade/tree.hpp"

#include <algorithm>
#include <cmath>

namespace pmle::cascade {
namespace {

/// log(G) / L for G gamma-distributed with shape rate / L, by Marsaglia and Tsang's method.
/// Small shapes go through G(a) = G(a + 1) U^(1/a), in logs, where G itself would underflow.
double gamma_energy(double rate, double inverse_temperature, Random& random) {
  const double shape = rate / inverse_temperature;
  const double boost = shape < 1 ? std::log(random.uniform()) / rate : 0;
  if (inverse_temperature == kInfinity) return boost;
  const double d = shape + (shape < 1 ? 2.0 : -1.0) / 3;
  const double c = 1 / std::sqrt(9 * d);
  for (;;) {
    const double z = random.normal();
    const double root = 1 + c * z;
    if (root <= 0) continue;
    const double cube = root * root * root;
    const double u = random.uniform();
    if (u < 1 - 0.0331 * z * z * z * z ||
        std::log(u) < z * z / 2 + d * (1 - cube + std::log(cube))) {
      return boost + std::log(d * cube) / inverse_temperature;
    }
  }
}

}  // namespace

Tree::Tree(std::span<const Level> levels, double inverse_temperature)
    : levels_(levels), inverse_temperature_(inverse_temperature), layers_(levels.size() + 1) {
  layers_.front() = {{0}, {0.0}, {0.0}, {-kInfinity}};
}

void Tree::grow(std::size_t depth, std::span<const double> scores, std::uint32_t states,
                Random& random) {
  const double height = levels_[depth].height;
  const double best = std::ranges::max(scores);
  claims_.resize(scores.size());
  double total = 0;
  for (std::size_t node = 0; node < scores.size(); ++node) {
    total += claims_[node] = std::exp(height * (scores[node] - best));
  }
  Layer& layer = layers_[depth + 1];
  layer.parents.clear();
  for (auto* column : {&layer.energies, &layer.shares, &layer.leftovers}) column->clear();
  const double dealt = height > 0 ? states / total : 0;
  for (std::uint32_t node = 0; node < scores.size(); ++node) {
    add_children(depth, node, 1 + static_cast<std::uint32_t>(dealt * claims_[node]), random);
  }
}

void Tree::add_children(std::size_t depth, std::uint32_t parent, std::uint32_t count,
                        Random& random) {
  const double cold = inverse_temperature_;
  const double height = levels_[depth].height;
  const double height_above = depth > 0 ? levels_[depth - 1].height : 0;
  Layer& layer = layers_[depth + 1];
  double leftover = 0;
  for (std::uint32_t child = 1; child <= count; ++child) {
    // The child takes a Beta(1 - zeta, child zeta - zeta') part of what is left.
    const double taken = cold < kInfinity ? gamma_energy(cold - height, cold, random) : 0;
    const double left =
        height > 0 ? gamma_energy(child * height - height_above, cold, random) : -kInfinity;
    const double whole = soft_maximum(taken, left, cold);
    const double share = leftover + (taken - whole);
    leftover += left - whole;
    layer.parents.push_back(parent);
    layer.energies.push_back(layers_[depth].energies[parent] + share);
    layer.shares.push_back(share);
    layer.leftovers.push_back(leftover);
  }
}

void Tree::grow_all(std::uint32_t states, Random& random) {
  for (std::size_t depth = 0; depth < levels_.size(); ++depth) {
    grow(depth, layers_[depth].energies, states, random);
  }
}

}  // namespace pmle::cascade
