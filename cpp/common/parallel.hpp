#pragma once
#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <mutex>

#ifdef _OPENMP
#include <omp.h>
#endif
#if defined(_LIBGOMP_OMP_LOCK_DEFINED) && __has_include(<pthread.h>)
#include <pthread.h>
#endif

#ifdef __linux__
#include <sched.h>
#endif

#include "common/monitor.hpp"

namespace pmle {

/// A child forked while libgomp holds a thread pool hangs, so the pool is released first.
inline void make_fork_safe() {
#if defined(_LIBGOMP_OMP_LOCK_DEFINED) && __has_include(<pthread.h>)
  [[maybe_unused]] static const int once =
      pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
#endif
}

/// Under OMP_PROC_BIND or OMP_PLACES, a thread that starts a team is bound to one core for good,
/// and so is every thread or process that it starts later. This gives it its cores back.
class AffinityGuard {
#if defined(_OPENMP) && defined(__linux__)
 public:
  // LLVM's runtime binds a thread at its first call, which Clang moves to the top of a function.
  [[gnu::noinline]] AffinityGuard()
      : saved_(sched_getaffinity(0, sizeof cores_, &cores_) == 0 && omp_get_num_places() > 0) {}
  AffinityGuard(const AffinityGuard&) = delete;
  AffinityGuard& operator=(const AffinityGuard&) = delete;
  ~AffinityGuard() {
    if (saved_) sched_setaffinity(0, sizeof cores_, &cores_);
  }

 private:
  cpu_set_t cores_;
  bool saved_;
#endif
};

#ifdef _OPENMP
/// Runs `work` on a team of threads. It is not inlined, so that it starts after any guard.
template <class Work>
[[gnu::noinline]] void on_team(int team, const Work& work) {
#pragma omp parallel num_threads(team)
  work();
}
#endif

/// Calls body(task, worker) for each task in [0, count), handing tasks out in order.
/// `worker` is below `threads` and indexes scratch space; results must not depend on it.
/// The first exception, Interrupted included, is rethrown here.
template <class Body>
void parallel_for(std::int64_t count, [[maybe_unused]] int threads, Monitor& monitor,
                  const Body& body) {
#ifdef _OPENMP
  if (threads > 1 && count > 1) {
    make_fork_safe();
    [[maybe_unused]] const AffinityGuard affinity;
    std::atomic<std::int64_t> next = 0;
    std::mutex mutex;
    std::condition_variable finished;
    int idle_workers = 0;
    std::exception_ptr failure;
    const auto guarded = [&](const auto& work) {
      try {
        work();
      } catch (...) {
        next = count;
        const std::scoped_lock lock(mutex);
        if (!failure) failure = std::current_exception();
      }
    };
    const int team = static_cast<int>(std::min<std::int64_t>(threads, count));
    on_team(team, [&] {
      const int worker = omp_get_thread_num();
      guarded([&] {
        for (std::int64_t task = next++; task < count; task = next++) {
          monitor.poll();
          body(task, worker);
        }
      });
      std::unique_lock lock(mutex);
      ++idle_workers;
      finished.notify_one();
      // Only the calling thread hears Ctrl-C, so it keeps listening until the others are done.
      while (worker == 0 && !finished.wait_for(lock, std::chrono::milliseconds(20), [&] {
        return idle_workers == omp_get_num_threads();
      })) {
        lock.unlock();
        guarded([&] { monitor.poll(); });
        lock.lock();
      }
    });
    if (failure) std::rethrow_exception(failure);
    return;
  }
#endif
  for (std::int64_t task = 0; task < count; ++task) {
    monitor.poll();
    body(task, 0);
  }
}

}  // namespace pmle
