#include "parisi/expansion.hpp"

#include <cmath>
#include <numeric>

namespace pmle::parisi {
namespace {

void move_sizes(std::vector<double>& sizes, const double* step, bool conserved) {
  const double before = std::reduce(sizes.begin(), sizes.end());
  for (double& size : sizes) size *= std::exp(*step++);
  if (conserved) rescale(sizes, before);
}

}  // namespace

void rescale(std::vector<double>& sizes, double sum) {
  const double factor = sum / std::reduce(sizes.begin(), sizes.end());
  for (double& size : sizes) size *= factor;
}

std::vector<double> Path::variables() const {
  std::vector<double> variables = rises;
  for (std::size_t i = 1; i < rises.size() && !monotone; ++i)
    variables[i] = std::max(variables[i - 1] + rises[i], 0.0);
  return variables;
}

Vector Expansion::rise_changes(const Vector& step) const {
  Vector changes = step.tail(rise_units.size()).cwiseProduct(rise_units);
  if (idle_rise >= 0) changes[idle_rise] -= changes.sum();
  return changes;
}

Expansion::Moments Expansion::moment_changes(const Vector& step) const {
  Moments changes = Moments::Zero();
  changes.head(moment_gradients.rows()) = moment_gradients.lazyProduct(step);
  return changes;
}

Point Expansion::moved(const Vector& step) const {
  Point next = point;
  next.norm *= std::exp(units[kNorm] * step[kNorm]);
  next.mu += units[kMu] * step[kMu];
  for (int dual = 0; dual < kDuals; ++dual) {
    next.duals[dual] += units[kFirstDual + dual] * step[kFirstDual + dual];
  }
  if (ridged) {  // follow it to second order: M and v go as the root of S, and mu as S
    const auto bend = [&](double& moved, double before, double power) {
      const double growth = power * step[kNorm];
      moved = std::exp(growth) * (moved - growth * before);
    };
    bend(next.mu, point.mu, 1);
    for (int dual = 0; dual < kDuals; ++dual)
      bend(next.duals[dual], point.duals[dual], dual < kSquare ? 0.5 : 1);
  }
  move_sizes(next.path.shares, step.data() + kFirstShare, true);
  auto& rises = next.path.rises;
  if (!next.path.meshed()) {
    move_sizes(rises, step.data() + first_rise(), warm);
    return next;
  }
  const Vector changes = rise_changes(step);
  rises = point.path.variables();
  for (Index i = 0; i < changes.size(); ++i) {
    rises[i] = rises[i] + changes[i] > 1e-12 * rises[i] ? rises[i] + changes[i] : 0;
  }
  if (!point.path.monotone) std::adjacent_difference(rises.begin(), rises.end(), rises.begin());
  if (warm) rescale(rises, to_vector(point.path.rises).sum());
  return next;
}

}  // namespace pmle::parisi
