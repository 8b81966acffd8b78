#include "parisi/extrapolation.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "parisi/problem.hpp"

namespace pmle::parisi {
namespace {

constexpr std::size_t kFits = 5;

/// Fits limit + A / (k + c)^4 to three consecutive values, and returns k + c at the last.
std::optional<double> fitted_position(double first, double second, double third) {
  const double ratio = (second - third) / (first - second);
  if (!(first > second && ratio > 0 && ratio < 0.97)) return std::nullopt;
  const auto model = [](double x) {
    const auto term = [](double at) { return 1 / (at * at * at * at); };
    return (term(x - 1) - term(x)) / (term(x - 2) - term(x - 1));
  };
  return 2 + increasing_root(ratio, 198, [&](double x) { return model(2 + x); });
}

/// Removes a term in position^-power from `now`, given the quantities one step before.
Quantities eliminate(const Quantities& before, Quantities now, double position, double power) {
  const double weight = 1 / std::expm1(-power * std::log1p(-1 / position));
  for (std::size_t i = 0; i < now.size(); ++i) now[i] += weight * (now[i] - before[i]);
  return now;
}

}  // namespace

Limit extrapolate(std::span<const Quantities> sequence, int steps, double noise) {
  const std::size_t count = sequence.size();
  const std::size_t width = sequence.back().size();
  Limit limit{sequence.back(), Quantities(width, kInfinity)};
  std::vector<Quantities> fits;  // the latest first
  double latest_position = 0;
  for (std::size_t end = count; end >= 3 && fits.size() < kFits; --end) {
    const auto position =
        fitted_position(sequence[end - 3][0], sequence[end - 2][0], sequence[end - 1][0]);
    if (!position) break;
    if (fits.empty()) latest_position = *position;
    fits.push_back(eliminate(sequence[end - 2], sequence[end - 1], *position, 4));
  }
  if (fits.size() < 3) return limit;
  const Quantities refitted = eliminate(fits[1], fits[0], latest_position, 6);
  for (std::size_t i = 0; i < width; ++i) {
    // A drift can pass through 0, so earlier ones count too, scaled down as fast as any falls.
    double drift = 0;
    bool steady = true;
    for (std::size_t back = 0; back + 1 < fits.size(); ++back) {
      const double change = fits[back][i] - fits[back + 1][i];
      drift = std::max(drift,
                       std::abs(change) * std::pow(1 - static_cast<double>(back) / (steps + 2), 9));
      const double shrinkage = back == 0 ? 0.5 : (fits[back - 1][i] - fits[back][i]) / change;
      steady = steady && shrinkage > 0 && shrinkage < 1;
    }
    limit.estimate[i] = steady ? refitted[i] : fits[0][i];
    limit.error[i] = drift * (steps + 2) / 3 + (i == 0 ? noise * steps : 0);
  }
  return limit;
}

}  // namespace pmle::parisi
