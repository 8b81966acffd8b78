#pragma once
#include <optional>
#include <vector>

#include "operator/field.hpp"
#include "search/hamiltonian.hpp"

namespace pmle::search {

/// A finished state and its score.
struct Candidate {
  std::vector<double> x;
  double value = 0;
  double bulk = 0;                  // the value without the sites that an outlier dominates
  double violation = Range().high;  // until it has been scored
  Totals multipliers = {};          // from which a search on an interval can go on
  bool converged = false;           // whether such a search has run to its end

  [[nodiscard]] bool beats(const Candidate& other) const {
    if (violation != other.violation) return violation < other.violation;
    // Beside a huge outlier, all else is lost in the value's round-off.
    const bool tied = std::abs(value - other.value) <= 1e-14 * std::abs(value);
    return tied ? bulk > other.bulk : value > other.value;
  }
};

/// One site's move, with what it would do.
struct Move {
  int site;
  double to;
  Totals step;
  double fourth;      // the change in x^4
  double local_gain;  // without the terms in the totals
  double gain;
};

/// A point of the space with its fields, in float64 and from the caller's own matrices.
class State {
 public:
  State(const Hamiltonian& hamiltonian, std::vector<double> x, Monitor& monitor);

  [[nodiscard]] const Hamiltonian& hamiltonian() const { return hamiltonian_; }
  [[nodiscard]] const std::vector<double>& x() const { return x_; }
  [[nodiscard]] const Totals& totals() const { return totals_; }
  [[nodiscard]] double violation() const { return hamiltonian_.terms.violation(totals_); }
  /// Without the terms in the totals, x_i contributes linear(i) x_i + quadratic(i) x_i^2.
  [[nodiscard]] double linear(int i) const { return product_[i] + hamiltonian_.field[i]; }
  [[nodiscard]] double quadratic(int i) const {
    return hamiltonian_.diagonal[i] - (squares_ ? hamiltonian_.quartic_weight * (*squares_)[i] : 0);
  }

  [[nodiscard]] Move consider(int i, double to) const {
    const double from = x_[i];
    const Totals step = totals_change(from, to, hamiltonian_.truth[i]);
    const double fourth = step[kNorm] * (to * to + from * from);
    double local = step[kSum] * linear(i) + step[kNorm] * quadratic(i);
    if (const Space& space = hamiltonian_.space; space.penalised())
      local -= space.cost(i, to) - space.cost(i, from);
    return {i, to, step, fourth, local, local + hamiltonian_.terms.gain(totals_, step, fourth)};
  }
  /// The gain from making two moves of different sites together.
  [[nodiscard]] double joint_gain(const Move& first, const Move& second) const;

  void move(int i, double to);
  /// x becomes -x.
  void reflect();
  /// Takes a new x, and computes its fields from nothing.
  void reset(std::vector<double> x);

  /// Recomputes the fields first, if moves could have left round-off in them.
  [[nodiscard]] Candidate score();

 private:
  const Hamiltonian& hamiltonian_;
  Monitor& monitor_;
  std::vector<double> x_;
  Field product_;                 // R x
  std::optional<Field> squares_;  // K x^2
  Totals totals_ = {};
  std::int64_t moves_ = 0;  // since the fields were computed
};

}  // namespace pmle::search
