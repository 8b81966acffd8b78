#include "parisi/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "parisi/constants.hpp"

namespace pmle::parisi {

double noise_floor(const Model& model, double tolerance, bool safe) {
  const double power = model.rows.signal_power();
  const double peak = power > 0 ? model.rows.signal_peak() / std::sqrt(power) : 0;
  const double least = std::max(kLeastNoise, 1e-13 * peak);
  // Where corners crowd, from several multipliers or many atoms, rounding shows sooner.
  const double crowded = std::max(least, std::min(tolerance / 50, 10 * kSafeNoise));
  if (safe || model.overlap || model.mean || model.corrected() || model.b2 < 0)
    return std::max(crowded, kSafeNoise);
  return model.finer_signal ? crowded : least;
}

/// The size of the terms other than the noise that set the fields.
double Scaling::other_terms(const Term& mean, double greatest_norm) const {
  const Space& space = model_.rows.space;
  // If M and v can be 0, a concave term vanishes there.
  const bool avoidable = !model_.overlap && !model_.mean && space.values.front() < 0 &&
                         space.values.back() > 0 && (!model_.norm || space.symmetric());
  const auto size = [&](double term) { return avoidable ? std::max(term, 0.0) : std::abs(term); };
  const double square = length_ * length_;
  // A penalty that can push S towards 0 shrinks the fields with it.
  const double penalty = std::max(-b3_ * square, b3_ * model_.norm.value_or(space.least_norm()));
  return square * (size(b2_ * model_.rows.signal_power()) + size(mean.quadratic) + penalty +
                   std::abs(mean.quartic) * std::min(square, greatest_norm)) +
         std::abs(field_) * length_ + 1 / model_.inverse_temperature;
}

Scaling::Scaling(const Model& model, double greatest_norm, double floor)
    : model_(model),
      length_(model.rows.space.radius()),
      b2_(model.b2),
      b3_(model.b3),
      field_(model.mean ? 0 : model.field) {
  const double power = model.rows.signal_power();
  const double square = length_ * length_;
  signal_ = power > 0 ? std::sqrt(power) : 1;
  Term mean = model.mean_term();
  if ((model.norm || model.rows.space.least_norm() == square) && !model.fitted_offset) b3_ = 0;
  if (model.corrected() && model.rows.signal.atoms.size() == 1) {
    b2_ = 0;  // the correction takes all of a constant signal away
    mean.quadratic = model.ridge.value_or(0);
  }

  Covariance xi = model.covariance;
  double size = 0;
  for (auto& [exponent, weight] : xi.monomials) {
    weight = std::sqrt(weight) * std::pow(length_, exponent);
    size = std::hypot(size, std::sqrt(exponent) * weight);
  }
  const double noise = std::sqrt(model.b1) * size;
  const double steepest =
      square * std::max({std::abs(b3_) * square, -b2_ * power, -mean.quadratic});
  double others = other_terms(mean, greatest_norm);
  if (others == 0 && noise == 0) others = steepest > 0 ? steepest : 1;
  const double raised = std::max(noise, floor * others);
  energy_ = std::max(raised, others);
  if (!(size > 0 && size < kInfinity && energy_ < kInfinity && steepest < 1e30 * energy_))
    throw std::domain_error("beta on this space is out of float64's range");
  noise_ = raised / energy_;
  added_noise_ = raised > noise ? raised : 0;
  for (auto& monomial : xi.monomials)
    monomial.second = std::pow(monomial.second / size * noise_, 2);

  const auto in_units = [](std::optional<double> value, double unit) {
    return value ? std::optional(*value / unit) : std::nullopt;
  };
  problem_ = {
      .rows = model.rows,
      .covariance = xi,
      .b3 = b3_ * square * square / energy_,
      .norm = in_units(model.norm, square),
      .overlap = {b2_ * square * power / energy_, 0, in_units(model.overlap, length_ * signal_)},
      .mean = {mean.quadratic * square / energy_, mean.quartic * square * square / energy_,
               in_units(model.mean, length_)},
      .field = field_ * length_ / energy_,
      .inverse_temperature = model.inverse_temperature * energy_,
      .greatest_norm = greatest_norm / square};
  for (double& value : problem_.rows.space.values) value /= length_;
  for (double& atom : problem_.rows.signal.atoms) atom /= signal_;
  bound_norm_below();
}

/// Where x = 0 may be best, finds the S below which no maximum could be told from it.
void Scaling::bound_norm_below() {
  const Space& space = problem_.rows.space;
  if (!model_.zero_temperature() || space.least_norm() > 0 || model_.norm ||
      model_.overlap.value_or(0) != 0 || model_.mean.value_or(0) != 0)
    return;
  const double field = problem_.field;
  const bool weak = added_noise_ > 0 || model_.covariance.monomials[0].first > 2;
  const bool opposed =
      field != 0 && field * space.values.front() <= 0 && field * space.values.back() <= 0;
  may_vanish_ = weak || opposed;
  if (weak) {
    problem_.least_norm = 1e-8 / std::max(problem_.b3, 1.0);
  } else if (opposed) {
    // Such a field costs at least its size times S, and what pays for that grows faster.
    const double gains =
        1 + std::abs(problem_.overlap.quadratic) * std::pow(problem_.rows.signal_peak(), 2);
    problem_.least_norm = std::max(problem_.least_norm, std::pow(field / (100 * gains), 2));
  }
}

void Scaling::restore(Maximum& maximum) const {
  const double square = length_ * length_;
  const auto restored = [&](Quantity quantity, double unit, const std::optional<double>& fixed) {
    maximum.errors[quantity] *= unit;
    return maximum.quantities[quantity] = fixed.value_or(maximum.quantities[quantity] * unit);
  };
  const double norm = maximum.quantities[kNormQuantity] = std::clamp(
      restored(kNormQuantity, square, model_.norm), model_.rows.space.least_norm(), square);
  const double overlap = restored(kOverlapQuantity, length_ * signal_, model_.overlap);
  const double mean = restored(kMeanQuantity, length_, model_.mean);
  maximum.transform(energy_, (b3_ - model_.b3) * norm * norm / 4 + (model_.field - field_) * mean);
  maximum.scale = std::max(
      {maximum.scale, std::abs(model_.b3) * norm * norm / 4, std::abs(model_.field * mean)});
  maximum.cosine = model_.cosine(norm, overlap);
  maximum.cosine_error = maximum.errors[kOverlapQuantity] / std::sqrt(norm) / signal_ +
                         maximum.cosine * maximum.errors[kNormQuantity] / norm / 2;
  double& entropy = maximum.quantities[kEntropyQuantity];
  if (!model_.rows.space.interval) entropy = std::max(entropy, 0.0);

  maximum.mu *= energy_ / square;
  maximum.lam *= energy_ / (length_ * signal_);
  maximum.rho = maximum.rho * energy_ / length_ + (field_ - model_.field);
  maximum.atom *= square / energy_;
  const double last_break = maximum.breaks.back();
  for (double& time : maximum.breaks) time = time / last_break * norm;
  for (double& height : maximum.heights)
    height = std::min(height / energy_, model_.inverse_temperature);
  maximum.symmetry_broken = maximum.symmetry_broken && model_.b1 > 0;
}

}  // namespace pmle::parisi
