#include "search/exact.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>

#include "common/parallel.hpp"
#include "search/coefficients.hpp"

namespace pmle::search {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// A lead below this share of the value is a tie. Ties can be too many to visit.
constexpr double kRoundOff = 4e-15;

struct Incumbent {
  double value = -kInfinity;
  std::vector<double> x;  // in the coefficients' order
};

/// Depth-first search over the sites from `first` on. The free sites can add at most their best
/// responses to the fixed ones, plus the maximum of their own pair terms, which `tails` holds.
/// With `whole` false it finds such a maximum: only pair terms count, and the size is a limit.
class alignas(128) Tree {  // so that threads share no cache line
 public:
  Tree(const Hamiltonian& hamiltonian, const Coefficients& coefficients,
       std::span<const double> tails, int first, bool whole, Monitor& monitor)
      : hamiltonian_(hamiltonian),
        coefficients_(coefficients),
        tails_(tails),
        monitor_(monitor),
        n_(hamiltonian.n),
        first_(first),
        whole_(whole),
        collective_(whole && (coefficients.on_sum != 0 || !hamiltonian.terms.trivial())),
        curved_(hamiltonian.quartics || hamiltonian.terms.quartic != 0),
        penalised_(whole && hamiltonian.space.penalised()),
        most_nonzero_(hamiltonian.terms.windows[kCount].high),
        x_(n_),
        linear_((n_ + 1) * n_),
        quadratic_((n_ + 1) * n_),
        responses_(n_) {
    const auto mirrored = [&](double value) { return hamiltonian.space.nearest(-value) == -value; };
    const auto centred = [](const Range& range) { return range.low == -range.high; };
    const auto& windows = hamiltonian.terms.windows;
    symmetric_ = !penalised_ && std::ranges::all_of(hamiltonian.space.values, mirrored) &&
                 (!whole || (std::ranges::count(hamiltonian.field, 0.0) == n_ &&
                             centred(windows[kSum]) && centred(windows[kOverlap])));
    if (whole) {
      std::ranges::copy(coefficients.linear, linear_.begin());
      for (auto row = quadratic_.begin(); row != quadratic_.end(); row += n_)
        std::ranges::copy(coefficients.diagonal, row);
    }
  }

  /// Searches the branch whose first `digits` values spell `branch`. False if time ran out.
  bool search(std::int64_t branch, int digits, Incumbent& best) {
    best_ = &best;
    branch_depth_ = first_ + digits;
    const auto choices = std::ssize(hamiltonian_.space.values);
    for (int i = branch_depth_ - 1; i >= first_; --i, branch /= choices) {
      x_[i] = hamiltonian_.space.values[branch % choices];
    }
    expand(first_, 0, {});
    return !stopped_;
  }

 private:
  void expand(int depth, double value, const Totals& totals) {
    if (++nodes_ % 4096 == 0) {
      monitor_.poll();
      stopped_ = monitor_.out_of_time();
    }
    if (stopped_) return;
    const double slope = linear_[depth * n_ + depth];
    const double weight = quadratic_[depth * n_ + depth];
    const auto try_value = [&](double x) {
      // Of x and -x, only the one whose first non-zero entry is positive is visited.
      if (symmetric_ && x < 0 && totals[kCount] == 0) return;
      const Totals next = totals + site_totals(x, coefficients_.truth[depth]);
      if (next[kCount] > most_nonzero_) return;
      const double fixed = value + x * (slope + weight * x) - cost(depth, x);
      const double collective = collective_ ? collective_bound(depth + 1, next) : 0;
      if (collective == -kInfinity) return;
      const double bound = fixed + collective + assign(depth, x, most_nonzero_ - next[kCount]);
      if (!(bound - kRoundOff * (std::abs(fixed) + std::abs(collective)) > best_->value)) return;
      x_[depth] = x;
      if (depth + 1 == n_) {
        *best_ = {bound, x_};
      } else {
        expand(depth + 1, fixed, next);
      }
    };
    if (depth < branch_depth_) {
      try_value(x_[depth]);
    } else if (slope > 0) {
      std::for_each(hamiltonian_.space.values.rbegin(), hamiltonian_.space.values.rend(),
                    try_value);
    } else {
      std::ranges::for_each(hamiltonian_.space.values, try_value);
    }
  }

  [[nodiscard]] double cost(int depth, double x) const {
    return penalised_ ? hamiltonian_.space.cost(coefficients_.order[depth], x) : 0;
  }

  /// Sets the fields of the next depth, and bounds what the free sites can add.
  double assign(int depth, double x, double nonzero_left) {
    const int begin = depth + 1;
    const int count = n_ - begin;
    if (count == 0 || nonzero_left == 0) return 0;
    const double* __restrict pair = &coefficients_.pair[depth * n_ + begin];
    const double* __restrict before = &linear_[depth * n_ + begin];
    double* __restrict linear = &linear_[begin * n_ + begin];
    double* __restrict quadratic = &quadratic_[begin * n_ + begin];
    double* __restrict responses = responses_.data();
    if (curved_) {
      const double* square = &coefficients_.square[depth * n_ + begin];
      const double* earlier = &quadratic_[depth * n_ + begin];
      for (int j = 0; j < count; ++j) quadratic[j] = earlier[j] + x * x * square[j];
    }
    const double low = hamiltonian_.space.low(), high = hamiltonian_.space.high();
    for (int j = 0; j < count; ++j) {
      linear[j] = before[j] + x * pair[j];
      const double at_low = low * (linear[j] + quadratic[j] * low);
      const double at_high = high * (linear[j] + quadratic[j] * high);
      responses[j] = at_low > at_high ? at_low : at_high;
    }
    for (const double value :
         std::span(hamiltonian_.space.values).subspan(1, hamiltonian_.space.values.size() - 2)) {
      for (int j = 0; j < count; ++j) {
        const double response = value * (linear[j] + quadratic[j] * value);
        responses[j] = response > responses[j] ? response : responses[j];
      }
    }
    for (int j = 0; penalised_ && j < count; ++j) {
      responses[j] = -kInfinity;
      for (const double value : hamiltonian_.space.values)
        responses[j] = std::max(
            responses[j], value * (linear[j] + quadratic[j] * value) - cost(begin + j, value));
    }
    int kept = count;
    if (nonzero_left < count) {
      kept = static_cast<int>(nonzero_left);
      std::nth_element(responses, responses + kept, responses + count, std::greater());
    }
    return std::reduce(responses, responses + kept) + (nonzero_left > 1 ? tails_[begin] : 0);
  }

  /// The most that the terms in the totals can be worth, or -infinity if no window can be met.
  [[nodiscard]] double collective_bound(int depth, const Totals& totals) const {
    std::array<Range, kTotals> ranges;
    for (int k = 0; k < kTotals; ++k) {
      const Range& window = hamiltonian_.terms.windows[k];
      ranges[k] = {std::max(totals[k] + coefficients_.reach[depth][k].low, window.low),
                   std::min(totals[k] + coefficients_.reach[depth][k].high, window.high)};
      if (ranges[k].low > ranges[k].high) return -kInfinity;
    }
    if (const double left = most_nonzero_ - totals[kCount]; left < kInfinity) {
      for (const int k : {kSum, kNorm}) {
        ranges[k].low = std::max(ranges[k].low, totals[k] + left * coefficients_.entry[k].low);
        ranges[k].high = std::min(ranges[k].high, totals[k] + left * coefficients_.entry[k].high);
        ranges[k].high = std::max(ranges[k].high, ranges[k].low);
      }
    }
    const double nearest = clip(0.0, ranges[kSum].low, ranges[kSum].high);
    const double farthest = std::max(-ranges[kSum].low, ranges[kSum].high);
    const double fewest = (nearest * nearest - ranges[kNorm].high) / 2;
    const double most = (farthest * farthest - ranges[kNorm].low) / 2;
    const double pair_square = hamiltonian_.terms.pair_square;
    const double pairs = pair_square > 0 ? std::max(-fewest, most) : clip(0.0, fewest, most);
    const double sum = coefficients_.on_sum > 0 ? farthest : nearest;
    return coefficients_.on_sum * sum * sum / 2 + pair_square * pairs * pairs;
  }

  const Hamiltonian& hamiltonian_;
  const Coefficients& coefficients_;
  std::span<const double> tails_;
  Monitor& monitor_;
  int n_, first_;
  bool whole_, collective_, curved_, penalised_;
  bool symmetric_ = false;
  double most_nonzero_;
  std::vector<double> x_;
  std::vector<double> linear_, quadratic_;  // row d: the weights of x_j and x_j^2 at depth d
  std::vector<double> responses_;
  Incumbent* best_ = nullptr;
  int branch_depth_ = 0;
  std::int64_t nodes_ = 0;
  bool stopped_ = false;
};

/// How many sites give about `branches` branches.
int branching_depth(const Hamiltonian& hamiltonian, double branches) {
  return static_cast<int>(std::log(branches) / std::log(hamiltonian.space.values.size()));
}

/// Branches run in waves, and share their best only between waves, so threads cannot change it.
bool search_all(const Tree& prototype, const Hamiltonian& hamiltonian, int digits, bool reports,
                int threads, Monitor& monitor, Incumbent& best) {
  constexpr std::int64_t kWave = 512;
  const std::int64_t branches = std::llround(std::pow(hamiltonian.space.values.size(), digits));
  std::vector<Tree> trees(std::min<std::int64_t>({threads, branches, kWave}), prototype);
  std::atomic<bool> finished = true;
  for (std::int64_t start = 0; start < branches && finished; start += kWave) {
    std::vector<Incumbent> found(std::min(kWave, branches - start), {best.value, {}});
    parallel_for(std::ssize(found), threads, monitor, [&](std::int64_t task, int worker) {
      if (!trees[worker].search(start + task, digits, found[task])) finished = false;
      if (reports) monitor.set_progress(static_cast<double>(start + task) / branches);
    });
    for (const Incumbent& other : found) {
      if (other.value > best.value) best = other;
    }
  }
  return finished;
}

}  // namespace

bool prove(const Hamiltonian& hamiltonian, Candidate& best, int threads, Monitor& monitor) {
  const int n = hamiltonian.n;
  const Coefficients coefficients(hamiltonian);
  const int small =
      branching_depth(hamiltonian, 1 << 24);  // trees this low are not worth splitting
  const auto digits = [&](int first) {
    return clip(n - first - small, 0, branching_depth(hamiltonian, 2048));
  };

  // Each tail takes a little longer than the last, and the first many are too short to share.
  const double start = monitor.elapsed_seconds();
  const auto team = [&] { return monitor.elapsed_seconds() - start > 2e-3 ? threads : 1; };

  // The tails nearest the root cost the most and prune the least, so they stay unbounded.
  std::vector<double> tails(n + 1, kInfinity);
  tails[n] = 0;
  Incumbent tail = {0, std::vector<double>(n)};
  for (int first = n - 1; first >= std::max(1, std::min(n / 5, digits(0))); --first) {
    // The last tail's solution with one more site is a state to beat.
    double slope = 0, weight = 0;
    for (int j = first + 1; j < n; ++j) {
      slope += coefficients.pair[first * n + j] * tail.x[j];
      weight += coefficients.square[first * n + j] * tail.x[j] * tail.x[j];
    }
    const auto gain = [&](double x) { return x * (slope + weight * x); };
    if (!hamiltonian.terms.windows[kCount].bounded()) {
      tail.x[first] = std::ranges::max(hamiltonian.space.values, {}, gain);
      tail.value += gain(tail.x[first]);
    }
    const Tree tree(hamiltonian, coefficients, tails, first, false, monitor);
    if (!search_all(tree, hamiltonian, digits(first), false, team(), monitor, tail)) return false;
    tails[first] = tail.value;
  }

  Incumbent whole = {best.violation > 0 ? -kInfinity : best.value, {}};
  const Tree tree(hamiltonian, coefficients, tails, 0, true, monitor);
  const bool finished = search_all(tree, hamiltonian, digits(0), true, threads, monitor, whole);
  if (!whole.x.empty()) {
    std::vector<double> x(n);
    for (int i = 0; i < n; ++i) x[coefficients.order[i]] = whole.x[i];
    Candidate found = State(hamiltonian, x, monitor).score();
    if (found.beats(best)) best = std::move(found);
  }
  return finished;
}

}  // namespace pmle::search
