#include "parisi/scaling.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "parisi/constants.hpp"
#include "parisi/reductions.hpp"

namespace pmle::parisi {

double noise_floor(const Model& model, double tolerance, bool safe) {
  const double power = model.rows.signal_power();
  const double peak = power > 0 ? model.rows.signal_peak() / std::sqrt(power) : 0;
  const double least = std::max(kLeastNoise, 1e-13 * peak);
  // Where corners crowd, from several multipliers or many atoms, rounding shows sooner.
  const double crowded = std::max(least, std::min(tolerance / 50, kLoudestFloor));
  if (safe || model.overlap || model.mean || model.corrected() || model.b2 < 0 || model.order > 2 ||
      model.plain_norm || !model.rows.even(&RowClass::curvature))
    return std::max(crowded, kSafeNoise);
  return model.rows.continuous_signal() ? crowded : least;
}

/// The size of the terms other than the noise that set the fields.
double Scaling::other_terms(const Term& mean, double greatest_norm) const {
  const Rows& rows = model_.rows;
  const int order = model_.order;
  // If M and v can be 0, a concave term vanishes there.
  const bool avoidable = !model_.overlap && !model_.mean && rows.all([&](const RowClass& each) {
    const Space& space = each.space;
    return space.values.front() < 0 && space.values.back() > 0 &&
           (model_.unconstrained() || space.symmetric());
  });
  const auto size = [&](double term) { return avoidable ? std::max(term, 0.0) : std::abs(term); };
  const double square = length_ * length_;
  // A penalty that can push S towards 0 shrinks the fields with it.
  const double least = model_.norm.value_or(rows.least_norm());
  const double penalty = raised(curvature_, order) *
                         std::max(-b3_ * raised(square, order - 1), b3_ * raised(least, order - 1));
  // So does a site's own, unless a constraint makes the rows pay it.
  const double sites = rows.mean([&](const RowClass& each) {
    double most = 0;
    for (const double z : each.space.values)
      most = std::max(most, model_.unconstrained() ? each.gain(z) : std::abs(each.gain(z)));
    return most;
  });
  const double signal = b2_ * raised(length_ * std::sqrt(rows.signal_power()), order);
  const double reach = square * weight_ * weight_;  // of v^2
  return (order % 2 == 0 ? size(signal) : std::abs(signal)) + square * penalty +
         reach * (size(mean.quadratic) +
                  std::abs(mean.higher) * reach * std::min(greatest_norm / square, 1.0)) +
         std::abs(field_) * length_ * weight_ + sites + 1 / model_.inverse_temperature;
}

Scaling::Scaling(const Model& model, double greatest_norm, double floor)
    : model_(model),
      length_(std::sqrt(model.rows.greatest_norm())),
      b2_(model.b2),
      b3_(model.b3),
      field_(model.mean ? 0 : model.field) {
  const Rows& rows = model.rows;
  const int order = model.order;
  const double power = rows.signal_power();
  const double square = length_ * length_;
  const auto unit = [](double size) { return size > 0 ? size : 1; };
  signal_ = unit(std::sqrt(power));
  weight_ =
      unit(std::sqrt(rows.mean([](const RowClass& each) { return each.weight * each.weight; })));
  curvature_ = rows.greatest(&RowClass::curvature);
  Term mean = model.mean_term();
  const bool even = rows.even(&RowClass::curvature);
  if (((model.norm && even) || rows.one_modulus()) && !model.fitted_offset) b3_ = 0;
  if (model.corrected() && rows.plain() && rows.atoms() == 1) {
    b2_ = 0;  // the correction takes all of a constant signal away
    mean.quadratic = model.ridge.value_or(0);
  }
  const double signal = b2_ * raised(length_ * std::sqrt(power), order);
  const double penalty = b3_ * raised(square * curvature_, order);
  const double reach = length_ * weight_;  // of v

  Covariance xi = model.covariance;
  double size = 0;
  for (auto& [exponent, weight] : xi.monomials) {
    weight = std::sqrt(weight) * std::pow(length_, exponent);
    size = std::hypot(size, std::sqrt(exponent) * weight);
  }
  const double noise = std::sqrt(model.b1) * size;
  const double steepest = std::max({std::abs(penalty), -signal, -mean.quadratic * reach * reach});
  double others = other_terms(mean, greatest_norm);
  if (others == 0 && noise == 0) others = steepest > 0 ? steepest : 1;
  const double floored = std::max(noise, floor * others);
  energy_ = std::max(floored, others);
  if (!(size > 0 && size < kInfinity && energy_ < kInfinity && steepest < 1e30 * energy_))
    throw std::domain_error("beta on this space is out of float64's range");
  noise_ = floored / energy_;
  added_noise_ = floored > noise ? floored : 0;
  for (auto& monomial : xi.monomials)
    monomial.second = std::pow(monomial.second / size * noise_, 2);

  const auto in_units = [](std::optional<double> value, double size) {
    return value ? std::optional(*value / size) : std::nullopt;
  };
  problem_ = {.rows = rows,
              .covariance = xi,
              .b3 = even ? penalty / energy_ : 0,
              .norm = in_units(model.norm, square),
              .overlap = Term::monomial(signal / energy_, order),
              .mean = {mean.quadratic * reach * reach / energy_,
                       mean.higher * raised(reach, 4) / energy_, in_units(model.mean, reach)},
              .field = field_ * reach / energy_,
              .inverse_temperature = model.inverse_temperature * energy_,
              .order = order,
              .square = Term::monomial(even ? 0 : -penalty / energy_ / 2, order),
              .plain_norm = model.plain_norm,
              .greatest_norm = greatest_norm / square};
  problem_.overlap.fixed = in_units(model.overlap, length_ * signal_);
  scale_rows();
  bound_norm_below();
  if (const std::optional<double> given = problem_.mean.fixed) {
    // Outside this range the multipliers run off, and a search there only stalls.
    problem_.least_norm = std::max(problem_.least_norm, problem_.rows.extreme_norm(-1, *given));
    problem_.greatest_norm =
        std::min(problem_.greatest_norm, problem_.rows.extreme_norm(1, *given));
  }
}

/// x keeps its units.
void Scaling::scale_rows() {
  for (RowClass& each : problem_.rows.classes) {
    for (double& value : each.space.values) value /= length_;
    for (double& cost : each.space.costs) cost /= energy_;
    for (double& atom : each.signal.atoms) atom /= signal_ / weight_;
    each.root /= length_;
    each.weight /= weight_;
    each.curvature = curvature_ > 0 ? each.curvature / curvature_ : 1;
    each.field *= length_ / energy_;
  }
}

/// Where x = 0 may be best, finds the S below which no maximum could be told from it.
void Scaling::bound_norm_below() {
  const Rows& rows = problem_.rows;
  if (const double size = problem_.plain_norm.value_or(0); size > 0) {
    const double least = -rows.greatest([](const RowClass& each) { return -each.root; });
    problem_.least_norm = size * least * least;
    problem_.greatest_norm = size * std::pow(rows.greatest(&RowClass::root), 2);
    return;
  }
  if (rows.least_norm() > 0 || model_.norm || model_.overlap.value_or(0) != 0 ||
      model_.mean.value_or(0) != 0 || !(model_.zero_temperature() || dilute(model_)))
    return;
  const int power = model_.covariance.monomials[0].first;
  const bool weak = added_noise_ > 0 || power > 2;
  // The least that a field and a penalty take for each unit of |z|. A power 1 in xi is a
  // random field, whose tail outweighs them.
  const double toll = power == 1 ? 0 : -rows.greatest([&](const RowClass& each) {
    return each.steepest_gain(problem_.field * each.weight);
  });
  problem_.may_vanish = weak || toll > 0;
  if (weak)
    problem_.least_norm = 1e-8 / std::max(problem_.b3 - 2 * problem_.square.stiffness(1), 1.0);
  if (toll > 0 && !weak) {
    // That is at least the toll times S, and what pays for it grows faster.
    const double gains = 1 + std::abs(problem_.overlap.quadratic) * std::pow(rows.signal_peak(), 2);
    problem_.least_norm = std::max(problem_.least_norm, std::pow(toll / (100 * gains), 2));
  }
}

void Scaling::restore(Maximum& maximum) const {
  const double square = length_ * length_;
  const auto restored = [&](Quantity quantity, double unit, const std::optional<double>& fixed) {
    maximum.errors[quantity] *= unit;
    return maximum.quantities[quantity] = fixed.value_or(maximum.quantities[quantity] * unit);
  };
  const double norm = maximum.quantities[kNormQuantity] =
      std::clamp(restored(kNormQuantity, square, model_.norm),
                 std::min(model_.rows.least_norm(), square), square);
  const double overlap = restored(kOverlapQuantity, length_ * signal_, model_.overlap);
  const double mean = restored(kMeanQuantity, length_ * weight_, model_.mean);
  // Where the rows' factors agree, a further moment is a multiple of one that is better known.
  const Rows& rows = model_.rows;
  const RowClass& first = rows.classes.front();
  const auto where = [](bool known, double value) {
    return known ? std::optional(value) : std::nullopt;
  };
  const bool same_root = rows.even(&RowClass::root);
  const bool same = rows.same_factors();
  const double weighted = restored(kSquareQuantity, square * curvature_,
                                   where(rows.even(&RowClass::curvature), curvature_ * norm));
  const double plain_norm = restored(
      kPlainNormQuantity, 1, same_root ? norm / (first.root * first.root) : model_.plain_norm);
  const double plain_overlap = restored(kPlainOverlapQuantity, signal_ / weight_,
                                        where(same, overlap / (first.weight * first.root)));
  restored(kPlainMeanQuantity, 1, where(same, mean / (first.weight * first.root)));
  const double penalty = raised(weighted, model_.order) / (2 * model_.order);
  maximum.transform(energy_, (b3_ - model_.b3) * penalty + (model_.field - field_) * mean);
  maximum.scale =
      std::max({maximum.scale, std::abs(model_.b3) * penalty, std::abs(model_.field * mean)});
  maximum.cosine = model_.cosine(plain_norm, plain_overlap);
  const auto cosine_error = [&](Quantity of_norm, Quantity of_overlap, double signal) {
    const double size = maximum.quantities[of_norm];
    return maximum.errors[of_overlap] / std::sqrt(size) / signal +
           maximum.cosine * maximum.errors[of_norm] / size / 2;
  };
  maximum.cosine_error = cosine_error(kNormQuantity, kOverlapQuantity, signal_);
  if (!same) {
    maximum.cosine_error += cosine_error(kPlainNormQuantity, kPlainOverlapQuantity,
                                         std::sqrt(rows.mean(&RowClass::signal_power)));
  }
  double& entropy = maximum.quantities[kEntropyQuantity];
  if (!rows.any_interval()) entropy = std::max(entropy, 0.0);

  maximum.mu *= energy_ / square;
  maximum.lam *= energy_ / (length_ * signal_);
  maximum.rho = maximum.rho * energy_ / (length_ * weight_) + (field_ - model_.field);
  maximum.nu *= curvature_ > 0 ? energy_ / (square * curvature_) : 0;
  maximum.tau *= energy_;
  maximum.atom *= square / energy_;
  const double last_break = maximum.breaks.back();
  for (double& time : maximum.breaks) time = time / last_break * norm;
  for (double& height : maximum.heights)
    height = std::min(height / energy_, model_.inverse_temperature);
  maximum.symmetry_broken = maximum.symmetry_broken && model_.b1 > 0;
}

}  // namespace pmle::parisi
