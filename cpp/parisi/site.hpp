#pragma once
#include <algorithm>
#include <vector>

#include "parisi/problem.hpp"

namespace pmle::parisi {

/// The terminal condition phi(S, y) and its derivatives at one field y.
struct Response {
  double value;
  double slope;      // <x>
  double curvature;  // phi_yy
  double square;     // <x^2>, the derivative in mu
  double stiffness;  // the second derivative in mu
  double cost;       // the mean penalty

  /// The entropy over L, at the y and mu that were asked for.
  [[nodiscard]] double entropy(double y, double mu) const {
    return value - y * slope - mu * square + cost;
  }
};

/// What remains of the process after some time.
struct Future {
  double drift = 0;   // the integral of m over the remaining variance
  double spread = 0;  // how far the remaining noise can move the field
  bool monotone = true;
  /// A value of x whose line lies this far below another's is out of reach, however loud the noise.
  /// A non-decreasing m keeps phi below the soft maximum of the lines at an inverse temperature m.
  double deficit = kInfinity;

  /// How far from the kink between two values of a finite space, `gap` apart, both still count.
  /// Heat alone keeps a value in play down to a deficit of `thermal`.
  [[nodiscard]] double margin(double gap, double thermal) const {
    return std::min(spread + thermal / gap, deficit / gap);
  }

  /// How far the drift can carry a field from x's side towards that of a rival. The shock between
  /// the two moves with their mean, and repels the field. Only if m falls can rivals join forces.
  [[nodiscard]] double pull(double x, double rival) const {
    return drift * (monotone ? (x + rival) / 2 : rival);
  }
};

/// Fields from which no kink can be reached. If `exact`, x ends at `slope` and phi is linear.
struct Zone {
  double low;
  double high;
  double slope;
  bool exact;
};

struct Kink {
  double field;
  double jump;    // of x
  double middle;  // of the two values of x
};

/// One entry x in a field y: phi = max_x (y x + mu x^2 - cost(x)), or its soft form at finite
/// temperature.
class Site {
 public:
  Site(Space space, double inverse_temperature);

  [[nodiscard]] double low() const { return space_.values.front(); }
  [[nodiscard]] double high() const { return space_.values.back(); }
  [[nodiscard]] double cost(double x) const { return space_.cost(x); }
  [[nodiscard]] bool penalised() const { return !space_.costs.empty(); }
  [[nodiscard]] bool symmetric() const { return symmetric_; }
  [[nodiscard]] bool zero_temperature() const { return inverse_temperature_ == kInfinity; }
  [[nodiscard]] double inverse_temperature() const { return inverse_temperature_; }
  /// The least |x| but 0, which is 0 if an interval reaches it.
  [[nodiscard]] double least_modulus() const { return least_modulus_; }

  [[nodiscard]] Response respond(double y, double mu) const;
  /// Where phi_y jumps, or would at zero temperature, in increasing order.
  void find_kinks(double mu, std::vector<Kink>& kinks) const;
  /// The zones in increasing order, up to probabilities of e^-depth.
  void find_zones(double mu, Future future, double depth, std::vector<Zone>& zones) const;
  /// A bound on the slopes met from y onwards: the upper for side = 1, the lower for side = -1.
  [[nodiscard]] double slope_bound(double y, double mu, Future future, double side) const;
  /// The distance from the real line to the singularities of phi, away from its kinks.
  [[nodiscard]] double strip(double mu) const;

 private:
  [[nodiscard]] double kink_between(std::size_t left, std::size_t right, double mu) const;
  const std::vector<std::size_t>& envelope(double mu) const;
  [[nodiscard]] double best(double y, double mu) const;
  [[nodiscard]] Response respond_warm(double y, double mu) const;

  Space space_;
  double inverse_temperature_;
  double widest_gap_ = 0;
  double steepest_cost_ = 0;
  double least_modulus_ = kInfinity;
  bool symmetric_;
  mutable std::vector<std::size_t> envelope_;
  mutable double envelope_mu_ = kNotANumber;
};

}  // namespace pmle::parisi
