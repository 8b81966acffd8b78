#pragma once
#include <array>
#include <vector>

#include "parisi/recursion.hpp"

// The martingale that witnesses a lower bound. The local field follows dY = m phi_y ds + dW on the
// clock s = xi'(t), and phi_y(s, Y) is then a martingale that ends at x. All that the bounds need
// of it is its mean square Gamma(s), with slope E phi_yy^2, and chi(s) = E phi_yy.
namespace pmle::parisi {

/// The local field's process, from the law of its start through all of [0, S].
struct Diffusion {
  /// The rows of one site problem. The weights of all parts add up to 1.
  struct Part {
    const Site& site;
    Law start;
    double mu = 0;
  };
  std::vector<Part> parts;
  std::vector<Cell> cells;
  double rarity = 1;  // probabilities this small still matter
};

/// Gamma over a stretch of the clock on which m is constant.
struct Stretch {
  Cell cell;
  std::size_t parent = 0;  // the cell of m that it is part of
  double left = 0;         // the variance that remains after it
  double rise = 0;         // of Gamma
  double mean_rise = 0;    // the mean of Gamma, less its first value
  double slope = 0;        // E phi_yy^2 at its start
  double skew = 0;         // E phi_yy^3 at its start
};

/// Every field is an average over rows.
struct Witness {
  std::vector<Stretch> stretches;
  double first_overlap = 0;   // Gamma(0)
  double norm = 0;            // E x^2
  double susceptibility = 0;  // chi at the end
  double last_slope = 0;      // E phi_yy^2 at the end, away from kinks
  double kink_slope = 0;      // kinks make Gamma end as -kink_slope sqrt(remaining variance)
  double entropy = 0;         // of one site at the end, over L
};

/// Gamma on a stretch, as the quartic that has the right ends, slopes and mean. Its variable u runs
/// from 0 to 1 with the root of the remaining variance, in which Gamma is smooth even at a kink.
class Interpolant {
 public:
  Interpolant(const Witness& witness, std::size_t stretch);

  /// The rise of Gamma, and the variance, between two values of u.
  [[nodiscard]] double rise(double from, double to) const;
  [[nodiscard]] double variance(double from, double to) const;
  /// The mean over that variance of the rise since `from`.
  [[nodiscard]] double mean_rise(double from, double to) const;
  /// The quartic term's share of the rise, which gauges the error.
  [[nodiscard]] double roughness() const;

 private:
  double last_root_, span_;
  double rise_;
  std::array<double, 4> coefficients_{};  // of u to u^4
};

/// Cuts each cell into `pieces` or more stretches, until none is rougher
/// than `roughness`, unless what that could change is `negligible`.
Witness trace_witness(const Diffusion& diffusion, Resolution resolution, int pieces,
                      double roughness, double negligible);

}  // namespace pmle::parisi
