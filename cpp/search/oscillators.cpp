#include "search/oscillators.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace pmle::search {

Oscillators::Oscillators(const SiteScales& scales, const BifurcationParameters& parameters,
                         float low, float high, bool curved, float spread, Random& random)
    : scales_(scales),
      parameters_(parameters),
      low_(low),
      high_(high),
      curved_(curved),
      anchor_(curved ? clip(0.0F, low, high) : (low + high) / 2),
      entering_(curved ? 0 : totals_change(low, high, 0)[kCount] / (high - low)),
      quantum_((high - low) / (parameters.levels - 1)),
      spread_(spread),
      position_(scales.field.size(), anchor_),
      shown_(position_.size(), curved ? anchor_ : anchor_ - quantum_ / 2),
      velocity_(position_.size()),
      push_(position_.size()),
      jump_(position_.size()),
      toll_(position_.size()),
      moved_(position_.size()),
      changes_(position_.size()) {
  for (float& position : position_)
    position += parameters.scatter * spread * static_cast<float>(random.uniform() - 0.5);
  const Space& space = scales.hamiltonian.space;
  for (int i = 0; space.penalised() && (space.interval || !curved) && i < scales.hamiltonian.n;
       ++i) {
    const double rise = space.cost(i, space.nearest(high)) - space.cost(i, space.nearest(low));
    toll_[i] = to_float(curved ? *space.costs_of(i) : rise / (high - low));
  }
}

std::span<const Change> Oscillators::lean_towards(std::span<const double> x) {
  constexpr float kLean = 0.8F;
  for (std::size_t i = 0; i < x.size(); ++i) {
    position_[i] = clip(position_[i] + (x[i] > anchor_ ? kLean : -kLean) * spread_, low_, high_);
    jump_[i] = nearest_whole((position_[i] - shown_[i]) / quantum_) * quantum_;
    moved_[i] = static_cast<std::uint8_t>(jump_[i] != 0);
  }
  return collect();
}

/// Moves by the couplings and the spring. aim(i, position, quadratic field) adds the other terms.
template <class Aim>
void Oscillators::move(Fields& fields, float step, double left, const Aim& aim) {
  float* __restrict position = position_.data();
  float* __restrict velocity = velocity_.data();
  float* __restrict last_push = push_.data();
  float* __restrict jump = jump_.data();
  std::uint8_t* __restrict moved = moved_.data();
  const float* shown = shown_.data();
  const float* mobility = scales_.mobility.data();
  const float spring = parameters_.spring(left);
  const float hardening = to_float(parameters_.hardening / spread_ / spread_);
  const float anchor = anchor_, inertia = parameters_.inertia, damping = parameters_.damping;
  // Walls beyond the ends make a site slow to leave an end, which keeps most of them still.
  const float margin = parameters_.margin * std::min((high_ - low_) / 2, spread_);
  const float low = low_, high = high_, low_wall = low - margin, high_wall = high + margin;
  const float quantum = quantum_, per_quantum = 1 / quantum;
  const int sites = static_cast<int>(position_.size());
  for (int first = 0; first < sites; first += FastField::kBlock) {
    const int count = std::min(FastField::kBlock, sites - first);
    const float* linear = fields.linear.read(first, count);
    const float* quadratic = fields.quadratic.read(first, count);
#pragma omp simd
    for (std::ptrdiff_t j = 0; j < count; ++j) {
      const std::ptrdiff_t i = first + j;
      const float stretch = position[i] - anchor;
      const float push =
          mobility[i] * linear[j] - (spring + hardening * stretch * stretch) * stretch;
      const float kick = step * (push + damping * (push - last_push[i]));
      const float wanted = aim(i, position[i] + inertia * velocity[i] + kick, quadratic[j]);
      const float next = clip(wanted, low_wall, high_wall);
      last_push[i] = push;
      velocity[i] = next == wanted ? next - position[i] : 0;
      position[i] = next;
      const float distance = (clip(next, low, high) - shown[i]) * per_quantum;
      const float quanta = nearest_whole(limit_size(distance, kMostQuanta));
      jump[i] = quanta * quantum;
      moved[i] = quanta != 0;
    }
  }
  std::fill(moved_.begin() + scales_.hamiltonian.n, moved_.end(), 0);
}

std::span<const Change> Oscillators::advance(Fields& fields, const AugmentedLagrangian& lagrangian,
                                             const float* squares, float step, double left) {
  const float* mobility = scales_.mobility.data();
  const float* truth = scales_.truth.data();
  const float* toll = toll_.data();
  const float chord = low_ + high_;
  const float on_sum = to_float(lagrangian.slope[kSum] + lagrangian.slope[kCount] * entering_);
  const float on_overlap = to_float(lagrangian.slope[kOverlap]);
  const float on_norm = to_float(lagrangian.slope[kNorm]);
  const float site_quartic = to_float(lagrangian.site_quartic());
  // Of x_i^2.
  const auto weight = [=](std::ptrdiff_t i, float quadratic) {
    return quadratic + on_norm + site_quartic * squares[i];
  };
  const auto shift = [=](std::ptrdiff_t i, float square_weight) {
    return step * mobility[i] * (on_sum + on_overlap * truth[i] + square_weight * chord);
  };
  if (curved_) {
    refine_quantum(left);
    // The penalty sets in slowly, or it would hold the small first positions at 0.
    const auto onset = static_cast<float>(step * (1 - left) * (1 - left));
    move(fields, step, left, [=](std::ptrdiff_t i, float position, float quadratic) {
      // A convex x^2 term acts through the chord. A concave one is stepped implicitly.
      const float whole = weight(i, quadratic);
      const float concave = (whole - std::abs(whole)) / 2;
      const float moved = position + shift(i, whole - concave);
      const float shrunk = moved - limit_size(moved, onset * mobility[i] * toll[i]);
      return shrunk / (1 - 2 * step * mobility[i] * concave);
    });
  } else if (scales_.hamiltonian.plain()) {
    move(fields, step, left, [](std::ptrdiff_t, float position, float) { return position; });
  } else {
    move(fields, step, left, [=](std::ptrdiff_t i, float position, float quadratic) {
      return position + shift(i, weight(i, quadratic)) - step * mobility[i] * toll[i];
    });
  }
  return collect();
}

/// The quantum follows the spread of the positions down, by halves, which keeps the ends on it.
void Oscillators::refine_quantum(double left) {
  const float* position = position_.data();
  const float anchor = anchor_;
  const std::ptrdiff_t count = scales_.hamiltonian.n;
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::ptrdiff_t i = 0; i < count; ++i) sum += (position[i] - anchor) * (position[i] - anchor);
  spread_ = std::max({std::sqrt(sum / scales_.hamiltonian.n), 0.95F * spread_, 1e-12F});
  const double reach = std::max(high_ - anchor, anchor - low_);
  const double share = 0.14 + 0.4 * left;
  quantum_ = std::ldexp(reach, std::ilogb(std::min(share * spread_ / reach, 0.5)));
}

/// The sites that moved. A multiplication packs eight flags into a byte.
std::span<const Change> Oscillators::collect() {
  Change* next = changes_.data();
  for (int first = 0; first < scales_.hamiltonian.n; first += kLine) {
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
