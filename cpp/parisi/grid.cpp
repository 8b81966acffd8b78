#include "parisi/grid.hpp"

#include <algorithm>
#include <cmath>

namespace pmle::parisi {
namespace {

constexpr std::array<Index, 4> kAxes{Expansion::kNorm, Expansion::kFirstDual + kOverlapOuter,
                                     Expansion::kFirstDual + kMeanOuter,
                                     Expansion::kFirstDual + kSquare};

/// Outside C the multipliers crawl off for hundreds of iterations, so each point first gets few.
constexpr Accuracy kFirstLook{Grid::kAccuracy.depth, Grid::kAccuracy.tolerance, 40};

/// Bounds the terms in M and v at every norm up to this one.
double signal_bound(const Functional& functional, double norm) {
  const Problem& problem = functional.problem();
  const auto bound = [&](const Term& term, int dual, double field) {
    const double z = functional.reach(dual, norm);
    return term.bound(z) + std::abs(field) * z;
  };
  return bound(problem.overlap, kOverlapOuter, 0) + bound(problem.mean, kMeanOuter, problem.field);
}

double value_bound(const Functional& functional, double norm) {
  const Problem& problem = functional.problem();
  const double temperature = 1 / problem.inverse_temperature;
  // Of the entropy, and of the rows' own fields and penalties.
  double sites = (temperature > 0 ? temperature * functional.sparse_entropy(norm) : 0) +
                 functional.gain_bound(norm);
  for (const double mu : {0.0, -0.5 / norm, -4 / norm, -4.0, -16.0, -64.0}) {
    sites = std::min(
        sites, functional.mixture().terminal_value(mu * temperature) - mu * temperature * norm);
  }
  return functional.noise_energy(norm) + signal_bound(functional, norm) + sites +
         std::max(problem.square(norm) - problem.norm_penalty(norm), 0.0);
}

/// The least norm that the space and the constraints allow, or that is worth a look.
double lowest_norm(const Functional& functional) {
  const Problem& problem = functional.problem();
  const double overlap =
      problem.overlap.fixed ? *problem.overlap.fixed / functional.signal_size() : 0;
  return std::min(std::max({functional.least_norm(), problem.least_norm, overlap * overlap}), 1.0);
}

/// Above this norm the quartic penalty grows faster than everything else.
double highest_norm(const Functional& functional) {
  const Problem& problem = functional.problem();
  const auto gains = [&](double norm) {
    return 2 * (functional.noise_energy(norm) + signal_bound(functional, norm) +
                functional.gain_bound(norm)) +
           3 / problem.inverse_temperature;
  };
  const double lowest = 2 * lowest_norm(functional);
  double norm = std::max(std::min(problem.greatest_norm, 1.0), lowest_norm(functional));
  const auto penalty = [&](double at) {
    return problem.norm_penalty(at) - problem.square(functional.extreme(kSquare, at, -1));
  };
  while (norm > 2 * lowest && penalty(norm) > problem.order * gains(norm)) norm /= 2;
  return norm;
}

/// The multiplier that would be right on a sphere.
double first_mu(const Functional& functional, double norm) {
  const double energy =
      functional.noise_energy(norm) + functional.signal_energy(norm) / 2 + functional.heat(norm);
  return functional.least_norm() < 1 ? -energy / (2 * norm) : 0;
}

}  // namespace

std::vector<Reflection> reflections(const Functional& functional) {
  const Problem& problem = functional.problem();
  const bool overlap_flips = problem.overlap.fixed.value_or(0) == 0 &&
                             (problem.overlap.power % 2 == 0 || problem.overlap.higher == 0);
  const bool mean_flips = problem.mean.fixed.value_or(0) == 0 && problem.field == 0 &&
                          problem.rows.all([](const RowClass& each) {
                            return each.field == 0 && each.space.symmetric();
                          });
  const bool symmetric_signal = problem.rows.all(&RowClass::symmetric_signal);
  std::vector<Reflection> all{{1, 1}};
  if (mean_flips && overlap_flips) all.push_back({-1, -1});
  if (symmetric_signal && overlap_flips) all.push_back({-1, 1});
  if (symmetric_signal && mean_flips) all.push_back({1, -1});
  return all;
}

std::vector<double> Grid::ticks(int dual, double norm) const {
  if (!functional_.uses(dual)) return {0};
  const bool overlap = dual == kOverlapOuter;
  const bool folded = std::ranges::any_of(reflections(functional_), [&](Reflection signs) {
    return overlap ? signs[0] < 0
                   : signs[1] < 0 && (signs[0] > 0 || !functional_.uses(kOverlapOuter));
  });
  const double low = folded ? 0 : functional_.extreme(dual, norm, -1);
  const double high = functional_.extreme(dual, norm, 1);
  const bool two_sided =
      functional_.extreme(dual, 1, -1) < 0 && functional_.extreme(dual, 1, 1) > 0 && !folded;
  const int gaps = (overlap ? 6 : 3) * (two_sided ? 2 : 1) * (thorough_ ? 2 : 1);
  std::vector<double> points;
  for (int i = 0; i <= gaps; ++i) points.push_back(low + (high - low) * i / gaps);
  return points;
}

void Grid::add_row(double norm) {
  const int row = rows_++;
  const Rows& rows = functional_.problem().rows;
  const double least = functional_.extreme(kSquare, norm, -1);
  const double usual = norm * rows.mean([](const RowClass& each) {
    return each.curvature * std::pow(each.space.radius(), 2);
  });
  const int layers = functional_.outer(kSquare) ? 4 : 1;
  for (int layer = 0; layer < layers; ++layer) {
    Point point{.norm = norm, .path = {}};
    point.duals[kSquare] = layers == 1 ? usual : std::lerp(least, norm, (layer + 1.0) / layers);
    // No class starts with a weaker hold on its norm than a sphere's.
    const double nu = functional_.multipliers(point)[kSquareMoment];
    point.mu = first_mu(functional_, norm) - std::max(nu, nu * least / norm);
    if (!add_plane(point, row, layer)) return;
  }
}

bool Grid::add_plane(const Point& start, int row, int layer) {
  Point point = start;
  const std::vector<double> overlaps = ticks(kOverlapOuter, point.norm);
  const std::vector<double> means = ticks(kMeanOuter, point.norm);
  for (int i = 0; i < std::ssize(overlaps); ++i) {
    for (int turn = 0; turn < std::ssize(means); ++turn) {
      const int j = i % 2 == 0
                        ? turn
                        : static_cast<int>(means.size()) - 1 - turn;  // stay next to the last point
      point.duals[kOverlapOuter] = overlaps[i];
      point.duals[kMeanOuter] = means[j];
      Saddle saddle = replica_symmetric(functional_, point, kFirstLook);
      if (saddle.at.moments[0] > 4 * point.norm && std::isfinite(saddle.value)) {
        // The last point's mu let x run off to a far value, and the descent is stuck on its kink.
        point = start;
        point.duals[kOverlapOuter] = overlaps[i];
        point.duals[kMeanOuter] = means[j];
        Saddle again = replica_symmetric(functional_, point, kFirstLook);
        if (again.value < saddle.value) saddle = std::move(again);
      }
      if (!std::isfinite(saddle.value)) return false;
      point = saddle.point();
      nodes_.push_back({{-row, i, j, layer}, std::move(saddle)});
    }
  }
  return true;
}

Grid::Grid(Functional& functional, bool thorough) : functional_(functional), thorough_(thorough) {
  if (!functional.norm_varies()) {
    add_row(functional.problem().norm.value_or(1));
    return;
  }
  next_norm_ = highest_norm(functional);
  ratio_ = std::min(thorough ? 1.3 : 1.6, std::pow(next_norm_ / lowest_norm(functional), 0.25));
  ratio_ = std::max(ratio_, 1.002);
  extend(kInfinity);
}

/// A high power of the covariance can lose most of its energy within the first gap, and hide a peak
/// behind its own. The gap is halved towards the top until it does not.
void Grid::add_graded_rows(double top) {
  const Covariance& noise = functional_.problem().covariance;
  int halvings = 0;
  const auto norm = [&] { return top / std::pow(ratio_, std::exp2(-halvings)); };
  while (noise.energy(norm()) < 0.3 * noise.energy(top)) ++halvings;
  for (; halvings > 0; --halvings) add_row(norm());
}

bool Grid::extend(double assured) {
  const int rows_before = rows_;
  while (next_norm_ > 0.999 * lowest_norm(functional_)) {
    double least = -kInfinity;
    for (const Node& node : nodes_) {
      if (!node.saddle.cut_short)
        least = std::max(least, node.saddle.value - 2 * node.saddle.at.imbalance);
    }
    least = std::min(least, assured);
    if (thorough_) least -= 0.99 * std::abs(least);
    if (value_bound(functional_, next_norm_ * ratio_) < least) break;
    add_row(next_norm_);
    if (rows_ == 1) add_graded_rows(next_norm_);
    // Where S is far below every scale of the space, psi has no room for narrow features.
    next_norm_ /= rows_ > 12 ? ratio_ * ratio_ : ratio_;
  }
  return rows_ > rows_before;
}

void Grid::add_lone_row(double norm) {
  ++rows_;
  add_row(norm);
}

void Grid::add_constants() {
  const Rows& rows = functional_.problem().rows;
  const RowClass& typical = rows.typical();
  const auto& values = typical.space.values;
  for (std::size_t i = 0; i < values.size(); ++i) {
    // Between close values the ridge of constants is as smooth as on an interval.
    const double span = values[std::min(i + 1, values.size() - 1)] - values[i - (i > 0 ? 1 : 0)];
    if (span < typical.space.range() / 16) continue;
    Point point{.norm = 0, .path = {}};
    for (const RowClass& each : rows.classes) {
      const double z = each.space.nearest(values[i] / typical.root * each.root);
      point.norm += each.share * z * z;
      point.duals[kOverlapOuter] += each.share * each.weight * each.signal_mean() * z;
      point.duals[kMeanOuter] += each.share * each.weight * z;
      point.duals[kSquare] += each.share * each.curvature * z * z;
    }
    if (point.norm < lowest_norm(functional_) || point.norm > functional_.problem().greatest_norm)
      continue;
    // The fields of the constant itself hold it in place.
    const double nu = functional_.multipliers(point)[kSquareMoment];
    point.mu =
        -functional_.multipliers(point)[kMeanMoment] * point.duals[kMeanOuter] / (2 * point.norm) -
        nu * point.duals[kSquare] / point.norm;
    Saddle saddle = replica_symmetric(functional_, point, kFirstLook);
    rows_ += 2;
    if (std::isfinite(saddle.value)) nodes_.push_back({{1 - rows_, 0, 0, 0}, std::move(saddle)});
  }
}

void Grid::refine(int steps, double least) {
  std::erase_if(nodes_, [&](const Node& node) { return node.saddle.value < least; });
  for (Node& node : nodes_) {
    Saddle& saddle = node.saddle;
    const double negligible = kAccuracy.tolerance * saddle.at.scale;
    while (step_count(saddle.at) < steps && saddle.value >= least) {
      const Survey found = survey(functional_, saddle, kAccuracy.depth, negligible);
      if (!found.split || found.gain < negligible) break;
      std::optional<Expansion> split = functional_.try_expand(*found.split, kAccuracy.depth);
      if (!split) break;
      // Far from a maximum a few iterations do: what they leave only keeps the point in play.
      Saddle lower =
          descend(functional_, std::move(*split), {kAccuracy.depth, kAccuracy.tolerance, 10});
      if (!(lower.value < saddle.value) || step_count(lower.at) <= step_count(saddle.at)) break;
      saddle = std::move(lower);
      node.given = false;
    }
  }
}

/// Forgets the unfinished points that another has beaten already, even without its noise.
void Grid::finish_descents() {
  double reached = -kInfinity;
  for (const Node& node : nodes_) {
    const Saddle& saddle = node.saddle;
    const double noise = functional_.noise_energy(saddle.at.point.norm);
    if (!saddle.cut_short && !thorough_)
      reached = std::max(reached, saddle.value - saddle.error() - noise);
  }
  std::erase_if(nodes_, [&](const Node& node) {
    return node.saddle.cut_short && node.saddle.value < reached;
  });
  for (Node& node : nodes_) {
    if (!node.saddle.cut_short || step_count(node.saddle.at) > 0) continue;
    node.saddle = descend(functional_, std::move(node.saddle.at), kAccuracy);
    node.saddle.cut_short = false;
  }
}

std::vector<const Saddle*> Grid::fresh_peaks() {
  finish_descents();
  std::vector<const Saddle*> found;
  for (Node& node : nodes_) {
    if (node.given) continue;
    const Expansion& at = node.saddle.at;
    const Vector gradient = at.gradient + at.hessian.lazyProduct(node.saddle.step);
    const auto leads_up = [&](const Node& other) {
      for (std::size_t axis = 0; axis < kAxes.size(); ++axis) {
        if (std::abs(other.place[axis] - node.place[axis]) > 1) return false;
      }
      if (other.saddle.value <= node.saddle.value) return false;
      // A higher neighbour that lies downhill is on the other side of a valley.
      const Point& to = other.saddle.at.point;
      double slope = gradient[kAxes[0]] * std::log(to.norm / at.point.norm);
      for (const Index axis : std::span(kAxes).subspan(1)) {
        const Index dual = axis - Expansion::kFirstDual;
        if (at.units[axis] > 0 && functional_.outer(static_cast<int>(dual)))
          slope += gradient[axis] * (to.duals[dual] - at.point.duals[dual]) / at.units[axis];
      }
      // A start much steeper than the climb to the neighbour hints at a peak between them.
      return slope > kAccuracy.tolerance * at.scale &&
             slope < 3 * (other.saddle.value - node.saddle.value);
    };
    node.given = std::ranges::none_of(nodes_, leads_up);
    if (node.given) found.push_back(&node.saddle);
  }
  std::ranges::stable_sort(found, std::greater(), &Saddle::value);
  return found;
}

}  // namespace pmle::parisi
