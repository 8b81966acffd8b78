#pragma once
#include <span>

#include "search/totals.hpp"

namespace pmle::search {

/// The slope of the terms in the totals, in a form that local dynamics can follow.
///
/// A window, or a large negative mean, would block single moves and make parallel ones unstable.
/// So each is replaced by its augmented Lagrangian: a spring of chosen stiffness, and a multiplier
/// that learns the remaining force. At rest the two give the true force, whatever the stiffness.
class AugmentedLagrangian {
 public:
  /// `values` is the finite set that the dynamics moves on, or empty for an interval.
  AugmentedLagrangian(const TotalTerms& terms, int n, std::span<const double> values)
      : terms_(terms) {
    if (values.size() == 2) express_by_sum(n, values[0], values[1]);
    const double weight = terms.pair + terms.ridge - terms.quartic * chord_ * chord_;
    concave_ = std::min(weight, 0.0);
    convex_ = std::max(weight, 0.0);
  }

  Totals stiffness = {1, 1, 1, 1};  // of the springs; the dynamics sets it
  bool soft_quartic = false;        // whether the quartic term acts through the norm's spring
  Totals multiplier = {};
  Totals stretch = {};
  Totals slope = {};
  Totals curvature = {};  // of the springs, and of the quadratic in the sum

  void evaluate(const Totals& totals) {
    const double softened = soft_quartic ? std::max(terms_.quartic, 0.0) : 0;
    for (int k = 0; k < kTotals; ++k) {
      const double weight = k == kSum       ? concave_
                            : k == kNorm    ? -softened
                            : k == kOverlap ? -terms_.penalty
                                            : 0;
      const double convex = k == kSum ? convex_ : 0;
      const double linear = k == kSum       ? linear_
                            : k == kOverlap ? terms_.penalty * terms_.target
                                            : 0;
      const double spring = stiffness[k];
      double pull = -linear - convex * totals[k];
      stretch[k] = 0;
      curvature[k] = convex;
      if (weight != 0) {
        // The spring's far end rests where the true term would balance it.
        const double give = 1 / (spring - weight);
        stretch[k] = totals[k] - (multiplier[k] + linear + spring * totals[k]) * give;
        pull = multiplier[k] + spring * stretch[k];
        curvature[k] = spring * weight * give;
      }
      // It cannot leave the window. Held at an edge, it also hides a convex term of any size.
      const Range& window = terms_.windows[k];
      const double least = totals[k] - window.high, most = totals[k] - window.low;
      const bool high = pull < multiplier[k] + spring * least;
      if (high || pull > multiplier[k] + spring * most) {
        stretch[k] = high ? least : most;
        pull = multiplier[k] + spring * stretch[k];
        curvature[k] = -spring;
      }
      pull_[k] = pull;
      slope[k] = -pull;
    }
    const double sum = totals[kSum];
    const double per_pair = 2 * terms_.pair_square * TotalTerms::pairs(totals);
    slope[kSum] += per_pair * sum - per_pair * chord_ / 2;
    curvature[kSum] += per_pair + 2 * terms_.pair_square * sum * sum;
    if (two_valued_) return;
    slope[kNorm] -= (terms_.pair + per_pair) / 2 + (terms_.quartic - softened) * totals[kNorm];
  }

  /// Moves the multipliers this share of the way to the forces last evaluated.
  void learn(double share) {
    for (int k = 0; k < kTotals; ++k) multiplier[k] += share * (pull_[k] - multiplier[k]);
  }

  /// The weight of the terms that slope[] leaves out: quartic (x_i^4 - (change in norm)^2) / 2.
  [[nodiscard]] double site_quartic() const { return two_valued_ ? 0 : terms_.quartic; }

 private:
  /// On two values every function of x_i is affine, so the norm and the count follow the sum.
  /// Terms that would pull against each other through separate springs are merged.
  void express_by_sum(int n, double low, double high) {
    two_valued_ = true;
    const Totals at_low = site_totals(low, 0);
    const Totals rise = totals_change(low, high, 0);
    chord_ = low + high;
    linear_ = chord_ *
              (terms_.quartic * (n * low * high + (low * low + high * high) / 2) - terms_.pair / 2);
    for (const int k : {kNorm, kCount}) {
      Range& window = terms_.windows[k];
      if (window.bounded() && rise[k] != 0) {
        const auto sum_at = [&](double total) {
          return n * low + (total - n * at_low[k]) * rise[kSum] / rise[k];
        };
        const auto [least, most] = std::minmax({sum_at(window.low), sum_at(window.high)});
        Range& sums = terms_.windows[kSum];
        sums.low = std::max(sums.low, least);
        sums.high = std::max(sums.low, std::min(sums.high, most));
      }
      window = {};
    }
  }

  TotalTerms terms_;
  bool two_valued_ = false;
  double chord_ = 0;   // the slope of x^2 between two values
  double linear_ = 0;  // the terms in the sum: linear_ sum + (concave_ + convex_) sum^2 / 2
  double concave_ = 0;
  double convex_ = 0;
  Totals pull_ = {};
};

}  // namespace pmle::search
