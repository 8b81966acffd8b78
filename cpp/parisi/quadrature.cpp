#include "parisi/quadrature.hpp"

#include <algorithm>
#include <cmath>

#include "parisi/algebra.hpp"

namespace pmle::parisi {
namespace {

constexpr int kNodesPerPanel = 8;

/// Golub and Welsch: the Gauss rule of a measure from its Jacobi matrix.
void append_rule(const Matrix& jacobi, double mass, double centre, double radius, Law& rule) {
  const EigenDecomposition spectrum = eigen_decomposition(jacobi);
  for (Index i = 0; i < jacobi.rows(); ++i) {
    rule.atoms.push_back(centre + radius * spectrum.values[i]);
    rule.weights.push_back(mass * spectrum.vectors(0, i) * spectrum.vectors(0, i));
  }
}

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
  Matrix jacobi = Matrix::Zero(kNodesPerPanel, kNodesPerPanel);
  Vector previous = Vector::Zero(count);
  Vector current = weights.cwiseSqrt().normalized();
  Index size = 0;
  for (double coupling = 0;;) {
    Vector next = (atoms.array() - centre) / radius * current.array() - coupling * previous.array();
    jacobi(size, size) = next.dot(current);
    next -= jacobi(size, size) * current;
    coupling = next.norm();
    if (++size == kNodesPerPanel || coupling < 1e-8) break;
    jacobi(size, size - 1) = jacobi(size - 1, size) = coupling;
    previous = current;
    current = next / coupling;
  }
  append_rule(jacobi.topLeftCorner(size, size), weights.sum(), centre, radius, rule);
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
