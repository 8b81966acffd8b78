#pragma once
#include <array>
#include <functional>
#include <vector>

#include "parisi/space.hpp"

// The pair (i, j) has the parameters bk fk(i) fk(j). In z = sqrt(f1) x every row feels the same
// noise, so all obey one PDE with one m, and differ only in where it starts and ends:
//
//   phi(S, y) = max_z [y z + (mu + nu curvature + tau / root^2) z^2 - cost(z)],
//   y(0) = weight (lam x0 + rho) + field.
//
// The multipliers go with these averages over rows:
//
//   mu: S = E z^2                   lam: M = E weight x0 z      rho: v = E weight z
//   nu: R = E curvature z^2         tau: E x^2
namespace pmle::parisi {

/// Rows that are alike. The space and the field are those of z.
struct RowClass {
  Space space;
  Law signal;
  bool symmetric_signal = false;
  double share = 1;
  double root = 1;       // z / x
  double weight = 1;     // f2 / sqrt(f1)
  double curvature = 1;  // f3 / f1
  double field = 0;
  double constant = 0;  // what the penalty adds to every value
  /// For a continuous signal: its quadrature rule after this many refinements.
  std::function<Law(int)> finer_signal = {};

  /// Takes a class whose space and field are those of x to z. What is constant in the penalty, or
  /// linear, leaves the space, so that more classes share one.
  void weigh(const std::array<double, 3>& factors);

  [[nodiscard]] double signal_mean() const;
  [[nodiscard]] double signal_power() const;
  /// The coefficient of z^2 in the terminal condition.
  [[nodiscard]] double mu(double shared, double nu, double tau) const {
    return shared + nu * curvature + tau / (root * root);
  }
  /// What the field and the penalty give at z.
  [[nodiscard]] double gain(double z) const { return field * z - space.cost(z); }
  /// The most that they give for each unit of |z|, with `pull` added to the field.
  [[nodiscard]] double steepest_gain(double pull = 0) const;
};

struct Rows {
  std::vector<RowClass> classes;

  /// The average over rows, and the greatest, of a function of the class.
  template <class Function>
  [[nodiscard]] double mean(const Function& function) const {
    double sum = 0;
    for (const RowClass& each : classes) sum += each.share * std::invoke(function, each);
    return sum;
  }
  template <class Function>
  [[nodiscard]] double greatest(const Function& function) const {
    double most = -kInfinity;
    for (const RowClass& each : classes) most = std::max(most, std::invoke(function, each));
    return most;
  }
  template <class Predicate>
  [[nodiscard]] bool all(const Predicate& predicate) const {
    return std::ranges::all_of(classes, predicate);
  }
  /// Whether a member is the same for every class, but for rounding.
  [[nodiscard]] bool even(double RowClass::* member) const;

  /// Whether all rows have the same factors, so that every moment is a multiple of S, M or v.
  [[nodiscard]] bool same_factors() const;

  /// The ends of the ranges of S, and of v and M (side = -1 or 1).
  [[nodiscard]] double least_norm() const;
  [[nodiscard]] double greatest_norm() const;
  [[nodiscard]] double extreme_mean(double side) const;
  [[nodiscard]] double extreme_overlap(double side) const;
  /// The end of the range of S on that side, when v is given.
  [[nodiscard]] double extreme_norm(double side, double given) const;

  /// E (weight x0)^2, and the largest |weight x0|.
  [[nodiscard]] double signal_power() const;
  [[nodiscard]] double signal_peak() const;
  /// M / v for a constant x.
  [[nodiscard]] double signal_mean() const;
  [[nodiscard]] std::size_t atoms() const;

  /// Whether S is the same at every point.
  [[nodiscard]] bool one_modulus() const;
  /// Whether any class has a field or a penalty of its own.
  [[nodiscard]] bool penalised() const;
  [[nodiscard]] bool any_interval() const;
  [[nodiscard]] bool continuous_signal() const;
  /// Whether there is one class, with no factors and no penalty. Some shortcuts need that.
  [[nodiscard]] bool plain() const;
  /// The class whose changes of value matter most, which guides the refinement of m.
  [[nodiscard]] const RowClass& typical() const;
  /// The same spaces and signals without fields or penalties.
  [[nodiscard]] Rows unpenalised() const;
};

}  // namespace pmle::parisi
