#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/forces.hpp"
#include "search/polish.hpp"

namespace pmle::search {
namespace {

/// Keeps the largest entries, as many as the support size allows.
void trim_support(State& state) {
  const double excess = state.totals()[kCount] - state.model().collective.windows[kCount].high;
  if (excess <= 0) return;
  std::vector<int> support;
  for (int i = 0; i < state.model().n; ++i) {
    if (state.x()[i] != 0) support.push_back(i);
  }
  std::ranges::stable_sort(support, {}, [&](int i) { return std::abs(state.x()[i]); });
  for (const int i : std::span(support).first(static_cast<std::size_t>(excess))) state.move(i, 0);
}

/// Projects onto each violated window in turn, along the gradient of its total.
void enter_windows(State& state, Monitor& monitor) {
  constexpr int kRounds = 2000;
  constexpr int kGentleRounds = 8;
  const Model& model = state.model();
  const double outwards = model.high() >= -model.low() ? 1 : -1;
  std::vector<double> x = state.x();
  std::vector<double> direction(model.n);
  for (int round = 0; round < kRounds && model.collective.violation(model.totals(x)) > 0; ++round) {
    monitor.poll();
    for (const int k : {kSum, kNorm, kOverlap}) {
      const Range& window = model.collective.windows[k];
      const Totals totals = model.totals(x);
      const double total = totals[k];
      if (total >= window.low && total <= window.high) continue;
      // Aiming inside the edge leaves room for round-off and for the other projections.
      const double inset = std::min((window.high - window.low) / 2, 1e-10 * model.n);
      const double wanted = clip(total, window.low + inset, window.high - inset) - total;
      double room = model.collective.windows[kCount].high - totals[kCount];
      for (int i = 0; i < model.n; ++i) {
        // The norm is flat at zero, so there any way out will do.
        const double radial = x[i] != 0 ? 2 * x[i] : wanted > 0 ? outwards : 0;
        const double slope = k == kSum ? 1 : k == kNorm ? radial : model.truth[i];
        // Entries on a wall are pressed there, so moving them is the last resort.
        const bool spared = round < kGentleRounds && (x[i] == model.low() || x[i] == model.high());
        const bool blocked =
            spared || slope == 0 || x[i] == (slope * wanted > 0 ? model.high() : model.low());
        direction[i] = blocked || (x[i] == 0 && --room < 0) ? 0 : slope;
      }
      const double length = dot(direction, direction);
      if (length == 0) {
        // Entries at the shorter end of the interval can only grow by crossing zero.
        const auto stuck = std::ranges::find(x, outwards > 0 ? model.low() : model.high());
        if (round >= kGentleRounds && k == kNorm && wanted > 0 && stuck != x.end())
          *stuck = model.nearest(0);
        continue;
      }
      for (int i = 0; i < model.n; ++i) x[i] = model.nearest(x[i] + wanted / length * direction[i]);
    }
  }
  state.reset(x);
}

}  // namespace

void relax(const Terrain& terrain, State& state, Totals& multipliers, std::int64_t sweeps,
           Monitor& monitor) {
  constexpr double kOverRelaxation = 1.8;
  constexpr double kTolerance = 1e-6;  // on the relative length of a sweep's step
  const Model& model = state.model();
  const bool fixed_support = model.collective.windows[kCount].bounded();
  trim_support(state);
  Forces forces(model.collective, model.n, {});
  forces.multiplier = multipliers;
  forces.multiplier[kCount] = 0;
  bool converged = false;
  for (std::int64_t sweep = 0; sweep < sweeps && !converged && !monitor.out_of_time(); ++sweep) {
    monitor.poll();
    const double sites = fixed_support ? std::max(state.totals()[kCount], 1.0) : model.n;
    const double norm = state.totals()[kNorm];
    const double stiffness = 10 * terrain.large_norm / sites;
    forces.stiffness = {stiffness, stiffness * sites / (4 * norm + 1e-30), stiffness,
                        stiffness / (terrain.truth_square + 1e-30)};
    forces.evaluate(state.totals());
    double travelled = 0;
    for (int i = 0; i < model.n; ++i) {
      const double x = state.x()[i];
      if (fixed_support && x == 0) continue;
      const double truth = model.truth[i];
      const double weight =
          state.quadratic(i) + forces.slope[kNorm] + forces.site_quartic() * x * x;
      const double slope =
          state.linear(i) + forces.slope[kSum] + forces.slope[kOverlap] * truth + 2 * weight * x;
      const double curvature = 2 * weight + forces.curvature[kSum] +
                               forces.curvature[kOverlap] * truth * truth +
                               forces.curvature[kNorm] * 4 * x * x;
      double to = slope > 0 ? model.high() : slope < 0 ? model.low() : x;
      if (curvature < 0) to = model.nearest(x - kOverRelaxation * slope / curvature);
      if (to == x) continue;
      travelled += (to - x) * (to - x);
      state.move(i, to);
      forces.evaluate(state.totals());
    }
    const Totals before = forces.slope;
    forces.learn(0.5);
    forces.evaluate(state.totals());
    double drift = 0;
    for (int k = 0; k < kTotals; ++k) drift += std::abs(forces.slope[k] - before[k]);
    converged =
        travelled <= kTolerance * kTolerance * norm && drift <= kTolerance * terrain.large_norm;
  }
  if (state.violation() > 0) enter_windows(state, monitor);
  multipliers = forces.multiplier;
}

}  // namespace pmle::search
