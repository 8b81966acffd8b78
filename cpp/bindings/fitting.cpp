#include "bindings/likelihood.hpp"
#include "fitting/fit.hpp"
#include "fitting/gradient.hpp"
#include "fitting/scores.hpp"

namespace pmle::bindings {
namespace {
using namespace fitting;
using namespace py::literals;

constexpr Names<Family, 6> kFamilies = {nullptr, "squares", "huber", "cauchy", "blocks", "auto"};

Settings settings_of(const py::handle& source) {
  const py::object alpha = source.attr("alpha");
  Settings settings = {kFamilies(source.attr("scaled")), kNulls(source.attr("null"))};
  if (const py::object groups = source.attr("groups"); !groups.equal(py::str("auto")))
    settings.groups = kPatterns(groups);
  if (!py::isinstance<py::str>(alpha)) settings.ridge = alpha.is_none() ? 0 : alpha.cast<double>();
  return settings;
}

py::dict fit_matrix(const py::object& source, const py::object& settings, const py::object& options,
                    const Array<double>& starts, const Vector& costs,
                    std::tuple<double, double, bool, bool, bool> entries,
                    const py::object& progress) {
  const BoundLikelihood likelihood(source);
  const py::ssize_t n = starts.shape(1);
  FitRequest request = {settings_of(settings),
                        {Arguments::space(settings.attr("space"), options.attr("size")),
                         Arguments::options(options, likelihood.threads())},
                        std::apply([](auto... facts) { return Entries{facts...}; }, entries),
                        scipy_eigenpairs};
  request.searcher.space.costs = costs;
  for (py::ssize_t row = 0; row < starts.shape(0); ++row)
    request.searcher.starts.emplace_back(starts.data(row), starts.data(row) + n);

  Vector counts, levels;
  const auto work = [&](const PseudoLikelihood& data) {
    Fitted found = fit(data, request);
    const Observations& fitted = found.target.data;
    counts = fitted.counts();
    levels = row_levels(fitted.matrix());
    return found;
  };
  Fitted found = likelihood.run(progress, work, request.searcher.options.time_limit);
  const Settings& chosen = found.settings;
  const py::object family = kFamilies(chosen.family);
  const py::dict changes("scaled"_a = family, "null"_a = kNulls(chosen.null),
                         "groups"_a = kPatterns(chosen.groups.value_or(Pattern::attract)),
                         "alpha"_a = chosen.ridge == request.settings.ridge
                                         ? py::object(settings.attr("alpha"))
                                         : py::none(),
                         "kind"_a = chosen.kind.empty() ? nullptr : chosen.kind.c_str());
  return py::dict(
      "target"_a = likelihood.record(found.target, family),
      "settings"_a = settings.attr("_replace")(**changes),
      "x"_a = moved_to_array(std::move(found.x)), "value"_a = found.value,
      "status"_a = status_name(found.status),
      "restarts"_a = moved_to_array(std::move(found.restarts)).reshape({py::ssize_t{-1}, n}),
      "margins"_a = moved_to_array(std::move(found.margins)), "affinities"_a = found.affinities,
      "counts"_a = moved_to_array(std::move(counts)),
      "levels"_a = moved_to_array(std::move(levels)), "outliers"_a = found.outliers);
}

py::tuple ascend(const py::object& source, const py::object& settings, const Array<double>& start,
                 int steps, std::optional<double> step, const py::object& progress) {
  const search::Space space = Arguments::space(settings.attr("space"), py::none());
  const Settings asked = settings_of(settings);
  AscentPath path = BoundLikelihood(source).run(progress, [&](const PseudoLikelihood& target) {
    return gradient_ascent(with_mean_terms(target, space, asked.null, asked.ridge), space,
                           view(start), steps, step);
  });
  return py::make_tuple(moved_to_array(std::move(path.states)), to_array(path.values),
                        path.rounded_value, path.converged);
}

/// J and any K as arrays, the uniform quartic weight, the ridge, pair_square, and the value at x.
py::tuple exact_surrogate(const py::object& source, const py::object& choices,
                          const Array<double>& x, const py::object& progress) {
  const search::Space space = Arguments::space(choices, py::none());
  const py::ssize_t n = x.size();
  std::vector<Vector> tables;
  const auto work = [&](const PseudoLikelihood& target) {
    const Surrogate surrogate(target, space, {}, true);
    if (!surrogate.exact) {
      throw std::invalid_argument(
          "bound=True needs least squares, a space of two points or {-a, 0, a}; a null that is "
          "fitted jointly may also need a numeric alpha");
    }
    const search::Objective& objective = surrogate.objective;
    Monitor& monitor = target.data.monitor();
    for (const auto& couplings : {std::optional(objective.couplings), objective.quartics}) {
      if (!couplings) continue;
      make_operator(*couplings, "the matrix")
          ->write_dense(tables.emplace_back(n * n).data(), n, monitor);
    }
    return std::tuple(objective.quartic, objective.ridge, objective.pair_square,
                      search::value_at(objective, view(x), monitor));
  };
  const auto [quartic, ridge, pair_square, value] = BoundLikelihood(source).run(progress, work);
  py::list arrays;
  for (Vector& table : tables) arrays.append(moved_to_array(std::move(table)).reshape({n, n}));
  return py::make_tuple(arrays, quartic, ridge, pair_square, value);
}

py::array sample_entries(const py::object& source) {
  return moved_to_array(BoundLikelihood(source).run(py::none(), [](const PseudoLikelihood& target) {
    return sample_pairs(target.data, kSamplePairs).entries;
  }));
}

py::object fit_null(const py::object& source) {
  const BoundLikelihood likelihood(source);
  const auto itself = [](const PseudoLikelihood& target) { return target; };
  return likelihood.record(likelihood.run(py::none(), itself), py::none());
}

}  // namespace

void bind_fitting(py::module_& module) {
  py::register_local_exception<NeedsAllPairs>(module, "NeedsAllPairs", PyExc_ValueError);
  py::register_local_exception<NoInformation>(module, "NoInformation", PyExc_ValueError);
  module.attr("KINDS_FROM_POINTS") = py::make_tuple(kGram, kDistances);
  module.def("fit_matrix", &fit_matrix);
  module.def("ascend", &ascend);
  module.def("exact_surrogate", &exact_surrogate);
  module.def("sample_entries", &sample_entries);
  module.def("fit_null", &fit_null);
}

}  // namespace pmle::bindings
