#pragma once
#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <limits>
#include <thread>
#include <utility>

namespace pmle {

/// Thrown out of an engine once its caller has asked it to stop.
struct Interrupted : std::exception {
  [[nodiscard]] const char* what() const noexcept override { return "interrupted"; }
};

/// Links long work to its caller: progress goes out, a deadline and interruptions come in.
/// Any thread may use it. Only the thread that made it runs the callback, as Python requires.
class Monitor {
 public:
  /// Takes the share of the work that is done, and returns false to interrupt.
  using Callback = std::function<bool(double)>;
  static constexpr double kNoLimit = std::numeric_limits<double>::infinity();

  explicit Monitor(Callback callback = {}, double time_limit_seconds = kNoLimit)
      : callback_(std::move(callback)), time_limit_(time_limit_seconds) {}

  /// For a part of the work, with a clock and a time limit of its own.
  Monitor(Monitor& whole, double time_limit_seconds)
      : Monitor([&whole](double share) { return !whole.callback_ || whole.callback_(share); },
                time_limit_seconds) {}

  [[nodiscard]] double elapsed_seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }
  [[nodiscard]] bool out_of_time() const { return elapsed_seconds() >= time_limit_; }
  void set_progress(double share) { progress_.store(share, std::memory_order_relaxed); }

  /// Throws Interrupted if the caller wants to stop. Costs one clock reading.
  void poll() {
    if (callback_ && !interrupted_ && std::this_thread::get_id() == owner_) {
      const double now = elapsed_seconds();
      if (now >= next_call_) {
        next_call_ = now + kCallPeriodSeconds;
        if (!callback_(progress_.load(std::memory_order_relaxed))) interrupted_ = true;
      }
    }
    if (interrupted_) throw Interrupted();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr double kCallPeriodSeconds = 0.1;

  Callback callback_;
  double time_limit_;
  Clock::time_point start_ = Clock::now();
  std::thread::id owner_ = std::this_thread::get_id();
  double next_call_ = kCallPeriodSeconds;
  std::atomic<double> progress_ = 0.0;
  std::atomic<bool> interrupted_ = false;
};

}  // namespace pmle
