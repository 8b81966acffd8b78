#pragma once
#include <optional>

#include "search/reduction.hpp"
#include "search/replicas.hpp"

namespace pmle::search {

/// What one run on a spin graph may spend, and what it draws on.
struct RunContext {
  std::int64_t steps;  // of the replicas, at each level
  double deadline;     // on the monitor's clock
  Random random;
  Monitor& monitor;
  bool truncated = false;  // whether the deadline cut it short
};

/// The multilevel search of a spin graph. Replicas run on its core. The connected clusters that are
/// rigid across the best of them become the spins of a smaller graph, which is searched in the same
/// way. Any number of threads may share one.
class Renormalisation {
 public:
  /// A coarse level is told whether the finest is an `expander`, which its own large clusters hide.
  Renormalisation(SpinGraph graph, const Tuning& tuning, Monitor& monitor,
                  std::optional<bool> expander = {});

  [[nodiscard]] const Reduction& reduction() const { return reduction_; }
  /// Whether the reduction alone has found the maximum.
  [[nodiscard]] bool solved() const { return !replicas_; }

  // These take and return states of the core.

  /// With an `incumbent`, the result is no worse than it. A `heat` below 1 searches near it.
  [[nodiscard]] Spins run(RunContext& context, const Spins* incumbent = nullptr,
                          double heat = 1) const;
  /// A state that is no worse than any of the population's, on each component.
  [[nodiscard]] Spins recombine(Population population, RunContext& context) const;
  /// The states of a population by falling value.
  [[nodiscard]] Ranking rank(const Population& population) const {
    return {reduction_.core(), reduction_.components(), population};
  }

 private:
  const Tuning& tuning_;
  Reduction reduction_;
  std::optional<Replicas> replicas_;
  bool expander_ = false;
};

}  // namespace pmle::search
