#include "bindings/arguments.hpp"
#include "search/relaxation.hpp"

namespace pmle::bindings {

search::Space Arguments::space(const py::handle& space, const py::handle& size) {
  const bool interval = !py::hasattr(space, "values");
  const py::object values = interval
                                ? py::object(py::make_tuple(space.attr("low"), space.attr("high")))
                                : space.attr("values");
  return {values.cast<std::vector<double>>(), interval, size.cast<std::optional<int>>()};
}

search::Options Arguments::options(const py::handle& source, int threads) {
  search::Options options;
  options.effort = source.attr("effort").cast<double>();
  options.restarts = source.attr("restarts").cast<std::optional<int>>();
  options.seed = source.attr("seed").cast<std::uint64_t>();
  options.threads = threads;
  options.final = false;
  options.exact = source.attr("method").cast<std::string>() == "exact";
  options.time_limit =
      source.attr("time_limit").cast<std::optional<double>>().value_or(Monitor::kNoLimit);
  return options;
}

namespace {

py::tuple maximize(const py::object& source, const py::object& space, const py::object& choices,
                   const Array<double>& starts, int threads, const py::object& progress) {
  Arguments arguments;
  search::Objective objective;
  objective.couplings = arguments.couplings(source.attr("couplings"));
  if (const py::object quartics = source.attr("quartics"); !quartics.is_none()) {
    objective.quartics = arguments.couplings(quartics);
  }
  objective.quartic = source.attr("quartic").cast<double>();
  objective.field = arguments.numbers(source.attr("field"));
  objective.diagonal = arguments.numbers(source.attr("diagonal"));
  objective.ridge = source.attr("ridge").cast<double>();
  objective.pair_square = source.attr("pair_square").cast<double>();
  objective.space = Arguments::space(space, choices.attr("size"));
  const std::span costs = arguments.numbers(source.attr("costs"));
  objective.space.costs.assign(costs.begin(), costs.end());
  if (const py::object windows = choices.attr("windows"); !windows.is_none()) {
    const auto range = [&](const char* name) {
      const auto ends = windows.attr(name).cast<std::optional<std::pair<double, double>>>();
      return ends ? search::Range{ends->first, ends->second} : search::Range();
    };
    objective.norm = range("norm");
    objective.overlap = range("overlap");
    objective.mean = range("mean");
    objective.truth = arguments.numbers(source.attr("truth"));
  }
  search::Options options = Arguments::options(choices, threads);
  options.starts = view(starts);
  options.final = true;
  search::Result result = run_released(progress, options.time_limit, [&](Monitor& monitor) {
    return search::maximize(objective, options, monitor);
  });
  return py::make_tuple(
      moved_to_array(std::move(result.x)), result.value, status_name(result.status),
      moved_to_array(std::move(result.restart_states)), to_array(result.restart_values));
}

py::array relaxation_shape(const Array<double>& matrix, int threads, const py::object& progress) {
  const MatrixView entries = {matrix.data(), static_cast<int>(matrix.shape(0)), matrix.strides(0)};
  return to_array(run_released(progress, {}, [&](Monitor& monitor) {
    return search::relaxation_shape(entries, threads, monitor);
  }));
}

}  // namespace
}  // namespace pmle::bindings

PYBIND11_MODULE(search, module) {
  using namespace pmle::bindings;
  bind_operator(module);
  bind_fitting(module);
  bind_diagnostics(module);
  bind_inference(module);
  bind_clustering(module);
  module.def("maximize", &maximize);
  module.def("relaxation_shape", &relaxation_shape);
}
