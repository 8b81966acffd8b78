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
  /// Frees the storage that is otherwise kept for the next expansion.
  void release() { mixture_.release(); }

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const Mixture& mixture() const { return mixture_; }
  /// The least S that the spaces allow: exactly 1 if they allow no other.
  [[nodiscard]] double least_norm() const { return least_norm_; }
  [[nodiscard]] bool norm_varies() const { return !problem_.norm && least_norm_ < 1; }
  [[nodiscard]] const Term& part(Index dual) const { return parts_[dual]; }
  [[nodiscard]] bool uses(int dual) const;
  /// Whether the value is maximised over this dual.
  [[nodiscard]] bool outer(int dual) const;
  /// The multipliers that a point's duals give, with its own mu.
  [[nodiscard]] Multipliers multipliers(const Point& point) const;
  /// The least (side = -1) or greatest (side = 1) moment, by dual, that a norm allows.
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
  /// Bounds what the rows' own fields and penalties give at every norm up to this one.
  [[nodiscard]] double gain_bound(double norm) const;
  /// The size of those, and of the terms in M and v, at a norm.
  [[nodiscard]] double signal_energy(double norm) const;
  /// The work so far: the sum over expansions of the squared number of cells.
  [[nodiscard]] double work() const { return work_; }
  /// How many numbers the expansions so far have stored, to which their time is proportional.
  [[nodiscard]] double cost() const { return cost_; }

 private:
  Expansion expand(const Point& point, const Resolution& resolution);
  [[nodiscard]] std::array<double, Expansion::kFirstShare> units_at(const Point& point) const;
  /// The largest E |z|.
  [[nodiscard]] double mean_modulus(double norm) const;
  [[nodiscard]] double compliance(double norm) const;
  /// Sets the scale of the value, and its rounding.
  void measure(Expansion& expansion, double phi, double depth) const;
  void penalise_norm_slope(Expansion& expansion) const;

  const Problem& problem_;
  Monitor& monitor_;
  Purpose purpose_;
  Mixture mixture_;
  std::array<Term, kDuals> parts_;
  double least_norm_;
  double signal_power_;                          // E (weight x0)^2
  std::array<double, 2> peaks_;                  // of z's coefficient in M and in v
  std::array<std::array<double, 2>, 2> ranges_;  // of M and v over the whole space
  double least_curvature_;
  double gain_slope_ = 0;  // the most that a field and a penalty give for a unit of |z|
  double site_slope_ = 0;  // the root mean square of that over rows, whatever its sign
  double most_values_;     // of a space; infinite for an interval
  double work_ = 0;
  double cost_ = 0;
  /// What a trial point may store: 100 MB, or more if a point that was needed came close to that.
  Index trial_numbers_ = 12'000'000;
};

}  // namespace pmle::parisi
