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
      quantum_((high - low) / (style.levels - 1)),
      spread_(spread),
      position_(terrain.field.size(), anchor_),
      shown_(position_.size(), curved ? anchor_ : anchor_ - quantum_ / 2),
      velocity_(position_.size()),
      push_(position_.size()),
      jump_(position_.size()),
      moved_(position_.size()),
      changes_(position_.size()) {
  for (float& position : position_)
    position += style.scatter * spread * static_cast<float>(random.uniform() - 0.5);
}

/// Moves by the couplings and the spring. aim(i, position) adds the other terms to that move.
template <class Aim>
void Layer::move(const Fields& fields, float step, double left, const Aim& aim) {
  float* __restrict position = position_.data();
  float* __restrict velocity = velocity_.data();
  float* __restrict last_push = push_.data();
  float* __restrict jump = jump_.data();
  std::uint8_t* __restrict moved = moved_.data();
  const float* shown = shown_.data();
  const float* linear = fields.linear.data();
  const float* mobility = terrain_.mobility.data();
  const float spring = style_.spring(left);
  const float hardening = tame(style_.hardening / spread_ / spread_);
  const float anchor = anchor_, inertia = style_.inertia, damping = style_.damping;
  // Walls beyond the ends make a site slow to leave an end, which keeps most of them still.
  const float margin = style_.margin * std::min((high_ - low_) / 2, spread_);
  const float low = low_, high = high_, low_wall = low - margin, high_wall = high + margin;
  const float quantum = quantum_, per_quantum = 1 / quantum;
  const std::ptrdiff_t count = std::ssize(position_);
#pragma omp simd
  for (std::ptrdiff_t i = 0; i < count; ++i) {
    const float stretch = position[i] - anchor;
    const float push = mobility[i] * linear[i] - (spring + hardening * stretch * stretch) * stretch;
    const float kick = step * (push + damping * (push - last_push[i]));
    const float wanted = aim(i, position[i] + inertia * velocity[i] + kick);
    const float next = clip(wanted, low_wall, high_wall);
    last_push[i] = push;
    velocity[i] = next == wanted ? next - position[i] : 0;
    position[i] = next;
    const float distance = (clip(next, low, high) - shown[i]) * per_quantum;
    const float quanta = nearest_whole(limit_size(distance, kMostQuanta));
    jump[i] = quanta * quantum;
    moved[i] = quanta != 0;
  }
  std::fill(moved_.begin() + terrain_.model.n, moved_.end(), 0);
}

std::span<const Change> Layer::advance(const Fields& fields, const Forces& forces,
                                       const float* squares, float step, double left) {
  const float* quadratic = fields.quadratic.data();
  const float* mobility = terrain_.mobility.data();
  const float* truth = terrain_.truth.data();
  const float chord = low_ + high_;
  const float on_sum = tame(forces.slope[kSum] + forces.slope[kCount] * entering_);
  const float on_overlap = tame(forces.slope[kOverlap]);
  const float on_norm = tame(forces.slope[kNorm]);
  const float site_quartic = tame(forces.site_quartic());
  // Of x_i^2.
  const auto weight = [=](std::ptrdiff_t i) {
    return quadratic[i] + on_norm + site_quartic * squares[i];
  };
  const auto shift = [=](std::ptrdiff_t i, float square_weight) {
    return step * mobility[i] * (on_sum + on_overlap * truth[i] + square_weight * chord);
  };
  if (curved_) {
    refine_quantum(left);
    move(fields, step, left, [=](std::ptrdiff_t i, float position) {
      // A convex x^2 term acts through the chord. A concave one is stepped implicitly.
      const float concave = (weight(i) - std::abs(weight(i))) / 2;
      return (position + shift(i, weight(i) - concave)) / (1 - 2 * step * mobility[i] * concave);
    });
  } else if (terrain_.model.plain()) {
    move(fields, step, left, [](std::ptrdiff_t, float position) { return position; });
  } else {
    move(fields, step, left,
         [=](std::ptrdiff_t i, float position) { return position + shift(i, weight(i)); });
  }
  return collect();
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
