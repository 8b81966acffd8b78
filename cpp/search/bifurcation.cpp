#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "search/dynamics.hpp"
#include "search/forces.hpp"

namespace pmle::search {
namespace {

/// Each site is a particle between two walls, held towards an anchor by a spring that fades:
///   velocity <- inertia velocity + step (mobility force - spring (position - anchor)).
/// Forces come from `shown`, a coarse copy of the positions, of which few change in one step.
/// After Goto et al., "High-performance combinatorial optimization based on classical mechanics".
class Bifurcation {
 public:
  Bifurcation(const Terrain& terrain, const Style& style, Random& random)
      : terrain_(terrain),
        model_(terrain.model),
        style_(style),
        curved_(!model_.two_valued()),
        forced_(curved_ || model_.quartics || !model_.collective.trivial()),
        forces_(model_.collective, model_.n, curved_ ? std::span<const double>() : model_.values),
        fields_(terrain),
        low_(model_.low()),
        high_(model_.high()),
        anchor_(curved_ ? clip(0.0F, low_, high_) : (low_ + high_) / 2),
        quantum_((high_ - low_) / (style.signs ? 1 : 4)),
        spread_(expected_amplitude()),
        position_(terrain.field.size(), anchor_),
        shown_(position_.size(), style.signs ? low_ : anchor_),
        velocity_(position_.size()),
        aim_(position_.size()),
        drag_(position_.size()),
        jump_(position_.size()),
        moved_(position_.size()),
        changes_(position_.size()) {
    for (int i = 0; i < model_.n; ++i) {
      position_[i] += 0.5 * spread_ * static_cast<float>(2 * random.uniform() - 1);
      mobility_sum_ += terrain.mobility[i];
    }
    const float start = shown_[0];
    fields_.start_at(shown_, Aligned<float>(shown_.size(), square(start)), std::abs(start));
    totals_ = model_.totals(std::vector<double>(model_.n, start));
    totals_[kNorm] = model_.n * square(start);
    previous_ = totals_;
  }

  /// False if the step had to be cut so far that annealing would do better.
  bool run(Schedule& schedule) {
    while (schedule.advance()) {
      const double left = 1 - schedule.progress();
      if (forced_) update_forces();
      accelerate(style_.last_spring +
                 (style_.first_spring - style_.last_spring) * std::pow(left, style_.fading));
      if (curved_) {
        apply_drag();
        refine_quantum(left);
      }
      move();
      const std::span<const Change> changes = collect();
      if (schedule.step() % 8 == 3) {
        apply_and_check_step(changes);
      } else {
        apply(changes);
      }
      if (stable_step_ < style_.step / 3 && !model_.interval) return false;
    }
    return true;
  }

  [[nodiscard]] Draft draft() const {
    std::vector<double> x(model_.n);
    for (int i = 0; i < model_.n; ++i) x[i] = model_.nearest(position_[i]);
    return {x, forces_.multiplier};
  }

 private:
  /// A position between two values stands for a mixture of them, whose mean square is the chord.
  [[nodiscard]] float square(float x) const {
    return curved_ ? x * x : (low_ + high_) * x - low_ * high_;
  }

  /// A quartic term or a window can hold x far inside a wide space.
  [[nodiscard]] float expected_amplitude() const {
    const double radius = (high_ - low_) / 2;
    if (!curved_) return radius;
    const Collective& terms = model_.collective;
    double norm = std::max(terms.windows[kNorm].high, 0.0);
    if (terms.quartic > 0) norm = std::min(norm, terrain_.large_norm / terms.quartic);
    return clip(std::sqrt(norm / model_.n), 1e-12, radius);
  }

  void update_forces() {
    constexpr double kMostSwing = 0.7;
    constexpr double kLookAhead = 0.7;
    constexpr double kLearning = 0.1;
    // The norm swings faster the more the quartic term weighs.
    const double swing = forces_.site_quartic() * totals_[kNorm] * mobility_sum_ / model_.n;
    step_ = stable_step_ / std::max(1.0, swing * stable_step_ / kMostSwing);
    // Each spring is as stiff as the step allows. Looking ahead damps it.
    const double stiffness = 0.5 / (stable_step_ * mobility_sum_);
    const double mean_square = std::max(totals_[kNorm] / model_.n, 0.1 * spread_ * spread_);
    forces_.stiffness = {stiffness, stiffness / (4 * mean_square), stiffness,
                         stiffness / (terrain_.truth_square + 1e-30)};
    Totals ahead = totals_;
    for (const int k : {kSum, kNorm, kOverlap})
      ahead[k] += kLookAhead * (totals_[k] - previous_[k]);
    previous_ = totals_;
    forces_.evaluate(ahead);
    forces_.learn(kLearning);
  }

  /// Sets where each site would go, and how much a concave x^2 term drags on it.
  void accelerate(float spring) {
    float* __restrict aim = aim_.data();
    float* __restrict drag = drag_.data();
    const float* position = position_.data();
    const float* velocity = velocity_.data();
    const float* linear = fields_.linear.data();
    const float* quadratic = fields_.quadratic.data();
    const float* mobility = terrain_.mobility.data();
    const float* truth = terrain_.truth.data();
    const float chord = low_ + high_, anchor = anchor_, step = step_;
    const float inertia = style_.inertia;
    const float on_sum = tame(forces_.slope[kSum]);
    const float on_overlap = tame(forces_.slope[kOverlap]);
    const float on_norm = tame(forces_.slope[kNorm]);
    const float site_quartic = tame(forces_.site_quartic());
    const float concavity = curved_ ? 0.5F : 0;
    const std::ptrdiff_t count = std::ssize(position_);
    const auto aim_at = [=](std::ptrdiff_t i, float force) {
      const float push = mobility[i] * force - spring * (position[i] - anchor);
      aim[i] = position[i] + inertia * velocity[i] + step * push;
    };
    if (!forced_) {
#pragma omp simd
      for (std::ptrdiff_t i = 0; i < count; ++i) aim_at(i, linear[i]);
      return;
    }
    const float* shown = shown_.data();
#pragma omp simd
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      // A convex x^2 term acts through the chord between the ends.
      const float weight = quadratic[i] + on_norm + site_quartic * shown[i] * shown[i];
      const float concave = concavity * (weight - std::abs(weight));
      aim_at(i, linear[i] + on_sum + on_overlap * truth[i] + (weight - concave) * chord);
      drag[i] = -step * mobility[i] * concave;
    }
  }

  /// The proximal step for drag x^2. It is stable at any drag.
  void apply_drag() {
    float* __restrict aim = aim_.data();
    const float* drag = drag_.data();
    const std::ptrdiff_t count = std::ssize(position_);
#pragma omp simd
    for (std::ptrdiff_t i = 0; i < count; ++i) aim[i] /= 1 + 2 * drag[i];
  }

  /// The quantum follows the spread of the positions down, by halves, which keeps the ends on it.
  void refine_quantum(double left) {
    const float* position = position_.data();
    const float anchor = anchor_;
    const std::ptrdiff_t count = model_.n;
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (std::ptrdiff_t i = 0; i < count; ++i)
      sum += (position[i] - anchor) * (position[i] - anchor);
    spread_ = std::max({std::sqrt(sum / model_.n), 0.95F * spread_, 1e-12F});
    const double reach = std::max(high_ - anchor, anchor - low_);
    const double share = 0.07 + 0.3 * left;
    quantum_ = std::ldexp(reach, std::ilogb(std::min(share * spread_ / reach, 0.5)));
  }

  void move() {
    float* __restrict position = position_.data();
    float* __restrict velocity = velocity_.data();
    float* __restrict jump = jump_.data();
    std::uint8_t* __restrict moved = moved_.data();
    const float* aim = aim_.data();
    const float* shown = shown_.data();
    // Walls beyond the ends make a site slow to leave an end, which keeps most of them still.
    const float margin = style_.margin * std::min((high_ - low_) / 2, spread_);
    const float low = low_, high = high_, low_wall = low - margin, high_wall = high + margin;
    const float quantum = quantum_, per_quantum = 1 / quantum;
    const std::ptrdiff_t count = std::ssize(position_);
#pragma omp simd
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      const float next = clip(aim[i], low_wall, high_wall);
      velocity[i] = next == aim[i] ? next - position[i] : 0;
      position[i] = next;
      const float distance = (clip(next, low, high) - shown[i]) * per_quantum;
      const float quanta = nearest_whole(limit_size(distance, kMostQuanta));
      jump[i] = quanta * quantum;
      moved[i] = quanta != 0;
    }
    std::fill(moved_.begin() + model_.n, moved_.end(), 0);
  }

  /// The sites that moved. A multiplication packs eight flags into a byte.
  std::span<const Change> collect() {
    Change* next = changes_.data();
    for (int first = 0; first < model_.n; first += kLine) {
      std::uint64_t mask = 0;
      for (int part = 0; part < kLine; part += 8) {
        std::uint64_t flags = 0;
        std::memcpy(&flags, &moved_[first + part], 8);
        mask |= (flags * 0x0102040810204080 >> 56) << part;
      }
      for (; mask != 0; mask &= mask - 1) {
        const int i = first + std::countr_zero(mask);
        *next++ = {i, jump_[i]};
        shown_[i] += jump_[i];
      }
    }
    return {changes_.data(), next};
  }

  void apply(std::span<const Change> changes) {
    model_.couplings.compact.add_rows(changes, quantum_, fields_.linear.data());
    if (!forced_) return;
    square_changes_.clear();
    Totals totals = totals_;
    for (const auto [i, amount] : changes) {
      const float squares = square(shown_[i]) - square(shown_[i] - amount);
      totals = totals + Totals{amount, squares, 0, amount * terrain_.truth[i]};
      if (model_.quartics && squares != 0) {
        square_changes_.push_back({i, fields_.square_weight * squares});
      }
    }
    totals_ = totals;
    if (model_.quartics) {
      model_.quartics->compact.add_rows(square_changes_, 0, fields_.quadratic.data());
    }
  }

  /// A large negative eigenvalue makes the sites swing together. Its mode then fills the changes,
  /// so the curvature along them reveals it, and the step is cut to match.
  void apply_and_check_step(std::span<const Change> changes) {
    const auto work = [&] {
      float sum = 0;
      for (const auto [i, amount] : changes) sum += amount * fields_.linear[i];
      return sum;
    };
    float length = 0;
    for (const auto [i, amount] : changes) length += amount * amount / terrain_.mobility[i];
    const float before = work();
    apply(changes);
    const float resistance = before - work();
    if (resistance * stable_step_ > 2 * length && length > 0)
      step_ = stable_step_ = length / resistance;
  }

  const Terrain& terrain_;
  const Model& model_;
  Style style_;
  bool curved_;  // whether x^2 is more than an affine function of x
  bool forced_;  // whether anything acts but the couplings and the field
  Forces forces_;
  Fields fields_;
  float low_, high_, anchor_;
  float quantum_;  // every change in `shown` is a multiple of it
  float spread_;   // the root mean square of position - anchor
  float step_ = style_.step, stable_step_ = step_;
  double mobility_sum_ = 0;
  Aligned<float> position_, shown_, velocity_, aim_, drag_, jump_;
  Aligned<std::uint8_t> moved_;
  std::vector<Change> changes_, square_changes_;
  Totals totals_ = {}, previous_ = {};
};

}  // namespace

std::optional<Draft> bifurcate(const Terrain& terrain, const Style& style, Schedule& schedule,
                               Random& random) {
  Bifurcation dynamics(terrain, style, random);
  return dynamics.run(schedule) ? std::optional(dynamics.draft()) : std::nullopt;
}

}  // namespace pmle::search
