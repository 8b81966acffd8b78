#include <algorithm>
#include <cmath>

#include "cascade/panel.hpp"
#include "cascade/problem.hpp"

namespace pmle::cascade {
namespace {

/// The integral over [0, length] of exp(-slope s + curvature s^2), whose exponent falls from 0.
double falling_integral(double slope, double curvature, double length) {
  constexpr double kFallPerPanel = 6;
  constexpr double kNegligible = -40;
  const auto& rule = panel_rule();
  double sum = 0;
  for (double start = 0; start < length && start * (curvature * start - slope) > kNegligible;) {
    const double steepness =
        std::abs(2 * curvature * start - slope) + std::sqrt(std::abs(curvature) * kFallPerPanel);
    const double end = std::min(length, start + kFallPerPanel / steepness);
    const Panel s = (start + end + (end - start) * rule.nodes) / 2;
    sum += (end - start) / 2 * (rule.weights * (s * (curvature * s - slope)).exp()).sum();
    start = end;
  }
  return sum;
}

}  // namespace

double Terminal::operator()(double y) const {
  const double cold = inverse_temperature;
  const auto energy = [&](double x) { return x * (y + mu * x); };
  double total = -kInfinity;
  if (!interval) {
    for (const double x : values) total = soft_maximum(total, energy(x), cold);
    return total;
  }
  // The energy is monotone on each side of its vertex.
  const double low = values.front();
  const double high = values.back();
  const double vertex = mu == 0 ? low : std::clamp(-y / (2 * mu), low, high);
  for (const double end : {low, high}) {
    if (end == vertex) continue;
    const double slope_at_middle = (y + mu * (end + vertex)) * (end - vertex);
    const double top = slope_at_middle > 0 ? end : vertex;
    double branch = energy(top);
    if (cold < kInfinity) {
      const double integral =
          falling_integral(cold * std::abs(y + 2 * mu * top), cold * mu, std::abs(end - vertex));
      branch += std::log(integral / (high - low)) / cold;
    }
    total = soft_maximum(total, branch, cold);
  }
  return total;
}

std::vector<double> Terminal::kinks() const {
  if (mu >= 0) return {-mu * (values.front() + values.back())};
  if (interval) return {-2 * mu * values.front(), -2 * mu * values.back()};
  std::vector<double> fields;
  for (std::size_t i = 1; i < values.size(); ++i)
    fields.push_back(-mu * (values[i - 1] + values[i]));
  return fields;
}

}  // namespace pmle::cascade
