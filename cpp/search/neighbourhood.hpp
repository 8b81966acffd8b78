#pragma once
#include <algorithm>
#include <cmath>
#include <optional>

#include "search/state.hpp"

namespace pmle::search {

/// The moves of one and two sites from a state, for the local searches to choose among.
class Neighbourhood {
 protected:
  explicit Neighbourhood(State& state) : state_(state), hamiltonian_(state.hamiltonian()) {}

  static constexpr int kFewValues = 6;  // up to which every value is tried

  struct Entry {
    double gain;
    int site;
    double to;
  };

  /// The best pair of moves so far, and the mark that another must beat.
  struct Choice {
    double violation = 0;
    double gain = 0;
    std::optional<std::array<Move, 2>> moves;
  };

  void weigh(const Move& first, const Move& second, Choice& choice) const {
    const double violation = violation_after(first.step + second.step);
    if (first.site == second.site || violation > choice.violation) return;
    const double gain = state_.joint_gain(first, second) - noise(first) - noise(second);
    if (violation < choice.violation || gain > choice.gain) {
      choice = {violation, gain, std::array{first, second}};
    }
  }

  /// Makes the best joint move of two sites, if one gains.
  bool move_together(int i, int j) {
    Choice choice;
    for_each_move(i, [&](const Move& first) {
      for_each_move(j, [&](const Move& second) { weigh(first, second, choice); });
    });
    return make(choice);
  }

  bool make(const Choice& choice) {
    if (!choice.moves) return false;
    for (const Move& move : *choice.moves) state_.move(move.site, move.to);
    return true;
  }

  [[nodiscard]] double violation_after(const Totals& step) const {
    return hamiltonian_.terms.violation(state_.totals() + step);
  }

  /// Gains below this may be round-off, and taking them could go round in circles.
  [[nodiscard]] double noise(const Move& move) const {
    // On an interval the small moves are left to coordinate_ascent(), which makes them far more
    // cheaply.
    const double norm = state_.totals()[kNorm];
    const double row = hamiltonian_.couplings->row_norms()[move.site];
    const double stiffness = std::max(row, hamiltonian_.terms.quartic * norm);
    return (hamiltonian_.space.interval ? 1e-2 * stiffness * norm / hamiltonian_.n : 0) +
           1e-13 * std::abs(move.step[kSum]) * row +
           1e-13 * (std::abs(move.local_gain) + std::abs(move.gain - move.local_gain));
  }

  template <class Use>
  void for_each_move(int i, const Use& use) const {
    const double x = state_.x()[i];
    const auto offer = [&](double to) {
      if (to != x) use(state_.consider(i, to));
    };
    const std::vector<double>& values = hamiltonian_.space.values;
    if (!hamiltonian_.space.interval &&
        (std::ssize(values) <= kFewValues || hamiltonian_.space.penalised())) {
      for (const double value : values) offer(value);
      return;
    }
    for (const double to :
         {hamiltonian_.space.low(), hamiltonian_.space.high(), hamiltonian_.space.nearest(0)})
      offer(to);
    if (!hamiltonian_.space.interval) {
      const auto here = std::ranges::lower_bound(values, x);
      if (here != values.begin()) offer(here[-1]);
      if (here + 1 != values.end()) offer(here[1]);
    }
    if (const auto shift = shift_to_peak(i)) offer(hamiltonian_.space.nearest(x + *shift));
  }

  /// But for a penalty the objective is quadratic in one x_i, so two gains locate its peak, if it
  /// has one.
  [[nodiscard]] std::optional<double> shift_to_peak(int i) const {
    const Space& space = hamiltonian_.space;
    const double x = state_.x()[i];
    const auto gain = [&](double to) {
      return state_.consider(i, to).gain + (space.cost(i, to) - space.cost(i, x));
    };
    const double up = gain(x + 1), down = gain(x - 1);
    if (!(up + down < 0)) return std::nullopt;
    const double shift = (down - up) / (2 * (up + down));
    return space.penalised() ? space.shrunk(i, x + shift, -1 / (up + down)) - x : shift;
  }

  State& state_;
  const Hamiltonian& hamiltonian_;
};

}  // namespace pmle::search
