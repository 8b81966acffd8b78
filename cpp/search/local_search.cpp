#include <algorithm>
#include <cmath>
#include <optional>

#include "search/local_search.hpp"

namespace pmle::search {
namespace {

class LocalSearch {
 public:
  explicit LocalSearch(State& state) : state_(state), hamiltonian_(state.hamiltonian()) {
    for (std::size_t k = 1; k < hamiltonian_.space.values.size(); ++k) {
      least_gap_ =
          std::min(least_gap_, hamiltonian_.space.values[k] - hamiltonian_.space.values[k - 1]);
    }
  }

  /// Makes the single moves that mend the violation at the least cost for each unit mended.
  /// One scan of the sites serves a share of them, so that a large repair takes linear time.
  bool repair() {
    const auto rate = [&](const Move& move) {
      const double mended = state_.violation() - violation_after(move.step);
      return mended > kLeastMended * state_.violation() ? move.gain / mended : Range().low;
    };
    std::vector<Entry> entries;
    for (int i = 0; i < hamiltonian_.n; ++i) {
      Entry best = {Range().low, i, 0};
      for_each_move(i, [&](const Move& move) {
        if (rate(move) > best.gain) best = {rate(move), i, move.to};
      });
      if (best.gain > Range().low) entries.push_back(best);
    }
    keep_best(entries, batch());
    for (const Entry& entry : entries) {
      if (rate(state_.consider(entry.site, entry.to)) > Range().low) {
        state_.move(entry.site, entry.to);
      }
    }
    return !entries.empty();
  }

  /// Gives each site in turn its best feasible value.
  [[gnu::flatten]] bool sweep() {
    bool moved = false;
    for (int i = 0; i < hamiltonian_.n; ++i) {
      if (std::ssize(hamiltonian_.space.values) > kFewValues && settled(i)) continue;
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
  /// On a large problem it goes on down the list for as long as that succeeds.
  bool move_pairs() {
    const std::vector<std::vector<Entry>> kinds = moves_by_kind();
    const std::size_t length =
        std::max<std::size_t>(kShortlist / std::max<std::size_t>(kinds.size(), 1), 8);
    std::vector<Move> moves;
    for (std::size_t done = 0; done < batch(); ++done) {
      moves.clear();
      for (const std::vector<Entry>& kind : kinds) {
        for (std::size_t k = done; k < std::min(done + length, kind.size()); ++k) {
          if (kind[k].to != state_.x()[kind[k].site])
            moves.push_back(state_.consider(kind[k].site, kind[k].to));
        }
      }
      Choice choice;
      choice.violation = state_.violation() * (1 - kLeastMended);
      if (choice.violation > 0) choice.gain = Range().low;
      for (auto first = moves.begin(); first != moves.end(); ++first) {
        for (auto second = moves.begin(); second != first; ++second) weigh(*first, *second, choice);
      }
      if (!make(choice)) return done > 0;
    }
    return true;
  }

  /// Moves each site together with its partner. A strong bond makes either move alone a loss.
  bool sweep_bonds() {
    const std::span<const int> partners = hamiltonian_.couplings->partners();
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
    if (dot(x, hamiltonian_.field) >= 0) return false;
    Totals totals = state_.totals();
    totals[kSum] = -totals[kSum];
    totals[kOverlap] = -totals[kOverlap];
    const auto allowed = [&](double entry) { return hamiltonian_.space.nearest(-entry) == -entry; };
    if (hamiltonian_.terms.violation(totals) > 0 || !std::ranges::all_of(x, allowed)) return false;
    state_.reflect();
    return true;
  }

 private:
  static constexpr double kLeastMended = 1e-9;
  static constexpr int kFewValues = 6;  // up to which every value is tried
  static constexpr std::size_t kShortlist = 48;

  struct Entry {
    double gain;
    int site;
    double to;
  };

  /// How many moves may follow from one scan of the sites. A dense move costs as much as a scan.
  [[nodiscard]] std::size_t batch() const {
    return hamiltonian_.couplings->sparse() ? hamiltonian_.n / 32 + 1 : 1;
  }

  static void keep_best(std::vector<Entry>& entries, std::size_t most) {
    const auto end = entries.begin() + std::min(entries.size(), most);
    std::ranges::partial_sort(entries, end, std::greater(), &Entry::gain);
    entries.erase(end, entries.end());
  }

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
    if (!hamiltonian_.space.interval && std::ssize(values) <= kFewValues) {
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
    return shift && std::abs(clip(x + *shift, hamiltonian_.space.low(), hamiltonian_.space.high()) -
                             x) < least_gap_ / 2;
  }

  /// The best moves of each kind. Kinds differ in which way they push the totals, so that a move
  /// which breaks a constraint meets those which restore it.
  [[nodiscard, gnu::flatten]] std::vector<std::vector<Entry>> moves_by_kind() const {
    constexpr int kKinds = 81;
    std::vector<std::vector<Entry>> kinds(kKinds);
    for (int i = 0; i < hamiltonian_.n; ++i) {
      for_each_move(i, [&](const Move& move) {
        int kind = 0;
        for (int k = 0; k < kTotals; ++k) {
          const bool matters = k == kSum || hamiltonian_.terms.windows[k].bounded();
          kind = 3 * kind + (matters ? (move.step[k] > 0) + 2 * (move.step[k] < 0) : 0);
        }
        kinds[kind].push_back({move.gain, i, move.to});
      });
    }
    std::erase_if(kinds, [](const std::vector<Entry>& kind) { return kind.empty(); });
    for (std::vector<Entry>& kind : kinds) keep_best(kind, kShortlist + batch());
    return kinds;
  }

  State& state_;
  const Hamiltonian& hamiltonian_;
  double least_gap_ = Range().high;  // between two values
};

}  // namespace

void local_search(State& state, bool pairs, Monitor& monitor) {
  LocalSearch search(state);
  // Every round makes strict progress; the cap guards against round-off alone.
  std::int64_t rounds =
      100 + state.hamiltonian().n * (10 + std::ssize(state.hamiltonian().space.values));
  while (state.violation() > 0) {
    monitor.poll();
    if (--rounds < 0 || !(search.repair() || search.move_pairs())) return;
  }
  while (--rounds >= 0 && (search.sweep() || search.sweep_bonds() || search.reflect() ||
                           (pairs && search.move_pairs()))) {
    monitor.poll();
    if (monitor.out_of_time()) return;
  }
}

}  // namespace pmle::search
