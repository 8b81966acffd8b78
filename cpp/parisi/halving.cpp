#include "parisi/halving.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "parisi/certificate.hpp"
#include "parisi/constants.hpp"
#include "parisi/cuts.hpp"

namespace pmle::parisi {
namespace {

/// m grows as a power towards S, where cells of equal error are even in the time left to this
/// power.
constexpr double kClockPower = 0.3;
/// Few break points may move in a round, so that its problem stays nearly convex.
constexpr std::size_t kMostLoose = 3;
constexpr int kMostRounds = 10;

/// A path with no rise of 0, and what each cell gained when it was last made by a cut.
struct Cells {
  Point point;
  std::vector<double> gains;
  std::vector<double> misplacements;  // by break point
  std::vector<double> left;           // the share of S after each cell's start
  std::vector<double> clock;

  Cells(const Point& mesh, const std::vector<double>& mesh_gains,
        const std::vector<double>& mesh_misplacements)
      : point(without_plateaus(mesh)), gains{mesh_gains[0]} {
    for (std::size_t i = 0; i < mesh.path.rises.size(); ++i) {
      if (mesh.path.rises[i] > 0) {
        gains.push_back(mesh_gains[i + 1]);
        misplacements.push_back(mesh_misplacements[i]);
      } else {
        gains.back() = kInfinity;  // a plateau is tried again
      }
    }
    left = clock = std::vector<double>(gains.size() + 1);
    for (std::size_t cell = gains.size(); cell-- > 0;) {
      left[cell] = left[cell + 1] + point.path.shares[cell];
      clock[cell] = std::pow(left[cell], kClockPower);
    }
  }
};

/// What moving each break point alone would gain, with the heights following. Halving is slow to
/// find a true jump of m, and cannot tell how far off it is.
std::vector<double> misplacements_of(const Saddle& solved) {
  const Expansion& at = solved.at;
  const Path path = solved.point().path;
  const Index breaks = std::ssize(path.rises);
  Matrix moves = Matrix::Zero(at.gradient.size(), breaks);
  for (Index i = 0; i < breaks; ++i) {
    const double reach = std::min(path.shares[i], path.shares[i + 1]);
    moves(Expansion::kFirstShare + i, i) = reach / path.shares[i];
    moves(Expansion::kFirstShare + i + 1, i) = -reach / path.shares[i + 1];
  }
  const Matrix bent = inner_products(at.hessian, moves);
  const Matrix coupling = bent(solved.free, Eigen::all);
  const Matrix following =
      solve_shifted(at.hessian(solved.free, solved.free), -coupling, 1e-15 * at.scale);
  std::vector<double> gains(breaks);
  for (Index i = 0; i < breaks; ++i) {
    const double slope = std::abs(moves.col(i).dot(at.gradient) + bent.col(i).dot(solved.step));
    const double curvature = moves.col(i).dot(bent.col(i)) + following.col(i).dot(coupling.col(i));
    if (path.rises[i] > 0)
      gains[i] = slope * std::min(slope / std::max(curvature, 1e-300), 0.5) / 2;
  }
  return gains;
}

/// The cells that gained least stay whole, as far as half the allowed error can pay for them.
double least_gain_to_cut(std::vector<double> gains, double allowed) {
  std::ranges::sort(gains);
  double budget = allowed / (2 * kMeshError);
  for (const double gain : gains) budget -= gain < kInfinity ? gain * kMeshRemainder : 0;
  budget = std::max(budget, allowed / (10 * kMeshError));
  for (const double gain : gains) {
    budget -= gain;
    if (budget < 0) return gain;
  }
  return gains.back();
}

std::vector<double> cuts_of(const Problem& problem, const Expansion& at, const Cells& cells,
                            std::size_t cell, double allowed, double least_gain, bool fine_start) {
  const std::size_t count = cells.gains.size();
  const double width = cells.point.path.shares[cell];
  const double after = cells.left[cell + 1];
  if (width < (cell == 0 ? 1e-6 : 1e-14) || (at.warm && cell + 1 == count)) return {};
  if (cell + (at.warm ? 2 : 1) == count && width > 3 * after) {
    // Nothing may hide below the last cell, so the cuts go on to the narrowest sliver.
    const double finest = 4 * finest_share(problem, at, width, allowed / 3);
    if (width > finest || cells.gains[cell] >= least_gain) {
      std::vector<double> cuts{0.4 * width, 0.13 * width};
      while (cuts.back() > finest) cuts.push_back(cuts.back() / 4);
      return cuts;
    }
  }
  if (cell == 0 && fine_start && width > 0.03)
    return {0.94 * width, 0.83 * width, 0.66 * width, 0.38 * width};
  if (cells.gains[cell] < least_gain && !(fine_start && after > 0.9)) return {};
  if (width < 0.01 * after) return {width / 2};
  return {std::pow((cells.clock[cell] + cells.clock[cell + 1]) / 2, 1 / kClockPower) - after};
}

/// Tests the optimality of a mesh. If its gains foretold too little, the gap takes their place,
/// and the result is the share of S after the time at which a new step gains most.
std::optional<double> hold_to_gap(Functional& functional, Accuracy accuracy, double allowed,
                                  Halving& halving, std::vector<double>& gains) {
  const Saddle& mesh = halving.saddle;
  auto& [estimate, error] = halving.limit;
  const LowerBound::Fit fit =
      test_optimality(functional, mesh, accuracy.depth + 3, 0.01 * allowed).fit;
  if (fit.gap + mesh.error() <= error[kValue]) return std::nullopt;
  const double ratio = std::min((fit.gap + mesh.error()) / error[kValue], 10.0);
  for (double& each : error) each *= ratio;
  estimate[kValue] = mesh.value - fit.expected;
  error[kValue] = fit.gap + mesh.error();
  for (std::size_t cell = 0; cell < fit.by_cell.size(); ++cell)
    gains[cell] = std::max(gains[cell], fit.by_cell[cell] / kMeshRemainder);
  if (!fit.worst) return std::nullopt;
  const Point point = mesh.point();
  const auto later = std::span(point.path.shares).subspan(fit.worst->cell + 1);
  return std::reduce(later.begin(), later.end(),
                     share_left(functional.problem().covariance, point, *fit.worst));
}

}  // namespace

std::optional<Halving> halve_until(Functional& functional, const Saddle& start, Accuracy accuracy,
                                   double allowed, bool fine_start) {
  std::optional<Halving> result;
  bool tested = false;
  std::optional<double> worst;  // a violation can be too narrow for any halving to meet
  std::vector<double> gains(start.at.point.path.shares.size(), kInfinity);
  std::vector<double> misplacements(gains.size() - 1);
  const Path& path = start.at.point.path;
  const bool opening_jump = path.rises.size() < 2 || path.shares[0] > path.shares[1] ||
                            path.rises[0] > 1.5 * path.rises[1];
  for (int round = 0; round < kMostRounds; ++round) {
    const Saddle& last = result ? result->saddle : start;
    Cells cells(last.point(), gains, misplacements);
    if (cells.misplacements.empty()) break;
    // The ends of the overlap's support follow S, M and v, so they always move.
    if (opening_jump) cells.misplacements.front() = kInfinity;
    if (last.at.warm) cells.misplacements.back() = kInfinity;
    const double least_gain = least_gain_to_cut(cells.gains, allowed);
    Refinement fine = refined(cells.point, [&](std::size_t cell) {
      std::vector<double> cuts =
          cuts_of(functional.problem(), last.at, cells, cell, allowed, least_gain, fine_start);
      if (worst) insert_cut(*worst - cells.left[cell + 1], cells.point.path.shares[cell], cuts);
      return cuts;
    });
    worst.reset();
    const std::size_t breaks = fine.old.size();
    std::vector<double> ranked = cells.misplacements;
    std::ranges::sort(ranked, std::greater());
    const double notable =
        std::max(allowed / 30, ranked.size() > kMostLoose ? ranked[kMostLoose] : 0);
    const bool unchanged = breaks == ranked.size() && std::ranges::max(misplacements) <= notable;
    if (breaks >= kMaxMeshCells || unchanged) break;
    for (std::size_t at = 0; at < breaks; ++at) {
      if (fine.old[at] && cells.misplacements[fine.cell_of[at]] > notable) {
        fine.point.path.loose[at] = fine.point.path.loose[at + 1] = true;
      }
    }
    const std::optional<Expansion> expanded = functional.try_expand(fine.point, accuracy.depth);
    if (!expanded) break;
    const Expansion& first = *expanded;
    // A round that cannot be the last need not be solved to the end.
    const double expected = result ? result->limit.error[kValue] * kMeshRemainder : 0;
    Accuracy enough = accuracy;
    if (expected > 2 * allowed)
      enough.tolerance =
          std::max(accuracy.tolerance, std::min(0.02 * expected / first.scale, 1e-7));
    Saddle solved = ascend(functional, descend(functional, first, enough), enough);

    // The gain is half the slope times the step, which shares it out among the cuts.
    const Point solution = solved.point();
    std::vector<double> parent_gains(cells.gains.size()), children(cells.gains.size(), 1);
    for (Index at = 0; at < std::ssize(fine.old); ++at) {
      if (fine.old[at]) continue;
      parent_gains[fine.cell_of[at]] += std::abs(first.gradient[first.first_rise() + at]) *
                                        solution.path.rises[at] / first.rise_units[at] / 2;
      ++children[fine.cell_of[at]];
    }
    gains.clear();
    double earlier = 0;  // the gains of the cells that were left whole
    for (std::size_t cell = 0; cell < children.size(); ++cell) {
      const bool whole = children[cell] == 1;
      if (whole && cells.gains[cell] < kInfinity) earlier += cells.gains[cell];
      gains.insert(gains.end(), static_cast<std::size_t>(children[cell]),
                   whole ? cells.gains[cell] : parent_gains[cell] / children[cell]);
    }
    const Quantities before = last.quantities();
    Limit limit{solved.quantities(), before};
    const double gain = std::abs(first.value - solved.value);
    misplacements = misplacements_of(solved);
    const double misplaced = 3 * std::ranges::max(misplacements);
    for (std::size_t i = 1; i < before.size(); ++i) {
      const double change = limit.estimate[i] - before[i];
      limit.estimate[i] += change * kMeshRemainder;
      limit.error[i] =
          std::abs(change) * (fine_start ? 1 : 0.5) *
              std::min(1 + (earlier + 10 * misplaced) / (gain + solved.error()), 10.0) +
          (limit.estimate[i] == before[i]
               ? 0
               : 0.05 * std::sqrt(misplaced / first.scale * first.point.norm) /
                     std::max(solved.stability, 0.1));
    }
    limit.estimate[kValue] -= (gain + earlier) * kMeshRemainder;
    limit.error[kValue] = (gain + earlier) * kMeshError + misplaced +
                          hidden_sliver(functional.problem(), solved.at) + solved.error();
    result = {std::move(solved), limit};
    tested = limit.error[kValue] <= 0.8 * allowed && (round > 0 || !fine_start);
    if (!tested) continue;
    worst = hold_to_gap(functional, accuracy, allowed, *result, gains);
    if (result->limit.error[kValue] <= 0.9 * allowed) break;
  }
  if (result && !tested) hold_to_gap(functional, accuracy, allowed, *result, gains);
  return result;
}

}  // namespace pmle::parisi
