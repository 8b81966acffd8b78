#include "parisi/rows.hpp"

#include <numeric>

namespace pmle::parisi {

void RowClass::weigh(const std::array<double, 3>& factors) {
  auto& [values, interval, costs] = space;
  if (!costs.empty()) {
    const double slope = values.size() == 2 ? space.cost_slope(0, 1) : 0;
    const double nearest = space.nearest(0);
    const double level = space.cost(nearest);
    field -= slope;
    constant = slope * nearest - level;
    for (double& cost : costs) cost -= level;
    if (values.size() == 2 || std::ranges::count(costs, 0.0) == std::ssize(costs)) costs.clear();
  }
  root = std::sqrt(factors[0]);
  weight = factors[1] / root;
  curvature = factors[2] / factors[0];
  field /= root;
  for (double& value : values) value *= root;
}

double RowClass::signal_mean() const {
  const auto& [atoms, weights] = signal;
  return symmetric_signal ? 0
                          : std::inner_product(atoms.begin(), atoms.end(), weights.begin(), 0.0);
}

double RowClass::signal_power() const {
  return std::inner_product(signal.atoms.begin(), signal.atoms.end(), signal.weights.begin(), 0.0,
                            std::plus(), [](double x, double mass) { return mass * x * x; });
}

double RowClass::steepest_gain(double pull) const {
  const std::vector<double>& values = space.values;
  double steepest = -kInfinity;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double z = values[i];
    if (z != 0) steepest = std::max(steepest, (gain(z) + pull * z) / std::abs(z));
    // On an interval the gain is concave, and so steepest next to 0.
    if (space.interval && i > 0 && values[i - 1] < 0 && z > 0)
      steepest = std::max(steepest, std::abs(field + pull - space.cost_slope(i - 1, i)));
  }
  return steepest;
}

bool Rows::even(double RowClass::* member) const {
  const double first = classes.front().*member;
  return all([&](const RowClass& each) { return std::abs(each.*member - first) <= 1e-13 * first; });
}

bool Rows::same_factors() const {
  return even(&RowClass::root) && even(&RowClass::weight) && even(&RowClass::curvature) &&
         classes.front().weight > 0;
}

double Rows::least_norm() const {
  return mean([](const RowClass& each) { return each.space.least_norm(); });
}

double Rows::greatest_norm() const {
  return mean([](const RowClass& each) { return each.space.radius() * each.space.radius(); });
}

double Rows::extreme_mean(double side) const {
  return mean(
      [side](const RowClass& each) { return each.weight * each.space.nearest(side * kInfinity); });
}

/// By duality this is the extreme of E (z^2 - 2 c weight z) + 2 c v over z, at the best c. Every c
/// gives a bound, and the best is where E weight z crosses v.
double Rows::extreme_norm(double side, double given) const {
  const auto chosen = [side](const RowClass& each, double centre) {
    const auto& values = each.space.values;
    const double target = centre * each.weight;
    if (side < 0) return each.space.nearest(target);
    return target < std::midpoint(values.front(), values.back()) ? values.back() : values.front();
  };
  double high = greatest(
      [](const RowClass& each) { return each.weight > 0 ? each.space.radius() / each.weight : 0; });
  double low = -high;
  for (int halving = 0; halving < 60; ++halving) {
    const double centre = std::midpoint(low, high);
    const double found =
        mean([&](const RowClass& each) { return each.weight * chosen(each, centre); });
    (side * (found - given) > 0 ? low : high) = centre;
  }
  return 2 * low * given + mean([&](const RowClass& each) {
           const double z = chosen(each, low);
           return z * (z - 2 * low * each.weight);
         });
}

double Rows::extreme_overlap(double side) const {
  return mean([side](const RowClass& each) {
    const auto& [atoms, weights] = each.signal;
    const auto& values = each.space.values;
    double sum = 0;
    for (std::size_t i = 0; i < atoms.size(); ++i)
      sum += weights[i] * atoms[i] * (side * atoms[i] > 0 ? values.back() : values.front());
    return each.weight * sum;
  });
}

double Rows::signal_power() const {
  return mean([](const RowClass& each) { return each.weight * each.weight * each.signal_power(); });
}

double Rows::signal_peak() const {
  return greatest([](const RowClass& each) {
    return each.weight * std::max(-each.signal.atoms.front(), each.signal.atoms.back());
  });
}

double Rows::signal_mean() const {
  const double mass = mean([](const RowClass& each) { return each.weight * each.root; });
  const double sum =
      mean([](const RowClass& each) { return each.weight * each.root * each.signal_mean(); });
  return mass > 0 ? sum / mass : 0;
}

std::size_t Rows::atoms() const {
  std::size_t count = 0;
  for (const RowClass& each : classes) count += each.signal.atoms.size();
  return count;
}

bool Rows::one_modulus() const {
  return all(
      [](const RowClass& each) { return std::abs(each.space.nearest(0)) == each.space.radius(); });
}

bool Rows::penalised() const {
  return !all([](const RowClass& each) { return each.field == 0 && each.space.costs.empty(); });
}

bool Rows::any_interval() const {
  return !all([](const RowClass& each) { return !each.space.interval; });
}

bool Rows::continuous_signal() const {
  return !all([](const RowClass& each) { return !each.finer_signal; });
}

bool Rows::plain() const {
  const RowClass& first = classes.front();
  return classes.size() == 1 && first.root == 1 && first.weight == 1 && first.curvature == 1 &&
         !penalised();
}

const RowClass& Rows::typical() const {
  return *std::ranges::max_element(
      classes, {}, [](const RowClass& each) { return each.share * each.space.range(); });
}

Rows Rows::unpenalised() const {
  Rows bare = *this;
  for (RowClass& each : bare.classes) {
    each.field = 0;
    each.space.costs.clear();
    if (each.space.interval)
      each.space.values = {each.space.values.front(), each.space.values.back()};
  }
  return bare;
}

}  // namespace pmle::parisi
