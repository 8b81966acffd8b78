#include "parisi/steps.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pmle::parisi {
namespace {

/// How close to its end the last integrated cell could want a step, as a share of S.
double finest_share(const Problem& problem, const Expansion& at, double width, double negligible) {
  const double norm = at.point.norm;
  const double rate = problem.covariance.at(2, norm);
  const double susceptibility = at.observables.susceptibility;
  const double strength = problem.space.interval || at.warm
                              ? susceptibility * (problem.space.values[1] - problem.space.values[0])
                              : at.observables.kink_strength;
  // With a strong signal m lives on a sliver, whose width goes as the squared density at the kinks.
  const double sliver = rate * strength * strength / 50 / norm;
  const double worthwhile = negligible / (rate * susceptibility) / norm;
  const double usual = width / (step_count(at) == 0 ? 200 : 10);
  return std::max({std::min(usual, sliver), worthwhile, at.warm ? at.point.path.shares.back() / 50 : 1e-14});
}

/// The trial times in one cell, as decreasing distances from its end.
std::vector<double> trial_cuts(const Problem& problem, const Expansion& at, std::size_t cell, double negligible) {
  const auto& shares = at.point.path.shares;
  const std::size_t last = shares.size() - (at.warm ? 2 : 1);
  const double width = shares[cell];
  if (width < (cell == 0 ? 1e-6 : 1e-14) || (cell > last && width < 0.03)) return {};
  std::vector<double> cuts;
  if (cell == 0 && last == 0) cuts.push_back(0.9 * width);
  if (cell > 0 && width > 4 * shares[cell - 1] && shares[cell - 1] > 1e-4) cuts.push_back(width - shares[cell - 1] / 2);
  if (width > 0.25 && last < 4 && cell > 0) cuts.push_back(0.75 * width);
  cuts.push_back(0.5 * width);
  double finest = cell == last ? finest_share(problem, at, width, negligible) : width;
  if (cell < last && width > 2 * shares[cell + 1]) finest = std::max(shares[cell + 1] / 4, 1e-14);
  if (cell > last) finest = width / 30;
  for (double cut = width / 5; cut > finest; cut /= 4) cuts.push_back(cut);
  return cuts;
}

/// Removes the break points that `keep` leaves out; their rises must be 0.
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

/// The same m on a finer mesh, whose new break points have rises of 0.
struct Refinement {
  Point point;
  std::vector<std::size_t> cell_of;  // by break point
  std::vector<bool> old;             // by break point
};

/// `cuts(cell)` gives decreasing distances from the end of the cell.
template <class Cuts>
Refinement refined(const Point& point, const Cuts& cuts) {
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

std::vector<double> continued_sizes(const std::vector<double>& earlier, const std::vector<double>& latest) {
  // Counted from either end, each size follows a power of the number of steps.
  const Index count = std::ssize(latest);
  const double slowing = std::log1p(1.0 / count) / std::log1p(1.0 / (count - 1));
  const auto next = [&](Index now, Index before) {
    return std::log(latest[now]) + slowing * std::clamp(std::log(latest[now] / earlier[before]), -1.5, 1.5);
  };
  std::vector<double> sizes;
  for (Index i = 0; i <= count; ++i) {
    const double from_start = i < count - 1 ? std::pow(count - 1.0 - i, 3) : 0;
    const double from_end = i > 1 ? std::pow(i - 1.0, 3) : 0;
    const double sum = (from_start > 0 ? from_start * next(i, i) : 0) + (from_end > 0 ? from_end * next(i - 1, i - 2) : 0);
    sizes.push_back(std::exp(sum / (from_start + from_end)));
  }
  return sizes;
}

}  // namespace

int step_count(const Expansion& at) { return static_cast<int>(at.point.path.rises.size()) - (at.warm ? 1 : 0); }

Survey survey(Functional& functional, const Saddle& solved, double depth, double negligible) {
  const Problem& problem = functional.problem();
  const Expansion& at = solved.at;
  Survey result;
  const double rate = problem.covariance.at(2, at.point.norm);
  result.unstable = rate * at.observables.replicon > 1 + 1e-9;
  // E phi_yy^2 grows with time, so if it is small at the end no step can gain.
  if (step_count(at) == 0 && !result.unstable && !(at.warm && at.point.path.shares.back() > 0.03)) return result;
  if (const double bound = rate * at.observables.susceptibility * at.point.norm; !at.warm && step_count(at) == 0 && bound < negligible) {
    result.gain = bound / 100;
    return result;
  }
  const Refinement fine = refined(at.point, [&](std::size_t cell) { return trial_cuts(problem, at, cell, negligible); });
  const Expansion probe = functional.expand(fine.point, depth);
  const Vector& gradient = probe.gradient;
  const Matrix& hessian = probe.hessian;
  const Index first_rise = probe.first_rise();
  std::vector<Index> kept, fresh;
  for (const Index i : probe.inner) (i < first_rise || fine.old[i - first_rise] ? kept : fresh).push_back(i);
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
  result.unstable = result.unstable || result.gain > at.noise;
  return result;
}

Point continued(const Point& earlier, const Point& latest, bool warm) {
  Point point = latest;
  point.path = {continued_sizes(earlier.path.shares, latest.path.shares), continued_sizes(earlier.path.rises, latest.path.rises)};
  rescale(point.path.shares, 1);
  if (warm) rescale(point.path.rises, std::reduce(latest.path.rises.begin(), latest.path.rises.end()));
  const double count = std::ssize(latest.path.shares);
  const auto onward = [&](double now, double before, double power) {
    return now + (now - before) * std::pow((count - 0.5) / (count + 0.5), power + 1);
  };
  point.mu = onward(latest.mu, earlier.mu, 3);
  if (std::abs(latest.norm - earlier.norm) < 0.1 * latest.norm) point.norm = onward(latest.norm, earlier.norm, 4);
  for (int handle = 0; handle < kHandles; ++handle) {
    point.handles[handle] = onward(latest.handles[handle], earlier.handles[handle], 4);
  }
  return point;
}

Point halved(const Point& coarse, bool warm, bool fine_start) {
  std::vector<bool> rising;
  for (const double rise : coarse.path.rises) rising.push_back(rise > 0);
  const Point point = without(coarse, rising);
  const auto& [shares, rises, loose] = point.path;
  const std::size_t count = shares.size();
  // m grows as a power towards S, where cells of equal error are even in this clock.
  constexpr double kPower = 0.3;
  std::vector<double> left(count + 1), clock(count + 1);
  for (std::size_t cell = count; cell-- > 0;) {
    left[cell] = left[cell + 1] + shares[cell];
    clock[cell] = std::pow(left[cell], kPower);
  }
  Refinement fine = refined(point, [&](std::size_t cell) -> std::vector<double> {
    const double width = shares[cell];
    if (width < (cell == 0 ? 1e-6 : 1e-14) || (warm && cell + 1 == count)) return {};
    if (cell + 1 == count) {
      // Nothing may hide below the last cell, so the first mesh goes well past its share.
      if (coarse.path.meshed()) return {0.15 * width};
      return {0.45 * width, 0.15 * width, 0.025 * width};
    }
    if (cell == 0 && fine_start && width > 0.01) return {0.95 * width, 0.85 * width, 0.68 * width, 0.4 * width};
    const double middle = std::pow((clock[cell] + clock[cell + 1]) / 2, 1 / kPower) - left[cell + 1];
    return {width > 0.01 * left[cell] ? middle : width / 2};
  });
  // A jump of m is badly served by a fixed mesh, so the cells beside one keep moving.
  for (std::size_t at = 0; at < fine.old.size(); ++at) {
    const std::size_t cell = fine.cell_of[at];
    if (!fine.old[at]) continue;
    const double ratio = (clock[cell] - clock[cell + 1]) / (clock[cell + 1] - clock[cell + 2]);
    const bool last = cell + 2 == count;
    const bool jump = cell == 0 ? ratio > 1 : (last ? warm : rises[cell] > 1.3 * std::max(rises[cell - 1], rises[cell + 1]));
    if (jump || (!last && (ratio > 2.5 || ratio < 0.4))) fine.point.path.loose[at] = fine.point.path.loose[at + 1] = true;
  }
  return fine.point;
}

Saddle pruned(Functional& functional, Saddle solved, Accuracy accuracy) {
  const double slack = std::max(10 * accuracy.tolerance * solved.at.scale, solved.at.noise);
  for (Index i = std::ssize(solved.at.point.path.rises); i-- > 0 && step_count(solved.at) > 0;) {
    const Expansion& at = solved.at;
    const Path& path = at.point.path;
    const Index breaks = std::ssize(path.rises);
    const Index variable = at.gradient.size() - breaks + i;
    if (i >= breaks || std::abs(at.hessian(variable, variable)) > 100 * slack) {
      const Index share = Expansion::kFirstShare + i + 1;
      if (i >= breaks || std::abs(at.hessian(share, share)) > 100 * slack) continue;
    }
    Point point = at.point;
    const Index heir = i + 1 < breaks ? i + 1 : (at.warm ? i - 1 : -1);
    if (heir >= 0) point.path.rises[heir] += path.rises[i];
    std::vector<bool> keep(breaks, true);
    keep[i] = false;
    Saddle fewer = minimise(functional, without(point, keep), accuracy);
    if (fewer.value <= solved.value + slack) solved = ascend(functional, std::move(fewer), accuracy);
  }
  return solved;
}

Saddle replica_symmetric(Functional& functional, Point point, Accuracy accuracy) {
  const Problem& problem = functional.problem();
  point.path = {{1}, {}};
  if (!functional.site().frozen()) {
    const double tail = 1 / (1.5 + problem.inverse_temperature * problem.covariance.energy(point.norm));
    point.path = {{1 - tail, tail}, {problem.inverse_temperature}};
  }
  return minimise(functional, point, accuracy);
}

}  // namespace pmle::parisi
