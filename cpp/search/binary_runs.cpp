#include "search/binary_runs.hpp"

#include <atomic>
#include <cmath>

#include "common/parallel.hpp"
#include "search/flips.hpp"
#include "search/renormalisation.hpp"

namespace pmle::search {
namespace {

constexpr double kDefaultRuns = 4;

/// Few long runs do better than many short ones, since each is many replicas already.
int run_count(double effort, int n) {
  const double most = clip(0x1p24 / n, kDefaultRuns, 1.0 * Population::kMost);
  const double wanted = kDefaultRuns * std::min(effort, std::pow(effort, 0.4));
  const auto count = static_cast<int>(clip(wanted, 1.0, most));
  return count > 2 ? count - count % 2 : count;
}

/// When a run that starts now must end, if `left` of them share the time until `deadline`.
double share_of_time(double deadline, std::int64_t left, int threads, const Monitor& monitor) {
  const double now = monitor.elapsed_seconds();
  return now + (deadline - now) / std::ceil(static_cast<double>(left) / threads);
}

Candidate scored(Flips& flips) {
  const double value = flips.value();
  return {flips.x(), value, value, 0};
}

class SparseRuns {
 public:
  SparseRuns(const BinaryQuadratic& problem, const Options& options, Monitor& monitor)
      : problem_(problem),
        options_(options),
        monitor_(monitor),
        n_(problem.matrix.n),
        starts_(std::ssize(options.starts) / n_),
        levels_(problem.spin_graph(), options.tuning, monitor),
        preparing_time_(monitor.elapsed_seconds()),
        // Finishing takes less time than preparing did.
        deadline_(0.97 * options.time_limit - preparing_time_) {}

  Runs run_all() {
    constexpr double kSteps = 400;  // of a run at the default effort
    const int count = run_count(options_.effort, n_);
    const std::int64_t tasks = starts_ + options_.restarts.value_or(count);
    if (levels_.solved()) return {std::vector(tasks, finish({})), false, true};
    // A long row gives a steadier field, so it needs fewer steps.
    const double degree = 2.0 * static_cast<double>(problem_.edges.size()) / n_;
    // On a large graph, the last thousandth of the value is far below a fit's statistical error.
    const double share = options_.final ? 1 : clip(1e4 / n_, 0.2, 1.0);
    const double work =
        share * options_.effort * kDefaultRuns * kSteps * std::min(1.0, 64 / degree);
    steps_ = static_cast<std::int64_t>(clip(work / count, 4.0, 1e15));

    std::vector<Candidate> ends(tasks);
    std::vector<Spins> cores(tasks);
    std::atomic<int> done = 0;
    const bool small = work * static_cast<double>(problem_.edges.size()) < 1e5 && tasks <= count;
    const int threads = small ? 1 : options_.threads;
    parallel_for(tasks, threads, monitor_, [&](std::int64_t task, int) {
      if (task >= std::max<std::int64_t>(starts_, 1) && monitor_.elapsed_seconds() >= deadline_) {
        truncated_ = true;
        return;
      }
      // Under a time limit, the first few runs get all of it.
      constexpr std::int64_t kTimedRuns = 8;
      const std::int64_t timed = std::min(tasks, std::max<std::int64_t>(kTimedRuns, threads));
      const double end = share_of_time(tasks > 1 ? 0.97 * deadline_ : deadline_,
                                       std::max<std::int64_t>(timed - task, 1), threads, monitor_);
      const double least = std::min(deadline_, monitor_.elapsed_seconds() + 20 * preparing_time_);
      cores[task] = run(task, std::max(end, least));
      ends[task] = finish(cores[task]);
      monitor_.set_progress(
          std::max(static_cast<double>(++done) / static_cast<double>(tasks),
                   std::min(monitor_.elapsed_seconds() / options_.time_limit, 1.0)));
    });
    recombine(cores, ends);
    std::erase_if(ends, [](const Candidate& end) { return end.x.empty(); });
    return {std::move(ends), truncated_ || monitor_.out_of_time()};
  }

 private:
  Spins run(std::int64_t task, double deadline) {
    constexpr double kNear = 0.3;
    const auto stream = static_cast<std::uint64_t>(task < starts_ ? ~task : task - starts_);
    RunContext context = {steps_, deadline, Random(options_.seed, stream), monitor_};
    Spins core;
    if (task < starts_) {
      const std::span<const double> start = options_.starts.subspan(task * n_, n_);
      const Flips rounded(problem_, {start.begin(), start.end()}, monitor_);
      Spins spins(n_);
      for (int i = 0; i < n_; ++i) spins[i] = static_cast<int>(rounded.x()[i] == problem_.low);
      const Spins incumbent = levels_.reduction().restrict(spins);
      core = levels_.run(context, &incumbent, kNear);
    } else {
      core = levels_.run(context);
    }
    if (context.truncated) truncated_ = true;
    return core;
  }

  /// Adds the recombination of the best ends, if it beats them.
  void recombine(std::span<const Spins> cores, std::vector<Candidate>& ends) {
    std::vector<const Spins*> best;
    for (const Spins& core : cores) {
      if (!core.empty()) best.push_back(&core);
    }
    if (best.size() < 2) return;
    std::ranges::stable_sort(best, std::greater(),
                             [&](const Spins* core) { return ends[core - cores.data()].value; });
    best.resize(std::min<std::size_t>(best.size(), Population::kMost));
    // This is one thread's work, so it is kept short.
    RunContext context = {clip<std::int64_t>(steps_ / 16, 4, 1000), deadline_,
                          Random(options_.seed, cores.size()), monitor_};
    Candidate found = finish(levels_.recombine(Population(best), context));
    if (context.truncated) truncated_ = true;
    if (found.beats(best_of(ends))) ends.push_back(std::move(found));
  }

  [[nodiscard]] Candidate finish(const Spins& core) const {
    const Spins spins = levels_.reduction().expand(core);
    const std::array<double, 2> values = {problem_.high, problem_.low};
    std::vector<double> x = large_vector<double>(n_);
    for (int i = 0; i < n_; ++i) x[i] = values[spins[i]];
    Flips flips(problem_, std::move(x), monitor_);
    flips.climb();
    return scored(flips);
  }

  const BinaryQuadratic& problem_;
  const Options& options_;
  Monitor& monitor_;
  int n_;
  std::int64_t starts_;
  Renormalisation levels_;
  double preparing_time_, deadline_;
  std::int64_t steps_ = 0;
  std::atomic<bool> truncated_ = false;
};

}  // namespace

Runs run_sparse(const BinaryQuadratic& problem, const Options& options, Monitor& monitor) {
  return SparseRuns(problem, options, monitor).run_all();
}

bool has_penalties(const BinaryQuadratic& problem, Monitor& monitor) {
  Flips flips(problem, std::vector(problem.field.size(), problem.low), monitor);
  return flips.behind_barriers();
}

void anneal_chains(const BinaryQuadratic& problem, const Options& options, Monitor& monitor,
                   Runs& runs) {
  // At the default effort a run starts so many chains from each site, or reads so many entries.
  constexpr double kSweeps = 100, kLeastEntries = 1e6;
  const int n = problem.matrix.n, count = run_count(options.effort, n);
  const double row = static_cast<double>(problem.matrix.stored()) / n + 16;
  const double sweeps = std::max(kSweeps * std::min(1.0, 256 / row), kLeastEntries / (row * n));
  const auto steps =
      static_cast<std::int64_t>(clip(options.effort * kDefaultRuns * sweeps / count, 2.0, 1e15));
  const std::vector<double> start = best_of(runs.ends).x;
  std::vector<Candidate> ends(count);
  std::atomic<bool> truncated = false;
  parallel_for(count, options.threads, monitor, [&](std::int64_t task, int) {
    if (monitor.out_of_time()) return;
    Flips flips(problem, start, monitor);
    Random random(options.seed, ~std::uint64_t{0} / 2 + task);
    Schedule schedule(
        steps, static_cast<int>(std::min(row * n, 1e9)),
        share_of_time(0.95 * options.time_limit, count - task, options.threads, monitor), monitor);
    flips.anneal(schedule, random);
    flips.climb();
    ends[task] = scored(flips);
    if (schedule.truncated()) truncated = true;
  });
  runs.truncated = runs.truncated || truncated || monitor.out_of_time();
  if (best_of(ends).beats(best_of(runs.ends))) runs.ends.push_back(std::move(best_of(ends)));
}

}  // namespace pmle::search
