#include <algorithm>
#include <cmath>

#include "search/local_search.hpp"
#include "search/neighbourhood.hpp"

namespace pmle::search {
namespace {

class LocalSearch : Neighbourhood {
 public:
  explicit LocalSearch(State& state) : Neighbourhood(state) {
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
      if (std::ssize(hamiltonian_.space.values) > kFewValues && !hamiltonian_.space.penalised() &&
          settled(i))
        continue;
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
      if (partners[i] != i) moved = move_together(i, partners[i]) || moved;
    }
    return moved;
  }

  /// A field, a penalty or a window can tell x from -x, which no path of small moves need join.
  bool reflect() {
    const std::vector<double>& x = state_.x();
    const Space& space = hamiltonian_.space;
    double gain = -2 * dot(x, hamiltonian_.field);
    for (int i = 0; space.penalised() && i < hamiltonian_.n; ++i)
      gain += space.cost(i, x[i]) - space.cost(i, -x[i]);
    if (gain <= 0) return false;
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
  static constexpr std::size_t kShortlist = 48;

  /// How many moves may follow from one scan of the sites. A dense move costs as much as a scan.
  [[nodiscard]] std::size_t batch() const {
    return hamiltonian_.couplings->sparse() ? hamiltonian_.n / 32 + 1 : 1;
  }

  static void keep_best(std::vector<Entry>& entries, std::size_t most) {
    const auto end = entries.begin() + std::min(entries.size(), most);
    std::ranges::partial_sort(entries, end, std::greater(), &Entry::gain);
    entries.erase(end, entries.end());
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

  double least_gap_ = Range().high;  // between two values
};

}  // namespace

void local_search(State& state, Pairs pairs, Monitor& monitor) {
  LocalSearch search(state);
  // Every round makes strict progress; the cap guards against round-off alone.
  std::int64_t rounds =
      100 + state.hamiltonian().n * (10 + std::ssize(state.hamiltonian().space.values));
  while (state.violation() > 0) {
    monitor.poll();
    if (--rounds < 0 || !(search.repair() || search.move_pairs())) return;
  }
  while (--rounds >= 0 && (search.sweep() || search.sweep_bonds() || search.reflect() ||
                           (pairs == Pairs::shortlist && search.move_pairs()) ||
                           (pairs == Pairs::all && sweep_pairs(state, monitor)))) {
    monitor.poll();
    if (monitor.out_of_time()) return;
  }
}

}  // namespace pmle::search
