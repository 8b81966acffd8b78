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

      symmetric_(space_.symmetric()) {
  const auto& values = space_.values;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i] != 0) least_modulus_ = std::min(least_modulus_, std::abs(values[i]));
    if (i > 0 && !space_.interval) widest_gap_ = std::max(widest_gap_, values[i] - values[i - 1]);
  }
  for (std::size_t i = 1; i < values.size(); ++i)
    steepest_cost_ = std::max(steepest_cost_, std::abs(space_.cost_slope(i - 1, i)));
  if (space_.interval && low() <= 0 && high() >= 0) least_modulus_ = 0;
}

/// The field at which two values tie.
double Site::kink_between(std::size_t left, std::size_t right, double mu) const {
  return space_.cost_slope(left, right) - mu * (space_.values[left] + space_.values[right]);
}

/// The values that some field makes best: the upper hull of mu x^2 - cost(x). The last is kept,
/// since a whole level asks for one mu.
const std::vector<std::size_t>& Site::envelope(double mu) const {
  if (std::exchange(envelope_mu_, mu) == mu) return envelope_;
  envelope_.clear();
  for (std::size_t next = 0; next < space_.values.size(); ++next) {
    while (envelope_.size() > 1 && kink_between(envelope_.end()[-2], envelope_.back(), mu) >=
                                       kink_between(envelope_.back(), next, mu))
      envelope_.pop_back();
    envelope_.push_back(next);
  }
  return envelope_;
}

double Site::best(double y, double mu) const {
  const auto& values = space_.values;
  if (space_.interval && mu < 0) {  // concave, so the first piece that holds its vertex has it
    for (std::size_t i = 1; i < values.size(); ++i) {
      const double vertex = (space_.cost_slope(i - 1, i) - y) / (2 * mu);
      if (vertex < values[i]) return std::max(vertex, values[i - 1]);
    }
    return high();
  }
  const std::vector<std::size_t>& hull = envelope(mu);
  const auto beaten = [&](const std::size_t& index) {
    return y > kink_between(index, (&index)[1], mu);
  };
  return values[*std::partition_point(hull.begin(), hull.end() - 1, beaten)];
}

Response Site::respond(double y, double mu) const {
  if (!zero_temperature()) return respond_warm(y, mu);
  const double x = best(y, mu);
  const bool inside = space_.interval && std::ranges::find(space_.values, x) == space_.values.end();
  const double curvature = inside ? -0.5 / mu : 0;
  const double paid = cost(x);
  return {x * (y + mu * x) - paid, x, curvature, x * x, 4 * x * x * curvature, paid};
}

Response Site::respond_warm(double y, double mu) const {
  const double inverse = inverse_temperature_;
  const double mode = best(y, mu);
  const double pull = y + 2 * mu * mode;
  const double paid = cost(mode);
  const auto& values = space_.values;
  Moments<double> moments;
  double others = 0;      // the weight of a finite space's other values, which may be tiny
  double extra_cost = 0;  // the sum of weight times the cost, less that at the mode
  if (space_.interval) {
    // On each piece, the exponent is monotone on each side of its vertex: integrate down each
    // slope.
    const GaussRule& rule = gauss_legendre(kNodesPerSlope);
    Moments<Pack> packed;
    Pack packed_cost{};
    for (std::size_t piece = 1; piece < values.size(); ++piece) {
      const double from = values[piece - 1], to = values[piece];
      const double slope = space_.cost_slope(piece - 1, piece);
      const double near = std::clamp(mode, from, to);
      const double level = cost(near) - paid - slope * (near - mode);
      const auto exponent = [&](auto offset) {
        return inverse * (offset * (pull - slope + mu * offset) - level);
      };
      const auto descend = [&](double peak, double foot) {
        const double allowed = (kNegligibleExponent + exponent(peak - mode)) / inverse;
        if (peak == foot || allowed <= 0) return;
        const double rate = std::abs(pull - slope + 2 * mu * (peak - mode));
        const double discriminant = rate * rate - 4 * mu * allowed;
        double length = std::abs(foot - peak);
        if (discriminant > 0)
          length = std::min(length, 2 * allowed / (rate + std::sqrt(discriminant)));
        for (int i = 0; i < kNodesPerSlope; i += kLanes) {
          const Pack offset =
              (peak - mode) + std::copysign(length / 2, foot - peak) * (1 + load(&rule.nodes[i]));
          const Pack weight = load(&rule.weights[i]) * (length / 2 / (high() - low())) *
                              exponential(exponent(offset));
          packed.add(weight, offset);
          packed_cost += weight * (level + slope * offset);
        }
      };
      const double vertex =
          mu != 0 ? std::clamp((slope - y) / (2 * mu), from, to) : (y > slope ? to : from);
      for (const double end : {from, to}) mu > 0 ? descend(end, vertex) : descend(vertex, end);
    }
    std::ranges::transform(packed.sums, moments.sums.begin(), total);
    extra_cost = total(packed_cost);
  } else {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double offset = values[i] - mode;
      const double extra = penalised() ? space_.costs[i] - paid : 0;
      const double power = inverse * (offset * (pull + mu * offset) - extra);
      if (power <= -2 * kNegligibleExponent) continue;
      const double weight = offset == 0 ? 1 : std::exp(power);
      moments.add(weight, offset);
      others += offset == 0 ? 0 : weight;
      extra_cost += weight * extra;
    }
  }
  const auto& sums = moments.sums;
  const double first = sums[1] / sums[0];
  const double second = sums[2] / sums[0];
  const double excess = 2 * mode * first + second;  // of <x^2> over mode^2
  const double excess_square = 4 * mode * (mode * second + sums[3] / sums[0]) + sums[4] / sums[0];
  const double log_sum = space_.interval ? std::log(sums[0]) : std::log1p(others);
  return {mode * (y + mu * mode) - paid + log_sum / inverse,
          mode + first,
          inverse * (second - first * first),
          mode * mode + excess,
          inverse * (excess_square - excess * excess),
          paid + extra_cost / sums[0]};
}

void Site::find_kinks(double mu, std::vector<Kink>& kinks) const {
  kinks.clear();
  if (space_.interval && mu < 0) return;
  const std::vector<std::size_t>& hull = envelope(mu);
  for (std::size_t i = 1; i < hull.size(); ++i) {
    const double left = space_.values[hull[i - 1]], right = space_.values[hull[i]];
    kinks.push_back({kink_between(hull[i - 1], hull[i], mu), right - left, (left + right) / 2});
  }
}

void Site::find_zones(double mu, Future future, double depth, std::vector<Zone>& zones) const {
  zones.clear();
  const double thermal = depth / inverse_temperature_;
  const double blur = space_.interval && mu < 0 ? 2 * std::sqrt(-thermal * mu) : 0;
  const auto& values = space_.values;
  // The field at which `rival` starts to compete with x, where the cost has this slope between
  // them.
  const auto border = [&](double x, double rival, double slope, double side) {
    const double gap = std::abs(rival - x);
    const double margin = space_.interval ? future.spread + blur + (gap > 0 ? thermal / gap : 0)
                                          : future.margin(gap, thermal);
    return slope - mu * (x + rival) - future.pull(x, rival) - side * margin;
  };
  // The nearest rival on one side; on an interval, the point next to x itself.
  const auto neighbour = [&](std::size_t i, int side) {
    const double rival = space_.interval ? values[i] : values[i + side];
    return border(values[i], rival, space_.cost_slope(i, i + side), side);
  };
  const auto edge = [&](std::size_t i, int side) {
    const std::size_t last = side > 0 ? values.size() - 1 : 0;
    if (i == last) return side * kInfinity;
    double first = side * neighbour(i, side);
    for (std::size_t j = last; j != i; j -= side)
      first = std::min(first, side * border(values[i], values[j], space_.cost_slope(i, j), side));
    return side * first;
  };
  const auto add = [&](double from, double to, double slope, bool exact) {
    if (from < to) zones.push_back({from, to, slope, exact});
  };
  const bool exact = zero_temperature() || !space_.interval;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (space_.interval && i > 0) {
      const double slope = space_.cost_slope(i - 1, i);
      add(border(values[i - 1], values[i - 1], slope, -1), border(values[i], values[i], slope, 1),
          0, false);
    }
    // Heat leaves phi far from linear where the penalty bends. Among many values, the neighbours
    // mostly leave no room, which saves a look at the rest.
    const bool end = i == 0 || i + 1 == values.size();
    if (end || (exact && neighbour(i, -1) < neighbour(i, 1)))
      add(edge(i, -1), edge(i, 1), values[i], exact);
  }
}

double Site::slope_bound(double y, double mu, Future future, double side) const {
  const double rigidity = -2 * mu - future.drift;
  double bound = side > 0 ? high() : low();
  if (mu >= 0) return bound;
  if (rigidity > 0) {
    const double reach =
        (y + side * (future.spread + steepest_cost_ - mu * widest_gap_)) / rigidity;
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
    const double margin = future.margin(std::abs(*x - x[inward]), 6 / inverse_temperature_);
    const auto index = x - values.begin();
    const double kink = kink_between(index, index + inward, mu);
    if (side * (y + future.pull(x[inward], *x) - kink) + margin >= 0) break;
  }
  return *x;
}

double Site::strip(double mu) const {
  if (zero_temperature()) return 0;
  // A penalty can bring any two values of a finite space close to a tie.
  if (penalised() && !space_.interval) return M_PI / (inverse_temperature_ * (high() - low()));
  // It is pi / (2 L) over the deviation of x. The kinks of a finite space are shocks of their own.
  const double range = space_.interval || mu < 0 ? high() - low() : widest_gap_;
  const double variance =
      std::min(range * range / 4, mu < 0 ? -0.5 / (inverse_temperature_ * mu) : kInfinity);
  return M_PI / (2 * inverse_temperature_ * std::sqrt(variance));
}

}  // namespace pmle::parisi
