#include "fitting/likelihood.hpp"

#include <cmath>
#include <numeric>
#include <sstream>

#include "operator/numeric.hpp"

namespace pmle::fitting {
namespace {

constexpr double kZero[1] = {0};

[[noreturn]] void refuse_undefined(const Loss& loss, double y, double w) {
  std::ostringstream text;
  text << "the loss " << loss.name << " is undefined or infinite at y = " << y
       << ", for w = 0 or the needed w = " << w
       << ". Since w = x_i x_j / sqrt(N), use a smaller snr or space, and check that the entries "
          "are outcomes that the loss allows";
  throw std::invalid_argument(text.str());
}

void require_defined(const Loss& loss, std::span<const double> terms, std::span<const double> y,
                     std::span<const double> w) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t k = 0; k < terms.size(); ++k) sum += terms[k];
  if (std::isfinite(sum)) return;
  const std::size_t k =
      std::ranges::max_element(
          terms, {},
          [](double term) { return std::isnan(term) ? search::Range().high : std::abs(term); }) -
      terms.begin();
  refuse_undefined(loss, y[k % y.size()], w[k % w.size()]);
}

}  // namespace

Parabola::Parabola(const search::Space& space, double typical) {
  const Vector ends = {space.low(), space.high()};
  const bool few = !space.interval && space.values.size() <= 3;
  for (const double first : few ? space.values : ends) {
    for (const double second : few ? space.values : ends) nodes.push_back(first * second + 0.0);
  }
  std::ranges::sort(nodes);
  nodes.erase(std::unique(nodes.begin(), nodes.end()), nodes.end());
  through_all = few && nodes.size() <= 3;
  const double low = nodes.front(), high = nodes.back();
  if (nodes.size() == 1) {
    nodes = {0, high != 0 ? high : 1};
  } else if (!through_all && low < 0) {
    const double width = typical > 0 ? std::min(typical, 0.7 * high) : 0.7 * high;
    nodes = {std::max(-width, low), 0, width};
  } else if (!through_all) {
    const double top = 2 * typical > low ? std::min(2 * typical, high) : high;
    nodes = {low, (low + top) / 2, top};
  }
  // Lagrange's polynomials.
  for (std::size_t k = 0; k < nodes.size(); ++k) {
    const double next = nodes[(k + 1) % nodes.size()], last = nodes[(k + 2) % nodes.size()];
    const double line = 1 / (nodes[k] - next);
    if (nodes.size() == 2) {
      weights.push_back({line, 0, -next * line});
    } else {
      const double curve = line / (nodes[k] - last);
      weights.push_back({-(next + last) * curve, -curve, next * last * curve});
    }
  }
}

double PseudoLikelihood::at_zero(Loss::Order order) const {
  return implicit_values(kZero, order)[0];
}

PseudoLikelihood PseudoLikelihood::scaled(double strength) const {
  const auto [gain, curvature] = loss->squares.value_or(LeastSquares());
  PseudoLikelihood copy = *this;
  copy.loss = least_squares({strength * gain, strength * strength * curvature});
  copy.null = null.scaled(strength);
  return copy;
}

Couplings PseudoLikelihood::couplings(double factor) const {
  const double gain = factor * loss->squares.value_or(LeastSquares()).gain;
  Couplings scores = {data.matrix(), gain, null.scaled(factor), !data.complete(), true};
  scores.null.offset += gain * data.centre();
  return scores;
}

/// kTilt is the stored part's null: the pair's own if it is observed, less the implicit part's.
void PseudoLikelihood::prepare(Chunk& chunk) const {
  if (std::exchange(chunk.prepared, true)) return;
  const int size = chunk.size;
  double* tilt = chunk[Chunk::kTilt];
  const double* seen = chunk[Chunk::kSeen];
  const double implicit = data.implicit() ? 1 : 0;
  if (expected) {
    chunk.tilted = true;
    double* values = chunk[Chunk::kOther];
    for (const Run& run : chunk.runs)
      expected->read(run.row, run.first, run.count, values + run.offset);
    loss->evaluate(Loss::Order::slope, chunk.span(Chunk::kOther), kZero, tilt);
    for (int k = 0; k < size; ++k) {
      tilt[k] = (chunk.complete || seen[k] != 0 ? tilt[k] : 0) - implicit * null.offset;
    }
  } else {
    chunk.tilted = !null.empty() && !(data.implicit() && chunk.complete);
    if (!chunk.tilted) return;
    chunk.evaluate(null, tilt);
    for (int k = 0; !chunk.complete && k < size; ++k) tilt[k] *= seen[k] - implicit;
  }
}

Vector PseudoLikelihood::implicit_values(std::span<const double> w, Loss::Order order) const {
  const Vector y(w.size(), 0 - data.centre());
  Vector values(w.size());
  loss->evaluate(order, y, w, values.data());
  if (order == Loss::Order::value && !loss->compiled) {
    double at_zero = 0;
    loss->evaluate(order, std::span(y).first(1), kZero, &at_zero);
    for (double& value : values) value -= at_zero;
  }
  if (order == Loss::Order::value) require_defined(*loss, values, y, w);
  return values;
}

void PseudoLikelihood::stored_terms(Chunk& chunk, Loss::Order order, std::span<const double> w,
                                    double* __restrict out) const {
  prepare(chunk);
  const int size = chunk.size;
  const bool value = order == Loss::Order::value;
  const std::span<const double> y = chunk.span(Chunk::kY);
  loss->evaluate(order, y, w, out);
  if (value && !loss->compiled) {
    double* at_zero = chunk[Chunk::kAtZero];
    if (!std::exchange(chunk.at_zero, true)) loss->evaluate(order, y, kZero, at_zero);
    for (int k = 0; k < size; ++k) out[k] -= at_zero[k];
  }
  if (!chunk.complete) {
    const double* seen = chunk[Chunk::kSeen];
    for (int k = 0; k < size; ++k) out[k] = seen[k] != 0 ? out[k] : 0;
  }
  if (data.implicit()) {
    const Vector implicit = implicit_values(w, order);
    const bool common = implicit.size() == 1;
    for (int k = 0; k < size; ++k) out[k] -= common ? implicit[0] : implicit[k];
  }
  const double* tilt = chunk[Chunk::kTilt];
  if (chunk.tilted && value && w.size() > 1) {
    for (int k = 0; k < size; ++k) out[k] -= tilt[k] * w[k];
  } else if (chunk.tilted && order != Loss::Order::curvature) {
    const double factor = value ? w[0] : 1;
    for (int k = 0; k < size; ++k) out[k] -= tilt[k] * factor;
  }
  if (value) require_defined(*loss, {out, y.size()}, y, w);
}

void PseudoLikelihood::stored_parabolas(Chunk& chunk, const Parabola& parabola) const {
  const int size = chunk.size;
  double* __restrict linear = chunk[Chunk::kLinear];
  double* __restrict square = chunk[Chunk::kSquare];
  double* __restrict constant = chunk[Chunk::kConstant];
  double* __restrict terms = chunk[Chunk::kTerms];
  if (loss->squares) {
    // Only the term in p^2 needs interpolating, and it is the same at every observed pair.
    Parabola::Weights bend;
    for (std::size_t node = 0; node < parabola.nodes.size(); ++node) {
      bend.add(parabola.weights[node],
               -loss->squares->curvature * std::pow(parabola.nodes[node], 2) / (2 * data.n()));
    }
    stored_terms(chunk, Loss::Order::slope, kZero, terms);
    const double *seen = chunk[Chunk::kSeen], implicit = data.implicit() ? 1 : 0,
                 per_root = 1 / root_n();
    for (int k = 0; k < size; ++k) {
      const double count = (chunk.complete ? 1 : seen[k]) - implicit;
      linear[k] = terms[k] * per_root + count * bend.linear;
      square[k] = count * bend.square;
      constant[k] = count * bend.constant;
    }
    return;
  }
  for (double* array : {linear, square, constant}) std::fill_n(array, size, 0.0);
  for (std::size_t node = 0; node < parabola.nodes.size(); ++node) {
    const double w = parabola.nodes[node] / root_n();
    if (w == 0) continue;
    stored_terms(chunk, Loss::Order::value, {&w, 1}, terms);
    const Parabola::Weights weights = parabola.weights[node];
    for (int k = 0; k < size; ++k) {
      linear[k] += weights.linear * terms[k];
      square[k] += weights.square * terms[k];
      constant[k] += weights.constant * terms[k];
    }
  }
}

Vector PseudoLikelihood::stored_rows(std::span<const double> x, int count,
                                     const std::function<double(int, int)>& choice) const {
  const auto add = [&](Chunk& chunk, double* sums) {
    for (int c = 0; c < count; ++c) {
      const auto w =
          chunk.products(x.data(), [&](const Run& run) { return choice(run.row, c) / root_n(); });
      stored_terms(chunk, Loss::Order::value, w, chunk[Chunk::kTerms]);
      chunk.add_product(chunk[Chunk::kTerms], nullptr, sums + c * x.size());
    }
  };
  return data.accumulate(count, add, true);
}

Vector PseudoLikelihood::implicit_terms(Vector products) const {
  for (double& product : products) product /= root_n();
  return data.implicit() ? implicit_values(products, Loss::Order::value) : Vector(products.size());
}

Parabola::Weights PseudoLikelihood::implicit_parabola(const Parabola& parabola) const {
  Parabola::Weights sum;
  const Vector terms = implicit_terms(parabola.nodes);
  for (std::size_t node = 0; node < terms.size(); ++node)
    sum.add(parabola.weights[node], terms[node]);
  return sum;
}

PseudoLikelihood::Slope PseudoLikelihood::pair_terms(std::span<const double> x) const {
  const int n = data.n();
  const double per_root = 1 / root_n();
  const Vector sums = data.accumulate(2, [&](Chunk& chunk, double* own) {
    const auto w = chunk.products(x.data(), [&](const Run& run) { return x[run.row] * per_root; });
    double* terms = chunk[Chunk::kTerms];
    stored_terms(chunk, Loss::Order::value, w, terms);
    own[n + chunk.runs[0].row] += chunk.total(terms);
    stored_terms(chunk, Loss::Order::slope, w, terms);
    chunk.add_product(terms, x.data(), own);
  });
  auto [rows, gradient] = implicit_rows(x, x);
  double value = 0;
  for (int i = 0; i < n; ++i) {
    value += sums[n + i] + rows[i] / 2;
    gradient[i] += sums[i] * per_root;
  }
  return {value, std::move(gradient)};
}

/// Least squares needs only the scores times x.
PseudoLikelihood::Slope PseudoLikelihood::squares_terms(std::span<const double> x,
                                                        LeastSquares weights) const {
  const int n = data.n();
  Slope slope = {0, data.accumulate(1, [&](Chunk& chunk, double* own) {
                   stored_terms(chunk, Loss::Order::slope, kZero, chunk[Chunk::kTerms]);
                   chunk.add_product(chunk[Chunk::kTerms], x.data(), own);
                 })};
  LowRank implicit = data.implicit() ? null : LowRank();
  if (data.implicit()) implicit.offset += weights.gain * data.centre();
  const Vector totals = implicit.totals(x), squares = data.partner_sums(squared(x));
  for (int i = 0; i < n; ++i) {
    const double linear =
        (slope.gradient[i] - implicit.field(i, totals) + implicit.at(i, i) * x[i]) / root_n();
    const double pull = weights.curvature * squares[i] * x[i] / n;
    slope.value += x[i] * (linear - pull / 2) / 2;
    slope.gradient[i] = linear - pull;
  }
  return slope;
}

std::pair<Sums, Vector> PseudoLikelihood::sums_at(std::span<const double> x) const {
  Vector partners = joint != 0 ? data.partner_sums(x) : Vector(x.size());
  Sums sums;
  for (std::size_t i = 0; i < x.size(); ++i) sums = sums.moved(0, x[i], partners[i] / 2);
  return {sums, std::move(partners)};
}

PseudoLikelihood::Slope PseudoLikelihood::value_and_gradient(std::span<const double> x) const {
  const int n = data.n();
  Slope slope = loss->squares ? squares_terms(x, *loss->squares) : pair_terms(x);
  const auto [sums, partners] = sums_at(x);
  const auto [first, second, third, fourth] = sums.powers;
  slope.value += mean_terms(sums);
  for (int i = 0; i < n; ++i) {
    slope.gradient[i] += ridge * first / n + 2 * joint * sums.pairs * partners[i];
    if (centring == 0) continue;
    const double others = first - x[i];
    const double squares = first * second - third + x[i] * others * (first - 2 * x[i]);
    slope.gradient[i] +=
        2 * centring * (squares - (first * first - second) * others / (n - 1)) / (n - 2);
  }
  return slope;
}

/// The joint term that gives back just what this w at every pair costs.
double PseudoLikelihood::secant_joint(double w) const {
  const Vector sums = data.accumulate(1, [&](Chunk& chunk, double* own) {
    stored_terms(chunk, Loss::Order::value, {&w, 1}, chunk[Chunk::kTerms]);
    own[chunk.runs[0].row] += chunk.total(chunk[Chunk::kTerms]);
  });
  double total = std::reduce(sums.begin(), sums.end());
  if (data.implicit())
    total += data.all_pairs() * (implicit_terms({w * root_n()})[0] - null.offset * w);
  return -total / std::pow(data.pairs() * w * root_n(), 2);
}

bool PseudoLikelihood::overrates(std::span<const double> x, double value, double radius) const {
  constexpr double kFlattened = 0.9;
  if (joint == 0 || loss->squares) return false;
  const double pair_sum = dot(x, data.partner_sums(x)) / 2;
  const double mean = pair_sum / (data.pairs() * root_n());
  if (std::abs(mean) <= std::min(straight_range, radius * radius / root_n()) / 4) return false;
  const double secant = secant_joint(mean);
  // A slight excess still matters if it makes up most of the value, as for a constant x.
  return secant < kFlattened * joint || (joint - secant) * pair_sum * pair_sum > value / 2;
}

PseudoLikelihood PseudoLikelihood::with_secant(double radius) const {
  PseudoLikelihood copy = *this;
  copy.joint = std::min(joint, secant_joint(radius * radius / root_n()));
  return copy;
}

}  // namespace pmle::fitting
