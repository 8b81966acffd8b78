#include "parisi/quadrature.hpp"

#include <algorithm>
#include <cmath>

#include "common/gauss_rules.hpp"
#include "parisi/algebra.hpp"

namespace pmle::parisi {
namespace {

constexpr int kNodesPerPanel = 8;

/// Appends the Gauss rule of `count` atoms of the law, by the Lanczos recurrence.
void append_panel(const Law& law, Index first, Index count, Law& rule) {
  const Eigen::Map<const Vector> atoms(&law.atoms[first], count);
  // A copy, since the order of Eigen's sum over a Map, and so its rounding, follows the address.
  const Vector weights = Eigen::Map<const Vector>(&law.weights[first], count);
  if (count <= kNodesPerPanel) {
    rule.atoms.insert(rule.atoms.end(), atoms.begin(), atoms.end());
    rule.weights.insert(rule.weights.end(), weights.begin(), weights.end());
    return;
  }
  const double centre = (atoms[0] + atoms[count - 1]) / 2;
  const double radius = atoms[count - 1] - centre;
  Vector diagonal(kNodesPerPanel);
  Vector subdiagonal(kNodesPerPanel - 1);
  Vector previous = Vector::Zero(count);
  Vector current = weights.cwiseSqrt().normalized();
  Index size = 0;
  for (double coupling = 0;;) {
    Vector next = (atoms.array() - centre) / radius * current.array() - coupling * previous.array();
    diagonal[size] = next.dot(current);
    next -= diagonal[size] * current;
    coupling = next.norm();
    if (++size == kNodesPerPanel || coupling < 1e-8) break;
    subdiagonal[size - 1] = coupling;
    previous = current;
    current = next / coupling;
  }
  const GaussRule panel =
      gauss_rule(diagonal.head(size), subdiagonal.head(size - 1), weights.sum());
  for (const double node : panel.nodes) rule.atoms.push_back(centre + radius * node);
  rule.weights.insert(rule.weights.end(), panel.weights.begin(), panel.weights.end());
}

}  // namespace

const Law& CoarseLaw::at(double width) {
  const Index count = std::ssize(law_.atoms);
  const double range = law_.atoms.back() - law_.atoms.front();
  if (count <= kNodesPerPanel || !(range < 1e6 * width)) return law_;
  const int depth = range <= width ? 0 : static_cast<int>(std::ceil(std::log2(range / width)));
  auto [entry, fresh] = by_depth_.try_emplace(depth);
  if (fresh) {
    const auto atoms = law_.atoms.begin();
    const double panel = std::ldexp(range, -depth) * (1 + 1e-9);
    for (Index first = 0; first < count;) {
      const Index last =
          std::upper_bound(atoms + first, atoms + count, atoms[first] + panel) - atoms;
      append_panel(law_, first, last - first, entry->second);
      first = last;
    }
  }
  return entry->second;
}

}  // namespace pmle::parisi
