// Times the cascade engine's kernels. Usage: bench_cascade_native [--full]
#include <cmath>
#include <cstdio>
#include <exception>
#include <string>
#include <string_view>

#include "cascade/recursion.hpp"
#include "cascade/sampling.hpp"
#include "timing.hpp"

namespace {
using namespace pmle::cascade;
using pmle::Monitor;
using pmle::bench::report;

/// Steps shaped like a Parisi minimiser's: they crowd towards t = 1, where m grows.
Problem problem_of(int depth, const Terminal& terminal) {
  Problem problem{{}, terminal, {-0.3, 0.3}, {0.5, 0.5}};
  const auto gap = [&](double level) { return std::pow(1 - level / depth, 3); };
  for (int level = 0; level < depth; ++level) {
    const double height = level == 0 ? 0 : 0.5 / std::sqrt(gap(level));
    problem.levels.push_back({height, gap(level) - gap(level + 1)});
  }
  return problem;
}

void run(bool full) {
  pmle::bench::print_header();
  const std::pair<std::string, Terminal> terminals[] = {
      {"+-1", {{-1, 1}, false, 0, kInfinity}},
      {"{-1,0,1} at L = 100", {{-1, 0, 1}, false, -0.5, 100}},
      {"[-1,1] at L = 100", {{-1, 1}, true, -0.5, 100}},
  };
  const Sampling sampling{full ? 4000 : 64, 256, 0, 1};
  for (const auto& [space, terminal] : terminals) {
    for (const int depth : {3, 30}) {
      const Problem problem = problem_of(depth, terminal);
      report("quadrature, " + space + ", " + std::to_string(depth) + " levels",
             [&](Monitor& monitor) { return integrate(problem, monitor).value; });
    }
    const Problem problem = problem_of(3, terminal);
    const double cold = terminal.inverse_temperature;
    const std::string trees = std::to_string(sampling.samples) + " trees, " + space;
    report("average over " + trees,
           [&](Monitor& monitor) { return sample_average(problem, sampling, monitor).values[0]; });
    report("overlaps in " + trees, [&](Monitor& monitor) {
      return sample_overlaps(problem.levels, cold, sampling, monitor).values[1];
    });
    report("one tree with 100 fields, " + space, [&](Monitor& monitor) {
      return sample_leaves(problem.levels, cold, 256, 100, 0, monitor).fields[0];
    });
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run(argc > 1 && std::string_view(argv[1]) == "--full");
  } catch (const std::exception& error) {
    std::fprintf(stderr, "bench_cascade: %s\n", error.what());
    return 1;
  }
}
