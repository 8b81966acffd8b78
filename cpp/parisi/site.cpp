#include "parisi/site.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "common/legendre.hpp"
#include "parisi/pack.hpp"

namespace pmle::parisi {
namespace {

constexpr double kNegligibleExponent = 40;
constexpr int kNodesPerSlope = 24;

/// Sums of weight times powers of x - centre.
template <class Number>
struct Moments {
  std::array<Number, 5> sums{};

  void add(Number weight, Number offset) {
    for (Number& sum : sums) {
      sum += weight;
      weight *= offset;
    }
  }
};

}  // namespace

Site::Site(Space space, double inverse_temperature)
    : space_(std::move(space)),
      inverse_temperature_(inverse_temperature),
      least_norm_(space_.least_norm()),
      symmetric_(space_.symmetric()) {
  const auto& values = space_.values;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] != 0) least_modulus_ = std::min(least_modulus_, std::abs(values[i]));
    if (i > 0 && !space_.interval) widest_gap_ = std::max(widest_gap_, values[i] - values[i - 1]);
  }
  if (space_.interval && low() <= 0 && high() >= 0) least_modulus_ = 0;
}

double Site::best(double y, double mu) const {
  if (mu >= 0) return y + mu * (low() + high()) > 0 ? high() : low();
  const double vertex = std::clamp(-y / (2 * mu), low(), high());
  if (space_.interval) return vertex;
  const auto above = std::lower_bound(space_.values.begin() + 1, space_.values.end(), vertex);
  return *above - vertex < vertex - above[-1] ? *above : above[-1];
}

Response Site::respond(double y, double mu) const {
  if (!zero_temperature()) return respond_warm(y, mu);
  const double x = best(y, mu);
  const double curvature = space_.interval && low() < x && x < high() ? -0.5 / mu : 0;
  return {x * (y + mu * x), x, curvature, x * x, 4 * x * x * curvature};
}

Response Site::respond_warm(double y, double mu) const {
  const double inverse = inverse_temperature_;
  const double mode = best(y, mu);
  const double pull = y + 2 * mu * mode;
  const auto exponent = [&](auto offset) { return inverse * offset * (pull + mu * offset); };
  Moments<double> moments;
  if (space_.interval) {
    // The exponent is monotone on each side of its vertex: integrate down each slope.
    const GaussRule& rule = gauss_legendre(kNodesPerSlope);
    Moments<Pack> packed;
    const auto descend = [&](double peak, double foot) {
      const double allowed = (kNegligibleExponent + exponent(peak - mode)) / inverse;
      if (peak == foot || allowed <= 0) return;
      const double rate = std::abs(pull + 2 * mu * (peak - mode));
      const double discriminant = rate * rate - 4 * mu * allowed;
      double length = std::abs(foot - peak);
      if (discriminant > 0)
        length = std::min(length, 2 * allowed / (rate + std::sqrt(discriminant)));
      for (int i = 0; i < kNodesPerSlope; i += kLanes) {
        const Pack offset =
            (peak - mode) + std::copysign(length / 2, foot - peak) * (1 + load(&rule.nodes[i]));
        const Pack weight = load(&rule.weights[i]) * (length / 2 / (high() - low()));
        packed.add(weight * exponential(exponent(offset)), offset);
      }
    };
    const double trough = mu > 0 ? std::clamp(-y / (2 * mu), low(), high()) : 0;
    for (const double end : space_.values) mu > 0 ? descend(end, trough) : descend(mode, end);
    std::ranges::transform(packed.sums, moments.sums.begin(), total);
  } else {
    for (const double x : space_.values) {
      const double power = exponent(x - mode);
      if (power > -2 * kNegligibleExponent) moments.add(x == mode ? 1 : std::exp(power), x - mode);
    }
  }
  const auto& sums = moments.sums;
  const double first = sums[1] / sums[0];
  const double second = sums[2] / sums[0];
  const double excess = 2 * mode * first + second;  // of <x^2> over mode^2
  const double excess_square = 4 * mode * (mode * second + sums[3] / sums[0]) + sums[4] / sums[0];
  return {mode * (y + mu * mode) + std::log(sums[0]) / inverse, mode + first,
          inverse * (second - first * first), mode * mode + excess,
          inverse * (excess_square - excess * excess)};
}

void Site::find_kinks(double mu, std::vector<Kink>& kinks) const {
  kinks.clear();
  const auto add = [&](double left, double right) {
    kinks.push_back({-mu * (left + right), right - left, (left + right) / 2});
  };
  if (mu >= 0) {
    add(low(), high());
  } else if (!space_.interval) {
    for (std::size_t i = 1; i < space_.values.size(); ++i)
      add(space_.values[i - 1], space_.values[i]);
  }
}

void Site::find_zones(double mu, Future future, double depth, std::vector<Zone>& zones) const {
  zones.clear();
  const double thermal = depth / inverse_temperature_;
  const double blur = space_.interval && mu < 0 ? 2 * std::sqrt(-thermal * mu) : 0;
  // The field at which `rival` starts to compete with x.
  const auto border = [&](double x, double rival, double side) {
    const double margin = future.spread + blur + (rival == x ? 0 : thermal / std::abs(rival - x));
    return -mu * (x + rival) - future.pull(x, rival) - side * margin;
  };
  const auto add = [&](double from, double to, double slope, bool exact) {
    if (from < to) zones.push_back({from, to, slope, exact});
  };
  const auto& values = space_.values;
  const std::size_t stride = space_.interval ? 0 : 1;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double x = values[i];
    const double from =
        i == 0 ? -kInfinity : std::max(border(x, values[i - stride], -1), border(x, low(), -1));
    const double to =
        x == high() ? kInfinity : std::min(border(x, values[i + stride], 1), border(x, high(), 1));
    if (space_.interval && i == 1) add(border(low(), low(), -1), border(x, x, 1), 0, false);
    add(from, to, x, zero_temperature() || !space_.interval);
  }
}

double Site::slope_bound(double y, double mu, Future future, double side) const {
  const double rigidity = -2 * mu - future.drift;
  double bound = side > 0 ? high() : low();
  if (mu >= 0) return bound;
  if (rigidity > 0) {
    const double reach = (y + side * (future.spread - mu * widest_gap_)) / rigidity;
    const double thermal =
        zero_temperature() ? 0 : widest_gap_ + 2 / std::sqrt(inverse_temperature_ * rigidity);
    bound = std::clamp(std::clamp(reach, low(), high()) + side * thermal, low(), high());
  }
  if (space_.interval) return bound;
  // A value is out of reach if drift and noise cannot carry the field past its kink.
  const auto& values = space_.values;
  const std::ptrdiff_t inward = side > 0 ? -1 : 1;
  auto x = side > 0 ? std::ranges::lower_bound(values, bound)
                    : std::ranges::upper_bound(values, bound) - 1;
  for (; *x != (side > 0 ? low() : high()); x += inward) {
    const double margin = future.spread + 6 / (inverse_temperature_ * std::abs(*x - x[inward]));
    if (side * (y + future.pull(x[inward], *x) + mu * (*x + x[inward])) + margin >= 0) break;
  }
  return *x;
}

double Site::strip(double mu) const {
  if (zero_temperature()) return 0;
  // It is pi / (2 L) over the deviation of x. The kinks of a finite space are shocks of their own.
  const double range = space_.interval || mu < 0 ? high() - low() : widest_gap_;
  const double variance =
      std::min(range * range / 4, mu < 0 ? -0.5 / (inverse_temperature_ * mu) : kInfinity);
  return M_PI / (2 * inverse_temperature_ * std::sqrt(variance));
}

}  // namespace pmle::parisi
