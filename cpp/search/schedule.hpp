#pragma once
#include <cstdint>

#include "common/monitor.hpp"

namespace pmle::search {

/// Takes a run from 0 to 1 in a number of steps, or sooner if the deadline is near.
class Schedule {
 public:
  Schedule(std::int64_t steps, int n, double deadline, Monitor& monitor);

  /// Starts the next step. False once the run is over.
  bool advance();
  [[nodiscard]] double progress() const { return progress_; }
  [[nodiscard]] std::int64_t step() const { return step_; }
  /// How many steps the run will have taken, at its present pace.
  [[nodiscard]] double expected_steps() const {
    return truncated_ ? static_cast<double>(step_ + 1) / progress_ : static_cast<double>(steps_);
  }
  [[nodiscard]] bool truncated() const { return truncated_; }

 private:
  std::int64_t steps_;
  std::int64_t steps_per_poll_;
  double start_;
  double deadline_;
  Monitor& monitor_;
  std::int64_t step_ = -1;
  double progress_ = 0;
  double time_used_ = 0;  // as a share of what was left at the start
  bool truncated_ = false;
};

}  // namespace pmle::search
