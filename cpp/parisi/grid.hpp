#pragma once
#include <array>
#include <vector>

#include "parisi/steps.hpp"

namespace pmle::parisi {

/// A sign change of (M, v) that leaves the problem as it is.
using Reflection = std::array<double, 2>;

/// All of them, the identity first.
std::vector<Reflection> reflections(const Functional& functional);

/// Coarse values over the outer variables, from which to climb. At any number of steps a value is
/// an upper bound, so only the points that could still win need more steps.
class Grid {
 public:
  /// Solves each point with no steps. A `thorough` grid is finer, and reaches lower values.
  Grid(Functional& functional, bool thorough);

  /// Adds rows of smaller S for as long as they could beat `assured`, and says if there were any.
  bool extend(double assured);

  /// Adds a row whose points are compared only with each other.
  void add_lone_row(double norm);

  /// Adds the constant vectors of a finite space, each as a row of its own.
  void add_constants();

  /// Gives this many steps to the points with values above `least`, and forgets the others.
  void refine(int steps, double least);

  /// The points from which no neighbour lies uphill, the highest first. It gives a point again
  /// only once that has gained a step.
  std::vector<const Saddle*> fresh_peaks();

  static constexpr Accuracy kAccuracy{16, 1e-5};

 private:
  struct Node {
    std::array<int, 4> place;  // along S, M, v and R
    Saddle saddle;
    bool given = false;
  };

  [[nodiscard]] std::vector<double> ticks(int dual, double norm) const;
  void add_row(double norm);
  void add_graded_rows(double top);
  void finish_descents();
  bool add_plane(const Point& start, int row, int layer);

  Functional& functional_;
  bool thorough_;
  std::vector<Node> nodes_;
  int rows_ = 0;
  double next_norm_ = 0;
  double ratio_ = 1;  // between the norms of neighbouring rows
};

}  // namespace pmle::parisi
