#include "search/layer.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace pmle::search {

Layer::Layer(const Terrain& terrain, const Style& style, float low, float high, bool curved,
             float spread, Random& random)
    : terrain_(terrain),
      style_(style),
      low_(low),
      high_(high),
      curved_(curved),
      anchor_(curved ? clip(0.0F, low, high) : (low + high) / 2),
      entering_(curved ? 0 : totals_change(low, high, 0)[kCount] / (high - low)),
      quantum_((high - low) / (style.signs ? 1 : 4)),
      spread_(spread),
      position_(terrain.field.size(), anchor_),
      shown_(position_.size(), style.signs ? low : anchor_),
      velocity_(position_.size()),
      aim_(position_.size()),
      jump_(position_.size()),
      moved_(position_.size()),
      changes_(position_.size()) {
  for (float& position : position_) position += spread * static_cast<float>(random.uniform() - 0.5);
}

std::span<const Change> Layer::advance(const Fields& fields, const Forces& forces,
                                       const float* squares, float step, double left) {
  const double excess = (style_.first_spring - style_.last_spring) * std::pow(left, style_.fading);
  accelerate(fields, forces, squares, step, style_.last_spring + excess);
  if (curved_) refine_quantum(left);
  move();
  return collect();
}

/// Sets where each particle would go if there were no walls.
void Layer::accelerate(const Fields& fields, const Forces& forces, const float* squares, float step,
                       float spring) {
  float* __restrict aim = aim_.data();
  const float* position = position_.data();
  const float* velocity = velocity_.data();
  const float* linear = fields.linear.data();
  const float* quadratic = fields.quadratic.data();
  const float* mobility = terrain_.mobility.data();
  const float* truth = terrain_.truth.data();
  const float chord = low_ + high_, anchor = anchor_, inertia = style_.inertia;
  const float on_sum = tame(forces.slope[kSum] + forces.slope[kCount] * entering_);
  const float on_overlap = tame(forces.slope[kOverlap]);
  const float on_norm = tame(forces.slope[kNorm]);
  const float site_quartic = tame(forces.site_quartic());
  const std::ptrdiff_t count = std::ssize(position_);
  const auto pushed = [=](std::ptrdiff_t i, float force) {
    const float push = mobility[i] * force - spring * (position[i] - anchor);
    return position[i] + inertia * velocity[i] + step * push;
  };
  const auto slope = [=](std::ptrdiff_t i) { return linear[i] + on_sum + on_overlap * truth[i]; };
  const auto weight = [=](std::ptrdiff_t i) {
    return quadratic[i] + on_norm + site_quartic * squares[i];
  };
  if (terrain_.model.plain()) {
#pragma omp simd
    for (std::ptrdiff_t i = 0; i < count; ++i) aim[i] = pushed(i, linear[i]);
  } else if (!curved_) {
#pragma omp simd
    for (std::ptrdiff_t i = 0; i < count; ++i) aim[i] = pushed(i, slope(i) + weight(i) * chord);
  } else {
#pragma omp simd
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      // A convex x^2 term acts through the chord. A concave one is stepped implicitly.
      const float concave = (weight(i) - std::abs(weight(i))) / 2;
      aim[i] = pushed(i, slope(i) + (weight(i) - concave) * chord) /
               (1 - 2 * step * mobility[i] * concave);
    }
  }
}

/// The quantum follows the spread of the positions down, by halves, which keeps the ends on it.
void Layer::refine_quantum(double left) {
  const float* position = position_.data();
  const float anchor = anchor_;
  const std::ptrdiff_t count = terrain_.model.n;
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::ptrdiff_t i = 0; i < count; ++i) sum += (position[i] - anchor) * (position[i] - anchor);
  spread_ = std::max({std::sqrt(sum / terrain_.model.n), 0.95F * spread_, 1e-12F});
  const double reach = std::max(high_ - anchor, anchor - low_);
  const double share = 0.14 + 0.4 * left;
  quantum_ = std::ldexp(reach, std::ilogb(std::min(share * spread_ / reach, 0.5)));
}

void Layer::move() {
  float* __restrict position = position_.data();
  float* __restrict velocity = velocity_.data();
  float* __restrict jump = jump_.data();
  std::uint8_t* __restrict moved = moved_.data();
  const float* aim = aim_.data();
  const float* shown = shown_.data();
  // Walls beyond the ends make a site slow to leave an end, which keeps most of them still.
  const float margin = style_.margin * std::min((high_ - low_) / 2, spread_);
  const float low = low_, high = high_, low_wall = low - margin, high_wall = high + margin;
  const float quantum = quantum_, per_quantum = 1 / quantum;
  const std::ptrdiff_t count = std::ssize(position_);
#pragma omp simd
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    const float next = clip(aim[i], low_wall, high_wall);
    velocity[i] = next == aim[i] ? next - position[i] : 0;
    position[i] = next;
    const float distance = (clip(next, low, high) - shown[i]) * per_quantum;
    const float quanta = nearest_whole(limit_size(distance, kMostQuanta));
    jump[i] = quanta * quantum;
    moved[i] = quanta != 0;
  }
  std::fill(moved_.begin() + terrain_.model.n, moved_.end(), 0);
}

/// The sites that moved. A multiplication packs eight flags into a byte.
std::span<const Change> Layer::collect() {
  Change* next = changes_.data();
  for (int first = 0; first < terrain_.model.n; first += kLine) {
    std::uint64_t mask = 0;
    for (int part = 0; part < kLine; part += 8) {
      std::uint64_t flags = 0;
      std::memcpy(&flags, &moved_[first + part], 8);
      mask |= (flags * 0x0102040810204080 >> 56) << part;
    }
    for (; mask != 0; mask &= mask - 1) {
      const int i = first + std::countr_zero(mask);
      *next++ = {i, jump_[i]};
      shown_[i] += jump_[i];
    }
  }
  return {changes_.data(), next};
}

}  // namespace pmle::search
