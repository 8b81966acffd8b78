#include "bindings/arguments.hpp"
#include "fitting/blocks.hpp"
#include "fitting/gradient.hpp"
#include "fitting/scale.hpp"
#include "fitting/statistics.hpp"

namespace pmle::bindings {
namespace {
using namespace fitting;

/// A loss that Python evaluates, as function(order, y, w).
class PythonLoss final : public Loss {
 public:
  /// The function is borrowed, since the last owner of this loss may not hold the GIL.
  explicit PythonLoss(py::handle function) : function_(function) { compiled = false; }

  void evaluate(Order order, std::span<const double> y, std::span<const double> w,
                double* out) const override {
    const py::gil_scoped_acquire gil;
    const auto copy = [](std::span<const double> values) {
      return py::array_t<double>(std::ssize(values), values.data());
    };
    const py::object at = w.size() == 1 ? py::object(py::float_(w[0])) : copy(w);
    const auto values = function_(static_cast<int>(order), copy(y), at).cast<Array<double>>();
    if (values.size() != std::ssize(y))
      throw std::invalid_argument("the loss " + name + " must return one number for each y");
    std::copy_n(values.data(), y.size(), out);
  }

 private:
  py::handle function_;
};

/// Python's PseudoLikelihood, and the passes and searches on it.
class Passes {
 public:
  Passes(const py::object& source, py::object progress)
      : progress_(std::move(progress)),
        kernel_(source.attr("kernel")),
        matrix_(arguments_.storage(source.attr("storage"))),
        null_(arguments_.low_rank(source.attr("null"))),
        threads_(source.attr("threads").cast<int>()),
        pairs_(source.attr("pairs").cast<std::int64_t>()),
        centre_(source.attr("centre").cast<double>()),
        ridge_(source.attr("ridge").cast<double>()),
        joint_(source.attr("joint").cast<double>()),
        centring_(source.attr("centring").cast<double>()),
        straight_range_(source.attr("straight_range").cast<double>()) {
    if (const py::object expected = source.attr("expected"); !expected.is_none())
      expected_ = arguments_.storage(expected);
    const auto kind = kernel_[0].cast<std::string>();
    if (kind == "python") {
      loss_ = std::make_shared<PythonLoss>(kernel_[1]);
      loss_->concurrent = kernel_[2].cast<bool>();
    } else {
      const auto first = kernel_[1].cast<double>(), second = kernel_[2].cast<double>();
      loss_ = kind == "huber"    ? huber(first, second)
              : kind == "cauchy" ? cauchy(first, second)
                                 : least_squares({first, second});
    }
    loss_->name = py::repr(source.attr("loss"));
  }

  py::array row_sums(int order) {
    return moved_to_array(run([&](const auto& target) {
      return fitting::row_sums(target, static_cast<Loss::Order>(order));
    }));
  }
  py::array row_moments() { return moved_to_array(run(fitting::row_moments)); }
  py::array row_levels() {
    return moved_to_array(run([&](const auto&) { return fitting::row_levels(matrix_); }));
  }
  py::array partner_sums(const Array<double>& x) {
    return moved_to_array(
        run([&](const auto& target) { return target.data.partner_sums(view(x)); }));
  }

  py::tuple sample(double most) {
    const PairSample pairs =
        run([&](const auto& target) { return sample_pairs(target.data, most); });
    return py::make_tuple(to_array(pairs.rows), to_array(pairs.columns), to_array(pairs.entries),
                          to_array(pairs.weights));
  }

  py::tuple farthest(int count) {
    const PairSample pairs =
        run([&](const auto& target) { return farthest_pairs(target.data, count); });
    return py::make_tuple(pairs.rows, pairs.columns, pairs.entries);
  }

  py::array score_table(const Array<double>& factors,
                        std::optional<std::tuple<std::uint64_t, double, double, double>> bands) {
    std::optional<PairLottery> lottery;
    if (bands) lottery = std::apply([](auto... parts) { return PairLottery{parts...}; }, *bands);
    auto table = std::make_unique<PairTable>(run(
        [&](const auto& target) { return fitting::score_table(target, view(factors), lottery); }));
    const auto* entries = static_cast<const float*>(table->view.data);
    const py::capsule owner(table.release(),
                            [](void* kept) { delete static_cast<PairTable*>(kept); });
    if (matrix_.sparse()) return py::array_t<float>(matrix_.stored(), entries, owner);
    return py::array_t<float>({matrix_.n, matrix_.n}, entries, owner);
  }

  /// J and any K as arrays, the uniform quartic weight, the ridge, pair_square, and the value at x;
  /// or None if the surrogate is not exact.
  py::object exact_surrogate(const py::object& choices, const Array<double>& x) {
    const search::Space space = Arguments::space(choices, py::none());
    std::vector<Vector> tables;
    const auto [quartic, ridge, pair_square, value] = run([&](const PseudoLikelihood& target) {
      const Surrogate surrogate(target, space, {}, true);
      const search::Objective& objective = surrogate.objective;
      Monitor& monitor = target.data.monitor();
      for (const auto& couplings : {std::optional(objective.couplings), objective.quartics}) {
        if (!couplings || !surrogate.exact) continue;
        Vector& table = tables.emplace_back(static_cast<std::size_t>(matrix_.n) * matrix_.n);
        make_operator(*couplings, "the matrix")->write_dense(table.data(), matrix_.n, monitor);
      }
      return std::tuple(objective.quartic, objective.ridge, objective.pair_square,
                        search::value_at(objective, view(x), monitor));
    });
    if (tables.empty()) return py::none();
    py::list arrays;
    for (Vector& table : tables)
      arrays.append(moved_to_array(std::move(table)).reshape({-1, matrix_.n}));
    return py::make_tuple(arrays, quartic, ridge, pair_square, value);
  }

  /// With an `eigenvector`, which may be empty, the scale of least squares is fitted too.
  py::dict maximize(const py::object& space, const py::object& options, const Array<double>& starts,
                    double tie_breaker, const std::optional<Array<double>>& eigenvector,
                    const std::vector<double>& costs) {
    Searcher searcher =
        searcher_of(Arguments::space(space, options.attr("size")), options, starts, tie_breaker);
    searcher.space.costs = costs;
    Vector margins;
    Maximum found = run(
        [&](const PseudoLikelihood& target) {
          Maximum best = eigenvector ? fit_scale(target, searcher, view(*eigenvector))
                                     : find_maximum(target, searcher);
          margins = best.margins(searcher.space);
          return best;
        },
        searcher.options.time_limit);
    const auto &before = loss_->squares, &after = found.target.loss->squares;
    py::dict result = maximum_of(found, std::move(margins));
    result["joint"] = found.target.joint;
    result["centring"] = found.target.centring;
    result["strength"] = eigenvector && before && after ? after->gain / before->gain : 1;
    return result;
  }

  py::dict fit_blocks(const py::object& options, const Array<double>& starts,
                      const Array<double>& theta, double unit, double sign,
                      const Array<double>& orderings) {
    const Searcher searcher = searcher_of({}, options, starts, 0);
    BlockFit found = run(
        [&](const PseudoLikelihood& target) {
          return fitting::fit_blocks(target.data, {view(theta), unit, sign}, searcher,
                                     view(orderings));
        },
        searcher.options.time_limit);
    py::dict result = maximum_of(found, std::move(found.margins));
    result["affinities"] = found.affinities;
    return result;
  }

  py::tuple ascend(const py::object& choices, const Array<double>& start, int steps,
                   std::optional<double> step) {
    const search::Space space = Arguments::space(choices, py::none());
    AscentPath path = run([&](const auto& target) {
      return gradient_ascent(target, space, view(start), steps, step);
    });
    return py::make_tuple(moved_to_array(std::move(path.states)), to_array(path.values),
                          path.rounded_value, path.converged);
  }

 private:
  [[nodiscard]] Searcher searcher_of(search::Space space, const py::object& options,
                                     const Array<double>& starts, double tie_breaker) const {
    Searcher searcher = {std::move(space), Arguments::options(options, threads_), {}, tie_breaker};
    for (py::ssize_t row = 0; row < starts.shape(0); ++row) {
      searcher.starts.emplace_back(starts.data(row, 0), starts.data(row, 0) + matrix_.n);
    }
    return searcher;
  }

  template <class Found>
  py::dict maximum_of(Found& found, Vector margins) const {
    using namespace py::literals;
    return py::dict(
        "x"_a = moved_to_array(std::move(found.x)), "value"_a = found.value,
        "status"_a = status_name(found.status),
        "restarts"_a = moved_to_array(std::move(found.restarts)).reshape({-1, matrix_.n}),
        "margins"_a = moved_to_array(std::move(margins)));
  }

  template <class Work>
  std::invoke_result_t<Work, const PseudoLikelihood&> run(const Work& work,
                                                          double time_limit = Monitor::kNoLimit) {
    return run_released(progress_, time_limit, [&](Monitor& monitor) {
      Observations data(matrix_, centre_, pairs_, threads_, monitor);
      if (!loss_->compiled) data.use_large_chunks(loss_->concurrent);
      return work(PseudoLikelihood{data, loss_, null_, expected_, ridge_, joint_, centring_,
                                   straight_range_});
    });
  }

  Arguments arguments_;
  py::object progress_;
  py::tuple kernel_;
  MatrixView matrix_;
  LowRank null_;
  int threads_;
  std::int64_t pairs_;
  double centre_, ridge_, joint_, centring_, straight_range_;
  std::optional<MatrixView> expected_;
  std::shared_ptr<Loss> loss_;
};

}  // namespace

void bind_fitting(py::module_& module) {
  py::register_local_exception<NeedsAllPairs>(module, "NeedsAllPairs", PyExc_ValueError);
  py::class_<Passes>(module, "Passes", py::module_local())
      .def(py::init<const py::object&, py::object>())
      .def("row_sums", &Passes::row_sums)
      .def("row_moments", &Passes::row_moments)
      .def("row_levels", &Passes::row_levels)
      .def("partner_sums", &Passes::partner_sums)
      .def("farthest", &Passes::farthest)
      .def("sample", &Passes::sample)
      .def("score_table", &Passes::score_table)
      .def("exact_surrogate", &Passes::exact_surrogate)
      .def("maximize", &Passes::maximize)
      .def("fit_blocks", &Passes::fit_blocks)
      .def("ascend", &Passes::ascend);
}

}  // namespace pmle::bindings
