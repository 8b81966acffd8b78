#include "bindings/likelihood.hpp"
#include "diagnostics/check.hpp"

namespace pmle::bindings {
namespace {

using Test = std::tuple<double, bool, bool, std::optional<double>, std::uint64_t>;

diagnostics::NoiseTest noise_test(const Test& test) {
  return std::apply(
      [](auto... parts) { return diagnostics::NoiseTest{parts..., scipy_eigenpairs}; }, test);
}

double noise_p_value(const py::object& source, const Test& test, const py::object& progress) {
  return BoundLikelihood(source).run(progress, [&](const fitting::PseudoLikelihood& target) {
    return diagnostics::noise_p_value(target, noise_test(test));
  });
}

py::tuple check_fit(const py::object& source, const Test& test, const py::object& settings,
                    const Array<double>& x, const Array<double>& borders, double deviations,
                    const py::object& progress) {
  using namespace py::literals;
  const diagnostics::CheckedEstimate estimate = {
      view(x), Arguments::space(settings.attr("space"), py::none()), kNulls(settings.attr("null")),
      view(borders), deviations};
  const diagnostics::Findings found =
      BoundLikelihood(source).run(progress, [&](const fitting::PseudoLikelihood& target) {
        return diagnostics::check(target, noise_test(test), estimate);
      });
  py::list objections;
  for (const auto& [name, first, second] : found.objections)
    objections.append(py::make_tuple(name, first, second));
  py::dict fields;
  if (const auto& known = found.accuracy) {
    fields =
        py::dict("snr"_a = known->snr, "cosine"_a = known->cosine, "interval"_a = known->interval,
                 "expected_error"_a = known->error, "error_method"_a = "the theory");
  }
  return py::make_tuple(found.p_value, objections, fields);
}

}  // namespace

void bind_diagnostics(py::module_& module) {
  module.def("noise_p_value", &noise_p_value);
  module.def("check_fit", &check_fit);
}

}  // namespace pmle::bindings
