#include "tensor/search.hpp"

#include <atomic>
#include <cmath>
#include <optional>

#include "common/parallel.hpp"
#include "tensor/density_tree.hpp"
#include "tensor/share_tree.hpp"
#include "tensor/tabu.hpp"

namespace pmle::tensor {
namespace {

struct OutOfTime : std::exception {};

/// For making a table, which is of no use half made: throws OutOfTime once `monitor` is past its
/// limit. It first looks after a tenth of a second, so that small tables are always made.
Monitor impatient(Monitor& monitor) {
  return Monitor([&monitor](double) {
    monitor.poll();
    if (monitor.out_of_time()) throw OutOfTime();
    return true;
  });
}

/// The two trees and the heuristic take turns on one incumbent, until either tree is exhausted.
/// The clock decides only who works when, and never which choice is proven best.
class Portfolio {
 public:
  Portfolio(const Problem& problem, Incumbent& incumbent, const SearchOptions& options,
            Monitor& monitor)
      : incumbent_(incumbent),
        options_(options),
        monitor_(monitor),
        first_score_(incumbent.score()),
        links_(problem, preparation_),
        tabu_(links_, options.seed, preparation_),
        by_density_(density_tree(links_, incumbent)) {}

  SearchResult run() {
    const double start = monitor_.elapsed_seconds();
    // Sorting the shares costs about this much, which an easy problem should not have to pay.
    const double shares_cost =
        5e-9 * static_cast<double>(links_.problem().subsets().size()) + 1e-5 * links_.problem().p();
    double next_forecast = kFirstForecast;
    int verdicts = 0;
    for (; runs_ < kOpeningRuns; ++runs_) tabu_.run(runs_, incumbent_, monitor_);
    for (double spell = kShortestSpell; !decided(); spell = std::min(2 * spell, kLongestSpell)) {
      const double spent = monitor_.elapsed_seconds() - start;
      if (!shares_ && (spent > shares_cost || monitor_.out_of_time())) start_share_tree();
      if (monitor_.out_of_time()) break;
      if (shares_ && spent > next_forecast) {
        forecast(spent);
        if (spent > kEarliestRefusal && ++verdicts <= kRefusalChances &&
            finish_ > options_.patience) {
          throw TooLong(finish_);
        }
        next_forecast = 2 * spent;
      }
      monitor_.set_progress(std::max(spent / finish_, spent / options_.time_limit));
      take_turns(spell, spell > kShortestSpell ? options_.threads : 1);
    }
    return {proven() ? incumbent_.score() : std::max(bound_, incumbent_.score()), proven()};
  }

 private:
  static constexpr Index kOpeningRuns = 2;
  static constexpr double kShortestSpell = 0.0005;  // seconds, as are the next three
  static constexpr double kLongestSpell = 0.032;
  static constexpr double kFirstForecast = 0.15;
  static constexpr double kEarliestRefusal = 0.5;
  static constexpr int kRefusalChances = 3;       // later, too much work would be thrown away
  static constexpr double kMinorTurn = 1.0 / 16;  // of a spell

  [[nodiscard]] bool proven() const {
    return by_density_.exhausted() || (by_shares_ && by_shares_->exhausted());
  }
  [[nodiscard]] bool decided() const {
    return proven() || (options_.stop_when_beaten && incumbent_.score() > first_score_);
  }

  void start_share_tree() {
    Monitor preparation = impatient(monitor_);
    const Shares& shares = shares_.emplace(links_.problem(), preparation);
    bound_ = shares.bound();
    by_shares_.emplace(share_tree(shares, incumbent_)).advance(kShortestSpell, 1, monitor_);
  }

  void forecast(double spent) {
    const double by_density = by_density_.forecast_seconds(monitor_);
    const double by_shares = by_shares_ ? by_shares_->forecast_seconds(monitor_) : by_density;
    shares_lead_ = by_shares < by_density;
    finish_ = spent + std::min(by_density, by_shares);
    distant_ = finish_ > 100 * spent;
    hopeless_ = finish_ > 10 * options_.time_limit;
  }

  void take_turns(double spell, int threads) {
    const auto turn = [&](bool major) {
      const double left = options_.time_limit - monitor_.elapsed_seconds();
      return std::min(major ? spell : kMinorTurn * spell, left);
    };
    by_density_.advance(turn(!hopeless_ && !shares_lead_), threads, monitor_);
    if (decided()) return;
    // Early on a better incumbent is worth most, since it prunes all that follows.
    restart(turn(distant_ || hopeless_ || spell < kLongestSpell / 8), threads);
    if (!by_shares_ || decided()) return;
    by_shares_->advance(turn(!hopeless_ && shares_lead_), threads, monitor_);
    if ((distant_ || std::isfinite(options_.time_limit)) && !decided()) {
      probe(turn(distant_ || hopeless_), threads);
    }
  }

  void restart(double seconds, int threads) {
    // A run cannot be paused, so time that it overdraws comes off the next turns.
    const double start = monitor_.elapsed_seconds();
    tabu_credit_ += seconds;
    if (tabu_credit_ <= 0) return;
    parallel_for(threads, threads, monitor_, [&](Index, int) {
      while (monitor_.elapsed_seconds() < start + tabu_credit_)
        tabu_.run(runs_++, incumbent_, monitor_);
    });
    tabu_credit_ -= monitor_.elapsed_seconds() - start;
  }

  /// A density tree with a goal above the incumbent is small. Exhausting it either lowers the bound
  /// or finds a choice that stands far out, such as a signal that the heuristic has missed.
  void probe(double seconds, int threads) {
    constexpr Index kStepsPerGap = 12;
    const double deadline = monitor_.elapsed_seconds() + seconds;
    while (bound_ - incumbent_.score() >= kStepsPerGap && monitor_.elapsed_seconds() < deadline) {
      if (!probe_) {
        goal_ = bound_ - (bound_ - incumbent_.score()) / kStepsPerGap;
        probe_.emplace(density_tree(links_, incumbent_, goal_));
      }
      probe_->advance((deadline - monitor_.elapsed_seconds()) / 2, threads, monitor_);
      if (!probe_->exhausted()) continue;
      bound_ = goal_;
      probe_.reset();
    }
  }

  Incumbent& incumbent_;
  const SearchOptions& options_;
  Monitor& monitor_;
  Monitor preparation_ = impatient(monitor_);
  Index first_score_;
  Links links_;
  Tabu tabu_;
  std::atomic<Index> runs_ = 0;
  double tabu_credit_ = 0;
  Frontier by_density_;
  std::optional<Shares> shares_;
  std::optional<Frontier> by_shares_;
  std::optional<Frontier> probe_;
  Index goal_ = 0;
  Index bound_ = 0;
  double finish_ = Monitor::kNoLimit;  // the forecast length of the whole search, in seconds
  bool shares_lead_ = false;
  bool distant_ = false;   // so far off that a better incumbent is the best hope
  bool hopeless_ = false;  // of finishing within the time limit
};

/// Returns a bound on every score.
Index run_heuristic(const Problem& problem, Incumbent& incumbent, const SearchOptions& options,
                    Monitor& monitor) {
  constexpr Index kBatch = 4096;  // between looks at the time limit for all threads
  Monitor preparation = impatient(monitor);
  const Links links(problem, preparation);
  const Tabu tabu(links, options.seed, preparation);
  for (Index first = 0; first < options.runs && (first == 0 || !monitor.out_of_time());
       first += kBatch) {
    parallel_for(
        std::min(kBatch, options.runs - first), options.threads, monitor, [&](Index i, int) {
          if (first + i > 0 && monitor.out_of_time()) return;
          tabu.run(first + i, incumbent, monitor);
          monitor.set_progress(static_cast<double>(first + i) / static_cast<double>(options.runs));
        });
  }
  incumbent.offer(polished(problem, incumbent.choice(), monitor));
  Monitor bounding = impatient(monitor);
  return Shares(problem, bounding).bound();
}

}  // namespace

SearchResult search(const Problem& problem, Incumbent& incumbent, const SearchOptions& options,
                    Monitor& monitor) {
  if (problem.order() < 2) {
    if (problem.k() == 1) {
      // The best vertices are those whose weight was shifted to 0.
      const auto singles = problem.subsets().layer(problem.weights(), 1);
      for (int vertex = 0; vertex < problem.p(); ++vertex) {
        if (singles[vertex] == 0) incumbent.offer({&vertex, 1});
      }
    }
    return {incumbent.score(), options.exact};
  }
  try {
    if (options.exact) return Portfolio(problem, incumbent, options, monitor).run();
    return {run_heuristic(problem, incumbent, options, monitor), false};
  } catch (const OutOfTime&) {
    incumbent.offer(grown(problem, heaviest_set(problem), monitor));
    return {0, false};  // no score is above 0
  }
}

Maximum maximize(const Weights& weights, const SearchOptions& options, Monitor& monitor,
                 double margin) {
  Maximum best{Problem(weights, monitor), consecutive(0, weights.k), {}};
  const auto refined = [&] {
    const double floor = best.problem.floor_for(weights.total(best.support), margin);
    if (!best.problem.is_coarse_for(floor)) return false;
    best.problem = Problem(weights, monitor, floor);
    return true;
  };
  const auto improve = [&](const SearchOptions& how) {
    Incumbent incumbent(best.problem, best.problem.translate(best.support));
    best.result = search(best.problem, incumbent, how, monitor);
    best.support = best.problem.translate(incumbent.choice());
  };
  // If a support of value 0 would allow a higher floor, find a fair one before the real search.
  if (best.problem.is_coarse_for(best.problem.floor_for(0, margin))) {
    do improve({.exact = false, .runs = 16});
    while (refined());
  }
  do improve(options);
  while (refined());
  return best;
}

}  // namespace pmle::tensor
