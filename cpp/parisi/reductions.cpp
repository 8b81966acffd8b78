#include "parisi/reductions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "parisi/constants.hpp"

namespace pmle::parisi {
namespace {

constexpr double kRounding = 1e-12;
constexpr double kDilute = 55;   // e to minus this is the square of that rounding
constexpr double kFarTail = 40;  // deviations, beyond which a normal law has no mass in a double

void sort_by_value(std::vector<Maximum>& maxima) {
  std::ranges::stable_sort(maxima, std::greater(), [](const Maximum& each) {
    return std::tuple{each.value(), each.overlap(), each.mean()};
  });
}

/// The distance from a value of a finite space to the nearest other.
double gap_at(const Space& space, double x) {
  double gap = kInfinity;
  for (const double other : space.values)
    gap = other == x ? gap : std::min(gap, std::abs(other - x));
  return gap;
}

/// Per unit of change in one entry, the penalty must beat the signal, the field, the heat and the
/// noise's far tail.
bool isolated(const Model& model, double x) {
  const RowClass& rows = model.rows.classes.front();
  if (!model.rows.plain() || !model.unconstrained() || rows.space.interval) return false;
  const double gap = gap_at(rows.space, x);
  const double mean = rows.signal_mean();
  const double spread = std::max(mean - rows.signal.atoms.front(), rows.signal.atoms.back() - mean);
  const double pull = std::abs(model.b2 * x * mean) * spread + std::abs(model.field) +
                      kFarTail * kFarTail / (2 * model.inverse_temperature * gap);
  const double deviation = std::sqrt(model.b1 * model.covariance.at(1, x * x));
  return 0.45 * model.b3 * x * x * gap - pull > kFarTail * deviation;
}

/// Adds the moments of a share of all rows, which are of this class and have the value z.
void add_moments(const RowClass& rows, double z, double share, Quantities& sums) {
  const double entry = z / rows.root, truth = rows.signal_mean();
  const std::array moments{z * z,
                           rows.weight * truth * z,
                           rows.weight * z,
                           rows.curvature * z * z,
                           entry * entry,
                           truth * entry,
                           entry};
  for (int moment = 0; moment < kMoments; ++moment)
    sums[kNormQuantity + moment] += share * moments[moment];
}

/// Minus the logarithm of the Boltzmann weight of one entry at z, among zeros.
double excitation(const Model& model, const RowClass& rows, double z) {
  return -model.inverse_temperature * (rows.gain(z) + model.field * rows.weight * z);
}

}  // namespace

std::vector<Maximum> constant_maxima(const Model& model, std::vector<double> values) {
  const Rows& rows = model.rows;
  const double radius = std::sqrt(rows.greatest_norm());
  const auto met = [](const std::optional<double>& wanted, double moment, double unit) {
    return !wanted || std::abs(*wanted - moment) <= kRounding * unit;
  };
  values.erase(std::unique(values.begin(), values.end()), values.end());
  std::vector<Maximum> maxima;
  for (const double x : values) {
    Quantities found(kQuantities);
    double gain = 0;
    for (const RowClass& each : rows.classes) {
      const double z = each.space.nearest(x);
      add_moments(each, z, each.share, found);
      gain += each.share * each.gain(z);
    }
    const double norm = found[kNormQuantity], overlap = found[kOverlapQuantity],
                 mean = found[kMeanQuantity];
    if (!met(model.norm, norm, radius * radius) ||
        !met(model.overlap, overlap, radius * std::sqrt(rows.signal_power())) ||
        !met(model.mean, mean, radius * rows.greatest(&RowClass::weight)) ||
        !met(model.plain_norm, found[kPlainNormQuantity], model.plain_norm.value_or(0)))
      continue;
    // One point of an interval has no volume.
    const double entropy = rows.any_interval() && !model.zero_temperature() ? -kInfinity : 0;
    Maximum& maximum = maxima.emplace_back();
    // A fitted offset absorbs the whole of a constant vector.
    const std::array terms = model.fitted_offset && rows.plain()
                                 ? std::array{0.0, 0.0, model.field * mean, gain}
                                 : std::array{model.explicit_terms(found[kSquareQuantity], 0, 0),
                                              model.explicit_terms(0, overlap, 0),
                                              model.explicit_terms(0, 0, mean), gain};
    const double value = terms[0] + terms[1] + terms[2] + terms[3] + entropy;
    for (const double term : terms) maximum.scale = std::max(maximum.scale, std::abs(term));
    found[kValue] = value;
    found[kEntropyQuantity] = entropy;
    maximum.quantities = found;
    maximum.errors[kValue] = 2e-15 * maximum.scale;
    maximum.bounds = {value - maximum.error(), value + maximum.error()};
    if (model.zero_temperature()) maximum.algorithmic = maximum.bounds;
    maximum.cosine = model.cosine(found[kPlainNormQuantity], found[kPlainOverlapQuantity]);
    maximum.breaks = {0, norm};
    maximum.heights = {0};
  }
  sort_by_value(maxima);
  return maxima;
}

bool dilute(const Model& model) {
  return !model.zero_temperature() && model.unconstrained() && model.rows.least_norm() == 0 &&
         model.covariance.monomials[0].first > 1 && model.rows.all([&](const RowClass& each) {
           return !each.space.interval && std::ranges::all_of(each.space.values, [&](double z) {
             return z == 0 || excitation(model, each, z) > kDilute;
           });
         });
}

std::vector<Maximum> vanishing_maxima(const Model& model) {
  std::vector<Maximum> maxima = constant_maxima(model, {0});
  if (maxima.empty() || !dilute(model)) return maxima;
  Maximum& maximum = maxima[0];
  Quantities& sums = maximum.quantities;
  for (const RowClass& each : model.rows.classes) {
    for (const double z : each.space.values) {
      const double energy = excitation(model, each, z);
      const double share = z == 0 ? 0 : each.share * std::exp(-energy);
      add_moments(each, z, share, sums);
      sums[kValue] += share / model.inverse_temperature;
      sums[kEntropyQuantity] += share * (1 + energy);
    }
  }
  for (std::size_t i = 0; i < sums.size(); ++i) maximum.errors[i] = kRounding * std::abs(sums[i]);
  maximum.scale = sums[kEntropyQuantity] / model.inverse_temperature;
  maximum.bounds = {maximum.value() - maximum.error(), maximum.value() + maximum.error()};
  maximum.cosine = model.cosine(sums[kPlainNormQuantity], sums[kPlainOverlapQuantity]);
  maximum.breaks = {0, maximum.norm()};
  maximum.heights = {model.inverse_temperature};
  return maxima;
}

std::optional<std::vector<Maximum>> reduce_constraints(Model& model) {
  const Rows& rows = model.rows;
  const RowClass& typical = rows.typical();
  const double low = rows.least_norm();
  const double high = rows.greatest_norm();
  std::vector<Maximum> none;
  if (model.plain_norm) {
    const auto end = [&](bool upper) {
      return rows.mean([upper](const RowClass& each) {
        return std::pow((upper ? each.space.radius() : each.space.nearest(0)) / each.root, 2);
      });
    };
    const double size = *model.plain_norm;
    if (size < end(false) * (1 - kRounding) || size > end(true) * (1 + kRounding)) return none;
    std::optional<double> implied;
    if (rows.even(&RowClass::root)) implied = size * typical.root * typical.root;
    if (size <= end(false) * (1 + kRounding)) implied = low;
    if (size >= end(true) * (1 - kRounding)) implied = high;
    if (implied) {
      if (std::abs(model.norm.value_or(*implied) - *implied) > kRounding * high) return none;
      model.norm = implied;
      model.plain_norm.reset();
    }
  }
  if (model.norm) {
    if (*model.norm < low * (1 - kRounding) || *model.norm > high * (1 + kRounding)) return none;
    model.norm = std::min(std::max(*model.norm, low), high);
    // The ends of an interval have no volume.
    if (rows.any_interval() && !model.zero_temperature() && model.norm == high) return none;
  }
  if (model.norm == 0 || typical.space.range() == 0) return constant_maxima(model, {0});
  for (const double side : {-1.0, 1.0}) {
    const double reach = kRounding * std::sqrt(high) * typical.weight;
    if (model.mean && std::abs(*model.mean - rows.extreme_mean(side)) <= reach &&
        rows.all([](const RowClass& each) { return each.weight > 0; }))
      return constant_maxima(model, {side * kInfinity});
  }
  // On two values z^2 = (first + last) z - first last, which can make S follow from v.
  const auto chord = [](const RowClass& each) {
    return (each.space.values.front() + each.space.values.back()) / each.weight;
  };
  if (model.mean && !model.norm && rows.all([&](const RowClass& each) {
        return !each.space.interval && each.space.values.size() == 2 &&
               std::abs(chord(each) - chord(typical)) <=
                   kRounding * each.space.radius() / each.weight;
      })) {
    const double product = rows.mean(
        [](const RowClass& each) { return each.space.values.front() * each.space.values.back(); });
    model.norm = std::min(std::max(chord(typical) * *model.mean - product, low), high);
  }
  const auto& atoms = typical.signal.atoms;
  const auto& values = typical.space.values;
  if (rows.classes.size() == 1 && (values.front() == 0 || values.back() == 0) &&
      model.overlap == 0 && atoms.front() * atoms.back() * typical.weight > 0)
    return constant_maxima(model, {0});
  if (model.rows.signal_power() == 0) {
    if (model.overlap.value_or(0) != 0) return none;
    model.overlap.reset();
  }
  return std::nullopt;
}

std::optional<Model> narrowed(const Model& model) {
  const Space& space = model.rows.classes.front().space;
  if (!model.rows.plain() || !space.interval) return std::nullopt;
  const double peak = std::pow(model.rows.signal_peak(), 2);
  double reach = 0;
  if (model.norm) {
    reach = kWide * std::sqrt(*model.norm * (peak > 0 ? peak / model.rows.signal_power() : 1));
    if (reach >= std::min(-space.values[0], space.values[1])) return std::nullopt;
  } else if (model.fitted_offset && model.b3 > 0 && model.unconstrained() && model.field == 0 &&
             space.least_norm() == 0) {
    const double norm = (std::sqrt(model.b1) + std::abs(model.b2) * peak) / model.b3;
    reach = kWide * std::sqrt(norm + 1 / std::sqrt(model.b3 * model.inverse_temperature));
  }
  if (!(0 < reach && reach < space.radius())) return std::nullopt;
  Model narrow = model;
  for (double& end : narrow.rows.classes.front().space.values) end = std::clamp(end, -reach, reach);
  return narrow;
}

std::optional<Model> on_two_values(const Model& model) {
  const Space& space = model.rows.classes.front().space;
  if (!model.rows.plain() || space.values.size() < 3 || space.interval || !model.mean ||
      model.norm || model.overlap || model.plain_norm)
    return std::nullopt;
  const auto& values = space.values;
  const auto above = std::upper_bound(values.begin() + 1, values.end() - 1, *model.mean);
  const double low = model.b3 > 0 ? above[-1] : values.front();
  const double high = model.b3 > 0 ? *above : values.back();
  if (!(low < *model.mean && *model.mean < high)) return std::nullopt;
  // An entry at another z moves S by (z - low) (z - high), once the mean is restored.
  const double norm = (low + high) * *model.mean - low * high;
  const double slope = std::abs(model.b3) * raised(norm, model.order - 1) / (2 * model.order);
  const double overlap = std::max(-model.rows.extreme_overlap(-1), model.rows.extreme_overlap(1));
  const double field =
      std::abs(model.b2) * raised(overlap, model.order - 1) * model.rows.signal_peak() +
      kFarTail *
          std::sqrt(model.b1 * model.covariance.at(1, model.rows.extreme_norm(1, *model.mean)));
  const double gain = 4 * space.range() * field + kFarTail * kFarTail / model.inverse_temperature;
  for (const double z : values) {
    if (z != low && z != high && slope * std::abs((z - low) * (z - high)) <= gain)
      return std::nullopt;
  }
  Model pair = model;
  pair.rows.classes.front().space.values = {low, high};
  return pair;
}

NormCap norm_cap(const Model& model) {
  const RowClass& rows = model.rows.classes.front();
  if (!model.rows.plain() || !model.fitted_offset || !model.unconstrained() ||
      model.covariance.monomials[0].first < 2 || !(model.b3 > 0))
    return {};
  // x x' - v^2 1 1' has rank 2 and the Frobenius norm Z, which bounds the noise and the signal.
  // A higher power of the noise does so too, by its curvature at the greatest S.
  const double greatest = std::pow(rows.space.radius(), 2);
  const double b1 = model.b1 * model.covariance.at(2, greatest);
  const double slope = std::sqrt(2 * b1) + std::abs(model.b2) * rows.signal_power() / 2;
  const double heat =
      std::log(static_cast<double>(rows.space.values.size())) / model.inverse_temperature;
  const double spread = 2 * (slope + std::sqrt(slope * slope + model.b3 * heat)) / model.b3;
  if (!(spread > 0)) return {};
  NormCap cap;
  if (rows.space.interval) {
    if (!model.zero_temperature() || rows.space.least_norm() > 0) return {};
    // Far along the ridge of constant vectors, each entry answers its own field alone.
    const double mean = rows.signal_mean();
    const double signal = std::pow(model.b2 * mean, 2) * (rows.signal_power() - mean * mean);
    const double noise = model.b1 * model.covariance.at(1, greatest) / greatest;
    cap = {kWide * kWide * spread,
           1.01 * (noise + signal) / (2 * model.b3) + std::abs(model.field) * rows.space.radius()};
  } else {
    double largest = -1;  // of the values that are not safely isolated
    for (const double x : rows.space.values) {
      const double size = std::abs(x);
      if (!isolated(model, x) || size * std::min(gap_at(rows.space, x), size) < 10 * spread)
        largest = std::max(largest, size);
    }
    if (largest < 0) return {.norm = -1};
    // Some value of the space lies within a deviation of the mean.
    const auto least_modulus = [&](double norm) {
      const double square = std::sqrt((norm - spread) * (norm + spread));
      return std::sqrt(square) - spread / std::sqrt(norm + square);
    };
    cap.norm = std::max(spread, largest * largest);
    while (least_modulus(cap.norm) <= largest) cap.norm *= 1.2;
  }
  return cap.norm < greatest ? cap : NormCap{};
}

void add_isolated_constants(const Model& model, double cap, std::vector<Maximum>& maxima) {
  for (const double x : model.rows.classes.front().space.values) {
    if (!isolated(model, x)) continue;
    const auto found = std::erase_if(maxima, [x](const Maximum& each) {
      return std::abs(each.mean() - x) < 1e-6 * std::abs(x) &&
             std::abs(each.norm() - x * x) < 1e-6 * x * x;
    });
    if (found > 0 || x * x > cap) maxima.push_back(constant_maxima(model, {x})[0]);
  }
  // Where x = 0 ties, it wins.
  std::ranges::stable_sort(maxima, std::greater(), [](const Maximum& each) {
    return std::tuple{each.value(), each.norm() == 0, each.overlap(), each.mean()};
  });
}

}  // namespace pmle::parisi
