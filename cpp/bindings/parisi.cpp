#include "bindings/support.hpp"
#include "parisi/mesh.hpp"
#include "parisi/process.hpp"
#include "parisi/solve.hpp"

namespace pmle::bindings {
namespace {
using namespace pmle::parisi;
using namespace py::literals;

using Monomials = std::vector<std::pair<int, double>>;

Law to_law(const Array<double>& atoms, const Array<double>& weights) {
  return {{atoms.data(), atoms.data() + atoms.size()},
          {weights.data(), weights.data() + weights.size()}};
}

template <class Work>
auto released(const Work& work) {
  const py::gil_scoped_release release;
  return work();
}

void bind_solver(py::module_& module) {
  py::class_<Term>(module, "Term", py::module_local())
      .def(py::init<double, double, std::optional<double>>(), "quadratic"_a, "quartic"_a,
           "fixed"_a);

  py::class_<Maximum>(module, "Maximum", py::module_local())
      .def_readonly("readings", &Maximum::readings)
      .def_readonly("errors", &Maximum::errors)
      .def_readonly("ceiling", &Maximum::ceiling)
      .def_readonly("scale", &Maximum::scale)
      .def_readonly("mu", &Maximum::mu)
      .def_readonly("lam", &Maximum::lam)
      .def_readonly("rho", &Maximum::rho)
      .def_readonly("widths", &Maximum::widths)
      .def_readonly("heights", &Maximum::heights)
      .def_readonly("susceptibility", &Maximum::susceptibility)
      .def_readonly("symmetry_broken", &Maximum::symmetry_broken);

  module.def(
      "solve",
      [](const std::vector<double>& values, bool interval, const Array<double>& atoms,
         const Array<double>& weights, bool symmetric_signal, const Monomials& covariance,
         double b3, std::optional<double> norm, const Term& overlap, const Term& mean, double field,
         double inverse_temperature, double least_norm, double tolerance, std::optional<int> steps,
         bool thorough, const py::object& progress) {
        const Problem problem{{values, interval},
                              to_law(atoms, weights),
                              symmetric_signal,
                              {covariance},
                              b3,
                              norm,
                              overlap,
                              mean,
                              field,
                              inverse_temperature,
                              least_norm};
        return run_released(progress, {}, [&](Monitor& monitor) {
          return solve(problem, {tolerance, steps, thorough}, monitor);
        });
      },
      "values"_a, "interval"_a, "atoms"_a, "weights"_a, "symmetric_signal"_a, "covariance"_a,
      "b3"_a, "norm"_a, "overlap"_a, "mean"_a, "field"_a, "inverse_temperature"_a, "least_norm"_a,
      "tolerance"_a, "steps"_a, "thorough"_a, "progress"_a);
}

void bind_process(py::module_& module) {
  py::class_<Process>(module, "Process", py::module_local())
      .def(py::init([](const std::vector<double>& values, bool interval, double inverse_temperature,
                       double mu, const std::vector<std::pair<double, double>>& cells) {
        Process process{{values, interval}, inverse_temperature, mu, {}};
        for (const auto& [variance, height] : cells) process.cells.push_back({variance, height});
        return process;
      }))
      .def("phi",
           [](const Process& process, const Array<double>& fields) {
             return to_array(released([&] { return phi_at(process, view(fields)); }));
           })
      .def("field_law",
           [](const Process& process, const Array<double>& atoms, const Array<double>& weights,
              std::size_t cells) {
             const FieldLaw law =
                 released([&] { return field_law(process, to_law(atoms, weights), cells); });
             return py::make_tuple(to_array(law.fields), to_array(law.masses),
                                   to_array(law.densities));
           })
      .def("ending_law", [](const Process& process, const Array<double>& fields,
                            const Array<double>& edges) {
        return to_array(released([&] { return ending_law(process, view(fields), view(edges)); }));
      });
}

}  // namespace
}  // namespace pmle::bindings

PYBIND11_MODULE(parisi, module) {
  pybind11::register_local_exception<pmle::parisi::TooFine>(module, "TooFine", PyExc_ValueError);
  pmle::bindings::bind_solver(module);
  pmle::bindings::bind_process(module);
}
