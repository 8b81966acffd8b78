#include "parisi/continuation.hpp"

#include <algorithm>
#include <cmath>

#include "parisi/grid.hpp"

namespace pmle::parisi {
namespace {

constexpr double kStride = 8;
constexpr std::size_t kFewCorners = 40;
constexpr std::size_t kMostPoints = 12;

/// The noise's first energy, in a problem whose largest term is 1. Loud noise hides maxima with a
/// small S, so it is no louder than the number of atoms demands.
double first_energy(const Problem& problem) { return problem.rows.atoms() > 16 ? 1e-2 : 1e-6; }

bool same_point(const Point& a, const Point& b) {
  const double close = 1e-3 * std::sqrt(a.norm);
  return std::abs(a.norm - b.norm) < 1e-3 * a.norm &&
         std::abs(a.duals[kOverlapOuter] - b.duals[kOverlapOuter]) < close &&
         std::abs(a.duals[kMeanOuter] - b.duals[kMeanOuter]) < close;
}

Point shrunk(Point point, double factor) {
  point.norm *= factor;
  point.mu *= factor;
  for (int dual = 0; dual < kDuals; ++dual)
    point.duals[dual] *= dual < kSquare ? std::sqrt(factor) : factor;
  return point;
}

}  // namespace

bool needs_continuation(const Functional& functional) {
  const Problem& problem = functional.problem();
  // With mu alone, a line search lands on each corner. With more multipliers it zigzags.
  const bool several = functional.uses(kOverlapInner) || functional.uses(kMeanInner) ||
                       functional.uses(kSquare) || functional.uses(kPlainNorm);
  const bool many = problem.rows.atoms() * problem.rows.typical().space.values.size() > kFewCorners;
  return problem.covariance.energy(1) < first_energy(problem) / 10 && (several || many);
}

std::vector<Point> continued_peaks(const Functional& functional, bool thorough, Monitor& monitor) {
  std::vector<Point> points;
  const double energy = functional.problem().covariance.energy(1);
  const double loudest = first_energy(functional.problem()) / energy;
  const int stages = static_cast<int>(std::log(loudest) / std::log(kStride));
  // Where it is affordable, a second search looks for what the first noise hid.
  const bool second_search = functional.problem().rows.atoms() < 1000;
  for (int stage = 0; stage <= stages; ++stage) {
    Problem louder = functional.problem();
    for (auto& monomial : louder.covariance.monomials) {
      monomial.second *= std::pow(loudest, 2.0 * (stages - stage) / stages);
    }
    Functional stand_in(louder, monitor, Functional::Purpose::kRoaming);
    if (stage == 0 || (second_search && stage == std::min(stages, 3))) {
      Grid grid(stand_in, thorough);
      for (const Saddle* peak : grid.fresh_peaks()) points.push_back(peak->point());
    }
    std::vector<Saddle> climbed;
    for (const Point& point : points) {
      Saddle saddle = ascend(stand_in, minimise(stand_in, point, kAscent), kAscent);
      const auto repeats = [&](const Saddle& other) {
        return same_point(other.point(), saddle.point());
      };
      if (std::isfinite(saddle.value) && std::ranges::none_of(climbed, repeats))
        climbed.push_back(std::move(saddle));
    }
    std::ranges::stable_sort(climbed, std::greater(), &Saddle::value);
    climbed.resize(std::min(climbed.size(), kMostPoints));
    points.clear();
    for (const Saddle& saddle : climbed) {
      points.push_back(saddle.point());
      // A maximum that the noise itself makes will shrink with it.
      if (stage < stages && stand_in.norm_varies() && stand_in.least_norm() == 0 &&
          saddle.at.disorder > 0.2 * std::abs(saddle.value)) {
        points.push_back(shrunk(saddle.point(), std::pow(loudest, -1.0 / stages)));
      }
    }
  }
  return points;
}

}  // namespace pmle::parisi
