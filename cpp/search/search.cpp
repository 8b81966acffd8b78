#include "search/search.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <stdexcept>

#include "common/parallel.hpp"
#include "search/exact.hpp"
#include "search/polish.hpp"
#include "search/tune.hpp"

namespace pmle::search {
namespace {

/// How the effort is spent: on one run until that is long enough, and then on more and longer ones.
struct Plan {
  Plan(const Options& options, int n) {
    constexpr double kSteps = 1000;   // of a run at the default effort
    constexpr double kMostRuns = 4096;
    // Small problems are cheap, and their users expect the very best state.
    const double default_runs = clip(std::round(1024.0 / n), 4.0, 16.0) * 2;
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
        // Scoring a state takes less time than the reading of the matrix did.
        deadline_(0.95 * options.time_limit - monitor.elapsed_seconds()) {}

  /// The runs from the caller's starts, then those from random states.
  std::vector<Candidate> run_all() {
    const std::int64_t starts = std::ssize(options_.starts) / model_.n;
    std::vector<Candidate> runs(starts + plan_.runs);
    std::atomic<int> done = 0;
    const bool small = static_cast<double>(plan_.steps) * plan_.runs * model_.n < 1e5;
    parallel_for(std::ssize(runs), small ? 1 : options_.threads, monitor_, [&](std::int64_t task, int) {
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
    return runs;
  }

  [[nodiscard]] bool hurried() const { return hurried_ || monitor_.out_of_time(); }

  static Candidate& best_of(std::vector<Candidate>& runs) {
    return *std::ranges::min_element(runs, &Candidate::beats);
  }

 private:
  [[nodiscard]] std::vector<double> given_start(std::int64_t index) const {
    std::vector<double> x(model_.n);
    std::ranges::transform(options_.starts.subspan(index * model_.n, model_.n), x.begin(),
                           [&](double entry) { return std::ldexp(entry, -model_.length_exponent); });
    return x;
  }

  template <class Dynamics>
  void follow(double steps, const Dynamics& dynamics) {
    Schedule schedule(std::max<std::int64_t>(std::llround(steps), 3), model_.n, deadline_, monitor_);
    dynamics(schedule);
    if (schedule.hurried()) hurried_ = true;
  }

  void cool(std::vector<double>& x, double heat, double steps, Random& random) {
    const std::vector<double> values = model_.interval ? ladder(x) : model_.values;
    follow(steps, [&](Schedule& schedule) { anneal(terrain_, values, heat, schedule, random, x); });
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

  Candidate run_from_random(int index) {
    Random random(options_.seed, index);
    const double steps = static_cast<double>(plan_.steps);
    const bool sized = model_.collective.windows[kCount].bounded();
    int kind = TUNE(KIND, -1);
    if (kind < 0) {
      if (model_.two_valued()) kind = index % 4 == 1 ? 1 : 0;
      else if (model_.interval) kind = sized ? 3 : 0;
      else kind = model_.values.size() > 4 && !sized ? (index % 4 == 1 ? 1 : 2) : 1;
    }
    std::vector<double> x(model_.n);
    if (kind == 1) {
      for (double& entry : x) entry = model_.values[random.below(model_.values.size())];
      cool(x, 1, steps * TUNE(SWEEPS, 0.5), random);
    } else {
      follow(kind == 0 ? steps : steps / 2, [&](Schedule& schedule) {
        x = bifurcate(terrain_, TUNE(LEVELS, 5), schedule, random);
      });
      if (kind == 2) cool(x, TUNE(HEAT, 0.4), steps / 4, random);
      if (kind == 3) cool(x, 1, steps / 2, random);
    }
    return finish(std::move(x));
  }

  /// Climbs from x, and then tries whether a little heat leads to a better state nearby.
  Candidate run_from(std::vector<double> x, std::uint64_t stream) {
    Candidate best = finish(x);
    if (model_.interval) {
      Candidate unmoved = State(model_, x, monitor_).score();
      return unmoved.beats(best) ? unmoved : best;
    }
    Random random(options_.seed, stream);
    x = best.x;
    cool(x, 0.5, static_cast<double>(plan_.steps) / 4, random);
    Candidate warmed = finish(std::move(x));
    return warmed.beats(best) ? warmed : best;
  }

  Candidate finish(std::vector<double> x) {
    State state(model_, std::move(x), monitor_);
    // A start may lie between the two ends to which a convex problem was reduced.
    for (int i = 0; i < model_.n; ++i) {
      if (model_.nearest(state.x()[i]) == state.x()[i]) continue;
      const bool up = state.consider(i, model_.high()).gain > state.consider(i, model_.low()).gain;
      state.move(i, up ? model_.high() : model_.low());
    }
    if (model_.interval) relax(terrain_, state, plan_.steps / TUNE(RELAX, 200), monitor_);
    climb(state, plan_.thorough || !model_.collective.trivial(), monitor_);
    return state.score();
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
      Candidate found = finish(x);
      if (found.beats(best)) runs.push_back(std::move(found));
    }
  }

  /// Only the best run on an interval is worth taking to full precision.
  void converge(Candidate& best) {
    if (!plan_.thorough) return;
    constexpr int kRounds = 4;
    State state(model_, best.x, monitor_);
    for (int round = 0; round < kRounds; ++round) {
      relax(terrain_, state, std::min<std::int64_t>(plan_.steps, 1e6) + 300, monitor_);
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
  double deadline_;
  std::atomic<bool> hurried_ = false;
};

Result in_callers_units(const Model& model, const Candidate& best,
                        const std::vector<Candidate>& runs, Status status) {
  if (best.violation > 0) {
    throw std::invalid_argument(
        status == Status::optimal
            ? "no x in the space meets the windows and the size"
            : "the search found no x that meets the windows and the size; widen the windows");
  }
  Result result;
  const double unit = std::ldexp(0.5, model.length_exponent);
  const auto append = [&](const Candidate& run, std::vector<double>& states) {
    for (const double entry : run.x) states.push_back(entry * unit * 2);
    return run.violation > 0 ? Range().low : std::ldexp(run.value, model.value_exponent) + 0.0;
  };
  result.status = status;
  result.value = append(best, result.x);
  if (!std::isfinite(result.value)) {
    throw std::overflow_error("the maximum is too large for float64; scale the problem down");
  }
  for (const Candidate& run : runs) {
    result.restart_values.push_back(append(run, result.restart_states));
  }
  return result;
}

}  // namespace

Result maximize(const Problem& problem, const Options& options, Monitor& monitor) {
  const Model model(problem, options.threads, monitor);
  if (model.values.size() == 1) {
    const Candidate only = State(model, std::vector(model.n, model.low()), monitor).score();
    return in_callers_units(model, only, {only}, Status::optimal);
  }
  Portfolio portfolio(model, options, monitor);
  std::vector<Candidate> runs = portfolio.run_all();
  Candidate best = Portfolio::best_of(runs);
  Status status = portfolio.hurried() ? Status::time_limit : Status::heuristic;
  if (options.exact) {
    status = prove(model, best, options.threads, monitor) ? Status::optimal : Status::time_limit;
  }
  return in_callers_units(model, best, runs, status);
}

}  // namespace pmle::search
