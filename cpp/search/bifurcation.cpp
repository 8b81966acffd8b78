#include <algorithm>
#include <cmath>

#include "search/oscillators.hpp"

namespace pmle::search {
namespace {

/// x is the sum of its layers: one for each gap of a space with few values, or else a single
/// curved one. As the springs fade, the particles part towards the walls. After Goto et al.,
/// "High-performance combinatorial optimization based on classical mechanics".
class Bifurcation {
 public:
  Bifurcation(const SiteScales& scales, std::span<const double> values,
              const BifurcationParameters& parameters, Random& random)
      : scales_(scales),
        hamiltonian_(scales.hamiltonian),
        values_(values),
        curved_(values.empty()),
        lagrangian_(hamiltonian_.terms, hamiltonian_.n, values),
        fields_(scales),
        parameters_(parameters),
        squares_(scales.field.size()) {
    if (curved_) {
      const double spread =
          std::min(scales.amplitude, (hamiltonian_.space.high() - hamiltonian_.space.low()) / 2);
      layers_.emplace_back(scales, parameters, hamiltonian_.space.low(), hamiltonian_.space.high(),
                           true, spread, random);
    }
    for (std::size_t k = 1; k < values_.size(); ++k) {
      const float low = values_[k - 1], high = values_[k];
      layers_.emplace_back(scales, parameters, low, high, false, (high - low) / 2, random);
    }
    lagrangian_.soft_quartic = layers_.size() > 1;

    Totals site = site_totals(curved_ ? 0 : values[0], 0);
    for (std::size_t k = 0; k < layers_.size(); ++k) {
      site = site + layers_[k].rise(curved_ ? 0 : values_[k], layers_[k].shown(0), 0);
    }
    std::ranges::fill(squares_, site[kNorm]);
    fields_.start_at(Aligned<float>(hamiltonian_.n, site[kSum]), squares_, std::abs(site[kSum]));
    for (int i = 0; i < hamiltonian_.n; ++i) {
      site[kOverlap] = site[kSum] * scales.truth[i];
      totals_ = totals_ + site;
      mobility_sum_ += scales.mobility[i];
    }
    previous_ = totals_;
  }

  void lean_towards(std::span<const double> x) {
    for (Oscillators& layer : layers_) apply(layer, layer.lean_towards(x));
    previous_ = totals_;
  }

  /// False if the step had to be cut so far that annealing would do better.
  bool run(Schedule& schedule) {
    constexpr float kLeastStep = 0.12F;
    const float least_step = hamiltonian_.space.interval ? 0 : kLeastStep;
    while (stable_step_ >= least_step && schedule.advance()) {
      const double left = 1 - schedule.progress();
      step_ = std::min<float>(parameters_.step(left), stable_step_);
      if (!hamiltonian_.plain()) update_lagrangian();
      const float step = stable_for_norm();
      for (Oscillators& layer : layers_) {
        const std::span<const Change> changes =
            layer.advance(fields_, lagrangian_, squares_.data(), step, left);
        if (schedule.step() % 8 == 3) {
          apply_and_check_step(layer, changes);
        } else {
          apply(layer, changes);
        }
      }
    }
    return stable_step_ >= least_step;
  }

  [[nodiscard]] Configuration configuration() const {
    std::vector<double> x(hamiltonian_.n);
    for (int i = 0; i < hamiltonian_.n; ++i) {
      double sum = curved_ ? layers_[0].position(i) : values_[0];
      for (std::size_t k = 0; !curved_ && k < layers_.size(); ++k) {
        const double gap = values_[k + 1] - values_[k];
        sum += layers_[k].position(i) > values_[k] + gap / 2 ? gap : 0;
      }
      x[i] = hamiltonian_.space.nearest(sum);
    }
    Totals multipliers = lagrangian_.multiplier;
    // Annealing keeps the quartic term whole, so its share of the multiplier is handed back.
    if (lagrangian_.soft_quartic)
      multipliers[kNorm] -= std::max(hamiltonian_.terms.quartic, 0.0) * totals_[kNorm];
    return {x, multipliers};
  }

 private:
  /// On a curved layer the norm swings faster, the more the quartic term weighs.
  [[nodiscard]] float stable_for_norm() const {
    constexpr double kMostSwing = 0.7;
    if (!curved_) return step_;
    const double swing =
        lagrangian_.site_quartic() * totals_[kNorm] * mobility_sum_ / hamiltonian_.n;
    return step_ / std::max(1.0, swing * step_ / kMostSwing);
  }

  /// Each spring is as stiff as the step allows, and looking ahead damps it.
  void update_lagrangian() {
    constexpr double kStiffness = 0.8;
    constexpr double kLookAhead = 0.7;
    constexpr double kLearning = 0.1;
    Totals leverage = {};  // the squared slopes of a site's totals in its particles
    for (const Oscillators& layer : layers_) {
      const Totals slopes = layer.rise(0, 1, 1);
      for (int k = 0; k < kTotals; ++k) leverage[k] += slopes[k] * slopes[k];
    }
    leverage[kOverlap] *= scales_.truth_square;
    if (curved_) {
      leverage[kNorm] =
          4 * std::max(totals_[kNorm] / hamiltonian_.n, 0.1 * std::pow(layers_[0].spread(), 2));
    }
    Totals ahead;
    for (int k = 0; k < kTotals; ++k) {
      lagrangian_.stiffness[k] = kStiffness / (step_ * mobility_sum_ * (leverage[k] + 1e-30));
      ahead[k] = totals_[k] + kLookAhead * (totals_[k] - previous_[k]);
    }
    previous_ = totals_;
    lagrangian_.evaluate(ahead);
    lagrangian_.learn(kLearning);
  }

  void apply(const Oscillators& layer, std::span<const Change> changes) {
    fields_.linear.move(changes, layer.quantum());
    if (hamiltonian_.plain()) return;
    square_changes_.clear();
    Totals totals = totals_;
    for (const auto [i, amount] : changes) {
      const Totals rise = layer.rise(layer.shown(i) - amount, layer.shown(i), scales_.truth[i]);
      const auto square = static_cast<float>(rise[kNorm]);
      totals = totals + rise;
      squares_[i] += square;
      if (hamiltonian_.quartics && square != 0)
        square_changes_.push_back({i, fields_.square_weight * square});
    }
    totals_ = totals;
    if (hamiltonian_.quartics) fields_.quadratic.move(square_changes_);
  }

  /// A large negative eigenvalue makes the sites swing together. Its mode then fills the changes,
  /// so the curvature along them reveals it, and the step is cut to match.
  void apply_and_check_step(const Oscillators& layer, std::span<const Change> changes) {
    const auto work = [&] {
      double sum = 0;
      for (const auto [i, amount] : changes) sum += amount * fields_.linear[i];
      return sum;
    };
    double length = 0;
    for (const auto [i, amount] : changes) length += amount * amount / scales_.mobility[i];
    const double before = work();
    apply(layer, changes);
    const double resistance = before - work();
    if (resistance * step_ * (1 + parameters_.damping) > 2 * length && length > 0) {
      stable_step_ = std::min<float>(stable_step_, length / resistance);
    }
  }

  const SiteScales& scales_;
  const Hamiltonian& hamiltonian_;
  std::span<const double> values_;
  bool curved_;
  AugmentedLagrangian lagrangian_;
  Fields fields_;
  BifurcationParameters parameters_;
  float step_ = 0;
  float stable_step_ = 1;  // the most that the matrix has been seen to allow
  double mobility_sum_ = 0;
  std::vector<Oscillators> layers_;
  Aligned<float> squares_;
  std::vector<Change> square_changes_;
  Totals totals_ = {}, previous_ = {};
};

}  // namespace

std::optional<Configuration> bifurcate(const SiteScales& scales, std::span<const double> values,
                                       const BifurcationParameters& parameters, Schedule& schedule,
                                       Random& random, std::span<const double> start) {
  Bifurcation dynamics(scales, values, parameters, random);
  if (!start.empty()) dynamics.lean_towards(start);
  return dynamics.run(schedule) ? std::optional(dynamics.configuration()) : std::nullopt;
}

}  // namespace pmle::search
