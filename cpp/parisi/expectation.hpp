#pragma once
#include "parisi/quadrature.hpp"
#include "parisi/recursion.hpp"

namespace pmle::parisi {

/// A function to second order.
struct Jet {
  double value = 0;
  Vector gradient;
  Matrix hessian;
};

/// Averages over the end of the process.
struct Observables {
  double susceptibility = 0;  // E phi_yy
  double replicon = 0;        // E phi_yy^2, which is infinite at a kink
  double kink_strength = 0;   // the sum over the lowest kinks of density times the squared jump
  double fourth_moment = 0;   // of x
  double entropy = 0;         // of one site, over L
  double least_overlap = 0;   // E phi_y^2 at time 0
  double gain = 0;            // from the rows' own fields and penalties

  void operator+=(const Observables& other) {
    for (const auto member :
         {&Observables::susceptibility, &Observables::replicon, &Observables::kink_strength,
          &Observables::fourth_moment, &Observables::entropy, &Observables::least_overlap,
          &Observables::gain})
      this->*member += other.*member;
  }
};

/// The sum over some rows of phi(0, lam x0 + shift + field), with its exact derivatives in mu, each
/// cell's m and d, lam and shift.
class Expectation {
 public:
  explicit Expectation(const Site& site) : recursion_(site) {}

  void add_rows(const RowClass& rows) { sources_.push_back({rows, CoarseLaw(rows.signal)}); }

  static constexpr Index kMu = 0;
  static Index height_index(Index cell, Index cells) { return 2 * (cells - cell) - 1; }
  static Index variance_index(Index cell, Index cells) { return 2 * (cells - cell); }
  static Index lam_index(Index cells) { return 2 * cells + 1; }
  static Index shift_index(Index cells) { return 2 * cells + 2; }

  /// The first cell's height must be 0, and its derivatives are left incomplete.
  Jet& evaluate(std::span<const Cell> cells, double mu, double lam, double shift,
                const Resolution& resolution);
  /// The law of the starting fields, on as few atoms as the smoothness of phi allows.
  const Law& starting_fields(std::span<const Cell> cells, double mu, double lam, double shift,
                             const Resolution& resolution);
  void release() { recursion_.release(); }
  [[nodiscard]] Index stored() const { return recursion_.stored(); }
  [[nodiscard]] const Observables& observables() const { return observables_; }

 private:
  struct Source {
    const RowClass& rows;
    CoarseLaw signal;
  };

  void add_start(Cell cell);
  void add_cell(std::span<const Cell> cells, Index index);
  void add_terminal(double mu);

  Recursion recursion_;
  std::vector<Source> sources_;
  Law starts_;
  std::vector<Zone> zones_;              // at time 0
  std::vector<double> truths_, fields_;  // x0 and the row's own field, at each start
  std::vector<Pack> scratch_;
  std::vector<double> workspace_;
  double settled_norm_ = 0;  // E x^2 over the mass that has reached an exact zone
  Jet jet_;
  Observables observables_;
};

}  // namespace pmle::parisi
