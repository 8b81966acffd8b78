#pragma once
#include "parisi/maximum.hpp"
#include "parisi/model.hpp"

namespace pmle::parisi {

/// The least noise, over the other terms, whose width rounding still resolves. Without noise the
/// functional has corners. The `safe` floor is higher, for when the solver stalls on the first.
double noise_floor(const Model& model, double tolerance, bool safe);

/// A model in units where the greatest S, the reach of M, v and R, and the largest field are
/// about 1.
class Scaling {
 public:
  /// Raises the noise to `floor`. Maxima beyond `greatest_norm` are not looked for.
  Scaling(const Model& model, double greatest_norm, double floor);

  [[nodiscard]] const Model& model() const { return model_; }
  [[nodiscard]] const Problem& problem() const { return problem_; }
  /// The units of x and of the value.
  [[nodiscard]] double length() const { return length_; }
  [[nodiscard]] double energy() const { return energy_; }
  /// The root of xi'(1) in the problem.
  [[nodiscard]] double noise() const { return noise_; }
  /// The same in the model's units if it was raised, and otherwise 0.
  [[nodiscard]] double added_noise() const { return added_noise_; }
  /// The b2 and b3 that the problem has: a term that cannot vary is left out, to set no scale.
  [[nodiscard]] double b2() const { return b2_; }
  [[nodiscard]] double b3() const { return b3_; }

  /// Takes a maximum of the problem back to the model.
  void restore(Maximum& maximum) const;

 private:
  [[nodiscard]] double other_terms(const Term& mean, double greatest_norm) const;
  void scale_rows();
  void bound_norm_below();

  const Model& model_;
  Problem problem_;
  double length_, signal_, weight_, curvature_, energy_ = 1, noise_ = 0, added_noise_ = 0;
  double b2_, b3_, field_;
};

}  // namespace pmle::parisi
