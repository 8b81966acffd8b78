#pragma once
#include <array>
#include <vector>

#include "parisi/mixture.hpp"

// The variables of the Parisi functional, and its second-order model in them.
namespace pmle::parisi {

/// A step function m that starts at 0. `shares` are its cells' widths over S, and `rises` the jumps
/// between them. At finite temperature the rises sum to L, so the last cell has m = L; that cell
/// only shifts mu, and is not integrated.
struct Path {
  std::vector<double> shares;
  std::vector<double> rises;
  /// If not empty, the path is a mesh: only these cells' shares vary, and rises may be 0.
  std::vector<bool> loose = {};

  /// Only on a mesh, at zero temperature, may m fall. It must then only stay above 0.
  bool monotone = true;

  [[nodiscard]] bool meshed() const { return !loose.empty(); }
  /// What must not be negative: the rises or, if m may fall, the heights.
  [[nodiscard]] std::vector<double> variables() const;
};

void rescale(std::vector<double>& sizes, double sum);

/// A convex or concave part f of a Term, replaced by its tangent at a point z: that adds f'(z) to
/// the multiplier and f(z) - z f'(z) to the value. The best z is a maximum if f is convex and a
/// minimum if it is concave. For a fixed M or v, the variable is the multiplier itself.
enum Dual { kOverlapOuter, kOverlapInner, kMeanOuter, kMeanInner, kSquare, kPlainNorm, kDuals };
inline constexpr std::array<Moment, kDuals> kMomentOf{
    kOverlapMoment, kOverlapMoment, kMeanMoment, kMeanMoment, kSquareMoment, kPlainNormMoment};

struct Point {
  double norm = 1;
  /// The terminal condition's mu plus half the integral of m over the variance. Holding this fixed
  /// while m moves keeps E x^2 nearly fixed, which straightens the functional's valleys.
  double mu = 0;
  std::array<double, kDuals> duals{};
  Path path;
};

/// The functional near a point, in variables of order one: log S, mu, the duals, the logarithms
/// of the shares, and those of the rises (on a mesh, the rises themselves). It is maximised over
/// `outer` and minimised over `inner`.
struct Expansion : Jet {
  static constexpr Index kNorm = 0, kMu = 1, kFirstDual = 2, kFirstShare = kFirstDual + kDuals;

  using Moments = Eigen::Matrix<double, kMoments, 1, Eigen::DontAlign>;

  Point point;
  std::vector<Index> inner, outer;
  std::array<double, kFirstShare> units{};
  Vector rise_units;                  // on a mesh
  Index idle_rise = -1;               // on a warm mesh, the rise that pays for the others
  Moments moments = Moments::Zero();  // of the process
  Matrix moment_gradients;            // a row for each that is followed
  Observables observables;
  bool warm = false;
  bool ridged = false;  // whether constant vectors form a ridge, as a fitted offset makes them
  double mu = 0;        // of the terminal condition
  double lam = 0;
  double rho = 0;
  double nu = 0;
  double tau = 0;
  double scale = 0;      // the largest term of the value
  double noise = 0;      // a bound on the error of the computed value
  double disorder = 0;   // the value without its explicit terms
  double imbalance = 0;  // what the penalty on the slope in S adds to the value

  [[nodiscard]] Index first_rise() const { return kFirstShare + std::ssize(point.path.shares); }
  /// On a mesh, how far a step in these variables moves each of the path's own.
  [[nodiscard]] Vector rise_changes(const Vector& step) const;
  /// How far it moves the moments.
  [[nodiscard]] Moments moment_changes(const Vector& step) const;
  /// The point after a step in these variables.
  [[nodiscard]] Point moved(const Vector& step) const;
};

}  // namespace pmle::parisi
