#pragma once
#include <array>
#include <optional>

#include "common/monitor.hpp"
#include "parisi/expansion.hpp"
#include "parisi/witness.hpp"

namespace pmle::parisi {

/// The Parisi functional of a problem.
class Functional {
 public:
  /// A functional for `roaming` far from its maxima may miss them by a part in a thousand.
  enum class Purpose { kRoaming, kExact };

  Functional(const Problem& problem, Monitor& monitor, Purpose purpose = Purpose::kExact);

  /// Integrates to a relative error of about e^-depth.
  Expansion expand(const Point& point, double depth);
  /// The same, or nothing at a point too extreme to integrate.
  std::optional<Expansion> try_expand(Point point, double depth);

  /// The local field's process at a point. Unlike an expansion, it runs through the cell with m =
  /// L.
  Diffusion diffusion(const Point& point, double depth);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const Site& site() const { return site_; }
  [[nodiscard]] bool norm_varies() const { return !problem_.norm && site_.least_norm() < 1; }
  [[nodiscard]] const Term& part(Index dual) const { return parts_[dual]; }
  [[nodiscard]] bool uses(int dual) const;
  /// The least (side = -1) or greatest (side = 1) M or v, by dual, that a norm allows.
  [[nodiscard]] double extreme(int dual, double norm, double side) const;
  /// The greater modulus of those two. On a sparse vector it is far below the root of the norm.
  [[nodiscard]] double reach(int dual, double norm) const;
  [[nodiscard]] double signal_size() const { return std::sqrt(signal_power_); }
  /// Bounds the noise's share of the value at every norm up to this one.
  [[nodiscard]] double noise_energy(double norm) const;
  /// Bounds the entropy of the vectors up to this norm, if most of their entries must be 0.
  [[nodiscard]] double sparse_entropy(double norm) const;
  /// The size of the entropy's share of the value at a norm.
  [[nodiscard]] double heat(double norm) const;
  /// The size of the terms in M and v at a norm.
  [[nodiscard]] double signal_energy(double norm) const;
  /// The work so far: the sum over expansions of the squared number of cells.
  [[nodiscard]] double work() const { return work_; }

 private:
  Expansion expand(const Point& point, const Resolution& resolution);
  [[nodiscard]] std::array<double, Expansion::kFirstShare> units_at(const Point& point) const;
  [[nodiscard]] double compliance(double norm) const;
  /// Sets the scale of the value, and its rounding.
  void measure(Expansion& expansion, double phi, double depth) const;
  void penalise_norm_slope(Expansion& expansion) const;

  const Problem& problem_;
  Monitor& monitor_;
  Purpose purpose_;
  Site site_;
  Expectation expectation_;
  std::array<Term, kDuals> parts_;
  double signal_power_;                    // E x0^2
  std::array<double, 2> overlap_range_{};  // of M over the whole space
  double work_ = 0;
  /// What a trial point may store: 100 MB, or more if a point that was needed came close to that.
  Index trial_numbers_ = 12'000'000;
};

}  // namespace pmle::parisi
