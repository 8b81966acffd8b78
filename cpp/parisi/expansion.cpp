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

Vector Expansion::rise_changes(const Vector& step) const {
  Vector changes = step.tail(rise_units.size()).cwiseProduct(rise_units);
  if (idle_rise >= 0) changes[idle_rise] -= changes.sum();
  return changes;
}

Point Expansion::moved(const Vector& step) const {
  Point next = point;
  next.norm *= std::exp(units[kNorm] * step[kNorm]);
  next.mu += units[kMu] * step[kMu];
  for (int handle = 0; handle < kHandles; ++handle) {
    next.handles[handle] += units[kFirstHandle + handle] * step[kFirstHandle + handle];
  }
  if (ridged) {  // follow it to second order: M and v go as the root of S, and mu as S
    const auto bend = [&](double& moved, double before, double power) {
      const double growth = power * step[kNorm];
      moved = std::exp(growth) * (moved - growth * before);
    };
    bend(next.mu, point.mu, 1);
    for (int handle = 0; handle < kHandles; ++handle)
      bend(next.handles[handle], point.handles[handle], 0.5);
  }
  move_sizes(next.path.shares, step.data() + kFirstShare, true);
  auto& rises = next.path.rises;
  if (!next.path.meshed()) {
    move_sizes(rises, step.data() + first_rise(), warm);
    return next;
  }
  const Vector changes = rise_changes(step);
  for (Index i = 0; i < changes.size(); ++i) {
    rises[i] = rises[i] + changes[i] > 1e-12 * rises[i] ? rises[i] + changes[i] : 0;
  }
  if (warm) rescale(rises, to_vector(point.path.rises).sum());
  return next;
}

}  // namespace pmle::parisi
