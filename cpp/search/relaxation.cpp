#include <algorithm>
#include <cmath>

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

/// Stands in for a State, and follows its moves with the compact matrices. The error in its
/// fields is about a hundredth of their change since it was made.
class RoughState {
 public:
  explicit RoughState(const State& start)
      : start_(start),
        model_(start.model()),
        x_(start.x()),
        totals_(start.totals()),
        product_(padded(model_.n)),
        squares_(product_.size()) {}

  [[nodiscard]] const std::vector<double>& x() const { return x_; }
  [[nodiscard]] const Totals& totals() const { return totals_; }
  [[nodiscard]] double linear(int i) const { return start_.linear(i) + product_[i]; }
  [[nodiscard]] double quadratic(int i) const {
    return start_.quadratic(i) - model_.quartic_weight * squares_[i];
  }

  void move(int i, double to) {
    const Totals step = totals_change(x_[i], to, model_.truth[i]);
    const auto add = [&](const Matrix& matrix, double amount, Aligned<float>& field) {
      matrix.compact.add_part({i, static_cast<float>(amount)}, 0, padded(model_.n), field.data());
    };
    add(model_.couplings, step[kSum], product_);
    if (model_.quartics) add(*model_.quartics, step[kNorm], squares_);
    totals_ = totals_ + step;
    x_[i] = to;
  }

 private:
  const State& start_;
  const Model& model_;
  std::vector<double> x_;
  Totals totals_;
  Aligned<float> product_, squares_;  // the changes in R x and K x^2
};

/// Over-relaxed coordinate ascent, with a budget of sweeps.
class Ascent {
 public:
  Ascent(const Terrain& terrain, const Totals& multipliers, std::int64_t sweeps, Monitor& monitor)
      : terrain_(terrain),
        model_(terrain.model),
        monitor_(monitor),
        forces_(model_.collective, model_.n, {}),
        sweeps_left_(sweeps) {
    forces_.multiplier = multipliers;
    forces_.multiplier[kCount] = 0;
  }

  /// Returns how many sweeps, of at most `most`, still found something to move.
  template <class AnyState>
  std::int64_t run(AnyState& state, std::int64_t most) {
    std::int64_t done = 0;
    while (done < most && sweeps_left_-- > 0 && !monitor_.out_of_time() && sweep(state)) ++done;
    return done;
  }
  [[nodiscard]] bool spent() const { return sweeps_left_ <= 0; }
  [[nodiscard]] const Totals& multipliers() const { return forces_.multiplier; }

 private:
  static constexpr double kOverRelaxation = 1.8;
  static constexpr double kTolerance = 1e-6;  // on the relative length of a sweep's step

  /// False once converged.
  template <class AnyState>
  bool sweep(AnyState& state) {
    monitor_.poll();
    const bool fixed_support = model_.collective.windows[kCount].bounded();
    const double sites = fixed_support ? std::max(state.totals()[kCount], 1.0) : model_.n;
    const double norm = state.totals()[kNorm];
    const double stiffness = 10 * terrain_.large_norm / sites;
    forces_.stiffness = {stiffness, stiffness * sites / (4 * norm + 1e-30), stiffness,
                         stiffness / (terrain_.truth_square + 1e-30)};
    forces_.evaluate(state.totals());
    double travelled = 0;
    for (int i = 0; i < model_.n; ++i) {
      const double x = state.x()[i];
      if (fixed_support && x == 0) continue;
      const double to = next_entry(x, state.linear(i), state.quadratic(i), model_.truth[i]);
      if (to == x) continue;
      travelled += (to - x) * (to - x);
      state.move(i, to);
      forces_.evaluate(state.totals());
    }
    const Totals before = forces_.slope;
    forces_.learn(0.5);
    forces_.evaluate(state.totals());
    double drift = 0;
    for (int k = 0; k < kTotals; ++k) drift += std::abs(forces_.slope[k] - before[k]);
    return !(travelled <= kTolerance * kTolerance * norm &&
             drift <= kTolerance * terrain_.large_norm);
  }

  [[nodiscard]] double next_entry(double x, double linear, double quadratic, double truth) const {
    const double weight = quadratic + forces_.slope[kNorm] + forces_.site_quartic() * x * x;
    const double slope =
        linear + forces_.slope[kSum] + forces_.slope[kOverlap] * truth + 2 * weight * x;
    const double curvature = 2 * weight + forces_.curvature[kSum] +
                             forces_.curvature[kOverlap] * truth * truth +
                             forces_.curvature[kNorm] * 4 * x * x;
    if (curvature < 0)
      return clip(x - kOverRelaxation * slope / curvature, model_.low(), model_.high());
    return slope > 0 ? model_.high() : slope < 0 ? model_.low() : x;
  }

  const Terrain& terrain_;
  const Model& model_;
  Monitor& monitor_;
  Forces forces_;
  std::int64_t sweeps_left_;
};

/// Rough sweeps need the fields computed afresh after them, which pays only if many rows move.
bool rough_sweeps_pay(const State& state) {
  const Model& model = state.model();
  if (model.couplings.compact.wide() || (model.quartics && model.quartics->compact.wide()))
    return false;
  const auto inside = [&](double x) { return x != 0 && x != model.low() && x != model.high(); };
  return std::ranges::count_if(state.x(), inside) > std::max(64, model.n / 8);
}

}  // namespace

void relax(const Terrain& terrain, State& state, Totals& multipliers, std::int64_t sweeps,
           Monitor& monitor) {
  constexpr int kRoughRounds = 16, kRoughSweeps = 32;
  trim_support(state);
  Ascent ascent(terrain, multipliers, sweeps, monitor);
  // Each round starts from exact fields, so the rounds converge to the exact maximum.
  bool converged = false;
  for (int round = 0;
       round < kRoughRounds && !converged && !ascent.spent() && rough_sweeps_pay(state); ++round) {
    RoughState rough(state);
    converged = ascent.run(rough, kRoughSweeps) == 0;
    state.reset(rough.x());
  }
  if (!converged) ascent.run(state, sweeps);
  if (state.violation() > 0) enter_windows(state, monitor);
  multipliers = ascent.multipliers();
}

}  // namespace pmle::search
