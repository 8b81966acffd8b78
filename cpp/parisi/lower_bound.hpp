#pragma once
#include "parisi/witness.hpp"

// Lower bounds from a witness. Run its martingale on another clock c, as the control in the formula
// of Auffinger and Chen. With dK = chi^2 ds, every non-decreasing m then gives at least
//
//   integral of sqrt(dc dK) + entropy / L,   if the integral from g to S of (xi' - c) dGamma >= 0
//
// for every g; at finite temperature a shortfall costs L / 2 times its size. The constraints are
// linear in c, so by duality the best clock gives the least value of
//
//   D(f) = (1/2) integral of [dK / f(Gamma) + f(Gamma) dxi'(Gamma)] + entropy / L
//
// over concave, decreasing f with slope at least -L. That is the Crisanti-Sommers functional, with
// dK in place of dGamma. chi is such an f, of slope -m, and D(chi) is the Parisi functional. So
// D(chi) - min D is a duality gap, and it is 0 just where m meets the conditions of optimality.
// Without concavity, min D bounds the least value over all m >= 0, which is the algorithmic value.
namespace pmle::parisi {

/// A time inside a cell of m, as the variance from there to the cell's end.
struct Instant {
  std::size_t cell;
  double left;
};

class LowerBound {
 public:
  /// Integrates D on this many nodes in each stretch, and more next to an unstable jump of m.
  LowerBound(const Witness& witness, const Covariance& xi, double inverse_temperature, int nodes);

  struct Fit {
    double gap = 0;                     // D(chi) - min D
    double expected = 0;                // the part of it by which the Parisi functional should fall
    std::vector<double> by_cell = {};   // its parts, or none
    std::optional<Instant> worst = {};  // where a new step of m gains most, if it gains anywhere
    double violation = 0;               // how fast a rise of m there lowers D
  };

  /// D(chi), which holds no explicit term.
  [[nodiscard]] double start() const { return start_; }
  /// The least D over concave f, for a non-decreasing m. It stops once a round of new knots adds
  /// less than `precision` times the gap, and counts that round twice.
  [[nodiscard]] Fit concave(double precision) const;
  /// D(chi) less the least D over all decreasing f: an isotonic regression.
  [[nodiscard]] double monotone_gap() const;

 private:
  /// f is linear in Gamma between nodes, and D(f) sums [clock chi^2 / f + target f] / 2.
  struct Node {
    double width = 0;   // of Gamma, since the last node
    double clock = 0;   // the integral of the node's hat function over ds
    double target = 0;  // and over dxi'(Gamma)
    double chi = 0;
    double rise = 0;   // of m
    double slack = 1;  // E phi_yy^3 E phi_yy / (E phi_yy^2)^2, by which the gap overstates a gain
    Instant instant{};
  };
  class ConcaveFit;

  std::vector<Node> nodes_;
  double start_ = 0;
};

}  // namespace pmle::parisi
