#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "search/dynamics.hpp"
#include "search/forces.hpp"
#include "search/tune.hpp"

namespace pmle::search {
namespace {

/// Each site is a damped particle between two walls, held towards an anchor by a spring that fades:
///   velocity <- inertia velocity + step (mobility force - spring (position - anchor)).
/// Forces come from `shown`, a coarse copy of the positions, of which few change in one step.
/// After Goto et al., "High-performance combinatorial optimization based on classical mechanics".
class Bifurcation {
 public:
  Bifurcation(const Terrain& terrain, int levels, Random& random)
      : terrain_(terrain),
        model_(terrain.model),
        curved_(!model_.two_valued()),
        collective_(curved_ || !model_.collective.trivial()),
        forces_(model_.collective, model_.n, curved_ ? std::span<const double>() : model_.values),
        fields_(terrain),
        low_(model_.low()),
        high_(model_.high()),
        anchor_(curved_ ? clip(0.0F, low_, high_) : (low_ + high_) / 2),
        quantum_((high_ - low_) / (levels - 1)),
        position_(terrain.field.size(), anchor_),
        velocity_(position_.size()),
        shown_(position_.size(), levels % 2 == 0 && !curved_ ? low_ : anchor_),
        jump_(position_.size()),
        moved_(position_.size()),
        changes_(position_.size()) {
    const float amplitude = expected_amplitude();
    for (int i = 0; i < model_.n; ++i) {
      position_[i] += TUNE(INIT, 0.5) * amplitude * static_cast<float>(2 * random.uniform() - 1);
      mobility_sum_ += terrain.mobility[i];
    }
    spread_ = amplitude;
    const float start = shown_[0];
    fields_.start_at(shown_, Aligned<float>(shown_.size(), square(start)), std::abs(start));
    totals_ = model_.totals(std::vector<double>(model_.n, start));
    totals_[kNorm] = model_.n * square(start);
    previous_ = totals_;
  }

  void run(Schedule& schedule) {
    const double first_spring = TUNE(P0, 1.745);
    const double last_spring = curved_ ? TUNE(CP1, 0) : TUNE(P1, 0.093);
    while (schedule.advance()) {
      const double left = 1 - schedule.progress();
      const double spring = last_spring + (first_spring - last_spring) * std::pow(left, curved_ ? TUNE(CPOW, 2) : TUNE(POW, 1));
      if (collective_) update_forces();
      if (curved_) {
        quantum_ = std::max(1e-15, spread_ * (TUNE(Q1, 0.04) + TUNE(Q0, 0.5) * left));
        integrate<true, true>(spring);
      } else if (collective_ || model_.quartics) {
        integrate<false, true>(spring);
      } else {
        integrate<false, false>(spring);
      }
      const std::span<const Change> changes = collect();
      if (schedule.step() % 8 == 3) {
        apply_and_check_step(changes);
      } else {
        apply(changes);
      }
    }
  }

  [[nodiscard]] std::vector<double> state() const {
    std::vector<double> x(model_.n);
    for (int i = 0; i < model_.n; ++i) x[i] = model_.nearest(position_[i]);
    return x;
  }

 private:
  /// On two values a position stands for a mixture of them, whose mean square is the chord.
  [[nodiscard]] float square(float x) const {
    return curved_ ? x * x : (low_ + high_) * x - low_ * high_;
  }

  /// A quartic term or a window can hold x far inside a wide interval.
  [[nodiscard]] float expected_amplitude() const {
    double amplitude = (high_ - low_) / 2;
    if (!curved_) return amplitude;
    const Collective& terms = model_.collective;
    double norm = std::max(terms.windows[kNorm].high, 0.0);
    if (terms.quartic > 0) norm = std::min(norm, terrain_.large_norm / terms.quartic);
    return std::min(amplitude, std::sqrt(norm / model_.n));
  }

  void update_forces() {
    // Each spring is as stiff as the step allows. Looking ahead damps it.
    const double stiffness = TUNE(RHO, 0.5) / (step_ * mobility_sum_);
    const double mean_square = std::max(totals_[kNorm] / model_.n, 0.1 * spread_ * spread_ + 1e-30);
    forces_.stiffness = {stiffness, stiffness / (4 * mean_square), stiffness,
                         stiffness / (terrain_.truth_square + 1e-30)};
    Totals ahead;
    for (int k = 0; k < kTotals; ++k) ahead[k] = totals_[k] + TUNE(AHEAD, 0.7) * (totals_[k] - previous_[k]);
    ahead[kCount] = 0;
    previous_ = totals_;
    forces_.evaluate(ahead);
    forces_.learn(TUNE(ETA, 0.1));
  }

  template <bool Curved, bool Forced>
  void integrate(float spring) {
    float* __restrict position = position_.data();
    float* __restrict velocity = velocity_.data();
    float* __restrict jump = jump_.data();
    std::uint8_t* __restrict moved = moved_.data();
    const float* shown = shown_.data();
    const float* linear = fields_.linear.data();
    const float* quadratic = fields_.quadratic.data();
    const float* mobility = terrain_.mobility.data();
    const float* truth = terrain_.truth.data();
    const float low = low_, high = high_, anchor = anchor_, step = step_, quantum = quantum_;
    const float per_quantum = 1 / quantum;
    const float inertia = curved_ ? TUNE(CINERTIA, 0.9) : TUNE(INERTIA, 0.94);
    // Walls beyond the ends make a site slow to leave an end, which keeps most of them still.
    const float margin = (Curved ? TUNE(CMARGIN, 0.39) : TUNE(MARGIN, 0.39)) * std::min((high - low) / 2, spread_);
    const float on_sum = tame(forces_.slope[kSum]);
    const float on_overlap = tame(forces_.slope[kOverlap]);
    const float on_norm = tame(forces_.slope[kNorm]);
    const float site_quartic = tame(forces_.site_quartic());
    const std::ptrdiff_t count = std::ssize(position_);
    float spread = 0;
#pragma omp simd reduction(+ : spread)
    for (std::ptrdiff_t i = 0; i < count; ++i) {
      float force = linear[i];
      float brake = 1;
      if constexpr (Forced) force += on_sum + on_overlap * truth[i];
      if constexpr (Curved) {
        // A concave x^2 term is integrated implicitly. A convex one acts through its chord.
        const float x = clip(position[i], low, high);
        const float weight = quadratic[i] + on_norm + site_quartic * x * x;
        const float concave = weight < 0 ? weight : 0;
        force += 2 * concave * x + (weight - concave) * (low + high);
        brake = 1 / (1 - step * mobility[i] * concave);
      } else if constexpr (Forced) {
        force += quadratic[i] * (low + high);
      }
      const float push = mobility[i] * force - spring * (position[i] - anchor);
      const float speed = brake * (inertia * velocity[i] + step * push);
      const float unwalled = position[i] + speed;
      const float next = clip(unwalled, low - margin, high + margin);
      velocity[i] = next == unwalled ? speed : 0;
      position[i] = next;
      const float target = clip(next, low, high);
      const float quanta =
          nearest_whole(clip<float>((target - shown[i]) * per_quantum, -kMostQuanta, kMostQuanta));
      jump[i] = quanta * quantum;
      moved[i] = quanta != 0;
      if constexpr (Curved) spread += (target - anchor) * (target - anchor);
    }
    std::fill(moved_.begin() + model_.n, moved_.end(), 0);
    if (Curved) spread_ = std::max(std::sqrt(spread / model_.n), 0.95F * spread_);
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
    if (!collective_ && !model_.quartics) return;
    square_changes_.clear();
    Totals totals = totals_;
    for (const auto [i, amount] : changes) {
      const float squares = amount * (curved_ ? 2 * shown_[i] - amount : low_ + high_);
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
    if (resistance * step_ > 2 * length && length > 0) step_ = length / resistance;
  }

  const Terrain& terrain_;
  const Model& model_;
  bool curved_;  // whether x^2 terms act on the position
  bool collective_;
  Forces forces_;
  Fields fields_;
  float low_, high_, anchor_;
  float quantum_;  // every change in `shown` is a multiple of it
  float step_ = curved_ ? TUNE(CSTEP, 0.445) : TUNE(STEP, 0.445);
  float spread_ = 0;  // the root mean square of position - anchor
  double mobility_sum_ = 0;
  Aligned<float> position_, velocity_, shown_, jump_;
  Aligned<std::uint8_t> moved_;
  std::vector<Change> changes_, square_changes_;
  Totals totals_ = {}, previous_ = {};
};

}  // namespace

std::vector<double> bifurcate(const Terrain& terrain, int levels, Schedule& schedule,
                              Random& random) {
  Bifurcation dynamics(terrain, levels, random);
  dynamics.run(schedule);
  return dynamics.state();
}

}  // namespace pmle::search
