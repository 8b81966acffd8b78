#pragma once
#include <vector>

#include "parisi/certificate.hpp"
#include "parisi/extrapolation.hpp"
#include "parisi/steps.hpp"

namespace pmle::parisi {

/// Follows one local maximum as m gains steps, and estimates its limit.
class RsbSequence {
 public:
  /// Starts from a saddle. With `most_steps`, the answer is the value at that many steps.
  RsbSequence(Functional& functional, const Saddle& start, double tolerance,
              std::optional<int> most_steps);

  /// Adds steps until the error is below `tolerance` times the scale, or cannot be made to fall.
  /// It stops early if the value, an upper bound, falls below `rival`.
  void refine(double tolerance, double rival);

  [[nodiscard]] const Saddle& top() const { return top_; }
  /// The lowest upper bound: the top, or the mesh that refined it.
  [[nodiscard]] const Saddle& best() const { return mesh_ ? *mesh_ : top_; }
  [[nodiscard]] const Limit& limit() const { return limit_; }
  [[nodiscard]] bool symmetry_broken() const { return unstable_ || step_count(top_.at) > 0; }
  [[nodiscard]] double upper_bound() const {
    return best().value + best().error() + integration_error_;
  }
  [[nodiscard]] double lower_bound(double caution) const {
    return limit_.estimate[kValue] - caution * limit_.error[kValue];
  }
  /// The quantities on the way, if the sequence passed through this many steps.
  [[nodiscard]] const Quantities* at_steps(int steps) const;
  /// Adds the integration's measured error to the bounds.
  void check_integration();
  /// Refines m until its bounds are `width` times the scale apart, and gives them to the maximum.
  void certify(double width, Maximum& maximum);

 private:
  [[nodiscard]] Saddle solve_from(const Point& point, double expected_gain = 0);
  void push(Saddle saddle);
  const Survey& surveyed();
  const Optimality& tested();
  [[nodiscard]] bool near_threshold() const;
  [[nodiscard]] double unresolved(double remainder) const;
  [[nodiscard]] bool mesh_is_cheaper(double allowed) const;
  void adopt_if_better(double gain, double error);
  bool settle(double allowed, bool final, bool proving);
  void refine_mesh(double tolerance);
  void bound_place();
  bool add_step();

  Functional* functional_;
  Accuracy accuracy_;
  double tolerance_;
  std::optional<int> most_steps_;
  Saddle top_;
  std::optional<Saddle> mesh_;
  double mesh_depth_ = 0;
  double integration_error_ = 0;
  std::vector<Point> optima_;             // at consecutive numbers of steps, up to the top's
  std::vector<Quantities> history_;       // of those
  std::optional<Survey> survey_;          // of the top
  std::optional<Optimality> optimality_;  // of the top
  Limit limit_;
  bool unstable_ = false;
  bool exhausted_ = false;
  int additions_ = 0;
  double work_ = 0;  // spent on adding steps
};

}  // namespace pmle::parisi
