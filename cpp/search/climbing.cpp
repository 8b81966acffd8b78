#include <algorithm>
#include <cmath>
#include <optional>

#include "search/polish.hpp"

namespace pmle::search {
namespace {

class Climber {
 public:
  explicit Climber(State& state) : state_(state), model_(state.model()) {
    for (std::size_t k = 1; k < model_.values.size(); ++k) {
      least_gap_ = std::min(least_gap_, model_.values[k] - model_.values[k - 1]);
    }
  }

  /// Makes the single move that mends the violation at the least cost for each unit mended.
  bool repair() {
    const double violation = state_.violation();
    std::optional<Move> best;
    double best_rate = 0;
    for (int i = 0; i < model_.n; ++i) {
      for_each_move(i, [&](const Move& move) {
        const double mended = violation - violation_after(move.step);
        if (mended > kLeastMended * violation && (!best || move.gain > best_rate * mended)) {
          best = move;
          best_rate = move.gain / mended;
        }
      });
    }
    if (best) state_.move(best->site, best->to);
    return best.has_value();
  }

  /// Gives each site in turn its best feasible value.
  bool sweep() {
    bool moved = false;
    for (int i = 0; i < model_.n; ++i) {
      if (std::ssize(model_.values) > kFewValues && settled(i)) continue;
      double best_gain = 0;
      double best = 0;
      for_each_move(i, [&](const Move& move) {
        if (move.gain > best_gain && move.gain > noise(move) && violation_after(move.step) == 0) {
          best_gain = move.gain;
          best = move.to;
        }
      });
      if (best_gain == 0) continue;
      state_.move(i, best);
      moved = true;
    }
    return moved;
  }

  /// Makes the best pair of moves from a shortlist, by violation first and then by gain.
  bool move_pair() {
    const std::vector<Move> moves = shortlist();
    Choice choice;
    choice.violation = state_.violation() * (1 - kLeastMended);
    if (choice.violation > 0) choice.gain = Range().low;
    for (auto first = moves.begin(); first != moves.end(); ++first) {
      for (auto second = moves.begin(); second != first; ++second) weigh(*first, *second, choice);
    }
    return make(choice);
  }

  /// Moves each site together with its partner. A strong bond makes either move alone a loss.
  bool sweep_bonds() {
    const std::span<const int> partners = model_.couplings.compact.partners();
    bool moved = false;
    for (int i = 0; i < std::ssize(partners); ++i) {
      if (partners[i] == i) continue;
      Choice choice;
      for_each_move(i, [&](const Move& first) {
        for_each_move(partners[i], [&](const Move& second) { weigh(first, second, choice); });
      });
      moved = make(choice) || moved;
    }
    return moved;
  }

  /// A field or a window can tell x from -x, which no path of small moves need join.
  bool reflect() {
    const std::vector<double>& x = state_.x();
    if (dot(x, model_.field) >= 0) return false;
    Totals totals = state_.totals();
    totals[kSum] = -totals[kSum];
    totals[kOverlap] = -totals[kOverlap];
    const auto allowed = [&](double entry) { return model_.nearest(-entry) == -entry; };
    if (model_.collective.violation(totals) > 0 || !std::ranges::all_of(x, allowed)) return false;
    state_.reflect();
    return true;
  }

 private:
  static constexpr double kLeastMended = 1e-9;
  static constexpr int kFewValues = 6;  // up to which every value is tried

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

  bool make(const Choice& choice) {
    if (!choice.moves) return false;
    for (const Move& move : *choice.moves) state_.move(move.site, move.to);
    return true;
  }

  [[nodiscard]] double violation_after(const Totals& step) const {
    return model_.collective.violation(state_.totals() + step);
  }

  /// Gains below this may be round-off, and taking them could go round in circles.
  [[nodiscard]] double noise(const Move& move) const {
    // On an interval the small moves are left to relax(), which makes them far more cheaply.
    const double norm = state_.totals()[kNorm];
    const double row = model_.couplings.compact.row_norms()[move.site];
    const double stiffness = std::max(row, model_.collective.quartic * norm);
    return (model_.interval ? 1e-2 * stiffness * norm / model_.n : 0) +
           1e-13 * std::abs(move.step[kSum]) * row +
           1e-13 * (std::abs(move.local_gain) + std::abs(move.gain - move.local_gain));
  }

  template <class Use>
  void for_each_move(int i, const Use& use) const {
    const double x = state_.x()[i];
    const auto offer = [&](double to) {
      if (to != x) use(state_.consider(i, to));
    };
    const std::vector<double>& values = model_.values;
    if (!model_.interval && std::ssize(values) <= kFewValues) {
      for (const double value : values) offer(value);
      return;
    }
    for (const double to : {model_.low(), model_.high(), model_.nearest(0)}) offer(to);
    if (!model_.interval) {
      const auto here = std::ranges::lower_bound(values, x);
      if (here != values.begin()) offer(here[-1]);
      if (here + 1 != values.end()) offer(here[1]);
    }
    if (const auto shift = shift_to_peak(i)) offer(model_.nearest(x + *shift));
  }

  /// The objective is quadratic in one x_i, so two gains locate its peak, if it has one.
  [[nodiscard]] std::optional<double> shift_to_peak(int i) const {
    const double up = state_.consider(i, state_.x()[i] + 1).gain;
    const double down = state_.consider(i, state_.x()[i] - 1).gain;
    return up + down < 0 ? std::optional((down - up) / (2 * (up + down))) : std::nullopt;
  }

  /// A quick test that no other value is nearer to the peak.
  [[nodiscard]] bool settled(int i) const {
    const double x = state_.x()[i];
    const auto shift = shift_to_peak(i);
    return shift && std::abs(clip(x + *shift, model_.low(), model_.high()) - x) < least_gap_ / 2;
  }

  /// The best moves of each kind. Kinds differ in which way they push the totals, so that a move
  /// which breaks a constraint meets those which restore it.
  [[nodiscard]] std::vector<Move> shortlist() const {
    constexpr std::size_t kLength = 48;
    constexpr int kKinds = 81;
    struct Entry {
      double gain;
      int site;
      double to;
    };
    std::array<std::vector<Entry>, kKinds> kinds;
    for (int i = 0; i < model_.n; ++i) {
      for_each_move(i, [&](const Move& move) {
        int kind = 0;
        for (int k = 0; k < kTotals; ++k) {
          const bool matters = k == kSum || model_.collective.windows[k].bounded();
          kind = 3 * kind + (matters ? (move.step[k] > 0) + 2 * (move.step[k] < 0) : 0);
        }
        kinds[kind].push_back({move.gain, i, move.to});
      });
    }
    const std::size_t used = std::ranges::count_if(kinds, [](auto& kind) { return !kind.empty(); });
    std::vector<Move> moves;
    for (std::vector<Entry>& kind : kinds) {
      if (kind.empty()) continue;
      const std::size_t kept = std::min(kind.size(), std::max<std::size_t>(kLength / used, 8));
      std::ranges::partial_sort(kind, kind.begin() + kept, std::greater(), &Entry::gain);
      for (const Entry& entry : std::span(kind).first(kept)) {
        moves.push_back(state_.consider(entry.site, entry.to));
      }
    }
    return moves;
  }

  State& state_;
  const Model& model_;
  double least_gap_ = Range().high;  // between two values
};

}  // namespace

void climb(State& state, bool pairs, Monitor& monitor) {
  Climber climber(state);
  // Every round makes strict progress; the cap guards against round-off alone.
  std::int64_t rounds = 100 + state.model().n * (10 + std::ssize(state.model().values));
  while (state.violation() > 0) {
    monitor.poll();
    if (--rounds < 0 || !(climber.repair() || climber.move_pair())) return;
  }
  while (--rounds >= 0 && (climber.sweep() || climber.sweep_bonds() || climber.reflect() ||
                           (pairs && climber.move_pair()))) {
    monitor.poll();
    if (monitor.out_of_time()) return;
  }
}

}  // namespace pmle::search
