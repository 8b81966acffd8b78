#include "parisi/cuts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace pmle::parisi {
namespace {

/// A minimiser's m, times a cell's deviation and the least change of x, is the root of an entropy.
constexpr double kMostTilt = 40;
constexpr double kLeastShare = 1e-3;

/// Kinks of x break the symmetry on a sliver next to S, whose width goes as the squared density of
/// fields at the kinks. This is the share of S for the lowest kinks.
double sliver_share(const Problem& problem, const Expansion& at) {
  const double gap = problem.rows.typical().space.least_gap();
  const double strength = problem.rows.typical().space.interval || at.warm
                              ? at.observables.susceptibility * gap
                              : at.observables.kink_strength;
  return problem.covariance.at(2, at.point.norm) * strength * strength / (6 * at.point.norm);
}

}  // namespace

int step_count(const Expansion& at) {
  return static_cast<int>(at.point.path.rises.size()) - (at.warm ? 1 : 0);
}

Refinement refined(const Point& point,
                   const std::function<std::vector<double>(std::size_t)>& cuts) {
  const Path& path = point.path;
  Refinement fine{point, {}, {}};
  Path& mesh = fine.point.path = {};
  for (std::size_t cell = 0; cell < path.shares.size(); ++cell) {
    double left = path.shares[cell];
    const auto add_break = [&](double rise, bool old) {
      mesh.rises.push_back(rise);
      fine.cell_of.push_back(cell);
      fine.old.push_back(old);
    };
    for (const double cut : cuts(cell)) {
      mesh.shares.push_back(std::exchange(left, cut) - cut);
      add_break(0, false);
    }
    mesh.shares.push_back(left);
    if (cell < path.rises.size()) add_break(path.rises[cell], true);
  }
  mesh.loose.assign(mesh.shares.size(), false);
  return fine;
}

double share_left(const Covariance& xi, const Point& point, Instant instant) {
  const auto& shares = point.path.shares;
  const double width = shares[instant.cell];
  const double end =
      std::reduce(shares.begin(), shares.begin() + static_cast<Index>(instant.cell) + 1);
  return increasing_root(instant.left, width, [&](double left) {
    return xi.increment(1, (end - left) * point.norm, left * point.norm);
  });
}

void insert_cut(double cut, double width, std::vector<double>& cuts) {
  const double room = std::min(cut, width - cut);
  if (room < std::max(1e-14, 1e-9 * width)) return;
  std::erase_if(cuts, [&](double other) { return std::abs(other - cut) < room / 10; });
  cuts.insert(std::ranges::upper_bound(cuts, cut, std::greater()), cut);
}

Point without(const Point& point, const std::vector<bool>& keep) {
  Point fewer = point;
  fewer.path = {{point.path.shares[0]}, {}};
  for (std::size_t i = 0; i < keep.size(); ++i) {
    if (keep[i]) {
      fewer.path.rises.push_back(point.path.rises[i]);
      fewer.path.shares.push_back(0);
    }
    fewer.path.shares.back() += point.path.shares[i + 1];
  }
  return fewer;
}

Point without_plateaus(const Point& mesh) {
  std::vector<bool> rising;
  rising.reserve(mesh.path.rises.size());
  for (const double rise : mesh.path.rises) rising.push_back(rise > 0);
  return without(mesh, rising);
}

Point without_step(Point point, Index step, bool warm) {
  auto& rises = point.path.rises;
  const Index heir = step + 1 < std::ssize(rises) ? step + 1 : (warm ? step - 1 : -1);
  if (heir >= 0) rises[heir] += rises[step];
  std::vector<bool> keep(rises.size(), true);
  keep[step] = false;
  return without(point, keep);
}

std::optional<Index> runaway_step(const Problem& problem, const Expansion& at) {
  const Path& path = at.point.path;
  if (path.meshed()) return std::nullopt;
  const double norm = at.point.norm;
  const double variance = problem.covariance.at(2, norm) * norm;
  const double gap = problem.rows.typical().space.least_gap();
  // Where x lies inside an interval, phi is smooth and m has no use for a sliver.
  const double inside =
      problem.rows.typical().space.interval
          ? gap * std::max(-problem.rows.typical().mu(at.point.mu, at.nu, at.tau), 0.0)
          : 0;
  const double least_share = kLeastShare * std::min(inside * inside / variance, 1.0);
  double height = 0;
  for (Index step = 0; step < step_count(at); ++step) {
    const double share = path.shares[step + 1];
    height += path.rises[step];
    const bool steep = inside == 0 && height * std::sqrt(variance * share) * gap > kMostTilt;
    if (steep || share < least_share) return step;
  }
  return std::nullopt;
}

double hidden_sliver(const Problem& problem, const Expansion& at) {
  const double sliver = sliver_share(problem, at);
  const auto& shares = at.point.path.shares;
  const bool melted = at.warm && sliver < shares.back();
  if (problem.rows.typical().space.interval || melted || 30 * sliver > shares[step_count(at)])
    return 0;
  return 0.1 * problem.covariance.at(2, at.point.norm) * at.observables.susceptibility * sliver *
         at.point.norm;
}

double finest_share(const Problem& problem, const Expansion& at, double usual, double negligible) {
  const double rate = problem.covariance.at(2, at.point.norm);
  const double worthwhile = negligible / (rate * at.observables.susceptibility * at.point.norm);
  return std::max({std::min(usual, sliver_share(problem, at) / 8), worthwhile,
                   at.warm ? at.point.path.shares.back() / 50 : 1e-14});
}

}  // namespace pmle::parisi
