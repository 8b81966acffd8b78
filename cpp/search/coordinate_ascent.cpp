#include <algorithm>
#include <array>
#include <cmath>

#include "operator/compact.hpp"
#include "search/lagrangian.hpp"
#include "search/local_search.hpp"

namespace pmle::search {
namespace {

/// Keeps the largest entries, as many as the support size allows.
void trim_support(State& state) {
  const double excess = state.totals()[kCount] - state.hamiltonian().terms.windows[kCount].high;
  if (excess <= 0) return;
  std::vector<int> support;
  for (int i = 0; i < state.hamiltonian().n; ++i) {
    if (state.x()[i] != 0) support.push_back(i);
  }
  std::ranges::stable_sort(support, {}, [&](int i) { return std::abs(state.x()[i]); });
  for (const int i : std::span(support).first(static_cast<std::size_t>(excess))) state.move(i, 0);
}

/// Projects onto each violated window in turn, along the gradient of its total.
void enter_windows(State& state, Monitor& monitor) {
  constexpr int kRounds = 2000;
  constexpr int kGentleRounds = 8;
  const Hamiltonian& hamiltonian = state.hamiltonian();
  const double outwards = hamiltonian.space.high() >= -hamiltonian.space.low() ? 1 : -1;
  std::vector<double> x = state.x();
  std::vector<double> direction(hamiltonian.n);
  for (int round = 0; round < kRounds && hamiltonian.terms.violation(hamiltonian.totals(x)) > 0;
       ++round) {
    monitor.poll();
    for (const int k : {kSum, kNorm, kOverlap}) {
      const Range& window = hamiltonian.terms.windows[k];
      const Totals totals = hamiltonian.totals(x);
      const double total = totals[k];
      if (total >= window.low && total <= window.high) continue;
      // Aiming inside the edge leaves room for round-off and for the other projections.
      const double inset = std::min((window.high - window.low) / 2, 1e-10 * hamiltonian.n);
      const double wanted = clip(total, window.low + inset, window.high - inset) - total;
      double room = hamiltonian.terms.windows[kCount].high - totals[kCount];
      for (int i = 0; i < hamiltonian.n; ++i) {
        // The norm is flat at zero, so there any way out will do.
        const double radial = x[i] != 0 ? 2 * x[i] : wanted > 0 ? outwards : 0;
        const double slope = k == kSum ? 1 : k == kNorm ? radial : hamiltonian.truth[i];
        // Entries on a wall are pressed there, so moving them is the last resort.
        const bool spared = round < kGentleRounds &&
                            (x[i] == hamiltonian.space.low() || x[i] == hamiltonian.space.high());
        const bool blocked =
            spared || slope == 0 ||
            x[i] == (slope * wanted > 0 ? hamiltonian.space.high() : hamiltonian.space.low());
        direction[i] = blocked || (x[i] == 0 && --room < 0) ? 0 : slope;
      }
      const double length = dot(direction, direction);
      if (length == 0) {
        // Entries at the shorter end of the interval can only grow by crossing zero.
        const auto stuck =
            std::ranges::find(x, outwards > 0 ? hamiltonian.space.low() : hamiltonian.space.high());
        if (round >= kGentleRounds && k == kNorm && wanted > 0 && stuck != x.end())
          *stuck = hamiltonian.space.nearest(0);
        continue;
      }
      for (int i = 0; i < hamiltonian.n; ++i)
        x[i] = hamiltonian.space.nearest(x[i] + wanted / length * direction[i]);
    }
  }
  state.reset(x);
}

/// Stands in for a State, and follows its moves with the compact matrices. The error in its
/// fields is about a hundredth of their change since it was made.
class ApproximateState {
 public:
  explicit ApproximateState(const State& start)
      : start_(start),
        hamiltonian_(start.hamiltonian()),
        x_(start.x()),
        totals_(start.totals()),
        product_(padded(hamiltonian_.n)),
        squares_(product_.size()) {}

  [[nodiscard]] const std::vector<double>& x() const { return x_; }
  [[nodiscard]] const Totals& totals() const { return totals_; }
  [[nodiscard]] double linear(int i) const { return start_.linear(i) + product_[i]; }
  [[nodiscard]] double quadratic(int i) const {
    return start_.quadratic(i) - hamiltonian_.quartic_weight * squares_[i];
  }

  void move(int i, double to) {
    const Totals step = totals_change(x_[i], to, hamiltonian_.truth[i]);
    const auto add = [&](const Operator& matrix, double amount, Aligned<float>& field) {
      matrix.compact()->add_part({i, static_cast<float>(amount)}, 0, padded(hamiltonian_.n),
                                 field.data());
    };
    add(*hamiltonian_.couplings, step[kSum], product_);
    if (hamiltonian_.quartics) add(*hamiltonian_.quartics, step[kNorm], squares_);
    totals_ = totals_ + step;
    x_[i] = to;
  }

 private:
  const State& start_;
  const Hamiltonian& hamiltonian_;
  std::vector<double> x_;
  Totals totals_;
  Aligned<float> product_, squares_;  // the changes in R x and K x^2
};

/// Over-relaxed coordinate ascent, with a budget of sweeps.
class CoordinateAscent {
 public:
  CoordinateAscent(const SiteScales& scales, const Totals& multipliers, std::int64_t sweeps,
                   Monitor& monitor)
      : scales_(scales),
        hamiltonian_(scales.hamiltonian),
        monitor_(monitor),
        lagrangian_(hamiltonian_.terms, hamiltonian_.n, {}),
        sweeps_left_(sweeps) {
    lagrangian_.multiplier = multipliers;
    lagrangian_.multiplier[kCount] = 0;
  }

  /// Returns how many sweeps, of at most `most`, still found something to move.
  template <class AnyState>
  std::int64_t run(AnyState& state, std::int64_t most) {
    std::int64_t done = 0;
    while (done < most && sweeps_left_-- > 0 && !monitor_.out_of_time() && sweep(state)) ++done;
    return done;
  }
  [[nodiscard]] bool spent() const { return sweeps_left_ <= 0; }
  [[nodiscard]] const Totals& multipliers() const { return lagrangian_.multiplier; }

 private:
  static constexpr double kOverRelaxation = 1.8;
  static constexpr double kTolerance = 1e-6;  // on the relative length of a sweep's step

  /// False once converged.
  template <class AnyState>
  bool sweep(AnyState& state) {
    monitor_.poll();
    const bool fixed_support = hamiltonian_.terms.windows[kCount].bounded();
    const double sites = fixed_support ? std::max(state.totals()[kCount], 1.0) : hamiltonian_.n;
    const double norm = state.totals()[kNorm];
    const double stiffness = 10 * scales_.large_norm / sites;
    lagrangian_.stiffness = {stiffness, stiffness * sites / (4 * norm + 1e-30), stiffness,
                             stiffness / (scales_.truth_square + 1e-30)};
    lagrangian_.evaluate(state.totals());
    double travelled = 0;
    for (int i = 0; i < hamiltonian_.n; ++i) {
      const double x = state.x()[i];
      if (fixed_support && x == 0) continue;
      const double to =
          next_entry(i, x, state.linear(i), state.quadratic(i), hamiltonian_.truth[i]);
      if (to == x) continue;
      travelled += (to - x) * (to - x);
      state.move(i, to);
      lagrangian_.evaluate(state.totals());
    }
    const Totals before = lagrangian_.slope;
    lagrangian_.learn(0.5);
    lagrangian_.evaluate(state.totals());
    double drift = 0;
    for (int k = 0; k < kTotals; ++k) drift += std::abs(lagrangian_.slope[k] - before[k]);
    return !(travelled <= kTolerance * kTolerance * norm &&
             drift <= kTolerance * scales_.large_norm);
  }

  [[nodiscard]] double next_entry(int i, double x, double linear, double quadratic,
                                  double truth) const {
    const double weight = quadratic + lagrangian_.slope[kNorm] + lagrangian_.site_quartic() * x * x;
    const double slope =
        linear + lagrangian_.slope[kSum] + lagrangian_.slope[kOverlap] * truth + 2 * weight * x;
    const double curvature = 2 * weight + lagrangian_.curvature[kSum] +
                             lagrangian_.curvature[kOverlap] * truth * truth +
                             lagrangian_.curvature[kNorm] * 4 * x * x;
    const Space& space = hamiltonian_.space;
    if (curvature < 0) {
      const double step = -kOverRelaxation / curvature;
      return clip(space.shrunk(i, x + step * slope, step), space.low(), space.high());
    }
    if (!space.penalised()) return slope > 0 ? space.high() : slope < 0 ? space.low() : x;
    const std::array choices{x, space.low(), space.nearest(0), space.high()};
    return *std::ranges::max_element(choices, {}, [&](double to) {
      return (to - x) * (slope + curvature * (to - x) / 2) - space.cost(i, to);
    });
  }

  const SiteScales& scales_;
  const Hamiltonian& hamiltonian_;
  Monitor& monitor_;
  AugmentedLagrangian lagrangian_;
  std::int64_t sweeps_left_;
};

/// Rough sweeps need the fields computed afresh after them, which pays only if many dense rows
/// move.
bool rough_sweeps_pay(const State& state) {
  const Hamiltonian& hamiltonian = state.hamiltonian();
  const auto serves = [&](const Operator& matrix) {
    return !matrix.wide() && matrix.compact() != nullptr;
  };
  if (!serves(*hamiltonian.couplings) || (hamiltonian.quartics && !serves(*hamiltonian.quartics)))
    return false;
  const auto inside = [&](double x) {
    return x != 0 && x != hamiltonian.space.low() && x != hamiltonian.space.high();
  };
  return std::ranges::count_if(state.x(), inside) > std::max(64, hamiltonian.n / 8);
}

}  // namespace

void coordinate_ascent(const SiteScales& scales, State& state, Totals& multipliers,
                       std::int64_t sweeps, Monitor& monitor) {
  constexpr int kRoughRounds = 16, kRoughSweeps = 32;
  trim_support(state);
  CoordinateAscent ascent(scales, multipliers, sweeps, monitor);
  // Each round starts from exact fields, so the rounds converge to the exact maximum.
  bool converged = false;
  for (int round = 0;
       round < kRoughRounds && !converged && !ascent.spent() && rough_sweeps_pay(state); ++round) {
    ApproximateState rough(state);
    converged = ascent.run(rough, kRoughSweeps) == 0;
    state.reset(rough.x());
  }
  if (!converged) ascent.run(state, sweeps);
  if (state.violation() > 0) enter_windows(state, monitor);
  multipliers = ascent.multipliers();
}

}  // namespace pmle::search
