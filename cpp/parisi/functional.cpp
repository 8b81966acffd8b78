#include "parisi/functional.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "parisi/path_terms.hpp"

namespace pmle::parisi {
namespace {

constexpr Index kNorm = Expansion::kNorm;
constexpr Index kMu = Expansion::kMu;
constexpr Index kFirstDual = Expansion::kFirstDual;
constexpr Index kFirstShare = Expansion::kFirstShare;

/// Splits a term into its convex and concave parts, or gives a fixed one to the inner dual.
std::pair<Term, Term> split(const Term& term, double size, double others) {
  if (term.fixed) return {{}, term};
  // A bare higher power has no curvature at 0, which would stall its dual there. Lending more
  // than the `others` have would bury their curvature under two that cancel.
  const double lent = std::min(std::abs(term.higher) * raised(size, term.power - 2) / 4, others);
  Term convex{std::max(term.quadratic, 0.0) + lent, term.higher, {}, term.power};
  Term concave{std::min(term.quadratic, 0.0) - lent, term.higher, {}, term.power};
  if (term.power % 2 == 0) {
    (term.higher > 0 ? concave : convex).higher = 0;
  } else {
    convex.side = std::copysign(1, term.higher);
    concave.side = -convex.side;
  }
  return {convex, concave};
}

/// What a dual at z gives, each with two derivatives.
struct Tangent {
  std::array<double, 3> multiplier, value;
};

Tangent tangent(const Term& part, double z) {
  if (part.fixed) return {{z, 1, 0}, {part(*part.fixed) - z * *part.fixed, -*part.fixed, 0}};
  const double higher = part.higher_at(z) * raised(z, part.power - 3);
  const double first = z * (part.quadratic + higher * z);
  const double second = part.quadratic + (part.power - 1) * higher * z;
  const double third = (part.power - 1) * (part.power - 2) * higher;
  return {{first, second, third}, {part(z) - z * first, -z * second, -second - z * third}};
}

}  // namespace

Functional::Functional(const Problem& problem, Monitor& monitor, Purpose purpose)
    : problem_(problem),
      monitor_(monitor),
      purpose_(purpose),
      mixture_(problem.rows, problem.inverse_temperature),
      least_norm_(problem.rows.one_modulus() ? 1 : problem.rows.least_norm()),
      signal_power_(problem.rows.signal_power()),
      peaks_{problem.rows.signal_peak(), problem.rows.greatest(&RowClass::weight)},
      ranges_{{{problem.rows.extreme_overlap(-1), problem.rows.extreme_overlap(1)},
               {problem.rows.extreme_mean(-1), problem.rows.extreme_mean(1)}}},
      least_curvature_(
          -problem.rows.greatest([](const RowClass& each) { return -each.curvature; })),
      most_values_(problem.rows.greatest([](const RowClass& each) {
        return each.space.interval ? kInfinity : static_cast<double>(each.space.values.size());
      })) {
  for (const RowClass& each : problem.rows.classes) {
    const double slope = each.space.radius() > 0 ? each.steepest_gain() : 0;
    gain_slope_ = std::max(gain_slope_, slope);
    site_slope_ = std::hypot(site_slope_, std::sqrt(each.share) * slope);
  }
  const double others = problem.covariance.energy(1) + 2 * problem.overlap.bound(1) +
                        std::abs(problem.field) + site_slope_ + 1 / problem.inverse_temperature;
  std::tie(parts_[kOverlapOuter], parts_[kOverlapInner]) =
      split(problem.overlap, std::sqrt(problem.norm.value_or(1)), others);
  std::tie(parts_[kMeanOuter], parts_[kMeanInner]) = split(problem.mean, 1, others);
  parts_[kSquare] = problem.square;
  parts_[kPlainNorm].fixed = problem.plain_norm;
}

bool Functional::uses(int dual) const {
  return parts_[dual].fixed || parts_[dual].stiffness(1) != 0;
}

bool Functional::outer(int dual) const {
  return !parts_[dual].fixed && parts_[dual].stiffness(1) > 0;
}

Multipliers Functional::multipliers(const Point& point) const {
  Multipliers all{point.mu, 0, problem_.field};
  for (int dual = 0; dual < kDuals; ++dual)
    all[kMomentOf[dual]] += tangent(parts_[dual], point.duals[dual]).multiplier[0];
  return all;
}

double Functional::mean_modulus(double norm) const {
  return std::min(std::sqrt(norm), norm / mixture_.least_modulus());
}

double Functional::extreme(int dual, double norm, double side) const {
  if (dual == kPlainNorm) return problem_.plain_norm.value_or(0);
  if (dual == kSquare) return side > 0 ? norm : least_curvature_ * norm;
  const int which = dual < kMeanOuter ? 0 : 1;
  const double bound = std::min(std::sqrt(norm * (which == 0 ? signal_power_ : 1)),
                                peaks_[which] * norm / mixture_.least_modulus());
  return std::clamp(ranges_[which][side > 0 ? 1 : 0], -bound, bound);
}

double Functional::reach(int dual, double norm) const {
  return std::max(-extreme(dual, norm, -1), extreme(dual, norm, 1));
}

double Functional::sparse_entropy(double norm) const {
  const double occupied = norm / std::pow(mixture_.least_modulus(), 2);
  return occupied < 1 ? occupied * std::log(M_E * most_values_ / occupied) : kInfinity;
}

double Functional::noise_energy(double norm) const {
  return std::min(problem_.covariance.energy(norm),
                  std::sqrt(2 * problem_.covariance.at(0, norm) * sparse_entropy(norm)));
}

double Functional::heat(double norm) const {
  return std::min(sparse_entropy(norm), 1.0) / problem_.inverse_temperature;
}

double Functional::gain_bound(double norm) const {
  return std::min(gain_slope_ * mean_modulus(norm), site_slope_ * std::sqrt(norm));
}

double Functional::signal_energy(double norm) const {
  // A concave term costs nothing where its moment can be 0, however steep it is.
  const auto size = [&](double coefficient) {
    return ranges_[1][0] < 0 && ranges_[1][1] > 0 ? std::max(coefficient, 0.0)
                                                  : std::abs(coefficient);
  };
  return (size(problem_.overlap.quadratic) * signal_power_ + size(problem_.mean.quadratic)) * norm +
         std::abs(problem_.overlap.higher) * raised(std::sqrt(norm), problem_.overlap.power) +
         std::abs(problem_.mean.higher) * norm * norm + std::abs(problem_.field) * std::sqrt(norm) +
         site_slope_ * mean_modulus(norm);
}

std::array<double, kFirstShare> Functional::units_at(const Point& point) const {
  const double norm = point.norm;
  // A sparse vector has a mean, and so an overlap, well below the root of its norm.
  const double mean = mean_modulus(norm);
  const auto size = [&](int dual) { return dual < kSquare ? mean : reach(dual, norm); };
  double energy =
      noise_energy(norm) + std::abs(point.mu) * norm / 4 + heat(norm) + site_slope_ * mean / 4;
  for (int dual = 0; dual < kDuals; ++dual) {
    if (uses(dual))
      energy += std::abs(tangent(parts_[dual], point.duals[dual]).multiplier[0]) * size(dual) / 4;
  }
  std::array<double, kFirstShare> units{1, energy / norm};
  for (int dual = 0; dual < kDuals; ++dual) {
    if (!uses(dual)) continue;
    const Term& part = parts_[dual];
    double& unit = units[kFirstDual + dual];
    const double field = energy / size(dual);
    unit = part.fixed ? field : reach(dual, norm);
    // As S falls, a tangent can be left far beyond its reach, from where it would only crawl back.
    if (outer(dual)) unit = std::max(unit, std::abs(point.duals[dual]) / 2);
    if (!part.fixed && !outer(dual)) unit = std::min(unit, -field / part.stiffness(norm));
  }
  return units;
}

/// Less than the inverse of any curvature in S that the functional has at fixed multipliers.
double Functional::compliance(double norm) const {
  const Covariance& xi = problem_.covariance;
  const double degree = norm * xi.at(2, norm) / xi.at(1, norm);
  const double energy = 2 * xi.energy(norm) * std::max(degree * degree, 1.0) +
                        (signal_energy(norm) + heat(norm)) / 10;
  return 1 / (std::abs(problem_.b3) * (problem_.order - 1) * raised(norm, problem_.order - 2) +
              energy / (norm * norm));
}

/// psi has corners in S, and ends at the boundary of C; there mu is undetermined. Adding
/// compliance times (dP/dS)^2 / 2 looks ahead to the best nearby S. It keeps every stationary
/// point, and makes the inner minimum smooth and defined for all S.
void Functional::penalise_norm_slope(Expansion& expansion) const {
  const double norm = expansion.point.norm;
  // m must fall as S grows, so that a narrow high cell keeps acting as the same shift of mu.
  const double degree =
      1 + norm * problem_.covariance.at(3, norm) / problem_.covariance.at(2, norm);
  const Vector rises = to_vector(expansion.point.path.variables());
  Index top = rises.size() - 1;
  while (expansion.warm && rises[top] == 0) --top;
  const double room = expansion.warm ? rises[top] / rises.sum() : 1;
  Vector direction = Vector::Unit(expansion.gradient.size(), kNorm);
  auto falls = direction.tail(rises.size());
  const bool meshed = expansion.point.path.meshed();
  falls = -degree * (meshed ? Vector(room * rises) : Vector::Ones(rises.size()));
  if (expansion.warm) falls[top] = meshed ? falls[top] - falls.sum() : 0;
  if (meshed) falls.array() /= expansion.rise_units.array();

  double slope = expansion.gradient.dot(direction);
  const auto weight_at = [&](double at) { return compliance(at) / (at * at); };
  const double weight = weight_at(norm);
  Vector change = inner_products(expansion.hessian, direction);
  if (meshed) change.tail(rises.size()) -= degree * room * expansion.gradient.tail(rises.size());
  // Far from the best S, faint noise's part of the slope would dig a dip beside each kink. Leaving
  // it out moves a maximum's value only by the square of its share.
  const double share = problem_.covariance.energy(norm) * weight;
  const double kept =
      std::min(std::pow(share / (purpose_ == Purpose::kRoaming ? 0.03 : 1e-7), 2), 1.0);
  const double mu = expansion.point.mu;
  const double pressure = problem_.order * problem_.norm_penalty(norm);
  slope = kept * slope - (1 - kept) * (norm * mu + pressure);
  change *= kept;
  change[kNorm] -= (1 - kept) * (norm * mu + problem_.order * pressure);
  change[kMu] -= (1 - kept) * norm * expansion.units[kMu];
  change[kNorm] += slope * std::log(weight_at(norm * 1.0001) / weight_at(norm / 1.0001)) /
                   (4 * std::log(1.0001));
  expansion.imbalance = weight * slope * slope / 2;
  expansion.value += expansion.imbalance;
  expansion.gradient += weight * slope * change;
  expansion.hessian += weight * change * change.transpose();
}

void Functional::measure(Expansion& expansion, double phi, double depth) const {
  const double norm = expansion.point.norm;
  const double mean = problem_.mean.fixed.value_or(expansion.moments[2]);
  const double penalty =
      problem_.norm_penalty(norm) - problem_.square(expansion.moments[kSquareMoment]);
  const std::array terms{problem_.overlap(problem_.overlap.fixed.value_or(expansion.moments[1])),
                         problem_.mean(mean), problem_.field * mean, expansion.observables.gain};
  expansion.disorder = expansion.value - std::reduce(terms.begin(), terms.end()) + penalty;
  const double least_scale =
      problem_.covariance.energy(norm) * (problem_.norm ? 1 : std::sqrt(std::min(norm, 1.0))) / 10;
  // The penalty either balances the other terms or, at an end of S, is a constant that must not
  // blunt the search for M and v.
  expansion.scale = std::max({std::abs(expansion.disorder), least_scale, 1e-6 * std::abs(penalty)});
  for (const double term : terms) expansion.scale = std::max(expansion.scale, std::abs(term));
  const double cancelled =
      std::abs(phi) + (std::abs(expansion.mu) + std::abs(expansion.nu)) * norm +
      std::abs(expansion.tau) * problem_.plain_norm.value_or(0) + std::abs(penalty) +
      (std::abs(expansion.lam) + std::abs(expansion.rho)) * std::sqrt(norm);
  expansion.noise = 10 * std::exp(-depth) * least_scale + 2e-15 * (expansion.scale + cancelled);
}

Expansion Functional::expand(const Point& point, double depth) {
  Expansion expansion = expand(point, {.depth = depth, .rarity = std::min(point.norm, 1.0)});
  trial_numbers_ = std::max(trial_numbers_, 3 * mixture_.stored());
  return expansion;
}

Expansion Functional::expand(const Point& point, const Resolution& resolution) {
  const double depth = resolution.depth;
  monitor_.poll();
  work_ += std::pow(std::ssize(point.path.shares), 2);
  const double norm = point.norm;
  PathTerms path(problem_, point, depth);
  std::vector<Cell> cells = path.cells();
  const Index count = std::ssize(cells);
  Expansion result;
  result.point = point;
  result.warm = !problem_.zero_temperature();
  result.ridged = most_values_ == kInfinity && problem_.mean.higher > 0;
  result.units = units_at(point);
  result.mu = point.mu;
  for (const Cell& cell : cells) result.mu -= cell.height * cell.variance / 2;
  Multipliers all = multipliers(point);
  all[kNormMoment] = result.mu;
  result.lam = all[kOverlapMoment];
  result.rho = all[kMeanMoment] - problem_.field;
  result.nu = all[kSquareMoment];
  result.tau = all[kPlainNormMoment];
  // At a small S, a steep xi can leave less noise than the rounding of the field.
  const double field =
      std::abs(result.lam) * problem_.rows.signal_peak() + std::abs(all[kMeanMoment]);
  cells[0].variance = std::max(cells[0].variance, std::pow(1e-14 * field, 2));
  Jet& phi = mixture_.evaluate(cells, all, resolution);
  cost_ += static_cast<double>(mixture_.stored());
  result.observables = mixture_.observables();
  const double penalty = problem_.norm_penalty(norm);
  result.value = phi.value - result.mu * norm - penalty;
  result.gradient.setZero(path.variables());
  result.hessian.setZero(path.variables(), path.variables());
  result.gradient[kNorm] = -norm * result.mu - problem_.order * penalty;
  result.hessian(kNorm, kNorm) = -norm * result.mu - problem_.order * problem_.order * penalty;

  // Chain rule. `chain` holds the derivatives of phi's own variables in ours.
  Matrix chain = Matrix::Zero(phi.gradient.size(), path.variables());
  const double excess_norm = phi.gradient[Expectation::kMu] - norm;
  chain(Expectation::kMu, kMu) = result.units[kMu];
  result.gradient[kMu] = excess_norm * result.units[kMu];
  for (Index c = 1; c < count; ++c) {  // mu moves with each cell's m d
    const Index height = Expectation::height_index(c, count);
    const Index variance = Expectation::variance_index(c, count);
    phi.gradient[height] -= excess_norm * cells[c].variance / 2;
    phi.gradient[variance] -= excess_norm * cells[c].height / 2;
    phi.hessian(variance, height) = phi.hessian(height, variance) -= excess_norm / 2;
  }
  for (int dual = 0; dual < kDuals; ++dual) {
    if (!uses(dual)) continue;
    const Index row = Mixture::index_of(kMomentOf[dual], count);
    const Index at = kFirstDual + dual;
    const auto [multiplier, value] = tangent(parts_[dual], point.duals[dual]);
    const double unit = result.units[at];
    chain(row, at) = multiplier[1] * unit;
    result.value += value[0];
    result.gradient[at] = (phi.gradient[row] * multiplier[1] + value[1]) * unit;
    result.hessian(at, at) = (phi.gradient[row] * multiplier[2] + value[2]) * unit * unit;
  }
  path.add(phi.gradient, chain, result);
  const Matrix pulled = inner_products(phi.hessian, chain);
  add_inner_products(chain, pulled, result.hessian);
  result.hessian.row(kNorm) -= norm * chain.row(Expectation::kMu);
  result.hessian.col(kNorm) -= norm * chain.row(Expectation::kMu);
  result.moment_gradients.resize(mixture_.moments(), pulled.cols());
  for (Index moment = 0; moment < mixture_.moments(); ++moment) {
    const Index row = Mixture::index_of(moment, count);
    result.moments[moment] = phi.gradient[row];
    result.moment_gradients.row(moment) = pulled.row(row);
  }
  measure(result, phi.value, depth);

  // Dependent constraints leave flat directions, along which rounding must not push the
  // multipliers.
  for (const Index multiplier :
       {kMu, kFirstDual + kOverlapInner, kFirstDual + kMeanInner, kFirstDual + kPlainNorm}) {
    result.hessian(multiplier, multiplier) += 100 * result.noise;
  }
  if (norm_varies()) {
    penalise_norm_slope(result);
    result.outer.push_back(kNorm);
  }
  if (least_norm_ < 1) result.inner.push_back(kMu);
  for (int dual = 0; dual < kDuals; ++dual) {
    if (uses(dual)) (outer(dual) ? result.outer : result.inner).push_back(kFirstDual + dual);
  }
  path.list(result.inner);
  return result;
}

Diffusion Functional::diffusion(const Point& point, double depth) {
  monitor_.poll();
  std::vector<Cell> cells = PathTerms(problem_, point, depth).cells();
  if (!problem_.zero_temperature()) {
    const double width = point.path.shares.back() * point.norm;
    const double variance = problem_.covariance.increment(1, point.norm - width, width);
    // A cell that is lost in the rounding of the field changes nothing.
    const double field = units_at(point)[kMu] * std::sqrt(point.norm);
    if (variance > 1e-26 * field * field) cells.push_back({variance, problem_.inverse_temperature});
  }
  Multipliers all = multipliers(point);
  for (const Cell& cell : cells) all[kNormMoment] -= cell.height * cell.variance / 2;
  release();  // the witness needs as much again
  const double rarity = std::min(point.norm, 1.0);
  return {mixture_.parts(cells, all, {.depth = depth, .rarity = rarity}), cells, rarity};
}

std::optional<Expansion> Functional::try_expand(Point point, double depth) {
  // A tangent belongs at M or v. A weak one can be flung far out, and would only crawl back.
  const double limit = 2 * std::max(signal_size(), 1.0);
  for (int dual = 0; dual < kDuals; ++dual) {
    if (!parts_[dual].fixed) point.duals[dual] = std::clamp(point.duals[dual], -limit, limit);
  }
  // A higher power of R has its curvature only where R is positive.
  if (parts_[kSquare].higher != 0)
    point.duals[kSquare] = std::max(point.duals[kSquare], 1e-3 * point.norm);
  try {
    Expansion expansion = expand(
        point,
        {.depth = depth, .rarity = std::min(point.norm, 1.0), .most_numbers = trial_numbers_});
    if (std::isfinite(expansion.value + expansion.hessian.sum())) return expansion;
  } catch (const TooFine&) {
    cost_ += static_cast<double>(mixture_.stored());
    return std::nullopt;  // a step that went too far, like any other
  }
  return std::nullopt;
}

}  // namespace pmle::parisi
