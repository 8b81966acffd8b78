#include "parisi/description.hpp"

#include <algorithm>
#include <cmath>

#include "parisi/grid.hpp"

namespace pmle::parisi {
namespace {

Maximum describe(const Problem& problem, const Ladder& ladder) {
  const Expansion& at = ladder.best().at;
  const Point& point = at.point;
  Maximum maximum{ladder.limit().estimate,
                  ladder.limit().error,
                  ladder.best().value + ladder.best().error(),
                  at.scale,
                  at.mu,
                  at.lam,
                  at.rho,
                  {},
                  {0},
                  at.observables.susceptibility,
                  ladder.symmetry_broken()};
  const Path path = without_plateaus(point).path;
  for (const double share : path.shares) maximum.widths.push_back(share * point.norm);
  for (const double rise : path.rises) maximum.heights.push_back(maximum.heights.back() + rise);
  if (path.shares[0] < kClosedShare) maximum.widths[0] = 0;
  if (at.warm) {
    const double inverse = maximum.heights.back() = problem.inverse_temperature;
    if (maximum.widths.size() == 2 && maximum.widths[0] > 0) {
      // In weak noise the value hardly feels the overlap, which is S - susceptibility / L.
      const double spread = std::min(at.observables.susceptibility / inverse, point.norm);
      maximum.widths = {point.norm - spread, spread};
    }
    const double width =
        step_count(at) == 0 ? maximum.widths.back() : point.path.shares.back() * point.norm;
    maximum.mu -= inverse * problem.covariance.increment(1, point.norm - width, width) / 2;
    maximum.readings[kEntropyReading] *= inverse;
    maximum.errors[kEntropyReading] *= inverse;
  }
  return maximum;
}

}  // namespace

void append_images(const Functional& functional, const Ladder& ladder,
                   std::vector<Maximum>& maxima) {
  Maximum maximum = describe(functional.problem(), ladder);
  const double norm = maximum.readings[kNormReading];
  // About twice the mean of |x|, which on an interval too can be far below the root of the norm.
  const double modulus = 2 * norm * std::sqrt(norm / ladder.best().at.observables.fourth_moment);
  const std::vector<Reflection> all = reflections(functional);
  const std::array readings{kOverlapReading, kMeanReading};
  const auto flip = [&](Maximum& image, std::size_t axis, double factor) {
    image.readings[readings[axis]] = image.readings[readings[axis]] * factor + 0.0;
    (axis == 0 ? image.lam : image.rho) *= factor;
  };
  for (const Reflection& signs : all) {
    const auto unmoved = [&](std::size_t axis) {
      // Close to a threshold, Newton's method itself stops some way short of 0.
      const double size =
          std::min(functional.reach(axis == 0 ? kOverlapOuter : kMeanOuter, norm), modulus);
      const double doubt = std::clamp(maximum.errors[readings[axis]], 2e-4 * size, 2e-3 * size);
      return signs[axis] > 0 || std::abs(maximum.readings[readings[axis]]) <= doubt;
    };
    if (!unmoved(0) || !unmoved(1)) continue;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      if (signs[axis] > 0) continue;
      maximum.errors[readings[axis]] += std::abs(maximum.readings[readings[axis]]);
      flip(maximum, axis, 0);
    }
  }
  std::vector<Maximum> images;
  for (const Reflection& signs : all) {
    Maximum image = maximum;
    for (std::size_t axis = 0; axis < 2; ++axis) flip(image, axis, signs[axis]);
    if (std::ranges::count(images, image.readings, &Maximum::readings) == 0)
      images.push_back(image);
  }
  std::ranges::sort(images, std::greater(), &Maximum::readings);
  maxima.insert(maxima.end(), images.begin(), images.end());
}

}  // namespace pmle::parisi
