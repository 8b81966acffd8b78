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
#include "search/hamiltonian.hpp"
#include "search/relaxation.hpp"
#include "timing.hpp"

namespace {
using namespace pmle;
using namespace pmle::search;
using bench::least_seconds;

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

Objective problem_of(const std::vector<double>& matrix, int n) {
  Objective problem;
  objective.matrix = {matrix.data(), n, std::ptrdiff_t{8} * n, 8, Element::f64};
  return problem;
}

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
  const CompactMatrix& matrix = hamiltonian.couplings.compact;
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
  const Objective problem = problem_of(matrix, n);
  const std::size_t bytes = 8 * matrix.size();
  Monitor monitor;
  print_kernel("check and compress", n, bytes,
               least_seconds([&] { const Hamiltonian copy(objective, 1, monitor); }));
  {
    const Hamiltonian hamiltonian(objective, 1, monitor);
    const std::vector<double> x(n, 1);
    const double time =
        least_seconds([&] { return hamiltonian.couplings.exact.multiply(x, monitor); });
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
  const int n = objective.matrix.n;
  std::printf("| %s | %d | %.2f | %.2f | %.5f |\n", name, n, 1e3 * one_thread,
              one_thread / two_threads, result.value / n);
}

void time_searches(int n) {
  std::vector<double> matrix = goe(n);
  Objective problem = problem_of(matrix, n);
  time_search("+-1", problem);
  Options quick;
  quick.effort = 0.05;
  time_search("+-1, effort 0.05", problem, quick);
  objective.quartic = 0.5 / n;
  for (const int count : {3, 5, 33}) {
    objective.values.resize(count);
    for (int k = 0; k < count; ++k) objective.values[k] = 2.0 * k / (count - 1) - 1;
    time_search((std::to_string(count) + " values").c_str(), problem);
  }
  objective.values = {0, 1};
  time_search("{0, 1}", problem);
  objective.size = n / 10;
  time_search("{0, 1}, size N / 10", problem);
  objective.values = {-1, 1};
  objective.interval = true;
  time_search("[-1, 1], size N / 10", problem);
  objective.size.reset();
  time_search("[-1, 1]", problem);
  objective.norm = {0.4, 0.4};
  objective.quartic_matrix = objective.matrix;
  matrix[1] = matrix[n] = 1e3;
  time_search("[-1, 1], window, quartic matrix, outlier", problem);
}

void time_certificate(int n) {
  const std::vector<double> matrix = goe(n);
  const MatrixView view = problem_of(matrix, n).matrix;
  const std::string size = ", N = " + std::to_string(n);
  std::vector<double> shape;
  bench::report("bound: relaxation" + size, [&](Monitor& monitor) {
    shape = relaxation_shape(view, 1, monitor);
    return shape[0];
  });
  bench::report("bound: Lanczos and Cholesky" + size,
                [&](Monitor& monitor) { return dominating_diagonal(view, shape, 1, monitor)[0]; });
}

}  // namespace

int main(int count, char** words) try {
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
  const int provable = count > 1 ? 56 : 30;
  const std::vector<double> matrix = goe(provable);
  Options proof;
  proof.exact = true;
  time_search("+-1, exact", problem_of(matrix, provable), proof);
  std::puts("");
  bench::print_header();
  for (const int n : sizes) time_certificate(n);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
