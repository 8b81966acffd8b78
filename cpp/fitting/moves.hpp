#pragma once
#include "common/random.hpp"
#include "fitting/likelihood.hpp"

namespace pmle::fitting {

/// A state on a finite space, with what each row would gain, on the pseudo-likelihood itself, by
/// taking another value alone. A move evaluates the loss on one row.
class Moves {
 public:
  /// x is rounded to the space.
  Moves(PseudoLikelihood target, search::Space space, std::span<const double> x);

  [[nodiscard]] const Vector& x() const { return x_; }
  [[nodiscard]] double value() const { return value_; }
  /// Gains below this may be round-off.
  [[nodiscard]] double tolerance() const { return tolerance_; }

  /// Moves rows until none gains or time is up, and returns whether any did. With a size, rows
  /// enter and leave in pairs.
  bool local_search();
  /// Iterated local search: disturbs a few rows, searches, and goes back unless that gained.
  void perturb(int kicks, Random& random);
  /// What the objective loses if one row takes its next best value. With a size, a row enters or
  /// leaves against the best row that goes the other way.
  [[nodiscard]] Vector margins() const;

 private:
  struct Choice {
    double gain = search::Range().low;
    int row = -1, level = 0;
  };

  [[nodiscard]] int levels() const { return static_cast<int>(space_.values.size()); }
  [[nodiscard]] double row_value(int i, int level) const;
  [[nodiscard]] double partners(int i) const;
  [[nodiscard]] double gain(int i, int level) const;
  /// The best of the row's moves that change the size, or of the others.
  [[nodiscard]] Choice best_choice(int i, bool resizing) const;
  void move(int i, int level);
  bool sweep();
  bool swap();

  PseudoLikelihood target_;
  search::Space space_;
  int n_;
  std::optional<Parabola> parabola_;  // if it is exact
  Vector x_;
  std::vector<int> level_;
  // The stored part: each row's a and b with a parabola, and otherwise its sum at each level.
  Vector table_;
  Vector stored_partners_;  // sum_j x_j over the observed pairs, less that over the implicit part
  Vector implicit_;         // the implicit part's term for each two levels
  Vector implicit_sums_;    // and for each level, its sum against every x_j
  Vector totals_;           // of the null
  Sums sums_;
  double mean_terms_ = 0, value_ = 0, tolerance_ = 0;
};

/// On an interval, what the objective loses if one row takes its mirror image about the middle.
Vector mirror_margins(const PseudoLikelihood& target, const search::Space& space,
                      std::span<const double> x);

/// The maximum over a small finite space, by trying every state.
Vector enumerate_maximum(const PseudoLikelihood& target, const search::Space& space);

}  // namespace pmle::fitting
