#include "search/search.hpp"

#include <cmath>
#include <stdexcept>

#include "search/exact.hpp"
#include "search/portfolio.hpp"

namespace pmle::search {
namespace {

Result in_callers_units(const Hamiltonian& hamiltonian, const Candidate& best,
                        const std::vector<Candidate>& runs, Status status) {
  if (best.violation > 0) {
    throw std::invalid_argument(
        status == Status::optimal
            ? "no x in the space meets the windows and the size"
            : "the search found no x that meets the windows and the size; widen the windows");
  }
  Result result;
  const double unit = std::ldexp(0.5, hamiltonian.length_exponent);
  const auto append = [&](const Candidate& run, std::vector<double>& states) {
    for (const double entry : run.x) states.push_back(entry * unit * 2);
    return run.violation > 0 ? Range().low
                             : std::ldexp(run.value, hamiltonian.value_exponent) + 0.0;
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

Result maximize(const Objective& objective, const Options& options, Monitor& monitor) {
  const Hamiltonian hamiltonian(objective, options.threads, monitor);
  if (hamiltonian.space.values.size() == 1) {
    const Candidate only =
        State(hamiltonian, std::vector(hamiltonian.n, hamiltonian.space.low()), monitor).score();
    return in_callers_units(hamiltonian, only, {only}, Status::optimal);
  }
  auto [runs, truncated] = run_portfolio(hamiltonian, options, monitor);
  Candidate best = best_of(runs);
  Status status = truncated ? Status::time_limit : Status::heuristic;
  // Narrow windows can hide the few feasible states of a small problem from any heuristic.
  const double bits = objective.space.interval
                          ? Range().high
                          : hamiltonian.n * std::log2(objective.space.values.size());
  const bool hidden = best.violation > 0 && bits <= 32;
  // On a tiny problem the proof costs less than the runs did.
  const bool tiny = bits <= 16 && options.effort >= 1 && !options.restarts;
  if (options.exact || hidden || tiny) {
    status =
        prove(hamiltonian, best, options.threads, monitor) ? Status::optimal : Status::time_limit;
  }
  return in_callers_units(hamiltonian, best, runs, status);
}

double value_at(const Objective& objective, std::span<const double> x, Monitor& monitor) {
  const Hamiltonian hamiltonian(objective, 1, monitor);
  std::vector<double> scaled(x.begin(), x.end());
  for (double& entry : scaled) entry = std::ldexp(entry, -hamiltonian.length_exponent);
  return std::ldexp(State(hamiltonian, scaled, monitor).score().value, hamiltonian.value_exponent);
}

}  // namespace pmle::search
