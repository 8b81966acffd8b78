#include "search/search.hpp"

#include <cmath>
#include <stdexcept>

#include "search/exact.hpp"
#include "search/portfolio.hpp"

namespace pmle::search {
namespace {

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
  auto [runs, hurried] = run_portfolio(model, options, monitor);
  Candidate best = best_of(runs);
  Status status = hurried ? Status::time_limit : Status::heuristic;
  // Narrow windows can hide the few feasible states of a small problem from any heuristic.
  const double bits = problem.interval ? Range().high : model.n * std::log2(problem.values.size());
  const bool hidden = best.violation > 0 && bits <= 32;
  // On a tiny problem the proof costs less than the runs did.
  const bool tiny = bits <= 16 && options.effort >= 1 && !options.restarts;
  if (options.exact || hidden || tiny) {
    status = prove(model, best, options.threads, monitor) ? Status::optimal : Status::time_limit;
  }
  return in_callers_units(model, best, runs, status);
}

}  // namespace pmle::search
