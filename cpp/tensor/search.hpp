#pragma once
#include <cstdint>
#include <stdexcept>
#include <string>

#include "common/monitor.hpp"
#include "tensor/incumbent.hpp"

namespace pmle::tensor {

/// Refuses a job. Its text is the number of seconds that the job was forecast to take.
struct TooLong : std::runtime_error {
  explicit TooLong(double seconds)
      : std::runtime_error(std::to_string(seconds)), seconds(seconds) {}
  double seconds;
};

struct SearchOptions {
  bool exact = true;
  Index runs = 0;  // of the heuristic, when not exact
  std::uint64_t seed = 0;
  int threads = 1;
  double time_limit = Monitor::kNoLimit;  // the monitor's
  double patience = Monitor::kNoLimit;    // a proof forecast to take more seconds throws TooLong
  bool stop_when_beaten = false;          // only ask whether the first incumbent is the best
};

struct SearchResult {
  Index bound;  // on every score
  bool proven;
};

/// Improves the incumbent. Once that is proven best, it is the same for any seed and threads.
SearchResult search(const Problem& problem, Incumbent& incumbent, const SearchOptions& options,
                    Monitor& monitor);

struct Maximum {
  Problem problem;
  Set support;
  SearchResult result;
};

/// Searches the weights. Hugely negative ones, such as a mask, would use up the integers' range,
/// so they are raised as far as leaves alone every support within `margin` of the best's total.
Maximum maximize(const Weights& weights, const SearchOptions& options, Monitor& monitor,
                 double margin = 0);

}  // namespace pmle::tensor
