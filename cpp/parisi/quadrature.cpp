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

void CoarseLaw::cover(Index first, Index last, const Smooth& smooth) {
  const auto append = [&](const Law& law, Index from, Index to) {
    rule_.atoms.insert(rule_.atoms.end(), law.atoms.begin() + from, law.atoms.begin() + to);
    rule_.weights.insert(rule_.weights.end(), law.weights.begin() + from, law.weights.begin() + to);
  };
  const auto atoms = law_.atoms.begin();
  if (last - first <= kNodesPerPanel) {
    append(law_, first, last);
  } else if (smooth(atoms[first], atoms[last - 1])) {
    auto [entry, fresh] = panels_.try_emplace({first, last});
    if (fresh) append_panel(law_, first, last - first, entry->second);
    append(entry->second, 0, std::ssize(entry->second.atoms));
  } else {
    const double centre = (atoms[first] + atoms[last - 1]) / 2;
    const Index middle = std::upper_bound(atoms + first + 1, atoms + last - 1, centre) - atoms;
    cover(first, middle, smooth);
    cover(middle, last, smooth);
  }
}

const Law& CoarseLaw::at(const Smooth& smooth) {
  rule_.atoms.clear();
  rule_.weights.clear();
  cover(0, std::ssize(law_.atoms), smooth);
  return rule_;
}

}  // namespace pmle::parisi
