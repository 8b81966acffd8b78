#include "parisi/budget.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "parisi/constants.hpp"
#include "parisi/site.hpp"

namespace pmle::parisi {
namespace {

/// The true value may lie this much further below, and above, than the maximum allows.
void widen(Maximum& maximum, double below, double above) {
  maximum.errors[kValue] += std::max(below, above);
  for (Bracket* bracket : {&maximum.bounds, &maximum.algorithmic}) {
    bracket->lower -= below;
    bracket->upper += above;
  }
}

/// Counts a term of this size that the solver had wrong, or left out.
void perturb_entropy(const Model& model, Maximum& maximum, double size) {
  if (!model.zero_temperature())
    maximum.errors[kEntropyQuantity] +=
        entropy_error(model.inverse_temperature, size, maximum.scale);
}

/// The error for one class of rows.
double quadrature_error(const Model& model, const RowClass& rows, const Maximum& maximum) {
  const auto& [atoms, weights] = rows.signal;
  const double lam = std::abs(maximum.lam) * rows.weight;
  if (!(lam > 0)) return 0;
  const auto deviation = [&](double t) { return std::sqrt(model.b1 * model.covariance.at(1, t)); };
  const double blur = deviation(maximum.breaks[1]);
  const double reach = 8 * deviation(maximum.norm());
  const double stiffness = -2 * rows.mu(maximum.mu, maximum.nu, maximum.tau) -
                           model.b1 * model.covariance.at(2, maximum.norm()) * maximum.atom;
  const Space& space = rows.space;
  std::vector<Kink> kinks;
  if (stiffness > 0) Site(space, kInfinity).find_kinks(-stiffness / 2, kinks);
  for (std::size_t k = 1; space.interval && k < space.values.size() && stiffness > 0; ++k) {
    for (const double end : {space.values[k - 1], space.values[k]})
      kinks.push_back({stiffness * end + space.cost_slope(k - 1, k), 0, end});
  }

  std::vector<double> worst(std::max<std::size_t>(kinks.size(), 1));  // by kink
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    const std::size_t before = i > 0 ? i - 1 : i;
    const std::size_t after = std::min(i + 1, atoms.size() - 1);
    const double spacing =
        lam * (atoms[after] - atoms[before]) / static_cast<double>(after - before);
    if (!(blur < 3 * spacing)) continue;  // which leaves e^-45 of a kink's error
    // Heat rounds a kink too: phi is analytic in a strip, in which a Gauss rule converges fast.
    const double strip = M_PI / (model.inverse_temperature * space.range());
    const double left = std::min(std::exp(-5 * std::pow(blur / spacing, 2)),
                                 std::pow(1 + strip / (4 * spacing), -8));
    const double cost = weights[i] * spacing * left / 8;
    if (kinks.empty()) worst[0] = std::max(worst[0], cost * space.range());
    const double field =
        rows.weight * (maximum.lam * atoms[i] + maximum.rho + model.field) + rows.field;
    for (auto kink = std::ranges::upper_bound(kinks, field - 6 * spacing - reach, {}, &Kink::field);
         kink != kinks.end() && kink->field < field + 6 * spacing + reach; ++kink) {
      // On an interval only the curvature jumps.
      const double jump =
          space.interval ? std::min(space.range(), spacing / stiffness) : kink->jump;
      double& most = worst[kink - kinks.begin()];
      most = std::max(most, cost * jump);
    }
  }
  return std::reduce(worst.begin(), worst.end());
}

}  // namespace

void add_scaling_errors(const Scaling& scaling, Maximum& maximum) {
  const Model& model = scaling.model();
  const double norm = maximum.norm();
  const double share = norm / std::pow(scaling.length(), 2);
  const double penalty = std::abs(model.explicit_terms(maximum.square(), 0, 0));
  const double rounding = 2e-16 * (penalty + std::abs(model.field * maximum.mean()));
  widen(maximum, rounding, rounding);
  if (const double added =
          scaling.added_noise() / scaling.noise() * scaling.problem().covariance.energy(share);
      added > 0) {
    widen(maximum, added, 0);
    maximum.scale = std::max(maximum.scale, 0.05 * scaling.energy() * share);
    // Only the term in M holds the cosine in place against it.
    const double held =
        std::abs(scaling.b2() * raised(maximum.overlap(), model.order)) / model.order;
    maximum.cosine_error += std::sqrt(added / (held + added));
    if (scaling.b3() != 0) {
      // It also moves the entries whose fields are nearly tied, if the penalty on S is weak.
      maximum.cosine_error += std::min(scaling.noise() * maximum.susceptibility / std::sqrt(share),
                                       added / (4 * penalty));
    }
    perturb_entropy(model, maximum, added);
  }
  maximum.cosine_error = std::min(maximum.cosine_error, 1.0);
  const double disorder =
      maximum.value() - model.explicit_terms(maximum.square(), maximum.overlap(), maximum.mean());
  if ((model.overlap || model.mean) && scaling.problem().may_leave_domain() &&
      model.zero_temperature() && model.rows.any_interval() && !model.rows.penalised() &&
      0 < disorder && disorder < kUnresolvedNoise * scaling.noise() * scaling.energy() * share) {
    // On the boundary of C the noise gains nothing, but rounding stops the multipliers short.
    maximum.quantities[kValue] -= disorder;
    widen(maximum, disorder, 0);
  }
}

double quadrature_error(const Model& model, const Maximum& maximum) {
  return model.rows.mean([&](const RowClass& each) {
    return each.finer_signal ? quadrature_error(model, each, maximum) : 0;
  });
}

void add_quadrature_error(const Model& model, Maximum& maximum) {
  const double error = quadrature_error(model, maximum);
  if (error == 0) return;
  widen(maximum, error, error);
  maximum.cosine_error += std::sqrt(error / maximum.scale);
  perturb_entropy(model, maximum, error);
}

void judge(Solution& solution, double tolerance) {
  if (solution.maxima.empty()) return;
  Maximum& best = solution.maxima[0];
  // A lower bound on any maximum is one on the best, which may only tie with the certified one.
  for (const Maximum& each : solution.maxima) {
    best.bounds.lower = std::fmax(best.bounds.lower, each.bounds.lower);
    if (std::isnan(best.algorithmic.lower)) best.algorithmic = each.algorithmic;
  }
  double scale = best.scale;
  solution.error = best.error();
  solution.upper_bound = best.bounds.upper;
  solution.cosine_error = std::isnan(best.cosine) ? kNotANumber : 0;
  for (std::size_t index = 0; index < solution.maxima.size(); ++index) {
    const Maximum& each = solution.maxima[index];
    const double at_most = std::min(each.value() + each.error(), each.bounds.upper);
    if (index > 0 && at_most < best.value() - best.error()) continue;
    solution.tied.push_back(index);
    // A fitted offset cancels the terms of a constant vector, and those of a rival stand for them.
    if (best.scale == 0 && best.norm() > 0) scale = std::max(scale, each.scale);
    solution.error = std::max(solution.error, at_most - best.value());
    solution.upper_bound = std::max(solution.upper_bound, index > 0 ? at_most : -kInfinity);
    solution.cosine_error =
        std::max(solution.cosine_error, std::abs(each.cosine - best.cosine) + each.cosine_error);
  }
  best.scale = scale;
  solution.converged = solution.error <= tolerance * scale;
}

}  // namespace pmle::parisi
