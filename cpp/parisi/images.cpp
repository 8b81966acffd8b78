#include "parisi/images.hpp"

#include <algorithm>
#include <cmath>

#include "parisi/grid.hpp"

namespace pmle::parisi {

Maximum described(const Problem& problem, const RsbSequence& sequence) {
  const Expansion& at = sequence.best().at;
  const Point& point = at.point;
  const double chi = at.observables.susceptibility;
  const double inverse = at.warm ? problem.inverse_temperature : 0;
  Maximum maximum{.quantities = sequence.limit().estimate,
                  .errors = sequence.limit().error,
                  .scale = at.scale,
                  .bounds = {.upper = sequence.upper_bound()},
                  .algorithmic = {},
                  .mu = at.mu,
                  .lam = at.lam,
                  .rho = at.rho,
                  .nu = at.nu,
                  .tau = at.tau,
                  .breaks = {0},
                  .heights = {0},
                  .susceptibility = chi,
                  .symmetry_broken = sequence.symmetry_broken()};
  Path path = without_plateaus(point).path;
  for (const double rise : path.rises) maximum.heights.push_back(maximum.heights.back() + rise);
  if (path.shares[0] < kClosedShare) path.shares[0] = 0;
  if (at.warm) {
    maximum.heights.back() = inverse;
    if (path.shares.size() == 2 && path.shares[0] > 0) {
      // In weak noise the value hardly feels the overlap, which is S - susceptibility / L.
      const double spread = std::min(chi / inverse / point.norm, 1.0);
      path.shares = {1 - spread, spread};
    }
    const double width = point.norm * (step_count(at) == 0 ? path : point.path).shares.back();
    maximum.mu -= inverse * problem.covariance.increment(1, point.norm - width, width) / 2;
  } else {
    maximum.atom = chi;
    maximum.mu -= problem.covariance.at(2, point.norm) * chi / 2;
  }
  for (const double share : path.shares)
    maximum.breaks.push_back(maximum.breaks.back() + share * point.norm);
  for (Quantities* each : {&maximum.quantities, &maximum.errors})
    (*each)[kEntropyQuantity] = at.warm ? (*each)[kEntropyQuantity] * inverse : 0;
  return maximum;
}

void append_images(const Functional& functional, const RsbSequence& sequence, Maximum maximum,
                   std::vector<Maximum>& maxima) {
  const double norm = maximum.quantities[kNormQuantity];
  // About twice the mean of |x|, which on an interval too can be far below the root of the norm.
  const double modulus = 2 * norm * std::sqrt(norm / sequence.best().at.observables.fourth_moment);
  const std::vector<Reflection> all = reflections(functional);
  const std::array quantities{kOverlapQuantity, kMeanQuantity};
  const std::array plain{kPlainOverlapQuantity, kPlainMeanQuantity};
  const auto flip = [&](Maximum& image, std::size_t axis, double factor) {
    for (const Quantity each : {quantities[axis], plain[axis]})
      image.quantities[each] = image.quantities[each] * factor + 0.0;
    (axis == 0 ? image.lam : image.rho) *= factor;
  };
  for (const Reflection& signs : all) {
    const auto unmoved = [&](std::size_t axis) {
      // Close to a threshold, Newton's method itself stops some way short of 0.
      const double size =
          std::min(functional.reach(axis == 0 ? kOverlapOuter : kMeanOuter, norm), modulus);
      const double doubt = std::clamp(maximum.errors[quantities[axis]], 2e-4 * size, 2e-3 * size);
      return signs[axis] > 0 || std::abs(maximum.quantities[quantities[axis]]) <= doubt;
    };
    if (!unmoved(0) || !unmoved(1)) continue;
    for (std::size_t axis = 0; axis < 2; ++axis) {
      if (signs[axis] > 0) continue;
      maximum.errors[quantities[axis]] += std::abs(maximum.quantities[quantities[axis]]);
      flip(maximum, axis, 0);
    }
  }
  std::vector<Maximum> images;
  for (const Reflection& signs : all) {
    Maximum image = maximum;
    for (std::size_t axis = 0; axis < 2; ++axis) flip(image, axis, signs[axis]);
    if (std::ranges::count(images, image.quantities, &Maximum::quantities) == 0)
      images.push_back(image);
  }
  std::ranges::sort(images, std::greater(), &Maximum::quantities);
  maxima.insert(maxima.end(), images.begin(), images.end());
}

}  // namespace pmle::parisi
