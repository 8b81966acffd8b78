#include <map>

#include "search/local_search.hpp"
#include "search/neighbourhood.hpp"

namespace pmle::search {
namespace {

/// Finds the pairs of moves that gain, without trying all n^2. Two moves gain their own gains, a
/// part from the totals that depends only on their values, and a part from their coupling. The last
/// has a bound, so in lists sorted by gain only the first few moves can meet.
class PairMoves : Neighbourhood {
 public:
  PairMoves(State& state, Monitor& monitor) : Neighbourhood(state), monitor_(monitor) {}

  bool sweep() {
    bool moved = sweep_edges(*hamiltonian_.couplings);
    if (hamiltonian_.quartics) moved = sweep_edges(*hamiltonian_.quartics) || moved;
    std::vector<Kind> kinds = kinds_of_move();
    for (int i = 0; i < hamiltonian_.n; ++i) {
      largest_coupling_ = std::max(largest_coupling_, hamiltonian_.couplings->unlisted_bound(i));
      largest_quartic_ = std::max(largest_quartic_, quartic_bound(i));
    }
    for (Kind& kind : kinds) {
      double help = Range().low;
      for (const Kind& other : kinds) help = std::max(help, other.top + most_added(kind, other));
      std::erase_if(kind.entries, [&](const Entry& entry) { return entry.gain + help <= 0; });
      std::ranges::stable_sort(kind.entries, std::greater(), &Entry::gain);
    }
    for (auto one = kinds.begin(); one != kinds.end(); ++one) {
      for (auto other = kinds.begin(); other <= one; ++other) moved = meet(*one, *other) || moved;
    }
    return moved;
  }

 private:
  /// The moves from one value to another.
  struct Kind {
    Move example;  // with no step in the overlap, which differs from site to site
    double top = Range().low;
    std::vector<Entry> entries = {};
  };

  /// The pairs that a sparse matrix stores.
  bool sweep_edges(const Operator& matrix) {
    bool moved = false;
    for (int i = 0; matrix.sparse() && i < hamiltonian_.n; ++i) {
      if (i % 4096 == 0) monitor_.poll();
      for (const int j : matrix.neighbours(i)) {
        if (j > i) moved = move_together(i, j) || moved;
      }
    }
    return moved;
  }

  [[nodiscard]] std::vector<Kind> kinds_of_move() const {
    std::vector<Kind> kinds;
    std::map<std::pair<double, double>, std::size_t> places;
    for (int i = 0; i < hamiltonian_.n; ++i) {
      for_each_move(i, [&](Move move) {
        const auto [place, added] = places.try_emplace({state_.x()[i], move.to}, kinds.size());
        move.step[kOverlap] = 0;
        if (added) kinds.push_back({move});
        Kind& kind = kinds[place->second];
        kind.entries.push_back({move.gain - noise(move), i, move.to});
        kind.top = std::max(kind.top, move.gain);
      });
    }
    return kinds;
  }

  [[nodiscard]] double quartic_bound(int i) const {
    const Operator* quartics = hamiltonian_.quartics.get();
    if (quartics == nullptr) return 0;
    return std::abs(hamiltonian_.quartic_weight) *
           (quartics->unlisted_bound(i) + std::abs(quartics->low_rank().offset));
  }

  /// What the totals but the overlap add to the two gains, or -infinity if they leave a window.
  [[nodiscard]] double collective(const Move& first, const Move& second) const {
    const TotalTerms& terms = hamiltonian_.terms;
    const Totals& totals = state_.totals();
    const Totals step = first.step + second.step;
    if (violation_after(step) > 0) return Range().low;
    return terms.gain(totals, step, first.fourth + second.fourth) -
           terms.gain(totals, first.step, first.fourth) -
           terms.gain(totals, second.step, second.fourth) -
           hamiltonian_.couplings->low_rank().offset * first.step[kSum] * second.step[kSum];
  }

  /// The most that two moves of these kinds can add to their own gains. No |truth_i| exceeds 1.
  [[nodiscard]] double most_added(const Kind& one, const Kind& other) const {
    const Totals &first = one.example.step, &second = other.example.step;
    return collective(one.example, other.example) +
           std::abs(first[kSum] * second[kSum]) * (largest_coupling_ + hamiltonian_.terms.penalty) +
           std::abs(first[kNorm] * second[kNorm]) * largest_quartic_;
  }

  bool meet(const Kind& one, const Kind& other) {
    const double most = most_added(one, other);
    if (one.entries.empty() || other.entries.empty() || one.top + other.top + most <= 0)
      return false;
    const Totals &first = one.example.step, &second = other.example.step;
    const double shared = collective(one.example, other.example);
    const double steps = first[kSum] * second[kSum], squares = first[kNorm] * second[kNorm];
    const auto bound = [&](int i) {
      return std::abs(steps) * hamiltonian_.couplings->unlisted_bound(i) +
             std::abs(squares) * quartic_bound(i);
    };
    const Range& window = hamiltonian_.terms.windows[kOverlap];
    const std::vector<double>& truth = hamiltonian_.truth;
    bool moved = false;
    for (const Entry& a : one.entries) {
      if (a.gain + other.top + most <= 0 || allowance_ < 0) break;
      const double penalty = hamiltonian_.terms.penalty * steps * truth[a.site];
      const double least = -(a.gain + shared + bound(a.site) + std::abs(penalty));
      for (const Entry& b : other.entries) {
        if (b.gain <= least || &a == &b || state_.x()[a.site] == a.to) break;
        if (--allowance_ % (1 << 16) == 0) monitor_.poll();
        const double known = a.gain + b.gain + shared - penalty * truth[b.site];
        const double overlap =
            state_.totals()[kOverlap] + first[kSum] * truth[a.site] + second[kSum] * truth[b.site];
        if (known + std::min(bound(a.site), bound(b.site)) <= 0 || overlap < window.low ||
            overlap > window.high || state_.x()[b.site] == b.to)
          continue;
        Choice choice;
        weigh(state_.consider(a.site, a.to), state_.consider(b.site, b.to), choice);
        moved = make(choice) || moved;
      }
    }
    return moved;
  }

  Monitor& monitor_;
  double largest_coupling_ = 0, largest_quartic_ = 0;
  // A low-rank term or a window can leave n^2 near ties, which a sparse search has no time for.
  std::int64_t allowance_ = hamiltonian_.couplings->sparse()
                                ? (1 << 22) + std::int64_t{16} * hamiltonian_.n
                                : std::numeric_limits<std::int64_t>::max();
};

}  // namespace

bool sweep_pairs(State& state, Monitor& monitor) { return PairMoves(state, monitor).sweep(); }

}  // namespace pmle::search
