#pragma once
#include <limits>
#include <span>
#include <vector>

#include "tensor/weights.hpp"

namespace pmle::tensor {

/// Weights as the searches and the enumeration take them: choose k vertices so that `score`, the
/// sum of the weights within them, is largest.
///
/// - Weights are integers that fill 62 bits, so sums do not depend on their order, ties are exact,
///   and a bound needs no allowance for rounding.
/// - The largest weight of each size is shifted to 0, which changes every score alike.
/// - Where the support is more than half of the vertices, its complement is what is chosen.
class Problem {
 public:
  /// Weights below `floor` are raised to it.
  Problem(const Weights& source, Monitor& monitor,
          double floor = -std::numeric_limits<double>::infinity());

  [[nodiscard]] int p() const { return subsets_.p(); }
  [[nodiscard]] int k() const { return k_; }
  [[nodiscard]] int order() const { return subsets_.order(); }
  [[nodiscard]] const Subsets& subsets() const { return subsets_; }
  [[nodiscard]] const Storage<Index>& weights() const { return weights_; }
  [[nodiscard]] Index lightest() const { return lightest_; }  // of the largest sets' weights
  [[nodiscard]] bool complemented() const { return complemented_; }

  /// For an increasing choice. No score is above 0.
  [[nodiscard]] Index score(SetView choice) const;
  /// <Y, x^(x)d> for a choice with this score, and its change with each unit of score.
  [[nodiscard]] double value(Index score) const;
  [[nodiscard]] double unit() const { return unit_; }

  /// Turns an increasing choice into its support, and a support into its choice.
  [[nodiscard]] Set translate(SetView set) const;

  /// Ties go to the support that comes first in dictionary order.
  [[nodiscard]] bool prefers(int vertex, int other) const {
    return complemented_ ? vertex > other : vertex < other;
  }
  [[nodiscard]] bool prefers(const Set& choice, const Set& other) const {
    return complemented_ ? choice > other : choice < other;
  }

  /// gains[v] is what v adds to the score of `members`, or for a member what it has added.
  [[nodiscard]] std::vector<Index> gains(SetView members) const;
  /// Updates the gains as `vertex` joins (sign 1) or has left (sign -1) `members`.
  void update_gains(SetView members, int vertex, int sign, std::span<Index> gains) const;

  /// A floor that leaves alone every support whose total weight is within `margin` of `total` or
  /// above it, and whether the present floor is so much lower that it costs precision.
  [[nodiscard]] double floor_for(double total, double margin) const;
  [[nodiscard]] bool is_coarse_for(double floor) const;

 private:
  /// Sets the weights of size t to weight(i) - largest, for each rank i. Sizes come in order.
  template <class Weight>
  void fill_shifted(int t, Index least, Index largest, Monitor& monitor, const Weight& weight);

  bool complemented_;
  int k_;
  Subsets subsets_;
  Storage<Index> weights_;
  Index shift_ = 0;
  Index lightest_ = 0;
  double unit_ = 1;
  double lowest_ = 0;   // of the source's weights after raising, or 0 if that is less
  double ceiling_ = 0;  // bounds the sum of the positive weights within any support
};

}  // namespace pmle::tensor
