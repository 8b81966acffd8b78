#include "search/portfolio.hpp"

#include <atomic>
#include <cmath>
#include <tuple>

#include "common/parallel.hpp"
#include "search/crossover.hpp"
#include "search/forests.hpp"
#include "search/heuristics.hpp"
#include "search/local_search.hpp"
#include "search/penalty.hpp"

namespace pmle::search {
namespace {

/// Whether going on from the best runs gains more than new runs do. It does where a few valleys
/// stand out, each with many local maxima.
bool continues(const Hamiltonian& hamiltonian) {
  return hamiltonian.two_valued() && !hamiltonian.couplings->sparse() &&
         !hamiltonian.terms.constrained() && hamiltonian.terms.penalty == 0;
}

/// The `count` best of the runs that were made, by falling value.
std::vector<Candidate*> leaders_of(std::span<Candidate> runs, std::size_t count) {
  std::vector<Candidate*> best;
  for (Candidate& run : runs) {
    if (!run.x.empty()) best.push_back(&run);
  }
  std::ranges::stable_sort(
      best, {}, [](const Candidate* run) { return std::pair(run->violation, -run->value); });
  best.resize(std::min(best.size(), count));
  return best;
}

void keep_if_best(Candidate found, std::vector<Candidate>& runs) {
  if (found.beats(best_of(runs))) runs.push_back(std::move(found));
}

/// Shares the runs among threads, finishes each in float64, and tries the states that none finds.
class Portfolio {
 public:
  Portfolio(const Hamiltonian& hamiltonian, const Options& options, Monitor& monitor)
      : hamiltonian_(hamiltonian),
        options_(options),
        monitor_(monitor),
        scales_(hamiltonian, options.tuning),
        budget_(options, hamiltonian.n, hamiltonian.couplings->sparse(), continues(hamiltonian)),
        heuristics_(scales_, budget_, options, monitor) {}

  Runs run_all() {
    const std::int64_t starts = std::ssize(options_.starts) / hamiltonian_.n;
    std::vector<Candidate> runs(starts + budget_.runs);
    std::optional<ForestSolution> solution =
        forests_ ? solve_forest(hamiltonian_, monitor_) : std::nullopt;
    if (solution && solution->optimal) {
      std::ranges::fill(runs, State(hamiltonian_, std::move(solution->x), monitor_).score());
      return {std::move(runs), false, true};
    }
    const bool small = static_cast<double>(budget_.steps) * budget_.runs * hamiltonian_.n < 1e5;
    const int threads = small ? 1 : options_.threads;
    const auto run = [&](std::int64_t task, int = 0) {
      if (task < starts) {
        runs[task] = run_from(given_start(task), ~task);
      } else if (task == 0 || heuristics_.has_time()) {
        runs[task] = run_from_random(static_cast<int>(task - starts));
      }
      count_run();
    };
    // Converging takes one thread as long as a few runs, so a few are kept back for the others.
    const int late =
        hamiltonian_.space.interval && budget_.runs <= 16 ? std::min(budget_.runs / 2, 4) : 0;
    const std::int64_t early = std::ssize(runs) - late;
    parallel_for(early, threads, monitor_, run);
    if (late > 0) {
      Candidate& leader = best_of(std::span(runs).first(early));
      parallel_for(late + 1, threads, monitor_, [&](std::int64_t task, int) {
        task == 0 ? converge(leader) : run(early + task - 1);
      });
    }
    continue_best(std::span(runs).subspan(starts), threads);
    if (!hamiltonian_.space.interval && budget_.reheats > 0)
      reheat_best(std::span(runs).subspan(starts), threads);
    std::erase_if(runs, [](const Candidate& run) { return run.x.empty(); });
    try_decimation(runs);
    try_constants(runs);
    try_hubs(runs);
    if (solution && budget_.runs > 0) keep_if_best(finish({std::move(solution->x)}), runs);
    if (forests_) recombine(runs);
    if (hamiltonian_.space.interval) {
      converge(best_of(runs));
    } else if (options_.final && !lone_) {
      Candidate& best = best_of(runs);
      best = finish({best.x, best.multipliers}, true);
    }
    return {std::move(runs), heuristics_.truncated() || monitor_.out_of_time()};
  }

 private:
  [[nodiscard]] std::vector<double> given_start(std::int64_t index) const {
    std::vector<double> x(hamiltonian_.n);
    std::ranges::transform(
        options_.starts.subspan(index * hamiltonian_.n, hamiltonian_.n), x.begin(),
        [&](double entry) { return std::ldexp(entry, -hamiltonian_.length_exponent); });
    return x;
  }

  Candidate run_from_random(int index) {
    constexpr int kSmallSupport = 64;  // up to which annealing never does better
    Random random(options_.seed, index);
    const auto windows = std::ranges::count_if(hamiltonian_.terms.windows, &Range::bounded);
    if (heuristics_.suits_tabu(size_.high) && windows == 1 &&
        (index % 2 == 0 || size_.high <= kSmallSupport)) {
      const Configuration pilot = heuristics_.pilot_run(index, random);
      return finish(heuristics_.tabu_run(pilot.x, index, random));
    }
    Candidate best = finish(heuristics_.dynamics_run(index, random));
    if (windows == 0 && heuristics_.suits_tabu(hamiltonian_.totals(best.x)[kCount])) {
      Candidate other = finish(heuristics_.tabu_run(best.x, index, random));
      if (other.beats(best)) best = std::move(other);
    }
    if ((windows > 0 || hamiltonian_.quartics || hamiltonian_.terms.penalty > 0) &&
        !hamiltonian_.space.interval && budget_.thorough)
      perturb(best, random);
    return best;
  }

  /// With few sites, the dynamics cannot single out every state that windows, a penalty or a
  /// quartic matrix favour. Random kicks can.
  void perturb(Candidate& best, Random& random) {
    constexpr int kMostSites = 64;
    const std::int64_t kicks = std::max<std::int64_t>(budget_.steps / 32, 8);
    for (std::int64_t kick = 0; hamiltonian_.n <= kMostSites && kick < kicks; ++kick) {
      if (monitor_.out_of_time()) return;
      Configuration configuration = {best.x};
      for (int site = 0; site < 4; ++site) {
        configuration.x[random.below(hamiltonian_.n)] =
            hamiltonian_.space.values[random.below(hamiltonian_.space.values.size())];
      }
      Candidate found = finish(std::move(configuration));
      if (found.beats(best)) best = std::move(found);
    }
  }

  /// Climbs from x, and then tries whether a little heat leads to a better state nearby.
  Candidate run_from(const std::vector<double>& x, std::uint64_t stream) {
    Candidate best = finish({x});
    if (hamiltonian_.space.interval) {
      Candidate unmoved = State(hamiltonian_, x, monitor_).score();
      return unmoved.beats(best) ? unmoved : best;
    }
    Random random(options_.seed, stream);
    reheat(best, random);
    return best;
  }

  void reheat(Candidate& best, Random& random) {
    Configuration configuration = {best.x, best.multipliers};
    heuristics_.cool(configuration, hamiltonian_.space.values, 0.5, 0.25, random);
    Candidate warmed = finish(std::move(configuration));
    if (forests_ && warmed.violation == 0) {
      State state(hamiltonian_, std::move(warmed.x), monitor_);
      cross(state, best.x);
      warmed = finish({state.x(), warmed.multipliers});
    }
    if (warmed.beats(best)) best = std::move(warmed);
  }

  /// Successive halving: each round continues the best runs, and their number falls geometrically.
  void continue_best(std::span<Candidate> runs, int threads) {
    constexpr double kFewest = 2;  // pairs of runs
    const double first = std::max(static_cast<double>(runs.size()) / 4, kFewest);
    for (int done = 0; !runs.empty() && done < budget_.continuations && heuristics_.has_time();) {
      const double pairs = first * std::pow(kFewest / first, 1.0 * done / budget_.continuations);
      const std::vector<Candidate*> best = leaders_of(runs, 2 * std::lround(pairs));
      if (best.empty()) return;
      parallel_for(std::ssize(best), threads, monitor_, [&](std::int64_t task, int) {
        if (!heuristics_.has_time()) return;
        Random random(options_.seed, 2 * budget_.runs + done + task);
        Candidate& run = *best[task];
        Candidate found = finish(heuristics_.continued_run({run.x, run.multipliers}, random));
        if (found.beats(run)) run = std::move(found);
        count_run();
      });
      done += static_cast<int>(best.size());
    }
  }

  void count_run() {
    const auto starts = std::ssize(options_.starts) / hamiltonian_.n;
    const auto planned = static_cast<double>(starts + budget_.runs + budget_.continuations);
    const double timed = monitor_.elapsed_seconds() / options_.time_limit;
    monitor_.set_progress(std::min(std::max(++done_ / planned, timed), 1.0));
  }

  /// A run often ends in the right valley but above its floor. Searching round the best few
  /// reaches it for far less than longer runs would.
  void reheat_best(std::span<Candidate> runs, int threads) {
    const std::vector<Candidate*> best = leaders_of(runs, (runs.size() + 12) / 16 * 2);
    parallel_for(std::ssize(best), threads, monitor_, [&](std::int64_t task, int) {
      Random random(options_.seed, budget_.runs + task);
      for (int round = 0; round < budget_.reheats && heuristics_.has_time(); ++round) {
        reheat(*best[task], random);
      }
    });
  }

  Candidate finish(Configuration configuration, bool best = false) {
    State state(hamiltonian_, std::move(configuration.x), monitor_);
    // A start may lie between the two ends to which a convex problem was reduced.
    for (int i = 0; i < hamiltonian_.n; ++i) {
      if (hamiltonian_.space.nearest(state.x()[i]) == state.x()[i]) continue;
      const bool up = state.consider(i, hamiltonian_.space.high()).gain >
                      state.consider(i, hamiltonian_.space.low()).gain;
      state.move(i, up ? hamiltonian_.space.high() : hamiltonian_.space.low());
    }
    if (hamiltonian_.space.interval) {
      const std::int64_t sweeps =
          budget_.relaxations + (configuration.coarse ? budget_.steps / 64 : 0);
      coordinate_ascent(scales_, state, configuration.multipliers, sweeps, monitor_);
    }
    const bool pairs = budget_.thorough || hamiltonian_.terms.constrained();
    // Under a penalty the best single moves say little about the best pair.
    local_search(state,
                 best || lone_ || hamiltonian_.terms.penalty > 0 ? Pairs::all
                 : pairs                                         ? Pairs::shortlist
                                                                 : Pairs::none,
                 monitor_);
    Candidate found = state.score();
    found.multipliers = configuration.multipliers;
    return found;
  }

  /// In a sparse graph, each run does best in some regions. This joins those, and climbs on.
  void recombine(std::vector<Candidate>& runs) {
    const std::vector<Candidate*> best = leaders_of(runs, runs.size());
    if (best.front()->violation > 0 || monitor_.out_of_time()) return;
    State state(hamiltonian_, best.front()->x, monitor_);
    for (std::size_t k = 1; k < best.size() && !monitor_.out_of_time(); ++k) {
      monitor_.poll();
      cross(state, best[k]->x);
    }
    Random random(options_.seed, ~std::uint64_t{0} / 4);
    climb_forests(state, budget_.forests, random, monitor_);
    if (state.x() != best.front()->x) keep_if_best(finish({state.x()}), runs);
  }

  /// On a chain or a band, the dynamics order distant stretches independently, and leave domain
  /// walls between them. Growing a single domain does not.
  void try_decimation(std::vector<Candidate>& runs) {
    const bool signs = hamiltonian_.space.low() < 0 && hamiltonian_.space.high() > 0;
    if (budget_.runs == 0 || !signs || size_.bounded() || !hamiltonian_.couplings->local() ||
        !heuristics_.has_time())
      return;
    keep_if_best(finish({decimate(hamiltonian_, monitor_)}), runs);
  }

  /// A convex term in the totals can hide the best state at a corner that no dynamics drifts to.
  void try_constants(std::vector<Candidate>& runs) {
    const Operator& couplings = *hamiltonian_.couplings;
    if (budget_.runs == 0 || (hamiltonian_.terms.trivial() && !hamiltonian_.space.penalised()))
      return;
    // A sparse matrix keeps a moderate mean, which a dense one has given to the terms in the
    // totals.
    double sum = 0;
    if (couplings.sparse()) {
      Field rows(couplings);
      rows.reset(std::vector(hamiltonian_.n, 1.0), monitor_);
      for (int i = 0; i < hamiltonian_.n; ++i) sum += rows[i];
    }
    for (const double value :
         {hamiltonian_.space.low(), hamiltonian_.space.nearest(0), hamiltonian_.space.high()}) {
      const std::vector<double> x(hamiltonian_.n, value);
      const Totals totals = hamiltonian_.totals(x);
      const double worth =
          hamiltonian_.terms.gain({}, totals, hamiltonian_.n * std::pow(value, 4)) +
          value * value * sum / 2 - hamiltonian_.space.total_cost(x);
      const Candidate& best = best_of(runs);
      const bool promising = best.violation > 0 || worth >= std::min(best.value, best.value / 4);
      const bool mendable = budget_.thorough && worth > 0 && !size_.bounded();
      if (!promising || best.x == x) continue;
      if (hamiltonian_.terms.violation(totals) > 0 && !mendable) continue;
      keep_if_best(finish({x}), runs);
    }
  }

  /// The quartic term does not hold back one large entry among small ones. Such a star is worth at
  /// most its hub's field term plus (row norm)^2 / (4 quartic), and no dynamics drifts to it.
  void try_hubs(std::vector<Candidate>& runs) {
    const double quartic = hamiltonian_.terms.quartic;
    if (quartic <= 0 || hamiltonian_.two_valued() || size_.high < 1) return;
    std::vector<std::tuple<double, int, double>> hubs;
    for (int i = 0; i < hamiltonian_.n; ++i) {
      const double spokes = std::pow(hamiltonian_.couplings->row_norms()[i], 2) / (4 * quartic);
      for (const double end : {hamiltonian_.space.low(), hamiltonian_.space.high()}) {
        if (std::abs(end) < 2 * scales_.amplitude) continue;
        hubs.emplace_back(
            end * (hamiltonian_.field[i] + hamiltonian_.terms.ridge * end / 2) + spokes, i, end);
      }
    }
    const auto tried = hubs.begin() + std::min<std::size_t>(hubs.size(), budget_.runs);
    std::ranges::partial_sort(hubs, tried, std::greater());
    hubs.erase(tried, hubs.end());
    for (const auto& [worth, site, end] : hubs) {
      if (worth < 0.75 * best_of(runs).value || monitor_.out_of_time()) return;
      std::vector<double> x(hamiltonian_.n, hamiltonian_.space.nearest(0));
      x[site] = end;
      keep_if_best(finish({x}), runs);
    }
  }

  /// Only the best run on an interval is worth taking to full precision.
  void converge(Candidate& best) {
    if (!budget_.thorough || best.converged) return;
    constexpr int kRounds = 4;
    State state(hamiltonian_, best.x, monitor_);
    Totals multipliers = best.multipliers;
    for (int round = 0; round < kRounds; ++round) {
      coordinate_ascent(scales_, state, multipliers,
                        std::min<std::int64_t>(budget_.steps, 1e6) + 300, monitor_);
      const std::vector<double> relaxed = state.x();
      local_search(state, Pairs::shortlist, monitor_);
      Candidate found = state.score();
      if (found.beats(best)) best = std::move(found);
      if (state.x() == relaxed) break;
    }
    best.converged = true;
  }

  const Hamiltonian& hamiltonian_;
  const Options& options_;
  Monitor& monitor_;
  SiteScales scales_;
  Budget budget_;
  Heuristics heuristics_;
  std::atomic<int> done_ = 0;
  Range size_ = hamiltonian_.terms.windows[kCount];
  bool forests_ = options_.final && suits_forests(hamiltonian_);
  // A lone run is known to be the best, so it is finished as such at once.
  bool lone_ = options_.final && budget_.runs == 1 && !hamiltonian_.space.interval;
};

}  // namespace

Runs run_portfolio(const Objective& objective, const Hamiltonian& hamiltonian,
                   const Options& options, Monitor& monitor) {
  const bool seen = options.final && shows_penalty(*hamiltonian.couplings);
  const std::unique_ptr<Hamiltonian> softened =
      seen ? without_penalty(objective, hamiltonian, options.threads, monitor) : nullptr;
  Runs runs = Portfolio(softened ? *softened : hamiltonian, options, monitor).run_all();
  if (seen) runs.penalties = softened ? Penalties::lifted : Penalties::left;
  if (softened) {
    for (Candidate& end : runs.ends) end = State(hamiltonian, std::move(end.x), monitor).score();
  }
  return runs;
}

}  // namespace pmle::search
