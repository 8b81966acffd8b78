// Times the search's kernels against plain reads of memory, and whole searches on each space.
// Usage: bench_search [N ...]. The default sizes are small enough for a run under the sanitizers.
#include "search/search.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

#include "common/random.hpp"
#include "search/model.hpp"

namespace {
using namespace pmle;
using namespace pmle::search;

/// The least wall time of several calls.
template <class Work>
double seconds(const Work& work) {
  double least = Monitor::kNoLimit;
  const Monitor all;
  for (int repeat = 0; repeat < 200 && (repeat == 0 || all.elapsed_seconds() < 0.05); ++repeat) {
    const Monitor one;
    work();
    least = std::min(least, one.elapsed_seconds());
  }
  return least;
}

std::vector<double> goe(int n) {
  Random random(1);
  std::vector<double> matrix(std::size_t{1} * n * n);
  for (std::size_t i = 0; i < matrix.size() / n; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      matrix[i * n + j] = matrix[j * n + i] = random.normal() / std::sqrt(n);
    }
  }
  return matrix;
}

Problem problem_of(const std::vector<double>& matrix, int n) {
  Problem problem;
  problem.matrix = {matrix.data(), n, std::ptrdiff_t{8} * n, 8, Element::f64};
  return problem;
}

/// Bytes a second when a buffer of this size is only read, in four streams: the limit for any
/// kernel whose data sit at the same level of cache.
double read_bandwidth(std::size_t bytes) {
  const std::size_t words = std::max<std::size_t>(bytes / 8 / 4 / kLine, 1) * kLine;
  const Aligned<std::uint64_t> buffer(4 * words, 1);
  const std::uint64_t* volatile source = buffer.data();
  volatile std::uint64_t sink = 0;
  return 32.0 * words / seconds([&] {
           const std::uint64_t* data = source;
           std::uint64_t sum = 0;
           for (std::size_t j = 0; j < words; ++j) {
             sum += data[j] ^ data[words + j] ^ data[2 * words + j] ^ data[3 * words + j];
           }
           sink = sink + sum;
         });
}

void print_kernel(const char* name, int n, double bytes, double time, std::size_t footprint) {
  const double limit = read_bandwidth(footprint);
  std::printf("| %s | %d | %.3f | %.1f | %.1f | %.0f%% |\n", name, n, 1e3 * time,
              bytes / time / 1e9, limit / 1e9, 100 * bytes / time / limit);
}

/// Every row once, in a random order and in batches of the size that a step of a search changes.
void time_rows(const char* name, const Model& model, float quantum) {
  const int n = model.n;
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
  const CompactMatrix& matrix = model.couplings.compact;
  const double time = seconds([&] {
    for (int first = 0; first < n; first += batch) {
      matrix.add_rows(std::span(changes).subspan(first, std::min(batch, n - first)), quantum,
                      field.data());
    }
  });
  const std::size_t bytes = (matrix.wide() ? 2UL : 1UL) * n * padded(n);
  print_kernel(name, n, bytes, time, bytes);
}

void time_kernels(int n) {
  std::vector<double> matrix = goe(n);
  const Problem problem = problem_of(matrix, n);
  const std::size_t bytes = 8 * matrix.size();
  Monitor monitor;
  print_kernel("check and compress", n, bytes,
               seconds([&] { const Model copy(problem, 1, monitor); }), bytes);
  {
    const Model model(problem, 1, monitor);
    const std::vector<double> x(n, 1);
    const double time = seconds([&] { return model.couplings.exact.multiply(x, monitor); });
    print_kernel("float64 fields", n, bytes / 2.0, time, bytes / 2);
    time_rows("byte rows, whole sums", model, 0.5F);
    time_rows("byte rows, float sums", model, 0);
  }
  matrix[1] = matrix[n] = 1e9;
  time_rows("bfloat16 rows", Model(problem, 1, monitor), 0);
}

void time_search(const char* name, const Problem& problem, Options options = {}) {
  Result result;
  const auto run = [&] {
    Monitor monitor;
    result = maximize(problem, options, monitor);
  };
  const double one_thread = seconds(run);
  const std::vector<double> x = result.x;
  options.threads = 2;
  const double two_threads = seconds(run);
  if (x != result.x) {
    std::fprintf(stderr, "%s: two threads gave another answer\n", name);
    std::exit(EXIT_FAILURE);
  }
  const int n = problem.matrix.n;
  std::printf("| %s | %d | %.2f | %.2f | %.5f |\n", name, n, 1e3 * one_thread,
              one_thread / two_threads, result.value / n);
}

void time_searches(int n) {
  std::vector<double> matrix = goe(n);
  Problem problem = problem_of(matrix, n);
  time_search("+-1", problem);
  problem.quartic = 0.5 / n;
  for (const int count : {3, 5, 33}) {
    problem.values.resize(count);
    for (int k = 0; k < count; ++k) problem.values[k] = 2.0 * k / (count - 1) - 1;
    time_search((std::to_string(count) + " values").c_str(), problem);
  }
  problem.values = {0, 1};
  time_search("{0, 1}", problem);
  problem.size = n / 10;
  time_search("{0, 1}, size N / 10", problem);
  problem.values = {-1, 1};
  problem.interval = true;
  time_search("[-1, 1], size N / 10", problem);
  problem.size.reset();
  time_search("[-1, 1]", problem);
  problem.norm = {0.4, 0.4};
  problem.quartic_matrix = problem.matrix;
  matrix[1] = matrix[n] = 1e3;
  time_search("[-1, 1], window, quartic matrix, outlier", problem);
}

}  // namespace

int main(int count, char** words) try {
  std::vector<int> sizes;
  for (int k = 1; k < count; ++k) sizes.push_back(std::clamp(std::stoi(words[k]), 2, 50000));
  if (sizes.empty()) sizes = {10, 150};

  std::puts(
      "| Kernel | N | ms | GB/s | Plain read, GB/s | Share of the limit "
      "|\n|---|--:|--:|--:|--:|--:|");
  for (const int n : sizes) time_kernels(n);
  std::puts("\n| Search | N | ms | Gain of 2 threads | Value per site |\n|---|--:|--:|--:|--:|");
  for (const int n : sizes) time_searches(n);
  const int provable = count > 1 ? 56 : 30;
  const std::vector<double> matrix = goe(provable);
  Options proof;
  proof.exact = true;
  time_search("+-1, exact", problem_of(matrix, provable), proof);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
