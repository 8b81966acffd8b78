#include "search/portfolio.hpp"

#include <atomic>
#include <cmath>

#include "common/parallel.hpp"
#include "search/plan.hpp"
#include "search/polish.hpp"

namespace pmle::search {
namespace {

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
  /// The share of a run that is enough to learn the size of the entries.
  static constexpr double kGlance = 0.125;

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
    const double share =
        std::max(options_.time_limit * std::min(fraction, 1.0) / turns, 10 * reading_time_);
    const double deadline = std::min(deadline_, monitor_.elapsed_seconds() + share);
    const auto steps = std::max<std::int64_t>(std::llround(fraction * plan_.steps), 3);
    Schedule schedule(steps, model_.n, deadline, monitor_);
    dynamics(schedule);
    if (schedule.hurried()) hurried_ = true;
  }

  void cool(Draft& draft, double heat, double fraction, Random& random) {
    const std::vector<double> values = model_.interval ? ladder(draft.x, 3, 3) : model_.values;
    follow(fraction,
           [&](Schedule& schedule) { anneal(terrain_, values, heat, schedule, random, draft); });
  }

  /// Zero and a few points of the space on each side of it. They reach to `stretch` times the
  /// typical entry that x would have on a support of the allowed size.
  [[nodiscard]] std::vector<double> ladder(std::span<const double> x, int rungs,
                                           double stretch) const {
    const Totals totals = model_.totals(x);
    const double support = std::min(size_.high, totals[kCount]);
    const double reach = support > 0 ? stretch * std::sqrt(totals[kNorm] / support) + 1e-9 : 1;
    std::vector<double> values = {0};
    for (const double end : {model_.nearest(-reach), model_.nearest(reach)}) {
      for (int rung = 1; end != 0 && rung <= rungs; ++rung) values.push_back(end * rung / rungs);
    }
    std::ranges::sort(values);
    return values.size() > 1 ? values : model_.values;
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

  /// Whether a support of this size is too small for bifurcation to resolve.
  [[nodiscard]] bool sparse(double support) const {
    return support < clip(24.0, model_.n / 8.0, model_.n / 3.0);
  }

  std::optional<Draft> bifurcated(double fraction, int index, Random& random) {
    std::optional<Draft> draft;
    const Style style = style_of(index, random);
    follow(fraction, [&](Schedule& plan) { draft = bifurcate(terrain_, style, plan, random); });
    return draft;
  }

  /// Bifurcation is the quick route to a dense state, and annealing the safer one.
  Draft dense_draft(int index, Random& random) {
    const double choices = static_cast<double>(model_.values.size());
    std::optional<Draft> draft;
    if (model_.interval) {
      draft = bifurcated(size_.bounded() ? kGlance : 1, index, random);
      if (draft && size_.bounded()) cool(*draft, 1, 0.75, random);
    } else if (model_.few_valued()) {
      // Among several non-zero values, the layers can miscount the support.
      const bool lopsided =
          size_.bounded() && (sparse(size_.high) || sparse(model_.n - size_.high));
      const bool anneals = size_.bounded() && choices > 3 ? index % 2 == 0 : index % 4 == 1;
      // More layers make a step dearer, but the landscape smoother.
      const double fraction = std::min(1.0, 2.5 / (choices - 1));
      if (!anneals && !lopsided) draft = bifurcated(fraction, index, random);
    } else if (!size_.bounded()) {
      draft = bifurcated(0.6, index, random);
      if (draft)
        cool(*draft, choices < 16 ? 0.3 : 0.05, 2 / choices, random);  // mends the rounding
    }
    if (draft) return *std::move(draft);
    Draft melted = {std::vector<double>(model_.n)};
    for (double& entry : melted.x) entry = model_.values[random.below(model_.values.size())];
    cool(melted, 1, sparse(size_.high) ? 1 : 0.5, random);
    return melted;
  }

  /// A search for a sparse state with entries about as large as those of `guide`.
  Draft sparse_draft(std::span<const double> guide, int index, Random& random) {
    constexpr double kExchanges = 8;  // cost about as much as one step of a bifurcation
    const bool whole = model_.few_valued() && (index % 4 < 2 || model_.values.size() <= 3);
    const std::vector<double> values =
        whole ? model_.values : ladder(guide, 1, 0.7 + 1.3 * random.uniform());
    Draft draft;
    follow(kExchanges, [&](Schedule& plan) { draft.x = exchange(terrain_, values, plan, random); });
    return draft;
  }

  Candidate run_from_random(int index) {
    constexpr int kSmallSupport = 40;  // up to which annealing never does better
    Random random(options_.seed, index);
    const auto windows = std::ranges::count_if(model_.collective.windows, &Range::bounded);
    if (sparse(size_.high) && windows == 1 && (index % 2 == 0 || size_.high <= kSmallSupport)) {
      const Draft empty = {std::vector<double>(model_.n)};
      const Draft guide =
          model_.few_valued() ? empty : bifurcated(kGlance, index, random).value_or(empty);
      return finish(sparse_draft(guide.x, index, random));
    }
    Candidate best = finish(dense_draft(index, random));
    if (windows == 0 && sparse(model_.totals(best.x)[kCount])) {
      Candidate other = finish(sparse_draft(best.x, index, random));
      if (other.beats(best)) best = std::move(other);
    }
    if (windows > 0 && !model_.interval && plan_.thorough) shake(best, random);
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
    if (model_.interval) relax(terrain_, state, draft.multipliers, plan_.relaxations, monitor_);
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
  Range size_ = model_.collective.windows[kCount];
  double reading_time_;
  double deadline_;
  std::atomic<bool> hurried_ = false;
};

}  // namespace

Runs run_portfolio(const Model& model, const Options& options, Monitor& monitor) {
  return Portfolio(model, options, monitor).run_all();
}

}  // namespace pmle::search
