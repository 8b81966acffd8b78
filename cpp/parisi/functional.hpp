#pragma once
#include <array>
#include <vector>

#include "common/monitor.hpp"
#include "parisi/expectation.hpp"

namespace pmle::parisi {

/// A step function m that starts at 0. `shares` are its cells' widths over S, and `rises` the jumps
/// between them. At finite temperature the rises sum to L, so the last cell has m = L; that cell
/// only shifts mu, and is not integrated.
struct Path {
  std::vector<double> shares;
  std::vector<double> rises;
};

/// A convex or concave part f of a Term, replaced by its tangent at a point z: that adds f'(z) to
/// the multiplier and f(z) - z f'(z) to the value. The best z is a maximum if f is convex and a
/// minimum if it is concave. For a fixed M or v, the variable is the multiplier itself.
enum Handle { kOverlapOuter, kOverlapInner, kMeanOuter, kMeanInner, kHandles };

struct Point {
  double norm = 1;
  /// The terminal condition's mu plus half the integral of m over the variance. Holding this fixed
  /// while m moves keeps E x^2 nearly fixed, which straightens the functional's valleys.
  double mu = 0;
  std::array<double, kHandles> handles{};
  Path path;
};

/// The functional near a point, in variables of order one: log S, mu, the handles, the logarithms
/// of the shares, and those of the rises. It is maximised over `outer` and minimised over `inner`.
struct Expansion : Jet {
  static constexpr Index kNorm = 0, kMu = 1, kFirstHandle = 2, kFirstShare = kFirstHandle + kHandles;

  Point point;
  std::vector<Index> inner, outer;
  std::array<double, kFirstShare> units{};
  Eigen::Vector3d moments;  // S, M and v of the process
  Matrix moment_gradients;  // a column each
  Observables observables;
  bool warm = false;
  double mu = 0;  // of the terminal condition
  double lam = 0;
  double rho = 0;
  double scale = 0;      // the largest term of the value
  double noise = 0;      // a bound on the error of the computed value
  double disorder = 0;   // the value without its explicit terms
  double imbalance = 0;  // what the penalty on the slope in S adds to the value

  /// The point after a step in these variables.
  [[nodiscard]] Point moved(const Vector& step) const;
};

/// The Parisi functional of a problem.
class Functional {
 public:
  Functional(const Problem& problem, Monitor& monitor);

  /// Integrates to a relative error of about e^-depth. With `linear_rises`, the last variables are
  /// the rises themselves, which may then be 0.
  Expansion expand(const Point& point, double depth, bool linear_rises = false);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const Site& site() const { return site_; }
  [[nodiscard]] bool norm_varies() const { return !problem_.norm && site_.least_norm() < 1; }
  [[nodiscard]] bool uses(int handle) const;
  /// The least (side = -1) or greatest (side = 1) M or v, by handle, that a norm allows.
  [[nodiscard]] double extreme(int handle, double norm, double side) const;
  /// The size of the terms in M and v at a norm.
  [[nodiscard]] double signal_energy(double norm) const;
  [[nodiscard]] long evaluations() const { return evaluations_; }

 private:
  [[nodiscard]] std::array<double, Expansion::kFirstShare> units_at(const Point& point) const;
  [[nodiscard]] double compliance(double norm) const;
  void penalise_norm_slope(Expansion& expansion, bool linear_rises) const;

  const Problem& problem_;
  Monitor& monitor_;
  Site site_;
  Expectation expectation_;
  std::array<Term, kHandles> parts_;
  double signal_power_ = 0;               // E x0^2
  std::array<double, 2> overlap_range_{};  // of M over the whole space
  long evaluations_ = 0;
};

}  // namespace pmle::parisi
