#include "search/search.hpp"

#include <bit>

#include "bindings/support.hpp"
#include "search/certificate.hpp"

namespace {
using namespace pmle;
using namespace pmle::bindings;

/// `array` is square, aligned, in native byte order, and of a type that Element lists.
search::MatrixView matrix_view(const py::array& array) {
  using search::Element;
  const int width = std::countr_zero(static_cast<unsigned>(array.itemsize()));
  const auto integer = [&](Element byte) {
    return static_cast<Element>(static_cast<int>(byte) + width);
  };
  Element element = integer(array.dtype().kind() == 'i' ? Element::i8 : Element::u8);
  if (array.dtype().kind() == 'f') element = array.itemsize() == 4 ? Element::f32 : Element::f64;
  return {array.data(), static_cast<int>(array.shape(0)), array.strides(0), array.strides(1),
          element};
}

py::tuple maximize(const py::object& source, const Array<double>& starts, double effort,
                   std::optional<int> restarts, std::uint64_t seed, int threads, bool exact,
                   std::optional<double> time_limit, const py::object& progress) {
  std::vector<Array<double>> held;  // keeps converted arrays alive
  const auto numbers = [&](const char* name) {
    return view(held.emplace_back(source.attr(name).cast<Array<double>>()));
  };
  const auto number = [&](const char* name) { return source.attr(name).cast<double>(); };

  search::Problem problem;
  problem.matrix = matrix_view(source.attr("matrix"));
  problem.missing = source.attr("missing").cast<bool>();
  problem.scale = number("scale");
  problem.offset = number("offset");
  problem.null_vectors = numbers("null_vectors");
  problem.null_weights = numbers("null_weights");
  problem.field = numbers("field");
  problem.quartic = number("quartic");
  if (const py::object quartics = source.attr("quartic_matrix"); !quartics.is_none()) {
    problem.quartic_matrix = matrix_view(quartics);
  }
  problem.ridge = number("ridge");
  problem.pair_square = number("pair_square");
  const auto values = numbers("values");
  problem.values.assign(values.begin(), values.end());
  problem.interval = source.attr("interval").cast<bool>();
  problem.size = source.attr("size").cast<std::optional<int>>();
  problem.truth = numbers("truth");
  const auto windows = numbers("windows");
  problem.norm = {windows[0], windows[1]};
  problem.overlap = {windows[2], windows[3]};
  problem.mean = {windows[4], windows[5]};

  const search::Options options = {
      effort, restarts, view(starts), seed, threads, exact, time_limit.value_or(Monitor::kNoLimit)};
  const search::Result result = run_released(progress, time_limit, [&](Monitor& monitor) {
    return search::maximize(problem, options, monitor);
  });
  constexpr std::array kStatuses = {"optimal", "heuristic", "time_limit"};
  return py::make_tuple(to_array(result.x), result.value,
                        kStatuses[static_cast<int>(result.status)], to_array(result.restart_states),
                        to_array(result.restart_values));
}

py::array relaxation_shape(const py::array& matrix, int threads, const py::object& progress) {
  const search::MatrixView entries = matrix_view(matrix);
  return to_array(run_released(progress, {}, [&](Monitor& monitor) {
    return search::relaxation_shape(entries, threads, monitor);
  }));
}

py::array dominating_diagonal(const py::array& matrix, const Array<double>& shape, int threads,
                              const py::object& progress) {
  const search::MatrixView entries = matrix_view(matrix);
  return to_array(run_released(progress, {}, [&](Monitor& monitor) {
    return search::dominating_diagonal(entries, view(shape), threads, monitor);
  }));
}

}  // namespace

PYBIND11_MODULE(search, module) {
  module.def("maximize", &maximize, py::arg("problem"), py::arg("starts"), py::arg("effort"),
             py::arg("restarts"), py::arg("seed"), py::arg("threads"), py::arg("exact"),
             py::arg("time_limit"), py::arg("progress"));
  module.def("relaxation_shape", &relaxation_shape);
  module.def("dominating_diagonal", &dominating_diagonal);
}
