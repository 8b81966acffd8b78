// Times the tensor kernels. Usage: bench_tensor_native [--full]
#include <cmath>
#include <cstdio>
#include <string_view>
#include <vector>

#include "common/random.hpp"
#include "tensor/posterior.hpp"
#include "tensor/search.hpp"
#include "tensor/trials.hpp"
#include "timing.hpp"

namespace {
using namespace pmle;
using namespace pmle::tensor;

struct Size {
  int p, k, d;
};

std::vector<double> noise(Size size) {
  std::vector<double> tensor(static_cast<std::size_t>(std::pow(size.p, size.d)));
  Random random(1);
  for (double& entry : tensor) entry = random.normal();
  return tensor;
}

double critical_power(Size size) { return 2 * std::log(choose(size.p, size.k)); }

/// Prints the times of work(threads, monitor), and the number that it returns.
template <class Work>
void report(const char* name, Size size, const Work& work) {
  double result = 0;
  const auto seconds = [&](int threads) {
    const auto once = [&] {
      Monitor monitor;
      result = work(threads, monitor);
    };
    return bench::least_seconds(once, 0.02);
  };
  const double alone = seconds(1);
  const double gain = alone / seconds(2);
  std::printf("| %s | (%d, %d, %d) | %.3g | %.2f | %.6g |\n", name, size.p, size.k, size.d,
              1e3 * alone, gain, result);
}

Weights reduced(Size size) {
  Monitor monitor;
  return reduce(noise(size), size.p, size.k, size.d, monitor);
}

void time_search(const char* name, Size size, const Weights& weights, SearchOptions options = {}) {
  report(name, size, [&](int threads, Monitor& monitor) {
    options.threads = threads;
    return weights.height * weights.total(maximize(weights, options, monitor).support);
  });
}

void time_posterior(const char* name, Size size, double amplitude_factor) {
  const Weights weights = reduced(size);
  report(name, size, [&](int threads, Monitor& monitor) {
    const double amplitude = amplitude_factor * std::sqrt(critical_power(size));
    return posterior(weights, amplitude, threads, monitor).largest;
  });
}

template <class Run>
void time_trials(const char* name, Size size, Index count, const Run& run) {
  report(name, size, [&](int threads, Monitor& monitor) {
    const Trials trials{size.p, size.k, size.d, {critical_power(size)}, 0, 0, count, threads};
    const std::vector<double> losses = run(trials, monitor);
    return std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(count);
  });
}

void run_quick() {
  for (const Size size : {Size{100, 4, 2}, Size{60, 4, 3}, Size{17, 11, 4}, Size{9, 1, 2}}) {
    const std::vector<double> tensor = noise(size);
    report("reduce", size, [&](int, Monitor& monitor) {
      return reduce(tensor, size.p, size.k, size.d, monitor).values[1];
    });
    time_search("exact search", size, reduced(size));
    time_posterior("posterior", size, 1);
    time_posterior("posterior, sharp", size, 1e3);
  }
  for (const Size size : {Size{300, 6, 2}, Size{60, 10, 2}, Size{40, 7, 3}, Size{12, 4, 4}}) {
    Weights weights = reduced(size);
    time_search("exact search", size, weights);
    time_search("heuristic, 100 runs", size, weights, {.exact = false, .runs = 100});
    weights.values[weights.values.size() - 1] = 1e6;
    time_search("exact search, outlier", size, weights);
  }
  time_trials("1000 posterior trials", {12, 3, 2}, 1000, posterior_losses);
  time_trials("100 posterior trials", {30, 27, 3}, 100, posterior_losses);
  time_trials("20 MLE trials", {100, 6, 2}, 20, mle_errors);
}

void run_full() {
  for (const Size size : {Size{1000, 6, 2}, Size{100, 12, 2}, Size{100, 6, 3}, Size{1000, 8, 2},
                          Size{100, 16, 2}, Size{100, 10, 3}}) {
    time_search("exact search", size, reduced(size));
  }
  for (const Size size : {Size{100, 6, 2}, Size{100, 6, 3}}) time_posterior("posterior", size, 1);
}

}  // namespace

int main(int count, char** words) try {
  std::puts("| Kernel | (p, k, d) | ms | Gain of 2 threads | Result |\n|---|---|--:|--:|--:|");
  run_quick();
  if (count > 1 && std::string_view(words[1]) == "--full") run_full();
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
