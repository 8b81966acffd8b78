#include "search/portfolio.hpp"

#include <atomic>
#include <cmath>

#include "common/parallel.hpp"
#include "search/polish.hpp"

namespace pmle::search {
namespace {

/// How the effort is spent: on one run until that is long enough, and then on more and longer ones.
struct Plan {
  Plan(const Options& options, int n) {
    constexpr double kSteps = 1000;  // of a run at the default effort
    constexpr double kMostRuns = 4096;
    // Small problems are cheap, and their users expect the very best state.
    const double default_runs = clip(std::round(4096.0 / n), 4.0, 16.0) * 2;
    const double default_steps = std::min(kSteps, 50 + 4.0 * n);
    const double wanted = default_runs * std::min(options.effort, std::sqrt(options.effort));
    const double most = std::min(kMostRuns, std::max(default_runs, 0x1p22 / n));
    double count = std::floor(clip(wanted, 1.0, most));
    if (count > 2) count -= std::fmod(count, 2);
    steps = static_cast<std::int64_t>(
        clip(options.effort * default_runs * default_steps / count, 10.0, 1e15));
    runs = options.restarts.value_or(static_cast<int>(count));
    thorough = count > 1;
  }

  int runs;
  std::int64_t steps;
  bool thorough;  // whether the polish may cost as much as a short run
};

/// Runs the fast dynamics, and finishes each run in float64.
class Portfolio {
 public:
  Portfolio(const Model& model, const Options& options, Monitor& monitor)
      : model_(model),
        options_(options),
        monitor_(monitor),
        terrain_(model),
        plan_(options, model.n),
        reading_time_(monitor.elapsed_seconds()),
        // Finishing a run takes less time than reading the matrix did.
        deadline_((model.interval ? 0.8 : 0.95) * options.time_limit - reading_time_) {}

  Runs run_all() {
    const std::int64_t starts = std::ssize(options_.starts) / model_.n;
    std::vector<Candidate> runs(starts + plan_.runs);
    std::atomic<int> done = 0;
    const bool small = static_cast<double>(plan_.steps) * plan_.runs * model_.n < 1e5;
    parallel_for(std::ssize(runs), small ? 1 : options_.threads, monitor_,
                 [&](std::int64_t task, int) {
                   if (task < starts) {
                     runs[task] = run_from(given_start(task), ~task);
                   } else if (task == 0 || monitor_.elapsed_seconds() < deadline_) {
                     runs[task] = run_from_random(static_cast<int>(task - starts));
                   } else {
                     hurried_ = true;
                   }
                   monitor_.set_progress(static_cast<double>(++done) / runs.size());
                 });
    std::erase_if(runs, [](const Candidate& run) { return run.x.empty(); });
    try_constants(runs);
    if (model_.interval) converge(best_of(runs));
    return {std::move(runs), hurried_ || monitor_.out_of_time()};
  }

 private:
  [[nodiscard]] std::vector<double> given_start(std::int64_t index) const {
    std::vector<double> x(model_.n);
    std::ranges::transform(
        options_.starts.subspan(index * model_.n, model_.n), x.begin(),
        [&](double entry) { return std::ldexp(entry, -model_.length_exponent); });
    return x;
  }

  /// Runs the dynamics for a fraction of the planned steps.
  template <class Dynamics>
  void follow(double fraction, const Dynamics& dynamics) {
    // Under a time limit, several kinds of run each get a share, rather than the first all of it.
    const double turns = std::ceil(clip(plan_.runs, 1, 8) / static_cast<double>(options_.threads));
    const double share = std::max(options_.time_limit * fraction / turns, 10 * reading_time_);
    const double deadline = std::min(deadline_, monitor_.elapsed_seconds() + share);
    const auto steps = std::max<std::int64_t>(std::llround(fraction * plan_.steps), 3);
    Schedule schedule(steps, model_.n, deadline, monitor_);
    dynamics(schedule);
    if (schedule.hurried()) hurried_ = true;
  }

  void cool(Draft& draft, double heat, double fraction, Random& random) {
    const std::vector<double> values = model_.interval ? ladder(draft.x) : model_.values;
    follow(fraction,
           [&](Schedule& schedule) { anneal(terrain_, values, heat, schedule, random, draft); });
  }

  /// A few points of an interval, zero among them, that span the entries a sparse x could have.
  [[nodiscard]] std::vector<double> ladder(std::span<const double> x) const {
    constexpr int kRungs = 3;
    const double support = clip(model_.collective.windows[kCount].high, 1.0, 1.0 * model_.n);
    const double reach = 3 * std::sqrt(model_.totals(x)[kNorm] / support) + 1e-9;
    std::vector<double> values = {0};
    for (const double end : {model_.nearest(-reach), model_.nearest(reach)}) {
      for (int rung = 1; end != 0 && rung <= kRungs; ++rung) values.push_back(end * rung / kRungs);
    }
    std::ranges::sort(values);
    return values;
  }

  [[nodiscard]] Style style_of(int index, Random& random) const {
    const bool long_run = plan_.steps >= std::min(2500, 4 * model_.n);
    const bool lively = long_run ? index > 0 && index % 4 != 2 : index % 8 == 7;
    if (model_.two_valued() && lively) return kLively;
    Style style = model_.two_valued() ? kSmooth : model_.few_valued() ? kLayered : kInterior;
    // A strong first spring leaves only the top eigenvectors, so such runs all end much alike.
    if (index > 0) style.first_spring *= 1 - (model_.few_valued() ? 0.35 : 0.8) * random.uniform();
    return style;
  }

  /// Bifurcation is the faster route to dense states, and annealing the safer one to the rest.
  Draft draft_run(int index, Random& random) {
    const Range& size = model_.collective.windows[kCount];
    const bool sparse =
        size.bounded() && std::min(size.high, model_.n - size.high) < model_.n / 6.0;
    std::optional<Draft> draft;
    const auto bifurcate_for = [&](double fraction) {
      const Style style = style_of(index, random);
      follow(fraction, [&](Schedule& plan) { draft = bifurcate(terrain_, style, plan, random); });
    };
    if (model_.interval) {
      bifurcate_for(size.bounded() ? 0.125 : 1);
      if (draft && size.bounded()) cool(*draft, 1, 0.75, random);
    } else if (model_.few_valued()) {
      // Among several non-zero values, the layers' count of the support can be wrong.
      const bool miscounts = size.bounded() && model_.values.size() > 3;
      if (!sparse && (miscounts ? index % 2 == 1 : index % 4 != 1)) bifurcate_for(1);
    } else if (!size.bounded()) {
      bifurcate_for(0.6);
      if (draft)
        cool(*draft, model_.values.size() < 16 ? 0.3 : 0.05, 2.0 / model_.values.size(), random);
    }
    if (draft) return *std::move(draft);
    Draft melted = {std::vector<double>(model_.n)};
    for (double& entry : melted.x) entry = model_.values[random.below(model_.values.size())];
    cool(melted, 1, sparse ? 1 : 0.5, random);  // a sparse state's sweeps are cheap
    return melted;
  }

  Candidate run_from_random(int index) {
    Random random(options_.seed, index);
    Candidate best = finish(draft_run(index, random));
    if (model_.collective.constrained() && !model_.interval && plan_.thorough) shake(best, random);
    return best;
  }

  /// With few sites, multipliers cannot single out every feasible state. Random kicks can.
  void shake(Candidate& best, Random& random) {
    constexpr int kMostSites = 64;
    for (std::int64_t kick = 0; model_.n <= kMostSites && kick < plan_.steps / 32; ++kick) {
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
    Draft draft = {best.x};
    cool(draft, 0.5, 0.25, random);
    Candidate warmed = finish(std::move(draft));
    return warmed.beats(best) ? warmed : best;
  }

  Candidate finish(Draft draft) {
    State state(model_, std::move(draft.x), monitor_);
    // A start may lie between the two ends to which a convex problem was reduced.
    for (int i = 0; i < model_.n; ++i) {
      if (model_.nearest(state.x()[i]) == state.x()[i]) continue;
      const bool up = state.consider(i, model_.high()).gain > state.consider(i, model_.low()).gain;
      state.move(i, up ? model_.high() : model_.low());
    }
    if (model_.interval) relax(terrain_, state, draft.multipliers, plan_.steps / 200, monitor_);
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
      if (!promising || best.x == x || model_.collective.violation(totals) > 0) continue;
      Candidate found = finish({x});
      if (found.beats(best)) runs.push_back(std::move(found));
    }
  }

  /// Only the best run on an interval is worth taking to full precision.
  void converge(Candidate& best) {
    if (!plan_.thorough) return;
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
  }

  const Model& model_;
  const Options& options_;
  Monitor& monitor_;
  Terrain terrain_;
  Plan plan_;
  double reading_time_;
  double deadline_;
  std::atomic<bool> hurried_ = false;
};

}  // namespace

Runs run_portfolio(const Model& model, const Options& options, Monitor& monitor) {
  return Portfolio(model, options, monitor).run_all();
}

}  // namespace pmle::search
