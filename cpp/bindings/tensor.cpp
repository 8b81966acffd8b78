#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>

#include "bindings/support.hpp"
#include "tensor/posterior.hpp"
#include "tensor/search.hpp"
#include "tensor/trials.hpp"

namespace pmle::bindings {
namespace {
using namespace pmle::tensor;

Weights weights_of(const Array<double>& y, int k, Monitor& monitor) {
  return reduce(view(y), static_cast<int>(y.shape(0)), k, static_cast<int>(y.ndim()), monitor);
}

auto run_maximize(const Array<double>& y, int k, std::optional<Index> runs, std::uint64_t seed,
                  int threads, std::optional<double> time_limit, double patience,
                  const py::object& progress) {
  const SearchOptions options{.exact = !runs,
                              .runs = runs.value_or(0),
                              .seed = seed,
                              .threads = threads,
                              .time_limit = time_limit.value_or(Monitor::kNoLimit),
                              .patience = patience};
  return run_released(progress, time_limit, [&](Monitor& monitor) {
    const Weights weights = weights_of(y, k, monitor);
    const Maximum best = maximize(weights, options, monitor);
    return std::tuple(best.support, weights.height * weights.total(best.support),
                      best.problem.value(best.result.bound), best.result.proven);
  });
}

auto run_posterior(const Array<double>& y, int k, double amplitude, int threads,
                   const py::object& progress) {
  const Posterior law = run_released(progress, std::nullopt, [&](Monitor& monitor) {
    return posterior(weights_of(y, k, monitor), amplitude, threads, monitor);
  });
  return std::tuple(to_array(law.inclusion), law.largest, law.log_sum);
}

void run_expand(const Array<double>& inclusion, int k,
                py::array_t<double, py::array::c_style> mean) {
  const std::span entries(mean.mutable_data(), mean.size());
  run_released(py::none(), std::nullopt, [&](Monitor& monitor) {
    expand(view(inclusion), static_cast<int>(mean.shape(0)), k, static_cast<int>(mean.ndim()),
           entries, monitor);
  });
}

auto run_trials(bool enumerate, int p, int k, int d, std::vector<double> powers, std::uint64_t seed,
                Index first, Index count, int threads, double patience,
                const py::object& progress) {
  const Trials trials{p, k, d, std::move(powers), seed, first, count, threads, patience};
  return to_array(run_released(progress, std::nullopt, [&](Monitor& monitor) {
    return enumerate ? posterior_losses(trials, monitor) : mle_errors(trials, monitor);
  }));
}

}  // namespace
}  // namespace pmle::bindings

PYBIND11_MODULE(tensor, m) {
  using namespace pmle::bindings;
  py::register_local_exception<pmle::tensor::TooLong>(m, "TooLong");
  m.def("maximize", &run_maximize);
  m.def("posterior", &run_posterior);
  m.def("expand", &run_expand);
  m.def("trials", &run_trials);
}
