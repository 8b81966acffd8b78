#include "parisi/steps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "parisi/certificate.hpp"

namespace pmle::parisi {
namespace {

/// The trial times in one cell, as decreasing distances from its end.
std::vector<double> trial_cuts(const Problem& problem, const Expansion& at, std::size_t cell,
                               double negligible) {
  const auto& shares = at.point.path.shares;
  const std::size_t last = shares.size() - (at.warm ? 2 : 1);
  const double width = shares[cell];
  if (width < (cell == 0 ? 1e-6 : 1e-14) || (cell > last && width < 0.03)) return {};
  std::vector<double> cuts;
  if (cell == 0 && last == 0) cuts.push_back(0.9 * width);
  if (cell > 0 && width > 4 * shares[cell - 1] && shares[cell - 1] > 1e-4)
    cuts.push_back(width - shares[cell - 1] / 2);
  if (width > 0.25 && last < 4 && cell > 0) cuts.push_back(0.75 * width);
  cuts.push_back(0.5 * width);
  double finest =
      cell == last ? finest_share(problem, at, width / (last == 0 ? 200 : 10), negligible) : width;
  if (cell < last && width > 2 * shares[cell + 1]) finest = std::max(shares[cell + 1] / 4, 1e-14);
  if (cell > last) finest = width / 30;
  for (int depth = 0; std::ldexp(width / 5, -depth) > finest; depth += 2) {
    cuts.push_back(std::ldexp(width / 5, -depth));
  }
  return cuts;
}

std::vector<double> continued_sizes(const std::vector<double>& earlier,
                                    const std::vector<double>& latest) {
  // Counted from either end, each size follows a power of the number of steps.
  const Index count = std::ssize(latest);
  const double slowing = std::log1p(1.0 / count) / std::log1p(1.0 / (count - 1));
  const auto next = [&](Index now, Index before) {
    return std::log(latest[now]) +
           slowing * std::clamp(std::log(latest[now] / earlier[before]), -1.5, 1.5);
  };
  std::vector<double> sizes;
  for (Index i = 0; i <= count; ++i) {
    const double from_start = i < count - 1 ? std::pow(count - 1.0 - i, 3) : 0;
    const double from_end = i > 1 ? std::pow(i - 1.0, 3) : 0;
    const double sum = (from_start > 0 ? from_start * next(i, i) : 0) +
                       (from_end > 0 ? from_end * next(i - 1, i - 2) : 0);
    sizes.push_back(std::exp(sum / (from_start + from_end)));
  }
  return sizes;
}

/// Adds to the sizes what the same guess missed by at one step fewer, which changes slowly.
void add_miss(const std::vector<double>& guessed, const std::vector<double>& found,
              std::vector<double>& sizes) {
  const Index count = std::ssize(found);
  const double shrinkage = std::pow((count - 1.0) / count, 4);
  for (Index i = 0; i <= count; ++i) {
    const double from_end = static_cast<double>(i) / count;
    double miss = 0;
    if (i > 0) miss += from_end * std::log(found[i - 1] / guessed[i - 1]);
    if (i < count) miss += (1 - from_end) * std::log(found[i] / guessed[i]);
    sizes[i] *= std::exp(shrinkage * std::clamp(miss, -0.5, 0.5));
  }
}

}  // namespace

Survey survey(Functional& functional, const Saddle& solved, double depth, double negligible,
              std::optional<Instant> suspect) {
  const Problem& problem = functional.problem();
  const Expansion& at = solved.at;
  Survey result;
  const double rate = problem.covariance.at(2, at.point.norm);
  // E phi_yy^2 grows with time, so if it is small at the end no step is likely to gain.
  const bool stable = rate * at.observables.replicon <= 1 + 1e-9 &&
                      !(at.warm && at.point.path.shares.back() > 0.03);
  const bool rigid = !at.warm && rate * at.observables.susceptibility * at.point.norm < negligible;
  if (step_count(at) == 0 && (stable || rigid) && !suspect) return result;
  if (surely_symmetric(problem, at)) return result;
  const Refinement fine = refined(at.point, [&](std::size_t cell) {
    std::vector<double> cuts = trial_cuts(problem, at, cell, negligible);
    if (suspect && suspect->cell == cell)
      insert_cut(share_left(problem.covariance, at.point, *suspect), at.point.path.shares[cell],
                 cuts);
    return cuts;
  });
  const std::optional<Expansion> expanded = functional.try_expand(fine.point, depth);
  if (!expanded) return {kInfinity, {}};
  const Expansion& probe = *expanded;
  const Vector& gradient = probe.gradient;
  const Matrix& hessian = probe.hessian;
  const Index first_rise = probe.first_rise();
  std::vector<Index> kept, fresh;
  for (const Index i : probe.inner)
    (i < first_rise || fine.old[i - first_rise] ? kept : fresh).push_back(i);
  const Matrix coupling = hessian(kept, fresh);
  const Matrix following = solve_shifted(hessian(kept, kept), -coupling, 1e-18 * at.scale);

  std::vector<double> cell_gains(at.point.path.shares.size());
  double best = 0;
  for (Index j = 0; j < std::ssize(fresh); ++j) {
    const double slope = gradient[fresh[j]] + following.col(j).dot(gradient(kept));
    const double curvature = hessian(fresh[j], fresh[j]) + following.col(j).dot(coupling.col(j));
    if (!(slope < 0)) continue;
    Vector direction = Vector::Zero(gradient.size());
    direction(kept) = following.col(j);
    direction[fresh[j]] = 1;
    // The step keeps m increasing, and stays where a quadratic model can hold.
    const Index at_break = fresh[j] - first_rise;
    const Vector changes = probe.rise_changes(direction);
    double length = std::min(-slope / std::max(curvature, 0.0), 3.0);
    for (Index i = 0; i < changes.size(); ++i) {
      if (changes[i] < 0) length = std::min(length, -0.8 * fine.point.path.rises[i] / changes[i]);
    }
    const double gain = -length * (slope + length * std::max(curvature, 0.0) / 2);
    double& cell_gain = cell_gains[fine.cell_of[at_break]];
    cell_gain = std::max(cell_gain, gain);
    if (!(gain > best)) continue;
    best = gain;
    std::vector<bool> keep = fine.old;
    keep[at_break] = true;
    result.split = without(probe.moved(length * direction), keep);
  }
  result.gain = std::reduce(cell_gains.begin(), cell_gains.end());

  return result;
}

Point continued(std::span<const Point> optima, bool warm) {
  const Point& latest = optima.back();
  const Point& earlier = optima[optima.size() - 2];
  Point point = latest;
  for (const auto sizes : {&Path::shares, &Path::rises}) {
    point.path.*sizes = continued_sizes(earlier.path.*sizes, latest.path.*sizes);
    if (optima.size() < 3 || earlier.path.rises.size() < 3) continue;
    add_miss(continued_sizes(optima[optima.size() - 3].path.*sizes, earlier.path.*sizes),
             latest.path.*sizes, point.path.*sizes);
  }
  rescale(point.path.shares, 1);
  if (warm)
    rescale(point.path.rises, std::reduce(latest.path.rises.begin(), latest.path.rises.end()));
  const double count = std::ssize(latest.path.shares);
  const auto onward = [&](double now, double before, double power) {
    return now + (now - before) * std::pow((count - 0.5) / (count + 0.5), power + 1);
  };
  point.mu = onward(latest.mu, earlier.mu, 3);
  if (std::abs(latest.norm - earlier.norm) < 0.1 * latest.norm)
    point.norm = onward(latest.norm, earlier.norm, 4);
  for (int dual = 0; dual < kDuals; ++dual) {
    point.duals[dual] = onward(latest.duals[dual], earlier.duals[dual], 4);
  }
  return point;
}

Saddle pruned(Functional& functional, Saddle solved, Accuracy accuracy) {
  const double slack = std::max(10 * accuracy.tolerance * solved.at.scale, solved.at.noise);
  // Where the overlap can be 0 the first cell closes, which its logarithm would do for ever.
  if (Point point = solved.point();
      point.path.shares.size() > 1 && point.path.shares[0] > kClosedShare &&
      solved.at.observables.least_overlap < kClosedShare * point.norm &&
      std::abs(solved.at.hessian(Expansion::kFirstShare, Expansion::kFirstShare)) < 100 * slack) {
    point.path.shares[1] +=
        std::exchange(point.path.shares[0], kClosedShare / 100) - kClosedShare / 100;
    Saddle closed = minimise(functional, point, accuracy);
    if (closed.value + closed.residual <= solved.value + solved.residual + slack / 10)
      solved = ascend(functional, std::move(closed), accuracy);
  }
  for (Index i = std::ssize(solved.at.point.path.rises); i-- > 0 && step_count(solved.at) > 0;) {
    const Expansion& at = solved.at;
    const Path& path = at.point.path;
    const Index breaks = std::ssize(path.rises);
    const Index variable = at.gradient.size() - breaks + i;
    if (i >= breaks || std::abs(at.hessian(variable, variable)) > 100 * slack) {
      const Index share = Expansion::kFirstShare + i + 1;
      if (i >= breaks || std::abs(at.hessian(share, share)) > 100 * slack) continue;
    }
    Saddle fewer = minimise(functional, without_step(at.point, i, at.warm), accuracy);
    if (fewer.value <= solved.value + slack)
      solved = ascend(functional, std::move(fewer), accuracy);
  }
  return solved;
}

Saddle replica_symmetric(Functional& functional, Point point, Accuracy accuracy) {
  const Problem& problem = functional.problem();
  point.path = {{1}, {}};
  if (!problem.zero_temperature()) {
    const double tail =
        1 / (1.5 + problem.inverse_temperature * problem.covariance.energy(point.norm));
    point.path = {{1 - tail, tail}, {problem.inverse_temperature}};
  }
  return minimise(functional, point, accuracy);
}

}  // namespace pmle::parisi
