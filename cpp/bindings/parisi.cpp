#include <pybind11/functional.h>

#include "bindings/support.hpp"
#include "parisi/constants.hpp"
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

void bind_results(py::module_& module) {
  py::class_<Bracket>(module, "Bracket", py::module_local())
      .def_readonly("lower", &Bracket::lower)
      .def_readonly("upper", &Bracket::upper);

  py::class_<Maximum>(module, "Maximum", py::module_local())
      .def_readonly("quantities", &Maximum::quantities)
      .def_readonly("errors", &Maximum::errors)
      .def_readonly("cosine", &Maximum::cosine)
      .def_readonly("cosine_error", &Maximum::cosine_error)
      .def_readonly("scale", &Maximum::scale)
      .def_readonly("bounds", &Maximum::bounds)
      .def_readonly("algorithmic", &Maximum::algorithmic)
      .def_readonly("mu", &Maximum::mu)
      .def_readonly("lam", &Maximum::lam)
      .def_readonly("rho", &Maximum::rho)
      .def_readonly("nu", &Maximum::nu)
      .def_readonly("tau", &Maximum::tau)
      .def_readonly("breaks", &Maximum::breaks)
      .def_readonly("heights", &Maximum::heights)
      .def_readonly("atom", &Maximum::atom)
      .def_readonly("symmetry_broken", &Maximum::symmetry_broken);

  py::enum_<Collapse>(module, "Collapse", py::module_local())
      .value("none", Collapse::kNone)
      .value("largest_mean", Collapse::kLargestMean)
      .value("forced_mean", Collapse::kForcedMean)
      .value("constant", Collapse::kConstant);

  py::class_<Solution>(module, "Solution", py::module_local())
      .def_readonly("maxima", &Solution::maxima)
      .def_readonly("collapse", &Solution::collapse)
      .def_readonly("mean", &Solution::mean)
      .def_readonly("tied", &Solution::tied)
      .def_readonly("error", &Solution::error)
      .def_readonly("cosine_error", &Solution::cosine_error)
      .def_readonly("upper_bound", &Solution::upper_bound)
      .def_readonly("converged", &Solution::converged);
}

void bind_solver(py::module_& module) {
  using Number = std::optional<double>;
  using Rule = std::function<std::pair<std::vector<double>, std::vector<double>>(int)>;
  py::class_<Space>(module, "Space", py::module_local())
      .def(py::init<std::vector<double>, bool, std::vector<double>>());
  py::class_<RowClass>(module, "RowClass", py::module_local())
      .def(py::init([](double share, const std::array<double, 3>& factors, const Space& space,
                       double field, const Array<double>& atoms, const Array<double>& weights,
                       bool symmetric_signal, const Rule& finer_signal) {
        RowClass rows{.space = space,
                      .signal = to_law(atoms, weights),
                      .symmetric_signal = symmetric_signal,
                      .share = share,
                      .field = field};
        rows.weigh(factors);
        if (finer_signal) {
          // Shared, since the solver copies its classes without the GIL.
          rows.finer_signal = [rule = std::make_shared<Rule>(finer_signal)](int level) {
            auto [nodes, masses] = (*rule)(level);
            return Law{std::move(nodes), std::move(masses)};
          };
        }
        return rows;
      }));
  module.def(
      "solve",
      [](const std::vector<RowClass>& rows, const std::array<double, 4>& beta, int order,
         const Monomials& covariance, Number ridge, bool fitted_offset, double inverse_temperature,
         double field, Number norm, Number overlap, Number mean, Number plain_norm,
         double tolerance, std::optional<int> steps, bool thorough, Number certificate_width,
         const py::object& progress) {
        const Model model{.rows = {rows},
                          .b1 = beta[0],
                          .b2 = beta[1],
                          .b3 = beta[2],
                          .b4 = beta[3],
                          .covariance = {covariance},
                          .ridge = ridge,
                          .fitted_offset = fitted_offset,
                          .inverse_temperature = inverse_temperature,
                          .field = field,
                          .norm = norm,
                          .overlap = overlap,
                          .mean = mean,
                          .plain_norm = plain_norm,
                          .order = order};
        return run_released(progress, {}, [&](Monitor& monitor) {
          return solve(model, {tolerance, steps, thorough, certificate_width}, monitor);
        });
      },
      "rows"_a, "beta"_a, "order"_a, "covariance"_a, "ridge"_a, "fitted_offset"_a,
      "inverse_temperature"_a, "field"_a, "norm"_a, "overlap"_a, "mean"_a, "plain_norm"_a,
      "tolerance"_a, "steps"_a, "thorough"_a, "certificate_width"_a, "progress"_a);
}

void bind_process(py::module_& module) {
  py::class_<Process>(module, "Process", py::module_local())
      .def(py::init([](const Space& space, double inverse_temperature, double mu,
                       const std::vector<std::pair<double, double>>& cells) {
        Process process{space, inverse_temperature, mu, {}};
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
      .def("witness_bounds",
           [](const Process& process, const Array<double>& atoms, const Array<double>& weights,
              const Monomials& covariance) {
             const Law start = to_law(atoms, weights);
             return released([&] { return witness_bounds(process, start, {covariance}); });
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
  module.attr("LEAST_NOISE") = pmle::parisi::kLeastNoise;
  pmle::bindings::bind_results(module);
  pmle::bindings::bind_solver(module);
  pmle::bindings::bind_process(module);
}
