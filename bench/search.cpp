// Times the search's kernels against plain reads of memory, and whole searches on each space.
// Usage: bench_search [N ...]. The default sizes are small enough for a run under the sanitizers.
//        bench_search tune [NAME [ROUNDS]] fits the constants of cpp/search/constants.hpp again.
#include "search/search.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "common/random.hpp"
#include "search/hamiltonian.hpp"
#include "search/relaxation.hpp"
#include "search_tuning.hpp"
#include "timing.hpp"

namespace {
using namespace pmle;
using namespace pmle::search;
using bench::goe, bench::least_seconds, bench::objective_of;

/// The time merely to read so many bytes, in eight streams, from the level of cache that holds
/// them.
double plain_read_seconds(std::size_t bytes) {
  constexpr int kStreams = 8;
  const std::size_t words = bytes / 8 / kStreams / 16 * 16 + 8;  // streams use different cache sets
  const Aligned<std::uint64_t> buffer(kStreams * words, 1);
  const std::uint64_t* volatile source = buffer.data();
  volatile std::uint64_t sink = 0;
  return least_seconds([&] {
    const std::uint64_t* data = source;
    std::uint64_t sum = 0;
    for (std::size_t j = 0; j < words; ++j) {
      for (int stream = 0; stream < kStreams; ++stream) sum += data[stream * words + j];
    }
    sink = sink + sum;
  });
}

/// A kernel must read `bytes`, so the plain read is its limit.
void print_kernel(const char* name, int n, std::size_t bytes, double time) {
  const double limit = plain_read_seconds(bytes);
  std::printf("| %s | %d | %.3g | %.3g | %.3g | %.0f | %.2f |\n", name, n, bytes / 1e6, 1e3 * time,
              1e3 * limit, bytes / limit / 1e9, time / limit);
}

/// Every row once, in a random order and in batches of the size that a step of a search changes.
void time_rows(const char* name, const Hamiltonian& hamiltonian, float quantum) {
  const int n = hamiltonian.n;
  const int batch = std::max(n / 10, 1);
  Random random(2);
  std::vector<Change> changes(n);
  for (int i = 0; i < n; ++i) {
    changes[i] = {i, random.below(2) == 0 ? 0.5F : -0.5F};
    std::swap(changes[i], changes[random.below(i + 1)]);
  }
  for (int first = 0; first < n; first += batch) {
    std::ranges::sort(std::span(changes).subspan(first, std::min(batch, n - first)), {},
                      &Change::site);
  }
  Aligned<float> field(padded(n));
  const Operator& matrix = *hamiltonian.couplings;
  const double time = least_seconds([&] {
    for (int first = 0; first < n; first += batch) {
      matrix.add_rows(std::span(changes).subspan(first, std::min(batch, n - first)), quantum,
                      field.data());
    }
  });
  const std::size_t bytes = (matrix.wide() ? 2UL : 1UL) * n * padded(n);
  print_kernel(name, n, bytes, time);
}

void time_kernels(int n) {
  std::vector<double> matrix = goe(n);
  const Objective objective = objective_of(matrix, n);
  const std::size_t bytes = 8 * matrix.size();
  Monitor monitor;
  print_kernel("check and compress", n, bytes,
               least_seconds([&] { const Hamiltonian copy(objective, 1, monitor); }));
  {
    const Hamiltonian hamiltonian(objective, 1, monitor);
    const std::vector<double> x(n, 1);
    const double time =
        least_seconds([&] { return hamiltonian.couplings->stored_times(x, 1, monitor); });
    print_kernel("float64 fields", n, bytes / 2, time);
    time_rows("byte rows, whole sums", hamiltonian, 0.5F);
    time_rows("byte rows, float sums", hamiltonian, 0);
  }
  matrix[1] = matrix[n] = 1e9;
  time_rows("bfloat16 rows", Hamiltonian(objective, 1, monitor), 0);
}

void time_search(const char* name, const Objective& objective, Options options = {}) {
  Result result;
  const auto run = [&] {
    Monitor monitor;
    result = maximize(objective, options, monitor);
  };
  const double one_thread = least_seconds(run);
  const std::vector<double> x = result.x;
  options.threads = 2;
  const double two_threads = least_seconds(run);
  if (x != result.x) {
    std::fprintf(stderr, "%s: two threads gave another answer\n", name);
    std::exit(EXIT_FAILURE);
  }
  const int n = objective.couplings.matrix.n;
  std::printf("| %s | %d | %.2f | %.2f | %.5f |\n", name, n, 1e3 * one_thread,
              one_thread / two_threads, result.value / n);
}

void time_searches(int n) {
  std::vector<double> matrix = goe(n);
  Objective objective = objective_of(matrix, n);
  time_search("+-1", objective);
  Options quick;
  quick.effort = 0.05;
  time_search("+-1, effort 0.05", objective, quick);
  objective.quartic = 0.5 / n;
  for (const int count : {3, 5, 33}) {
    objective.space.values.resize(count);
    for (int k = 0; k < count; ++k) objective.space.values[k] = 2.0 * k / (count - 1) - 1;
    time_search((std::to_string(count) + " values").c_str(), objective);
  }
  objective.space.values = {0, 1};
  time_search("{0, 1}", objective);
  objective.space.size = n / 10;
  time_search("{0, 1}, size N / 10", objective);
  objective.space.values = {-1, 1};
  objective.space.interval = true;
  time_search("[-1, 1], size N / 10", objective);
  objective.space.size.reset();
  time_search("[-1, 1]", objective);
  objective.norm = {0.4, 0.4};
  objective.quartics = objective.couplings;
  matrix[1] = matrix[n] = 1e3;
  time_search("[-1, 1], window, quartic matrix, outlier", objective);
}

void time_sparse_searches(int n) {
  const bench::RandomGraph graph(n, 10, 0.5);
  time_search("sparse, planted, mean degree 10", graph.modularity());
}

void time_relaxation(int n) {
  const std::vector<double> matrix = goe(n);
  const MatrixView view = objective_of(matrix, n).couplings.matrix;
  const std::string size = ", N = " + std::to_string(n);
  bench::report("bound: relaxation" + size,
                [&](Monitor& monitor) { return relaxation_shape(view, 1, monitor)[0]; });
}

}  // namespace

int main(int count, char** words) try {
  if (count > 1 && words[1] == std::string("tune")) {
    bench::tune(count > 2 ? words[2] : "", count > 3 ? std::stoi(words[3]) : 300);
    return EXIT_SUCCESS;
  }
  std::vector<int> sizes;
  for (int k = 1; k < count; ++k) sizes.push_back(std::clamp(std::stoi(words[k]), 2, 50000));
  if (sizes.empty()) sizes = {10, 150};

  std::puts(
      "The bandwidth limit is the time of a plain read of as many bytes as the kernel reads.\n");
  std::puts("| Kernel | N | MB read | ms | Limit, ms | Limit, GB/s | Times the limit |");
  std::puts("|---|--:|--:|--:|--:|--:|--:|");
  for (const int n : sizes) time_kernels(n);
  std::puts("\n| Search | N | ms | Gain of 2 threads | Value per site |\n|---|--:|--:|--:|--:|");
  for (const int n : sizes) time_searches(n);
  for (const int n : sizes) time_sparse_searches(10 * n);
  const int provable = count > 1 ? 56 : 30;
  const std::vector<double> matrix = goe(provable);
  Options proof;
  proof.exact = true;
  time_search("+-1, exact", objective_of(matrix, provable), proof);
  std::puts("");
  bench::print_header();
  for (const int n : sizes) time_relaxation(n);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
