#include "search/search.hpp"

#include <cmath>
#include <stdexcept>

#include "search/binary_runs.hpp"
#include "search/exact.hpp"

namespace pmle::search {
namespace {

/// The logarithm of the number of states.
double bits_of(const Objective& objective) {
  const Space& space = objective.space;
  return space.interval ? Range().high
                        : objective.couplings.matrix.n * std::log2(space.values.size());
}

/// On a tiny problem the proof costs less than the runs do.
bool wants_proof(const Objective& objective, const Options& options) {
  return options.exact || (bits_of(objective) <= 16 && options.effort >= 1 && !options.restarts);
}

void to_callers_units(const Hamiltonian& hamiltonian, Candidate& run) {
  const double unit = std::ldexp(0.5, hamiltonian.length_exponent);
  for (double& entry : run.x) entry = entry * unit * 2;
  run.value = std::ldexp(run.value, hamiltonian.value_exponent) + hamiltonian.constant;
  run.bulk = std::ldexp(run.bulk, hamiltonian.value_exponent) + hamiltonian.constant;
}

/// The search for any objective, in the caller's units.
Runs run_general(const Objective& objective, const Options& options, Monitor& monitor) {
  const Hamiltonian hamiltonian(objective, options.threads, monitor);
  Runs runs;
  if (hamiltonian.space.values.size() == 1) {
    const std::vector<double> only(hamiltonian.n, hamiltonian.space.low());
    runs = {{State(hamiltonian, only, monitor).score()}, false, true};
  } else {
    runs = run_portfolio(objective, hamiltonian, options, monitor);
    Candidate best = best_of(runs.ends);
    // Narrow windows can hide the few feasible states of a small problem from any heuristic.
    if (wants_proof(objective, options) || (best.violation > 0 && bits_of(objective) <= 32)) {
      runs.optimal = prove(hamiltonian, best, options.threads, monitor);
      runs.truncated = !runs.optimal;
      if (best.beats(best_of(runs.ends))) runs.proven = std::move(best);
    }
  }
  for (Candidate& end : runs.ends) to_callers_units(hamiltonian, end);
  if (runs.proven) to_callers_units(hamiltonian, *runs.proven);
  return runs;
}

Result result_of(Runs runs) {
  const Candidate& best = runs.proven ? *runs.proven : best_of(runs.ends);
  if (best.violation > 0) {
    throw std::invalid_argument(
        runs.optimal
            ? "no x in the space meets the windows and the size"
            : "the search found no x that meets the windows and the size; widen the windows");
  }
  if (!std::isfinite(best.value)) {
    throw std::overflow_error("the maximum is too large for float64; scale the problem down");
  }
  Result result;
  result.x = best.x;
  result.value = best.value + 0.0;
  result.status = runs.optimal     ? Status::optimal
                  : runs.truncated ? Status::time_limit
                                   : Status::heuristic;
  result.restart_states.reserve(runs.ends.size() * best.x.size());
  for (Candidate& run : runs.ends) {
    const std::vector<double> x = std::move(run.x);
    result.restart_states.insert(result.restart_states.end(), x.begin(), x.end());
    result.restart_values.push_back(run.violation > 0 ? Range().low : run.value + 0.0);
  }
  return result;
}

}  // namespace

Result maximize(const Objective& objective, const Options& options, Monitor& monitor) {
  if (const Space& space = objective.space;
      space.penalised() && !space.interval && space.values.size() == 2) {
    // On two values a penalty is a field, which every method takes.
    std::vector<double> field(objective.couplings.matrix.n);
    std::ranges::copy(objective.field, field.begin());
    double constant = 0;
    for (int i = 0; i < std::ssize(field); ++i) {
      const double* costs = space.costs_of(i);
      const double slope = (costs[1] - costs[0]) / (space.high() - space.low());
      field[i] -= slope;
      constant += slope * space.low() - costs[0];
    }
    Objective folded = objective;
    folded.space.costs.clear();
    folded.field = field;
    Result result = maximize(folded, options, monitor);
    result.value += constant;
    for (double& value : result.restart_values) value += constant;
    return result;
  }
  const std::optional<BinaryQuadratic> binary =
      wants_proof(objective, options) ? std::nullopt
                                      : BinaryQuadratic::of(objective, options.threads, monitor);
  if (!binary) return result_of(run_general(objective, options, monitor));

  // A penalty shows in the field, or else as rows that are nearly parallel. One that is seen in
  // advance leaves half of the time to the chains.
  constexpr double kLeastEffort = 0.1;
  const bool looks = options.final && options.effort >= kLeastEffort;
  const bool biased = binary->low != -binary->high || peak(binary->field) > 0;
  bool penalised = looks && biased && has_penalties(*binary, monitor);
  Options first = options;
  if (penalised) first.time_limit /= 2;
  Runs runs = suits_replicas(*binary) ? run_sparse(*binary, first, monitor)
                                      : run_general(objective, first, monitor);
  if (runs.penalties == Penalties::lifted) penalised = false;
  if (runs.penalties == Penalties::left && looks && !biased)
    penalised = has_penalties(*binary, monitor);
  if (penalised && !runs.optimal) anneal_chains(*binary, options, monitor, runs);
  return result_of(std::move(runs));
}

double value_at(const Objective& objective, std::span<const double> x, Monitor& monitor) {
  const Hamiltonian hamiltonian(objective, 1, monitor);
  std::vector<double> scaled(x.begin(), x.end());
  for (double& entry : scaled) entry = std::ldexp(entry, -hamiltonian.length_exponent);
  Candidate scored = State(hamiltonian, scaled, monitor).score();
  to_callers_units(hamiltonian, scored);
  return scored.value;
}

}  // namespace pmle::search
