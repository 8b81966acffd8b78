// How the C++ benchmarks time a kernel.
#pragma once
#include <algorithm>
#include <cstdio>
#include <string>

#include "common/monitor.hpp"

namespace pmle::bench {

/// The least wall time, in seconds, of the calls that fit in the budget. There is at least one.
template <class Work>
double least_seconds(const Work& work, double budget = 0.05) {
  double least = Monitor::kNoLimit;
  const Monitor all;
  do {
    const Monitor one;
    work();
    least = std::min(least, one.elapsed_seconds());
  } while (all.elapsed_seconds() < budget);
  return least;
}

inline void print_header() { std::puts("| Kernel | ms | Result |\n|---|--:|--:|"); }

/// Prints a table row with the time of kernel(monitor), and the number that it returns.
template <class Kernel>
void report(const std::string& name, const Kernel& kernel) {
  Monitor monitor;
  double result = 0;
  const double seconds = least_seconds([&] { result = kernel(monitor); });
  std::printf("| %s | %.3g | %.10f |\n", name.c_str(), 1e3 * seconds, result);
}

}  // namespace pmle::bench
