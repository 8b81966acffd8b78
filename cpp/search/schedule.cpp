#include "search/schedule.hpp"

#include <algorithm>

namespace pmle::search {

Schedule::Schedule(std::int64_t steps, int n, double deadline, Monitor& monitor)
    : steps_(steps),
      steps_per_poll_(std::max(1, 8192 / n)),
      start_(monitor.elapsed_seconds()),
      deadline_(deadline),
      monitor_(monitor) {}

bool Schedule::advance() {
  ++step_;
  if (step_ % steps_per_poll_ == 0) {
    monitor_.poll();
    if (deadline_ < Monitor::kNoLimit) {
      time_used_ =
          deadline_ > start_ ? (monitor_.elapsed_seconds() - start_) / (deadline_ - start_) : 1;
    }
  }
  // A pause early on must not change a run that has time to spare.
  constexpr double kGrace = 0.1;
  const double planned = static_cast<double>(step_) / static_cast<double>(steps_);
  progress_ = std::max(planned, (time_used_ - kGrace) / (1 - kGrace));
  truncated_ = truncated_ || progress_ > planned;
  return progress_ < 1;
}

}  // namespace pmle::search
