#include "parisi/functional.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pmle::parisi {
namespace {

constexpr Index kNorm = Expansion::kNorm;
constexpr Index kMu = Expansion::kMu;
constexpr Index kFirstHandle = Expansion::kFirstHandle;
constexpr Index kFirstShare = Expansion::kFirstShare;

/// Splits a term into its convex and concave parts, or gives a fixed one to the inner handle.
std::pair<Term, Term> split(const Term& term) {
  if (term.fixed) return {{}, term};
  // A bare quartic has no curvature at 0, which would stall its handle there.
  const double lent = std::abs(term.quartic) / 4;
  return {{std::max(term.quadratic, 0.0) + lent, std::max(term.quartic, 0.0), {}},
          {std::min(term.quadratic, 0.0) - lent, std::min(term.quartic, 0.0), {}}};
}

/// What a handle at z gives, each with two derivatives.
struct Tangent {
  std::array<double, 3> multiplier, value;
};

Tangent tangent(const Term& part, double z) {
  if (part.fixed) return {{z, 1, 0}, {part(*part.fixed) - z * *part.fixed, -*part.fixed, 0}};
  const double first = z * (part.quadratic + part.quartic * z * z);
  const double second = part.quadratic + 3 * part.quartic * z * z;
  const double third = 6 * part.quartic * z;
  return {{first, second, third}, {part(z) - z * first, -z * second, -second - z * third}};
}

/// Positive sizes, each moved by a factor e^t and then, if `conserved`, scaled to the same sum.
struct Sizes {
  Index first;  // of their variables
  Vector sizes;
  bool conserved;

  [[nodiscard]] Index count() const { return sizes.size(); }
  [[nodiscard]] Vector fractions() const { return sizes * (conserved ? 1 / sizes.sum() : 0.0); }

  /// Row i holds the derivatives of size i.
  [[nodiscard]] Matrix jacobian(Index variables) const {
    Matrix rows = Matrix::Zero(count(), variables);
    rows.middleCols(first, count()) = -sizes * fractions().transpose();
    rows.middleCols(first, count()).diagonal() += sizes;
    return rows;
  }

  /// Adds the slope in these variables, and the curvature that comes from their own map.
  void add(const Vector& by_size, Jet& jet) const {
    const Vector share = fractions();
    const Vector slope = sizes.array() * (by_size.array() - share.dot(by_size));
    jet.gradient.segment(first, count()) += slope;
    auto block = jet.hessian.block(first, first, count(), count());
    block -= slope * share.transpose() + share * slope.transpose();
    block.diagonal() += slope;
  }

  /// A conserved sum leaves one variable idle: that of the largest size.
  void list(std::vector<Index>& variables) const {
    Index idle = -1;
    if (conserved) sizes.maxCoeff(&idle);
    for (Index i = 0; i < count(); ++i) {
      if (i != idle) variables.push_back(first + i);
    }
  }
};

Vector to_vector(const std::vector<double>& values) {
  return Eigen::Map<const Vector>(values.data(), std::ssize(values));
}

void move_sizes(std::vector<double>& sizes, const double* step, bool conserved) {
  const double before = std::reduce(sizes.begin(), sizes.end());
  for (double& size : sizes) size *= std::exp(*step++);
  if (conserved) rescale(sizes, before);
}

/// m is of the order of one over the remaining noise, or else of its present height.
Vector rise_units(const std::vector<Cell>& cells, double norm, Index count) {
  Vector units = Vector::Constant(count, cells.back().height + 1 / std::sqrt(cells.back().variance));
  double remaining = 0;
  for (Index c = std::ssize(cells) - 1; c > 0; --c) {
    remaining += cells[c].variance;
    units[c - 1] = std::max(cells[c].height, 1 / std::sqrt(remaining * std::min(norm, 1.0)));
  }
  return units;
}

}  // namespace

void rescale(std::vector<double>& sizes, double sum) {
  const double factor = sum / std::reduce(sizes.begin(), sizes.end());
  for (double& size : sizes) size *= factor;
}

Vector Expansion::rise_changes(const Vector& step) const {
  Vector changes = step.tail(rise_units.size()).cwiseProduct(rise_units);
  if (idle_rise >= 0) changes[idle_rise] -= changes.sum();
  return changes;
}

Point Expansion::moved(const Vector& step) const {
  Point next = point;
  next.norm *= std::exp(units[kNorm] * step[kNorm]);
  next.mu += units[kMu] * step[kMu];
  for (int handle = 0; handle < kHandles; ++handle) {
    next.handles[handle] += units[kFirstHandle + handle] * step[kFirstHandle + handle];
  }
  move_sizes(next.path.shares, step.data() + kFirstShare, true);
  auto& rises = next.path.rises;
  if (!next.path.meshed()) {
    move_sizes(rises, step.data() + first_rise(), warm);
    return next;
  }
  const Vector changes = rise_changes(step);
  for (Index i = 0; i < changes.size(); ++i) {
    rises[i] = rises[i] + changes[i] > 1e-12 * rises[i] ? rises[i] + changes[i] : 0;
  }
  if (warm) rescale(rises, to_vector(point.path.rises).sum());
  return next;
}

Functional::Functional(const Problem& problem, Monitor& monitor)
    : problem_(problem),
      monitor_(monitor),
      site_(problem.space, problem.inverse_temperature),
      expectation_(site_, problem.signal) {
  std::tie(parts_[kOverlapOuter], parts_[kOverlapInner]) = split(problem.overlap);
  std::tie(parts_[kMeanOuter], parts_[kMeanInner]) = split(problem.mean);
  for (std::size_t i = 0; i < problem.signal.atoms.size(); ++i) {
    const double atom = problem.signal.atoms[i];
    const double weight = problem.signal.weights[i];
    signal_power_ += weight * atom * atom;
    overlap_range_[0] += weight * std::min(atom * site_.low(), atom * site_.high());
    overlap_range_[1] += weight * std::max(atom * site_.low(), atom * site_.high());
  }
}

bool Functional::uses(int handle) const { return parts_[handle].fixed || parts_[handle].quadratic != 0; }

double Functional::extreme(int handle, double norm, double side) const {
  const bool overlap = handle < kMeanOuter;
  const auto& atoms = problem_.signal.atoms;
  const double largest = overlap ? std::max(-atoms.front(), atoms.back()) : 1;
  const double bound = std::min(std::sqrt(norm * (overlap ? signal_power_ : 1)), largest * norm / site_.least_modulus());
  const double end = overlap ? overlap_range_[side > 0 ? 1 : 0] : (side > 0 ? site_.high() : site_.low());
  return std::clamp(end, -bound, bound);
}

double Functional::signal_energy(double norm) const {
  return std::abs(problem_.overlap.quadratic) * signal_power_ * norm + std::abs(problem_.mean.quadratic) * norm +
         std::abs(problem_.mean.quartic) * norm * norm + std::abs(problem_.field) * std::sqrt(norm);
}

std::array<double, kFirstShare> Functional::units_at(const Point& point) const {
  const double norm = point.norm;
  double energy = problem_.covariance.energy(norm) + std::abs(point.mu) * norm / 4 + 1 / problem_.inverse_temperature;
  for (int handle = 0; handle < kHandles; ++handle) {
    const double multiplier = tangent(parts_[handle], point.handles[handle]).multiplier[0];
    energy += std::abs(multiplier) * std::sqrt(norm) / 4;
  }
  std::array<double, kFirstShare> units{1, energy / norm};
  for (int handle = 0; handle < kHandles; ++handle) {
    const Term& part = parts_[handle];
    double& unit = units[kFirstHandle + handle];
    const double field = energy / std::sqrt(norm);
    unit = part.fixed ? field : std::max(-extreme(handle, norm, -1), extreme(handle, norm, 1));
    if (!part.fixed && part.quadratic < 0) unit = std::min(unit, -field / part.quadratic);
  }
  return units;
}

/// Less than the inverse of any curvature in S that the functional has at fixed multipliers.
double Functional::compliance(double norm) const {
  const Covariance& xi = problem_.covariance;
  const double degree = norm * xi.at(2, norm) / xi.at(1, norm);
  const double energy = 2 * xi.energy(norm) * std::max(degree * degree, 1.0) +
                        (signal_energy(norm) + 1 / problem_.inverse_temperature) / 10;
  return 1 / (std::abs(problem_.b3) + energy / (norm * norm));
}

/// psi has corners in S, and ends at the boundary of C; there mu is undetermined. Adding
/// compliance times (dP/dS)^2 / 2 looks ahead to the best nearby S. It keeps every stationary
/// point, and makes the inner minimum smooth and defined for all S.
void Functional::penalise_norm_slope(Expansion& expansion) const {
  const double norm = expansion.point.norm;
  // m must fall as S grows, so that a narrow high cell keeps acting as the same shift of mu.
  const double degree = 1 + norm * problem_.covariance.at(3, norm) / problem_.covariance.at(2, norm);
  const Vector rises = to_vector(expansion.point.path.rises);
  Index top = rises.size() - 1;
  while (expansion.warm && rises[top] == 0) --top;
  const double room = expansion.warm ? rises[top] / rises.sum() : 1;
  Vector direction = Vector::Unit(expansion.gradient.size(), kNorm);
  auto falls = direction.tail(rises.size());
  const bool meshed = expansion.point.path.meshed();
  falls = -degree * (meshed ? Vector(room * rises) : Vector::Ones(rises.size()));
  if (expansion.warm) falls[top] = meshed ? falls[top] - falls.sum() : 0;
  if (meshed) falls.array() /= expansion.rise_units.array();

  const double slope = expansion.gradient.dot(direction);
  const auto weight_at = [&](double at) { return compliance(at) / (at * at); };
  const double weight = weight_at(norm);
  Vector change = inner_products(expansion.hessian, direction);
  if (meshed) change.tail(rises.size()) -= degree * room * expansion.gradient.tail(rises.size());
  change[kNorm] += slope * std::log(weight_at(norm * 1.0001) / weight_at(norm / 1.0001)) / (4 * std::log(1.0001));
  expansion.imbalance = weight * slope * slope / 2;
  expansion.value += expansion.imbalance;
  expansion.gradient += weight * slope * change;
  expansion.hessian += weight * change * change.transpose();
}

Expansion Functional::expand(const Point& point, double depth) {
  monitor_.poll();
  work_ += std::pow(std::ssize(point.path.shares), 2);
  const Covariance& xi = problem_.covariance;
  const double norm = point.norm;
  Expansion result;
  result.point = point;
  result.warm = !site_.frozen();
  result.units = units_at(point);
  const Sizes widths{kFirstShare, norm * to_vector(point.path.shares), true};
  const Sizes rises{kFirstShare + widths.count(), to_vector(point.path.rises), result.warm};
  const Index size = rises.first + rises.count();
  const Index count = widths.count() - (result.warm ? 1 : 0);

  std::vector<Cell> cells(count);
  Vector ends(count);
  Vector thetas(count);
  for (Index c = 0; c < count; ++c) {
    const double start = c == 0 ? 0 : ends[c - 1];
    ends[c] = start + widths.sizes[c];
    thetas[c] = xi.theta_increment(start, widths.sizes[c]);
    cells[c] = {xi.increment(1, start, widths.sizes[c]), c == 0 ? 0 : cells[c - 1].height + rises.sizes[c - 1]};
  }
  // The first cell may close up; the floor keeps its step above the integration's error.
  cells[0].variance += xi.at(1, 0) + std::exp(-depth) * xi.at(1, norm) * std::min(norm, 1.0);
  std::array<Tangent, kHandles> tangents{};
  for (int handle = 0; handle < kHandles; ++handle) {
    tangents[handle] = tangent(parts_[handle], point.handles[handle]);
    (handle < kMeanOuter ? result.lam : result.rho) += tangents[handle].multiplier[0];
  }
  result.mu = point.mu;
  for (const Cell& cell : cells) result.mu -= cell.height * cell.variance / 2;
  Jet& phi = expectation_.evaluate(cells, result.mu, result.lam, result.rho + problem_.field,
                                   {.depth = depth, .rarity = std::min(norm, 1.0)});
  result.observables = expectation_.observables();
  result.value = phi.value - result.mu * norm - problem_.b3 * norm * norm / 4;
  const double excess_norm = phi.gradient[Expectation::kMu] - norm;
  result.gradient.setZero(size);
  result.hessian.setZero(size, size);

  // Chain rule. `chain` holds the derivatives of phi's own variables in ours.
  Matrix chain = Matrix::Zero(phi.gradient.size(), size);
  chain(Expectation::kMu, kMu) = result.units[kMu];
  result.gradient[kMu] = excess_norm * result.units[kMu];
  result.gradient[kNorm] = -norm * (result.mu + problem_.b3 * norm / 2);
  result.hessian(kNorm, kNorm) = -norm * (result.mu + problem_.b3 * norm);
  for (Index c = 1; c < count; ++c) {  // mu moves with each cell's m d
    const Index height = Expectation::height_index(c, count);
    const Index variance = Expectation::variance_index(c, count);
    phi.gradient[height] -= excess_norm * cells[c].variance / 2;
    phi.gradient[variance] -= excess_norm * cells[c].height / 2;
    phi.hessian(variance, height) = phi.hessian(height, variance) -= excess_norm / 2;
  }
  for (int handle = 0; handle < kHandles; ++handle) {
    const Index row = handle < kMeanOuter ? Expectation::lam_index(count) : Expectation::shift_index(count);
    const Index at = kFirstHandle + handle;
    const auto& [multiplier, value] = tangents[handle];
    const double unit = result.units[at];
    chain(row, at) = multiplier[1] * unit;
    result.value += value[0];
    result.gradient[at] = (phi.gradient[row] * multiplier[1] + value[1]) * unit;
    result.hessian(at, at) = (phi.gradient[row] * multiplier[2] + value[2]) * unit * unit;
  }

  Matrix of_width = widths.jacobian(size);
  of_width.col(kNorm) = widths.sizes;
  Matrix of_rise = rises.jacobian(size);
  const bool meshed = point.path.meshed();
  if (meshed) {
    result.rise_units = rise_units(cells, norm, rises.count());
    if (result.warm) rises.sizes.maxCoeff(&result.idle_rise);
    of_rise.rightCols(rises.count()) = result.rise_units.asDiagonal();
    if (result.warm) of_rise.row(result.idle_rise).tail(rises.count()) -= result.rise_units;
  }
  Matrix of_end = of_width;
  Matrix end_partner = Matrix::Zero(widths.count(), size);  // Hessian += of_end' end_partner, and its transpose
  Vector by_width = Vector::Zero(widths.count());
  Vector by_rise = Vector::Zero(rises.count());
  for (Index c = 0; c < count; ++c) {
    const Index height = Expectation::height_index(c, count);
    const Index variance = Expectation::variance_index(c, count);
    const double q = ends[c];
    const double rate = xi.at(2, q);
    result.value -= cells[c].height * thetas[c] / 2;
    chain.row(variance) = rate * of_width.row(c);
    if (c > 0) {
      of_end.row(c) += of_end.row(c - 1);
      chain.row(variance) += xi.increment(2, ends[c - 1], widths.sizes[c]) * of_end.row(c - 1);
      chain.row(height) = chain.row(height + 2) + of_rise.row(c - 1);
      chain.row(Expectation::kMu) -= (cells[c].variance * chain.row(height) + cells[c].height * chain.row(variance)) / 2;
      by_rise.head(c).array() += phi.gradient[height] - thetas[c] / 2;
    }
    // Moving a cell's end trades its variance and penalty for those of the next cell.
    const bool last = c + 1 == count;
    const double traded = phi.gradient[variance] - (last ? 0 : phi.gradient[variance - 2]);
    const double jump = last ? -cells[c].height : rises.sizes[c];
    by_width.head(c + 1).array() += rate * (traded + jump * q / 2);
    end_partner.row(c) = (xi.at(3, q) * (traded + jump * q / 2) + jump * rate / 2) / 2 * of_end.row(c);
    if (last) {
      end_partner.row(c) -= q * rate / 2 * chain.row(height);
    } else {
      end_partner.row(c) += q * rate / 2 * of_rise.row(c);
    }
  }
  if (result.warm) {
    // The cell with m = L leaves L [xi(S) - xi(q) - (S - q) xi'(q)] / 2.
    const double half = problem_.inverse_temperature / 2;
    const double q = ends[count - 1];
    const double width = widths.sizes[count];
    const double bend = half * xi.increment(2, q, width);
    const double remainder = half * (xi.increment(0, q, width) - width * xi.at(1, q));
    result.value += remainder;
    result.observables.entropy -= remainder;
    by_width.array() += half * xi.increment(1, q, width);
    by_width.head(count).array() -= half * width * xi.at(2, q);
    end_partner.row(count - 1) += (bend - half * width * xi.at(3, q)) / 2 * of_end.row(count - 1) + bend * of_width.row(count);
    end_partner.row(count) = half * xi.at(2, norm) / 2 * of_width.row(count);
  }
  result.hessian.row(kNorm) -= norm * chain.row(Expectation::kMu);
  result.hessian.col(kNorm) -= norm * chain.row(Expectation::kMu);
  widths.add(by_width, result);
  const auto by_share = result.gradient.segment(kFirstShare, widths.count());
  result.gradient[kNorm] += widths.sizes.dot(by_width);
  result.hessian(kNorm, kNorm) += widths.sizes.dot(by_width);
  result.hessian.col(kNorm).segment(kFirstShare, widths.count()) += by_share;
  result.hessian.row(kNorm).segment(kFirstShare, widths.count()) += by_share;
  if (meshed) {
    result.gradient += inner_products(of_rise, by_rise);
  } else {
    rises.add(by_rise, result);
  }
  const Matrix pulled = inner_products(phi.hessian, chain);
  const Matrix explicit_half = inner_products(of_end, end_partner);
  result.hessian += inner_products(chain, pulled) + explicit_half + explicit_half.transpose();

  result.moment_gradients.resize(size, 3);
  const std::array rows{Expectation::kMu, Expectation::lam_index(count), Expectation::shift_index(count)};
  for (Index i = 0; i < 3; ++i) {
    result.moments[i] = phi.gradient[rows[i]];
    result.moment_gradients.col(i) = pulled.row(rows[i]);
  }
  const std::array terms{problem_.overlap(problem_.overlap.fixed.value_or(result.moments[1])),
                         problem_.mean(problem_.mean.fixed.value_or(result.moments[2])),
                         problem_.field * problem_.mean.fixed.value_or(result.moments[2]),
                         -problem_.b3 * norm * norm / 4};
  result.disorder = result.value - std::reduce(terms.begin(), terms.end());
  const double least_scale = xi.energy(norm) * std::sqrt(std::min(norm, 1.0)) / 10;
  result.scale = std::max(std::abs(result.disorder), least_scale);
  for (const double term : terms) result.scale = std::max(result.scale, std::abs(term));
  const double cancelled = std::abs(phi.value) + std::abs(result.mu) * norm + (std::abs(result.lam) + std::abs(result.rho)) * std::sqrt(norm);
  result.noise = 10 * std::exp(-depth) * least_scale + 2e-15 * (result.scale + cancelled);

  if (norm_varies()) {
    penalise_norm_slope(result);
    result.outer.push_back(kNorm);
  }
  if (site_.least_norm() < 1) result.inner.push_back(kMu);
  for (int handle = 0; handle < kHandles; ++handle) {
    const bool outer = handle == kOverlapOuter || handle == kMeanOuter;
    if (uses(handle)) (outer ? result.outer : result.inner).push_back(kFirstHandle + handle);
  }
  if (!meshed || std::ranges::count(point.path.loose, false) == 0) {
    widths.list(result.inner);
  } else {
    for (Index c = 0; c < widths.count(); ++c) {
      if (point.path.loose[c]) result.inner.push_back(kFirstShare + c);
    }
  }
  rises.list(result.inner);
  return result;
}

}  // namespace pmle::parisi
