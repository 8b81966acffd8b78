#include <algorithm>
#include <cmath>

#include "search/layer.hpp"

namespace pmle::search {
namespace {

/// x is the sum of its layers: one for each gap of a space with few values, or else a single
/// curved one. As the springs fade, the particles part towards the walls. After Goto et al.,
/// "High-performance combinatorial optimization based on classical mechanics".
class Bifurcation {
 public:
  Bifurcation(const Terrain& terrain, std::span<const double> values, const Style& style,
              Random& random)
      : terrain_(terrain),
        model_(terrain.model),
        values_(values),
        curved_(values.empty()),
        forces_(model_.collective, model_.n, values),
        fields_(terrain),
        style_(style),
        squares_(terrain.field.size()) {
    if (curved_) {
      const double spread = std::min(terrain.amplitude, (model_.high() - model_.low()) / 2);
      layers_.emplace_back(terrain, style, model_.low(), model_.high(), true, spread, random);
    }
    for (std::size_t k = 1; k < values_.size(); ++k) {
      const float low = values_[k - 1], high = values_[k];
      layers_.emplace_back(terrain, style, low, high, false, (high - low) / 2, random);
    }
    forces_.soft_quartic = layers_.size() > 1;

    Totals site = site_totals(curved_ ? 0 : values[0], 0);
    for (std::size_t k = 0; k < layers_.size(); ++k) {
      site = site + layers_[k].rise(curved_ ? 0 : values_[k], layers_[k].shown(0), 0);
    }
    std::ranges::fill(squares_, site[kNorm]);
    fields_.start_at(Aligned<float>(model_.n, site[kSum]), squares_, std::abs(site[kSum]));
    for (int i = 0; i < model_.n; ++i) {
      site[kOverlap] = site[kSum] * terrain.truth[i];
      totals_ = totals_ + site;
      mobility_sum_ += terrain.mobility[i];
    }
    previous_ = totals_;
  }

  /// False if the step had to be cut so far that annealing would do better.
  bool run(Schedule& schedule) {
    constexpr float kLeastStep = 0.12F;
    const float least_step = model_.interval ? 0 : kLeastStep;
    while (stable_step_ >= least_step && schedule.advance()) {
      const double left = 1 - schedule.progress();
      step_ = std::min<float>(style_.step(left), stable_step_);
      if (!model_.plain()) update_forces();
      const float step = calm_step();
      for (Layer& layer : layers_) {
        const std::span<const Change> changes =
            layer.advance(fields_, forces_, squares_.data(), step, left);
        if (schedule.step() % 8 == 3) {
          apply_and_check_step(layer, changes);
        } else {
          apply(layer, changes);
        }
      }
    }
    return stable_step_ >= least_step;
  }

  [[nodiscard]] Draft draft() const {
    std::vector<double> x(model_.n);
    for (int i = 0; i < model_.n; ++i) {
      double sum = curved_ ? layers_[0].position(i) : values_[0];
      for (std::size_t k = 0; !curved_ && k < layers_.size(); ++k) {
        const double gap = values_[k + 1] - values_[k];
        sum += layers_[k].position(i) > values_[k] + gap / 2 ? gap : 0;
      }
      x[i] = model_.nearest(sum);
    }
    Totals multipliers = forces_.multiplier;
    // Annealing keeps the quartic term whole, so its share of the multiplier is handed back.
    if (forces_.soft_quartic)
      multipliers[kNorm] -= std::max(model_.collective.quartic, 0.0) * totals_[kNorm];
    return {x, multipliers};
  }

 private:
  /// On a curved layer the norm swings faster, the more the quartic term weighs.
  [[nodiscard]] float calm_step() const {
    constexpr double kMostSwing = 0.7;
    if (!curved_) return step_;
    const double swing = forces_.site_quartic() * totals_[kNorm] * mobility_sum_ / model_.n;
    return step_ / std::max(1.0, swing * step_ / kMostSwing);
  }

  /// Each spring is as stiff as the step allows, and looking ahead damps it.
  void update_forces() {
    constexpr double kStiffness = 0.8;
    constexpr double kLookAhead = 0.7;
    constexpr double kLearning = 0.1;
    Totals leverage = {};  // the squared slopes of a site's totals in its particles
    for (const Layer& layer : layers_) {
      const Totals slopes = layer.rise(0, 1, 1);
      for (int k = 0; k < kTotals; ++k) leverage[k] += slopes[k] * slopes[k];
    }
    leverage[kOverlap] *= terrain_.truth_square;
    if (curved_) {
      leverage[kNorm] =
          4 * std::max(totals_[kNorm] / model_.n, 0.1 * std::pow(layers_[0].spread(), 2));
    }
    Totals ahead;
    for (int k = 0; k < kTotals; ++k) {
      forces_.stiffness[k] = kStiffness / (step_ * mobility_sum_ * (leverage[k] + 1e-30));
      ahead[k] = totals_[k] + kLookAhead * (totals_[k] - previous_[k]);
    }
    previous_ = totals_;
    forces_.evaluate(ahead);
    forces_.learn(kLearning);
  }

  void apply(const Layer& layer, std::span<const Change> changes) {
    model_.couplings.compact.add_rows(changes, layer.quantum(), fields_.linear.data());
    if (model_.plain()) return;
    square_changes_.clear();
    Totals totals = totals_;
    for (const auto [i, amount] : changes) {
      const Totals rise = layer.rise(layer.shown(i) - amount, layer.shown(i), terrain_.truth[i]);
      const auto square = static_cast<float>(rise[kNorm]);
      totals = totals + rise;
      squares_[i] += square;
      if (model_.quartics && square != 0)
        square_changes_.push_back({i, fields_.square_weight * square});
    }
    totals_ = totals;
    if (model_.quartics) {
      model_.quartics->compact.add_rows(square_changes_, 0, fields_.quadratic.data());
    }
  }

  /// A large negative eigenvalue makes the sites swing together. Its mode then fills the changes,
  /// so the curvature along them reveals it, and the step is cut to match.
  void apply_and_check_step(const Layer& layer, std::span<const Change> changes) {
    const auto work = [&] {
      float sum = 0;
      for (const auto [i, amount] : changes) sum += amount * fields_.linear[i];
      return sum;
    };
    float length = 0;
    for (const auto [i, amount] : changes) length += amount * amount / terrain_.mobility[i];
    const float before = work();
    apply(layer, changes);
    const float resistance = before - work();
    if (resistance * step_ * (1 + style_.damping) > 2 * length && length > 0) {
      stable_step_ = std::min(stable_step_, length / resistance);
    }
  }

  const Terrain& terrain_;
  const Model& model_;
  std::span<const double> values_;
  bool curved_;
  Forces forces_;
  Fields fields_;
  Style style_;
  float step_ = 0;
  float stable_step_ = 1;  // the most that the matrix has been seen to allow
  double mobility_sum_ = 0;
  std::vector<Layer> layers_;
  Aligned<float> squares_;
  std::vector<Change> square_changes_;
  Totals totals_ = {}, previous_ = {};
};

}  // namespace

std::optional<Draft> bifurcate(const Terrain& terrain, std::span<const double> values,
                               const Style& style, Schedule& schedule, Random& random) {
  Bifurcation dynamics(terrain, values, style, random);
  return dynamics.run(schedule) ? std::optional(dynamics.draft()) : std::nullopt;
}

}  // namespace pmle::search
