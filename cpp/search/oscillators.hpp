#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "search/dynamics.hpp"
#include "search/lagrangian.hpp"

namespace pmle::search {

/// One particle for each site, moving between two walls and held towards an anchor by a spring:
///   push = mobility force - spring (position - anchor),
///   velocity <- inertia velocity + step (push + damping (push - last push)).
/// The fields see only `shown`, a coarse copy of the positions, of which few change in one step.
///
/// A straight layer spans the gap between two neighbouring values. Its position stands for a
/// mixture of them, so x^2 follows their chord. A curved layer spans an interval, with the true
/// x^2.
class Oscillators {
 public:
  /// The particles start within `spread` of the anchor.
  Oscillators(const SiteScales& scales, const BifurcationParameters& parameters, float low,
              float high, bool curved, float spread, Random& random);

  /// Moves each particle of a straight layer most of the way to the wall on the side of x_i, and
  /// returns the changes in `shown`.
  std::span<const Change> lean_towards(std::span<const double> x);

  /// Takes one step, with `left` of the run to go, and returns the changes in `shown`.
  /// `squares` holds each site's x^2.
  std::span<const Change> advance(Fields& fields, const AugmentedLagrangian& lagrangian,
                                  const float* squares, float step, double left);

  /// How the totals change as one site's `shown` goes from `from` to `to`.
  [[nodiscard]] Totals rise(float from, float to, float truth) const {
    const float amount = to - from;
    return {amount, amount * (curved_ ? from + to : low_ + high_), amount * entering_,
            amount * truth};
  }
  [[nodiscard]] float shown(int i) const { return shown_[i]; }
  [[nodiscard]] float position(int i) const { return position_[i]; }
  /// Every change is a whole multiple of this.
  [[nodiscard]] float quantum() const { return quantum_; }
  /// The root mean square of position - anchor; on a straight layer, half its width.
  [[nodiscard]] float spread() const { return spread_; }

 private:
  void refine_quantum(double left);
  template <class Aim>
  void move(Fields& fields, float step, double left, const Aim& aim);
  std::span<const Change> collect();

  const SiteScales& scales_;
  BifurcationParameters parameters_;
  float low_, high_;
  bool curved_;
  float anchor_;
  float entering_;  // the slope of [x != 0]
  float quantum_;
  float spread_;
  Aligned<float> position_, shown_, velocity_, push_, jump_;
  Aligned<float> toll_;  // the penalty's slope along a straight layer, or in |x| on a curved one
  Aligned<std::uint8_t> moved_;
  std::vector<Change> changes_;
};

}  // namespace pmle::search
