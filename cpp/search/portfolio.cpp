#include "search/portfolio.hpp"

#include <atomic>
#include <cmath>
#include <tuple>

#include "common/parallel.hpp"
#include "search/drafts.hpp"
#include "search/polish.hpp"

namespace pmle::search {
namespace {

/// Shares the runs among threads, finishes each in float64, and tries the states that none finds.
class Portfolio {
 public:
  Portfolio(const Model& model, const Options& options, Monitor& monitor)
      : model_(model),
        options_(options),
        monitor_(monitor),
        terrain_(model),
        plan_(options, model.n),
        drafter_(terrain_, plan_, options, monitor) {}

  Runs run_all() {
    const std::int64_t starts = std::ssize(options_.starts) / model_.n;
    std::vector<Candidate> runs(starts + plan_.runs);
    std::atomic<int> done = 0;
    const bool small = static_cast<double>(plan_.steps) * plan_.runs * model_.n < 1e5;
    const int threads = small ? 1 : options_.threads;
    const auto run = [&](std::int64_t task, int = 0) {
      if (task < starts) {
        runs[task] = run_from(given_start(task), ~task);
      } else if (task == 0 || drafter_.has_time()) {
        runs[task] = run_from_random(static_cast<int>(task - starts));
      }
      monitor_.set_progress(static_cast<double>(++done) / runs.size());
    };
    // Converging takes one thread as long as a few runs, so a few are kept back for the others.
    const int late = model_.interval && plan_.runs <= 16 ? std::min(plan_.runs / 2, 4) : 0;
    const std::int64_t early = std::ssize(runs) - late;
    parallel_for(early, threads, monitor_, run);
    if (late > 0) {
      Candidate& leader = best_of(std::span(runs).first(early));
      parallel_for(late + 1, threads, monitor_, [&](std::int64_t task, int) {
        task == 0 ? converge(leader) : run(early + task - 1);
      });
    }
    if (!model_.interval && plan_.reheats > 0)
      reheat_best(std::span(runs).subspan(starts), threads);
    std::erase_if(runs, [](const Candidate& run) { return run.x.empty(); });
    try_constants(runs);
    try_hubs(runs);
    if (model_.interval) converge(best_of(runs));
    return {std::move(runs), drafter_.hurried() || monitor_.out_of_time()};
  }

 private:
  [[nodiscard]] std::vector<double> given_start(std::int64_t index) const {
    std::vector<double> x(model_.n);
    std::ranges::transform(
        options_.starts.subspan(index * model_.n, model_.n), x.begin(),
        [&](double entry) { return std::ldexp(entry, -model_.length_exponent); });
    return x;
  }

  Candidate run_from_random(int index) {
    constexpr int kSmallSupport = 40;  // up to which annealing never does better
    Random random(options_.seed, index);
    const auto windows = std::ranges::count_if(model_.collective.windows, &Range::bounded);
    if (drafter_.sparse(size_.high) && windows == 1 &&
        (index % 2 == 0 || size_.high <= kSmallSupport)) {
      const Draft guide = drafter_.guide_draft(index, random);
      return finish(drafter_.sparse_draft(guide.x, index, random));
    }
    Candidate best = finish(drafter_.dense_draft(index, random));
    if (windows == 0 && drafter_.sparse(model_.totals(best.x)[kCount])) {
      Candidate other = finish(drafter_.sparse_draft(best.x, index, random));
      if (other.beats(best)) best = std::move(other);
    }
    if ((windows > 0 || model_.quartics) && !model_.interval && plan_.thorough) shake(best, random);
    return best;
  }

  /// With few sites, the dynamics cannot single out every state that windows or a quartic matrix
  /// favour. Random kicks can.
  void shake(Candidate& best, Random& random) {
    constexpr int kMostSites = 64;
    const std::int64_t kicks = std::max<std::int64_t>(plan_.steps / 32, 8);
    for (std::int64_t kick = 0; model_.n <= kMostSites && kick < kicks; ++kick) {
      if (monitor_.out_of_time()) return;
      Draft draft = {best.x};
      for (int site = 0; site < 4; ++site) {
        draft.x[random.below(model_.n)] = model_.values[random.below(model_.values.size())];
      }
      Candidate found = finish(std::move(draft));
      if (found.beats(best)) best = std::move(found);
    }
  }

  /// Climbs from x, and then tries whether a little heat leads to a better state nearby.
  Candidate run_from(const std::vector<double>& x, std::uint64_t stream) {
    Candidate best = finish({x});
    if (model_.interval) {
      Candidate unmoved = State(model_, x, monitor_).score();
      return unmoved.beats(best) ? unmoved : best;
    }
    Random random(options_.seed, stream);
    reheat(best, random);
    return best;
  }

  void reheat(Candidate& best, Random& random) {
    Draft draft = {best.x, best.multipliers};
    drafter_.cool(draft, model_.values, 0.5, 0.25, random);
    Candidate warmed = finish(std::move(draft));
    if (warmed.beats(best)) best = std::move(warmed);
  }

  /// A run often ends in the right valley but above its floor. Searching round the best few
  /// reaches it for far less than longer runs would.
  void reheat_best(std::span<Candidate> runs, int threads) {
    std::vector<Candidate*> best;
    for (Candidate& run : runs) {
      if (!run.x.empty()) best.push_back(&run);
    }
    std::ranges::stable_sort(
        best, {}, [](const Candidate* run) { return std::pair(run->violation, -run->value); });
    best.resize(std::min(best.size(), (best.size() + 12) / 16 * 2));
    parallel_for(std::ssize(best), threads, monitor_, [&](std::int64_t task, int) {
      Random random(options_.seed, plan_.runs + task);
      for (int round = 0; round < plan_.reheats && drafter_.has_time(); ++round) {
        reheat(*best[task], random);
      }
    });
  }

  Candidate finish(Draft draft) {
    State state(model_, std::move(draft.x), monitor_);
    // A start may lie between the two ends to which a convex problem was reduced.
    for (int i = 0; i < model_.n; ++i) {
      if (model_.nearest(state.x()[i]) == state.x()[i]) continue;
      const bool up = state.consider(i, model_.high()).gain > state.consider(i, model_.low()).gain;
      state.move(i, up ? model_.high() : model_.low());
    }
    if (model_.interval) {
      const std::int64_t sweeps = plan_.relaxations + (draft.coarse ? plan_.steps / 64 : 0);
      relax(terrain_, state, draft.multipliers, sweeps, monitor_);
    }
    climb(state, plan_.thorough || model_.collective.constrained(), monitor_);
    Candidate found = state.score();
    found.multipliers = draft.multipliers;
    return found;
  }

  /// A convex collective term can hide the best state at a corner that no dynamics drifts to.
  void try_constants(std::vector<Candidate>& runs) {
    if (plan_.runs == 0 || model_.collective.trivial()) return;
    for (const double value : {model_.low(), model_.nearest(0), model_.high()}) {
      const std::vector<double> x(model_.n, value);
      const Totals totals = model_.totals(x);
      const double worth = model_.collective.gain({}, totals, model_.n * std::pow(value, 4));
      const Candidate& best = best_of(runs);
      const bool promising = best.violation > 0 || worth >= std::min(best.value, best.value / 4);
      const bool mendable = plan_.thorough && worth > 0 && !size_.bounded();
      if (!promising || best.x == x) continue;
      if (model_.collective.violation(totals) > 0 && !mendable) continue;
      Candidate found = finish({x});
      if (found.beats(best)) runs.push_back(std::move(found));
    }
  }

  /// The quartic term does not hold back one large entry among small ones. Such a star is worth at
  /// most its hub's field term plus (row norm)^2 / (4 quartic), and no dynamics drifts to it.
  void try_hubs(std::vector<Candidate>& runs) {
    const double quartic = model_.collective.quartic;
    if (quartic <= 0 || model_.two_valued() || size_.high < 1) return;
    std::vector<std::tuple<double, int, double>> hubs;
    for (int i = 0; i < model_.n; ++i) {
      const double spokes = std::pow(model_.couplings.compact.row_norms()[i], 2) / (4 * quartic);
      for (const double end : {model_.low(), model_.high()}) {
        if (std::abs(end) < 2 * terrain_.amplitude) continue;
        hubs.emplace_back(end * (model_.field[i] + model_.collective.ridge * end / 2) + spokes, i,
                          end);
      }
    }
    std::ranges::sort(hubs, std::greater());
    hubs.resize(std::min<std::size_t>(hubs.size(), plan_.runs));
    for (const auto& [worth, site, end] : hubs) {
      if (worth < 0.75 * best_of(runs).value || monitor_.out_of_time()) return;
      std::vector<double> x(model_.n, model_.nearest(0));
      x[site] = end;
      Candidate found = finish({x});
      if (found.beats(best_of(runs))) runs.push_back(std::move(found));
    }
  }

  /// Only the best run on an interval is worth taking to full precision.
  void converge(Candidate& best) {
    if (!plan_.thorough || best.converged) return;
    constexpr int kRounds = 4;
    State state(model_, best.x, monitor_);
    Totals multipliers = best.multipliers;
    for (int round = 0; round < kRounds; ++round) {
      relax(terrain_, state, multipliers, std::min<std::int64_t>(plan_.steps, 1e6) + 300, monitor_);
      const std::vector<double> relaxed = state.x();
      climb(state, true, monitor_);
      Candidate found = state.score();
      if (found.beats(best)) best = std::move(found);
      if (state.x() == relaxed) break;
    }
    best.converged = true;
  }

  const Model& model_;
  const Options& options_;
  Monitor& monitor_;
  Terrain terrain_;
  Plan plan_;
  Drafter drafter_;
  Range size_ = model_.collective.windows[kCount];
};

}  // namespace

Runs run_portfolio(const Model& model, const Options& options, Monitor& monitor) {
  return Portfolio(model, options, monitor).run_all();
}

}  // namespace pmle::search
