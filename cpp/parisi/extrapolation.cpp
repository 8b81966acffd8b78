#include "parisi/extrapolation.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "parisi/problem.hpp"

namespace pmle::parisi {
namespace {

/// Fits limit + A / (k + c)^4 to three consecutive values, and returns k + c at the last.
std::optional<double> fitted_position(double first, double second, double third) {
  const double ratio = (second - third) / (first - second);
  if (!(first > second && ratio > 0 && ratio < 0.97)) return std::nullopt;
  const auto model = [](double x) {
    const auto term = [](double at) { return 1 / (at * at * at * at); };
    return (term(x - 1) - term(x)) / (term(x - 2) - term(x - 1));
  };
  double low = 2;
  double high = 200;
  for (int i = 0; i < 55; ++i) (model((low + high) / 2) < ratio ? low : high) = (low + high) / 2;
  return low;
}

/// Removes a term in position^-power from `now`, given the readings one step before.
Readings eliminate(const Readings& before, Readings now, double position, double power) {
  const double weight = 1 / std::expm1(-power * std::log1p(-1 / position));
  for (std::size_t i = 0; i < now.size(); ++i) now[i] += weight * (now[i] - before[i]);
  return now;
}

}  // namespace

Limit extrapolate(std::span<const Readings> sequence, int steps, double noise) {
  const std::size_t count = sequence.size();
  const std::size_t width = sequence.back().size();
  Limit limit{sequence.back(), Readings(width, kInfinity)};
  std::vector<Readings> fits;  // the latest first
  for (std::size_t end = count; end >= 3 && fits.size() < 3; --end) {
    const auto position = fitted_position(sequence[end - 3][0], sequence[end - 2][0], sequence[end - 1][0]);
    if (!position) break;
    fits.push_back(eliminate(sequence[end - 2], sequence[end - 1], *position, 4));
  }
  if (fits.size() < 3) return limit;
  limit.estimate = fits[0];
  for (std::size_t i = 0; i < width; ++i) {
    const double drift = std::max(std::abs(fits[0][i] - fits[1][i]), 0.4 * std::abs(fits[1][i] - fits[2][i]));
    limit.error[i] = drift * (steps + 2) / 3 + (i == 0 ? noise * steps : 0);
  }
  return limit;
}

}  // namespace pmle::parisi
