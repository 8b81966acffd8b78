#include <utility>

#include "bindings/support.hpp"
#include "cascade/recursion.hpp"
#include "cascade/sampling.hpp"

namespace {
using namespace pmle::bindings;
using namespace pmle::cascade;
using pmle::Monitor;

py::tuple to_tuple(const Means& means) {
  return py::make_tuple(to_array(means.values), to_array(means.errors));
}

}  // namespace

PYBIND11_MODULE(cascade, m) {
  using Vector = std::vector<double>;
  using Levels = std::vector<Level>;
  py::class_<Level>(m, "Level", py::module_local()).def(py::init<double, double>());
  py::class_<Terminal>(m, "Terminal", py::module_local())
      .def(py::init<Vector, bool, double, double>());
  py::class_<Problem>(m, "Problem", py::module_local())
      .def(py::init<Levels, Terminal, Vector, Vector>());
  py::class_<Sampling>(m, "Sampling", py::module_local())
      .def(py::init<std::int64_t, std::uint32_t, std::uint64_t, int>());

  m.def("integrate", [](const Problem& problem, const py::object& progress) {
    const auto [value, error] =
        run_released(progress, {}, [&](Monitor& monitor) { return integrate(problem, monitor); });
    return std::pair(value, error);
  });
  m.def("sample_average",
        [](const Problem& problem, const Sampling& sampling, const py::object& progress) {
          return to_tuple(run_released(progress, {}, [&](Monitor& monitor) {
            return sample_average(problem, sampling, monitor);
          }));
        });
  m.def("sample_overlaps", [](const Levels& levels, double inverse_temperature,
                              const Sampling& sampling, const py::object& progress) {
    return to_tuple(run_released(progress, {}, [&](Monitor& monitor) {
      return sample_overlaps(levels, inverse_temperature, sampling, monitor);
    }));
  });
  m.def("sample_leaves", [](const Levels& levels, double inverse_temperature, std::uint32_t states,
                            std::int64_t sites, std::uint64_t seed) {
    const Leaves leaves = run_released(py::none(), {}, [&](Monitor& monitor) {
      return sample_leaves(levels, inverse_temperature, states, sites, seed, monitor);
    });
    return py::make_tuple(to_array(leaves.energies), to_array(leaves.ancestors),
                          to_array(leaves.fields));
  });
}
