#include <algorithm>
#include <cmath>

#include "operator/compact.hpp"
#include "search/dynamics.hpp"
#include "search/lagrangian.hpp"

namespace pmle::search {
namespace {

/// Sites are visited in blocks. With dense matrices, a move updates its block's fields at once, and
/// the rest when the block ends, so that several rows share one pass.
constexpr int kBlock = 128;
/// Random numbers are read from tables of this size, at a fresh place for each block.
constexpr int kTable = 4096;

struct RandomTables {
  RandomTables() {
    Random random(0);
    for (float& value : exponential) value = static_cast<float>(-std::log(random.uniform()));
    for (float& value : uniform) value = static_cast<float>(random.below(1 << 20)) * 0x1p-20F;
  }
  std::array<float, kTable + kBlock> exponential, uniform;
};

/// A number of which every gap between values is a small whole multiple, or else zero.
float common_quantum(std::span<const double> values) {
  double gap = values.back() - values.front();
  for (std::size_t k = 1; k < values.size(); ++k) gap = std::min(gap, values[k] - values[k - 1]);
  const bool whole = std::ranges::all_of(values, [&](double value) {
    const double quanta = (value - values.front()) / gap;
    return quanta < kMostQuanta + 0.5 && std::abs(quanta - std::round(quanta)) < 1e-6;
  });
  return whole ? static_cast<float>(gap) : 0;
}

class Annealing {
 public:
  Annealing(const SiteScales& scales, std::span<const double> values, const Configuration& start,
            Random& random)
      : scales_(scales),
        hamiltonian_(scales.hamiltonian),
        random_(random),
        points_(values),
        values_(values.begin(), values.end()),
        gap_((values.back() - values.front()) / (values.size() - 1)),
        quantum_(common_quantum(values)),
        collective_(!hamiltonian_.terms.trivial()),
        lagrangian_(hamiltonian_.terms, hamiltonian_.n, values),
        fields_(scales),
        x_(scales.field.size()),
        level_(x_.size()) {
    Aligned<float> squares(x_.size());
    for (int i = 0; i < hamiltonian_.n; ++i) {
      auto above = std::lower_bound(values.begin() + 1, values.end() - 1, start.x[i]);
      if (start.x[i] - above[-1] < *above - start.x[i]) --above;
      level_[i] = static_cast<int>(above - values.begin());
      x_[i] = values_[level_[i]];
      squares[i] = x_[i] * x_[i];
      totals_ = totals_ + site_totals(x_[i], scales.truth[i]);
    }
    fields_.start_at(x_, squares, 0);
    lagrangian_.multiplier = start.multipliers;
  }

  void run(double heat, Schedule& schedule) {
    const bool dense = !hamiltonian_.couplings->sparse() &&
                       !(hamiltonian_.quartics && hamiltonian_.quartics->sparse());
    while (schedule.advance()) {
      set_temperature(heat * (1 - schedule.progress()));
      for (int first = 0; first < hamiltonian_.n; first += kBlock) {
        const int count = std::min(kBlock, padded(hamiltonian_.n) - first);
        if (collective_) lagrangian_.evaluate(totals_);
        propose(first, count);
        if (!dense) {
          hamiltonian_.plain() ? visit<false, false>(first, count)
                               : visit<true, false>(first, count);
        } else {
          hamiltonian_.plain() ? visit<false, true>(first, count) : visit<true, true>(first, count);
        }
      }
      if (collective_) learn();
    }
  }

  [[nodiscard]] int level(int i) const {
    return best_levels_.empty() ? level_[i] : best_levels_[i];
  }
  [[nodiscard]] const Totals& multipliers() const { return lagrangian_.multiplier; }

 private:
  /// A glass freezes near (row norm) (spread of x) (size of a move). The spread is that of the
  /// current state, so sparse states and wide spaces find their own scale.
  void set_temperature(double heat) {
    const double mean = totals_[kSum] / hamiltonian_.n;
    const double variance = totals_[kNorm] / hamiltonian_.n - mean * mean;
    const double spread = std::sqrt(std::max(variance, 0.0) + gap_ * gap_ / hamiltonian_.n);
    // On an interval this runs only for a support size, where a move adds or drops a whole entry.
    const double entry =
        hamiltonian_.space.interval ? std::sqrt(totals_[kNorm] / (totals_[kCount] + 1)) : 0;
    const double move = std::max({2 * spread, gap_, entry});
    const double hot = scales_.tuning.hot * scales_.large_norm * move;
    const double cold = scales_.tuning.cold * scales_.small_norm * move;
    // The last part of the run settles the moves between neighbouring values.
    constexpr double kSettling = 0.15;
    temperature_ = spread * cold *
                   (heat > kSettling ? std::pow(hot / cold, (heat - kSettling) / (1 - kSettling))
                                     : std::pow(gap_ / move / 2, 1 - heat / kSettling));
    // The springs let each total stray by a move or two.
    const double stiffness = 0.7 * temperature_;
    const double square = move * move;
    lagrangian_.stiffness = {stiffness / square, stiffness / (square * square), stiffness,
                             stiffness / (square * scales_.truth_square + 1e-30)};
    for (int k = 0; k < kTotals; ++k) lagrangian_.stiffness[k] *= penalty_factor_[k];
  }

  /// A spring that stays stretched one way faces a force far above the temperature, and stiffens.
  void learn() {
    for (int k = 0; k < kTotals; ++k) {
      const double stretch = lagrangian_.stretch[k];
      const double strain =
          lagrangian_.stiffness[k] / penalty_factor_[k] * stretch * last_stretch_[k];
      const bool stuck = strain > 3 * temperature_;  // about two moves
      penalty_factor_[k] = clip(penalty_factor_[k] * (stuck ? 1.5 : 0.5), 1.0, 1e12);
      last_stretch_[k] = stretch;
    }
    lagrangian_.learn(0.3);
  }

  /// How many values away a proposal may lie. Among many values, near ones come up more often.
  int draw_reach() {
    const int choices = static_cast<int>(values_.size());
    if (choices <= 4 || random_.below(4) == 0) return choices / 2;
    return random_.below(2) == 0 ? 1 : std::max(1, choices / 8);
  }

  /// Draws each site's move, and sets `credit_` to all of its gain that other moves leave alone,
  /// plus the thermal allowance.
  void propose(int first, int count) {
    static const RandomTables tables;
    const float* __restrict allowance = &tables.exponential[random_.below(kTable)];
    const float* __restrict uniform = &tables.uniform[random_.below(kTable)];
    const int* __restrict level = &level_[first];
    const float* __restrict x = &x_[first];
    const float* __restrict truth = &scales_.truth[first];
    const float* __restrict values = values_.data();
    const int choices = static_cast<int>(values_.size());
    // Going round the ends keeps the proposal symmetric.
    const auto reach = static_cast<float>(draw_reach());
#pragma omp simd
    for (int j = 0; j < count; ++j) {
      const int draw = static_cast<int>(uniform[j] * 2 * reach);
      int next = level[j] + ((draw & 1) != 0 ? 1 + draw / 2 : choices - 1 - draw / 2);
      next -= next >= choices ? choices : 0;
      next_level_[j] = next;
    }
    if (choices <= 3) {
      const float first_value = values[0], second_value = values[1], last = values[choices - 1];
#pragma omp simd
      for (int j = 0; j < count; ++j) {
        next_[j] = next_level_[j] == 0 ? first_value : next_level_[j] == 1 ? second_value : last;
      }
    } else {
      for (int j = 0; j < count; ++j) next_[j] = values[next_level_[j]];
    }

    const float temperature = to_float(temperature_);
    const float quartic = to_float(lagrangian_.site_quartic());
    std::array<float, kTotals> half;
    for (int k = 0; k < kTotals; ++k) half[k] = to_float(lagrangian_.curvature[k] / 2);
#pragma omp simd
    for (int j = 0; j < count; ++j) {
      const float shift = next_[j] - x[j];
      const float square = shift * (next_[j] + x[j]);
      const float entered = (next_[j] != 0 ? 1.0F : 0.0F) - (x[j] != 0 ? 1.0F : 0.0F);
      shift_[j] = shift;
      square_[j] = square;
      entered_[j] = entered;
      credit_[j] = temperature * allowance[j] +
                   shift * shift * (half[kSum] + half[kOverlap] * truth[j] * truth[j]) +
                   square * (quartic * x[j] * x[j] + half[kNorm] * square) +
                   half[kCount] * entered * entered;
    }
    const Space& space = hamiltonian_.space;
    for (int j = 0; space.penalised() && j < std::min(count, hamiltonian_.n - first); ++j) {
      credit_[j] += to_float(space.cost(first + j, points_[level[j]]) -
                             space.cost(first + j, points_[next_level_[j]]));
    }
  }

  /// A spring leaves a penalty's total near its target, but seldom on it. So the true value is
  /// followed through each move, and the run ends at the best state that it has passed.
  void follow_value(double local_gain, const Totals& step, double fourth) {
    lead_ += local_gain + hamiltonian_.terms.gain(totals_, step, fourth);
    if ((lead_ <= 0 && !best_levels_.empty()) || hamiltonian_.terms.violation(totals_ + step) > 0)
      return;
    best_levels_ = level_;
    lead_ = 0;
  }

  template <bool Forced, bool Dense>
  void visit(int first, int count) {
    alignas(kLine) float linear[kBlock], quadratic[kBlock];
    if (Dense) std::copy_n(fields_.linear.read(first, count), count, linear);
    if (Dense && Forced) std::copy_n(fields_.quadratic.read(first, count), count, quadratic);
    const float* truth = &scales_.truth[first];
    std::array<Change, kBlock> changes, square_changes;
    std::size_t moves = 0, square_moves = 0;
    std::array<float, kTotals> slope = {};
    const auto read_slopes = [&] {
      std::ranges::transform(lagrangian_.slope, slope.begin(), to_float);
    };
    read_slopes();

    const int sites = std::min(count, hamiltonian_.n - first);
    for (int j = 0; j < sites; ++j) {
      if constexpr (!Dense) {
        linear[j] = fields_.linear[first + j];
        if (Forced) quadratic[j] = fields_.quadratic[first + j];
      }
      float gain = credit_[j] + shift_[j] * linear[j];
      if constexpr (Forced) {
        gain += shift_[j] * (slope[kSum] + slope[kOverlap] * truth[j]) +
                square_[j] * (quadratic[j] + slope[kNorm]) + entered_[j] * slope[kCount];
      }
      if (!(gain > 0)) [[likely]] {
        continue;
      }
      const int i = first + j;
      const int rest = j / kLine * kLine;
      const Totals step = totals_change(x_[i], next_[j], truth[j]);
      level_[i] = next_level_[j];
      if (Forced && hamiltonian_.terms.penalty > 0) {
        follow_value(shift_[j] * linear[j] + square_[j] * quadratic[j], step,
                     step[kNorm] * (x_[i] * x_[i] + next_[j] * next_[j]));
      }
      totals_ = totals_ + step;
      x_[i] = next_[j];
      const Change change = {i, shift_[j]};
      if constexpr (Dense) {
        hamiltonian_.couplings->compact()->add_part(changes[moves++] = change, first + rest,
                                                    count - rest, linear + rest);
      } else {
        fields_.linear.move({&change, 1});
      }
      if constexpr (Forced) {
        if (hamiltonian_.quartics && square_[j] != 0) {
          const Change square = {i, fields_.square_weight * square_[j]};
          if constexpr (Dense) {
            hamiltonian_.quartics->compact()->add_part(square_changes[square_moves++] = square,
                                                       first + rest, count - rest,
                                                       quadratic + rest);
          } else {
            fields_.quadratic.move({&square, 1});
          }
        }
        lagrangian_.evaluate(totals_);
        read_slopes();
      }
    }
    if (!Dense) return;
    fields_.linear.move({changes.data(), moves}, quantum_);
    if (hamiltonian_.quartics) fields_.quadratic.move({square_changes.data(), square_moves});
  }

  const SiteScales& scales_;
  const Hamiltonian& hamiltonian_;
  Random& random_;
  std::span<const double> points_;
  std::vector<float> values_;
  double gap_;  // the mean distance between neighbouring values
  float quantum_;
  bool collective_;
  AugmentedLagrangian lagrangian_;
  Fields fields_;
  Aligned<float> x_;
  Aligned<int> level_, best_levels_;
  double lead_ = 0;  // of the value over that at best_levels_
  Totals totals_ = {};
  double temperature_ = 0;
  Totals penalty_factor_ = {1, 1, 1, 1}, last_stretch_ = {};
  // The proposals of one block.
  alignas(kLine) int next_level_[kBlock];
  alignas(kLine) float next_[kBlock], shift_[kBlock], square_[kBlock], entered_[kBlock],
      credit_[kBlock];
};

}  // namespace

void anneal(const SiteScales& scales, std::span<const double> values, double heat,
            Schedule& schedule, Random& random, Configuration& configuration) {
  Annealing dynamics(scales, values, configuration, random);
  dynamics.run(heat, schedule);
  for (int i = 0; i < scales.hamiltonian.n; ++i) configuration.x[i] = values[dynamics.level(i)];
  configuration.multipliers = dynamics.multipliers();
}

}  // namespace pmle::search
