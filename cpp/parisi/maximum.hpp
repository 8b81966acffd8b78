#pragma once
#include <optional>
#include <vector>

#include "parisi/problem.hpp"
#include "parisi/quantities.hpp"

// What the solver is asked for, and what it gives.
namespace pmle::parisi {

struct Options {
  /// The value's error bound must be at most this times the largest of its terms.
  double tolerance = 1e-7;
  /// If set, m has at most this many steps, and the value is that upper bound.
  std::optional<int> steps = {};
  /// Also look hard for, and refine, the local maxima that lose.
  bool thorough = false;
  /// If set, the best maximum gets a certificate, about this wide relative to its largest term.
  std::optional<double> certificate_width = {};
};

struct Bracket {
  double lower = kNotANumber;
  double upper = kNotANumber;
};

/// A local maximum of psi.
struct Maximum {
  Quantities quantities = Quantities(kQuantities);
  Quantities errors = Quantities(kQuantities);
  double cosine = kNotANumber;
  double cosine_error = 0;
  double scale = 0;  // the value's largest term
  /// The functional at this m, and with a certificate the bound from its witness.
  Bracket bounds;
  /// With a certificate, at zero temperature: the least value over all m >= 0.
  Bracket algorithmic;
  double mu = kNotANumber;
  double lam = kNotANumber;
  double rho = kNotANumber;
  double nu = 0;
  double tau = 0;
  /// gamma = m dt + atom delta_S, where m has these heights between breaks that run from 0 to S.
  std::vector<double> breaks;
  std::vector<double> heights;
  double atom = 0;
  double susceptibility = 0;
  bool symmetry_broken = false;

  [[nodiscard]] double value() const { return quantities[kValue]; }
  [[nodiscard]] double norm() const { return quantities[kNormQuantity]; }
  [[nodiscard]] double overlap() const { return quantities[kOverlapQuantity]; }
  [[nodiscard]] double mean() const { return quantities[kMeanQuantity]; }
  [[nodiscard]] double square() const { return quantities[kSquareQuantity]; }
  [[nodiscard]] double error() const { return errors[kValue]; }

  /// Maps the value, and every bound on it, to factor times itself plus a shift.
  void transform(double factor, double shift) {
    for (double* each : {&quantities[kValue], &bounds.lower, &bounds.upper, &algorithmic.lower,
                         &algorithmic.upper})
      *each = *each * factor + shift;
    errors[kValue] *= factor;
    scale *= factor;
  }
};

}  // namespace pmle::parisi
