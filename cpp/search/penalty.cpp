#include "search/penalty.hpp"

#include <cmath>

namespace pmle::search {
namespace {

int place_of_peak(const auto& values) {
  const auto size = [](double value) { return std::abs(value); };
  return static_cast<int>(std::ranges::max_element(values, {}, size) - values.begin());
}

/// A row of J that is nearly parallel to another, with the sign that J = -a a' would give, or none.
/// Only a sample is compared, so that other matrices lose no time.
std::vector<double> parallel_row(const Operator& couplings) {
  constexpr int kSampledRows = 6;
  constexpr double kLeastCosine = 0.4;
  const int n = couplings.size();
  if (n < 2 * kSampledRows || couplings.sparse() || couplings.zero()) return {};
  const double centre = std::ldexp(couplings.centre(), -couplings.exponent());
  std::vector<std::vector<double>> rows;
  std::vector<int> sites;
  for (int sample = 0; sample < kSampledRows; ++sample) {
    // The longest row and its strongest partner show a penalty that holds only some of the sites.
    int i = (2 * sample + 1) * n / (2 * kSampledRows);
    if (sample == 0) i = place_of_peak(couplings.row_norms());
    if (sample == 1) i = place_of_peak(rows[0]);
    std::vector<double> row(n);
    couplings.add_row(i, 1, row.data());
    for (std::size_t k = 0; k < rows.size(); ++k) {
      const double product = dot(row, rows[k]);
      const double norms = couplings.row_norms()[i] * couplings.row_norms()[sites[k]];
      if (sites[k] == i || std::abs(product) <= kLeastCosine * norms ||
          product * (row[sites[k]] + centre) >= 0)
        continue;
      for (double& entry : row) entry += centre;
      row[i] = 0;
      return row;
    }
    rows.push_back(std::move(row));
    sites.push_back(i);
  }
  return {};
}

/// The a that makes sum_{i<j} (J_ij + a_i a_j)^2 least, by alternating least squares from a guess
/// at its direction. Empty if there is none.
std::vector<double> fit_rank_one(const Operator& couplings, std::vector<double> a, int threads,
                                 Monitor& monitor) {
  constexpr int kMostRounds = 40;
  const double unit = std::ldexp(1.0, -couplings.exponent());
  for (int round = 0; round < kMostRounds; ++round) {
    std::vector<double> next = couplings.times(a, threads, monitor);
    const double square = dot(a, a);
    for (std::size_t i = 0; i < a.size(); ++i) next[i] *= -unit / (square - a[i] * a[i]);
    // J is fitted by -a next', so the two lengths meet at their geometric mean.
    const double agreement = dot(a, next), next_square = dot(next, next);
    if (!(agreement > 0 && std::isfinite(next_square))) return {};
    const double ratio = std::sqrt(std::sqrt(square / next_square));
    double change = 0;
    for (std::size_t i = 0; i < a.size(); ++i) {
      change = std::max(change, std::abs(next[i] * ratio - a[i]));
      a[i] = next[i] * ratio;
    }
    if (change <= 1e-14 * peak(a)) break;
  }
  for (double& entry : a) entry /= std::sqrt(unit);
  return a;
}

double energy_of(const Operator& couplings) {
  double energy = 0;
  for (const double norm : couplings.row_norms()) energy += norm * norm;
  return std::ldexp(energy, 2 * couplings.exponent());
}

}  // namespace

bool shows_penalty(const Operator& couplings) { return !parallel_row(couplings).empty(); }

std::unique_ptr<Hamiltonian> without_penalty(const Objective& objective, const Hamiltonian& whole,
                                             int threads, Monitor& monitor) {
  constexpr int kMostExponent = 200;
  const Operator& couplings = *whole.couplings;
  const int n = whole.n;
  if (whole.space.interval || whole.terms.windows[kOverlap].bounded() ||
      objective.couplings.missing || std::abs(couplings.exponent()) > kMostExponent)
    return nullptr;
  std::vector<double> a = parallel_row(couplings);
  if (!a.empty()) a = fit_rank_one(couplings, std::move(a), threads, monitor);
  if (a.empty()) return nullptr;

  // sum_{i<j} -a_i a_j x_i x_j = -(a . x)^2 / 2 + sum_i a_i^2 x_i^2 / 2.
  Objective rest = objective;
  LowRank& null = rest.couplings.null;
  auto vectors = std::make_shared<std::vector<double>>(null.vectors.begin(), null.vectors.end());
  vectors->insert(vectors->end(), a.begin(), a.end());
  null.vectors = *vectors;
  null.weights.push_back(-1);
  std::vector<double> field(n), diagonal(n);
  std::ranges::copy(objective.field, field.begin());
  std::ranges::copy(objective.diagonal, diagonal.begin());
  for (int i = 0; i < n; ++i) diagonal[i] += a[i] * a[i] / 2;
  if (whole.two_valued()) {
    rest.space = {{objective.space.low(), objective.space.high()}, false, objective.space.size};
    fold_squares(diagonal, objective.space.low(), objective.space.high(), field);
    diagonal.clear();
  }
  const double target = dot(field, a) / dot(a, a);
  for (int i = 0; i < n; ++i) field[i] -= target * a[i];
  rest.field = field;
  rest.diagonal = diagonal;
  rest.truth = a;
  rest.overlap_target = target;

  auto softened = std::make_unique<Hamiltonian>(rest, threads, monitor);
  softened->owned = std::move(vectors);
  const double left = energy_of(*softened->couplings) / energy_of(couplings);
  if (left > 1e-22)
    return left < 0.8 && !shows_penalty(*softened->couplings) ? std::move(softened) : nullptr;
  // Only round-off is left, which must not set the scale of the search.
  rest.couplings = {objective.couplings.matrix, 0};
  return std::make_unique<Hamiltonian>(rest, threads, monitor);
}

}  // namespace pmle::search
