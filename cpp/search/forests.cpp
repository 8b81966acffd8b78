#include "search/forests.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "search/crossover.hpp"

namespace pmle::search {
namespace {

/// Sites among which the couplings form no cycle, and to which no further leaf can be added.
class Forest {
 public:
  Forest(const Operator& couplings, Random& random, Monitor& monitor) {
    const int n = couplings.size();
    // Any site with two neighbours in the forest could close a cycle.
    constexpr std::uint8_t kClosed = 2;
    std::vector<std::uint8_t> touched(n);
    std::vector<Node> frontier;
    const auto first = static_cast<int>(random.below(n));
    for (int k = 0; k < n; ++k) {
      if (const int root = (first + k) % n; touched[root] == 0)
        frontier.push_back({root, kNone, 0});
      while (!frontier.empty()) {
        std::swap(frontier[random.below(frontier.size())], frontier.back());
        Node node = frontier.back();
        frontier.pop_back();
        if (std::exchange(touched[node.site], kClosed) == kClosed) continue;
        if (node.parent != kNone) node.coupling = couplings.at(node.site, nodes_[node.parent].site);
        for (const int j : couplings.neighbours(node.site)) {
          if (touched[j] == 0) frontier.push_back({j, size(), 0});
          touched[j] = touched[j] == 0 ? 1 : kClosed;
        }
        nodes_.push_back(node);
        if (size() % 4096 == 0) monitor.poll();
      }
    }
  }

  [[nodiscard]] int size() const { return static_cast<int>(nodes_.size()); }

  /// The x that agrees with the state off the forest, and maximises
  ///   sum_i (gain of site i's move alone + bonus(move)) + sum_{edges} R_ij step_i step_j,
  /// by dynamic programming from the leaves. Without a bonus, that is the whole gain unless the
  /// totals, a null or a quartic matrix also join the sites.
  template <class Bonus>
  [[nodiscard]] std::vector<double> best(const State& state, const Bonus& bonus,
                                         Monitor& monitor) const {
    const std::vector<double>& values = state.hamiltonian().space.values;
    const std::vector<double>& from = state.x();
    const std::size_t count = values.size();
    std::vector<double> gains(size() * count);  // of each subtree, for each value of its root
    // The best gain of subtree k once its parent has made a step, and the value that gives it.
    const auto response = [&](int k, double step) {
      const double pull = nodes_[k].coupling * step, own = from[nodes_[k].site];
      double most = Range().low, choice = own;
      for (std::size_t v = 0; v < count; ++v) {
        const double gain = gains[k * count + v] + pull * (values[v] - own);
        choice = gain > most ? values[v] : choice;
        most = std::max(most, gain);
      }
      return std::pair(most, choice);
    };
    for (int k = size(); k-- > 0;) {
      if (k % 4096 == 0) monitor.poll();
      const auto [site, parent, coupling] = nodes_[k];
      for (std::size_t v = 0; v < count; ++v) {
        const Move move = state.consider(site, values[v]);
        gains[k * count + v] += move.gain + bonus(move);
      }
      for (std::size_t v = 0; parent != kNone && v < count; ++v)
        gains[parent * count + v] += response(k, values[v] - from[nodes_[parent].site]).first;
    }
    std::vector<double> x = from;
    for (int k = 0; k < size(); ++k) {
      const int above = nodes_[nodes_[k].parent == kNone ? k : nodes_[k].parent].site;
      x[nodes_[k].site] = response(k, x[above] - from[above]).second;
    }
    return x;
  }

 private:
  static constexpr int kNone = -1;
  struct Node {
    int site;
    int parent;  // an earlier place in nodes_
    double coupling;
  };
  std::vector<Node> nodes_;
};

/// The price of a unit of a total that has a window. Its steps grow until they overshoot, and then
/// shrink.
class Multiplier {
 public:
  /// At a constrained maximum it lies above what any site gains by a unit more, and below what any
  /// loses by a unit less.
  explicit Multiplier(const State& state)
      : hamiltonian_(state.hamiltonian()), total_(windowed_total(hamiltonian_)) {
    Range rates;
    for (int i = 0; total_ && i < hamiltonian_.n; ++i) {
      for (const double value : hamiltonian_.space.values) {
        const Move move = state.consider(i, value);
        const double step = move.step[*total_];
        if (step > 0) rates.low = std::max(rates.low, move.gain / step);
        if (step < 0) rates.high = std::min(rates.high, move.gain / step);
      }
    }
    if (std::isfinite(rates.low + rates.high)) price_ = (rates.low + rates.high) / 2;
  }

  [[nodiscard]] double cost(const Move& move) const {
    return total_ ? price_ * move.step[*total_] : 0;
  }

  /// Takes the best x at the present price. False if that lies in the window.
  bool adjust(std::span<const double> x) {
    if (!total_) return false;
    const double total = hamiltonian_.totals(x)[*total_];
    const Range window = hamiltonian_.terms.windows[*total_];
    if (window.low <= total && total <= window.high) return false;
    const double sign = total > window.high ? 1 : -1;
    overshot_ = overshot_ || sign * step_ < 0;
    step_ = sign * (step_ == 0 ? kFirstStep : std::abs(step_) * (overshot_ ? 0.5 : 2));
    price_ += step_;
    return true;
  }

 private:
  static constexpr double kFirstStep = 1.0 / 32;

  const Hamiltonian& hamiltonian_;
  std::optional<Total> total_;
  double price_ = 0, step_ = 0;
  bool overshot_ = false;
};

}  // namespace

std::optional<ForestSolution> solve_forest(const Hamiltonian& hamiltonian, Monitor& monitor) {
  constexpr int kMostPrices = 32;
  TotalTerms free = hamiltonian.terms;
  free.windows = {};
  if (!free.trivial() || hamiltonian.quartics || !hamiltonian.couplings->low_rank().empty())
    return std::nullopt;
  Random random(0);
  const Forest forest(*hamiltonian.couplings, random, monitor);
  if (forest.size() < hamiltonian.n) return std::nullopt;

  const State origin(hamiltonian, std::vector<double>(hamiltonian.n), monitor);
  Multiplier multiplier(origin);
  const auto bonus = [&](const Move& move) { return -multiplier.cost(move); };
  std::vector<double> x = forest.best(origin, bonus, monitor);
  for (int prices = 1; prices < kMostPrices && !monitor.out_of_time() && multiplier.adjust(x);
       ++prices)
    x = forest.best(origin, bonus, monitor);
  // A price adds the same to every state of one size, which is not so in a window of some width.
  const bool unbiased = windowed_total(hamiltonian).value_or(kCount) == kCount;
  const bool optimal = unbiased && hamiltonian.terms.violation(hamiltonian.totals(x)) == 0;
  return ForestSolution{std::move(x), optimal};
}

void climb_forests(State& state, int rounds, Random& random, Monitor& monitor) {
  // Ties are broken at random, so that the state drifts over plateaus.
  constexpr double kNoise = 1e-9;
  Multiplier multiplier(state);
  const auto bonus = [&](const Move& move) {
    return kNoise * random.uniform() - multiplier.cost(move);
  };
  const int patience = rounds / 4 + 1;
  for (int round = 0, last_gain = 0;
       round < std::min(rounds, last_gain + patience) && !monitor.out_of_time(); ++round) {
    const Forest forest(*state.hamiltonian().couplings, random, monitor);
    const std::vector<double> x = forest.best(state, bonus, monitor);
    multiplier.adjust(x);
    if (cross(state, x) > kNoise) last_gain = round + 1;
  }
}

}  // namespace pmle::search
