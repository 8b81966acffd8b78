#include "bindings/arguments.hpp"
#include "inference/factors.hpp"
#include "inference/singular_vectors.hpp"

namespace pmle::bindings {
namespace {

using namespace py::literals;
using Numbers = Sides<Array<double>>;

Sides<std::span<const double>> views(const Numbers& arrays) {
  return {view(arrays[0]), view(arrays[1])};
}

/// The columns of a matrix with `length` rows, as the rows of an array.
py::array as_block(std::vector<double>&& entries, py::ssize_t length) {
  const py::ssize_t count = std::ssize(entries) / length;
  return moved_to_array(std::move(entries)).reshape({count, length});
}

class BoundTable {
 public:
  BoundTable(const py::object& storage, Sides<int> shape, bool symmetric,
             Sides<Array<std::int32_t>> kept, int threads)
      : kept_(std::move(kept)), threads_(threads) {
    table_.matrix = arguments_.storage(storage);
    table_.transposed = table_.matrix.transposed;
    table_.symmetric = symmetric;
    for (int side = 0; side < 2; ++side) {
      table_.extent[table_.axis(side)] = shape[side];
      table_.kept[table_.axis(side)] = view(kept_[side]);
    }
  }

  py::dict summary() const {
    const TableSummary found =
        run_released(py::none(), {}, [&](Monitor& monitor) { return summarize(table_, monitor); });
    py::list margins;
    for (const Margin& margin : found.margins) {
      margins.append(py::make_tuple(to_array(margin.counts), to_array(margin.sums),
                                    to_array(margin.least), to_array(margin.most)));
    }
    return py::dict("margins"_a = margins, "zeros"_a = found.zeros, "whole"_a = found.whole,
                    "infinite"_a = found.infinite);
  }

  void load(const Numbers& scales, const Numbers& fit, double clip) {
    if (!matrix_) {
      matrix_ = table_.matrix.sparse() ? make_sparse_rectangular(table_, threads_)
                                       : make_dense_rectangular(table_, threads_);
    }
    const Terms parts = checked(scales, fit);
    run_released(py::none(), {}, [&](Monitor& monitor) {
      matrix_->load({parts.scales, parts.low_rank, clip}, monitor);
    });
  }

  py::array times(const Numbers& scales, const Numbers& low_rank, bool columns,
                  const Array<double>& block) const {
    const Terms terms = checked(scales, low_rank);
    const auto work = [&](Monitor& monitor) {
      return matrix_->times(terms, columns, view(block), monitor);
    };
    return as_block(run_released(py::none(), {}, work), matrix_->size(columns));
  }

  py::array power_sums(bool columns, int power, const Array<double>& weights) const {
    return moved_to_array(run_released(py::none(), {}, [&](Monitor& monitor) {
      return loaded().power_sums(columns, power, view(weights), monitor);
    }));
  }

  py::tuple singular_vectors(const Numbers& scales, const Numbers& low_rank,
                             const Array<double>& start, int count, double tolerance) const {
    const Terms terms = checked(scales, low_rank);
    inference::SingularVectors found = run_released(py::none(), {}, [&](Monitor& monitor) {
      return inference::singular_vectors(*matrix_, terms, view(start), count, tolerance, monitor);
    });
    return py::make_tuple(to_array(found.values),
                          py::make_tuple(as_block(std::move(found.vectors[0]), matrix_->size(0)),
                                         as_block(std::move(found.vectors[1]), matrix_->size(1))));
  }

  void flip_signs(std::uint64_t seed) {
    run_released(py::none(), {}, [&](Monitor& monitor) { loaded().flip_signs(seed, monitor); });
  }

  py::tuple estimate_factors(const Numbers& scales, const Numbers& low_rank, const Numbers& factors,
                             const Numbers& units, const Numbers& nulls, const Numbers& start,
                             int most_rounds, double least_gain, const py::object& progress) const {
    const inference::FactorProblem problem = {checked(scales, low_rank),
                                              checked(factors, start).scales,
                                              checked(units, start).scales,
                                              views(nulls),
                                              view(start[1]),
                                              view(start[0]),
                                              most_rounds,
                                              least_gain};
    inference::Factors found = run_released(progress, {}, [&](Monitor& monitor) {
      return inference::estimate_factors(*matrix_, problem, monitor);
    });
    const py::ssize_t rank = start[0].size() / matrix_->size(0);
    py::list sides;
    for (int side = 0; side < 2; ++side) {
      inference::SideEstimate& own = found.sides[side];
      py::list priors;
      for (const inference::PlainMixture& prior : own.priors)
        priors.append(py::make_tuple(prior.weights, prior.means, prior.roots));
      sides.append(py::make_tuple(as_block(std::move(own.estimates), matrix_->size(side)),
                                  as_block(std::move(own.observations), matrix_->size(side)),
                                  as_block(std::move(own.covariance), rank),
                                  as_block(std::move(own.axes), rank), priors));
    }
    return py::make_tuple(sides, found.rounds, found.converged);
  }

 private:
  Rectangular& loaded() const {
    if (!matrix_) throw std::invalid_argument("the table is not loaded");
    return *matrix_;
  }

  Terms checked(const Numbers& scales, const Numbers& vectors) const {
    const py::ssize_t rank = vectors[0].size() / loaded().size(0);
    for (int side = 0; side < 2; ++side) {
      const py::ssize_t n = matrix_->size(side);
      if (scales[side].size() != n || vectors[side].size() != rank * n)
        throw std::invalid_argument("the scales or the vectors do not fit the table");
    }
    return {views(scales), views(vectors)};
  }

  Arguments arguments_;
  Sides<Array<std::int32_t>> kept_;
  int threads_;
  TableView table_;
  std::unique_ptr<Rectangular> matrix_;
};

py::tuple find_groups(const Array<double>& observed, const Array<double>& factors, int count,
                      std::uint64_t seed, int threads) {
  inference::Groups found = run_released(py::none(), {}, [&](Monitor& monitor) {
    return inference::find_groups({view(observed), view(factors)}, count, seed, threads, monitor);
  });
  return py::make_tuple(as_block(std::move(found.probabilities), factors.size()), found.score,
                        found.converged);
}

py::tuple row_posteriors(std::array<std::vector<double>, 3> prior, const Array<double>& observed,
                         const Array<double>& factors) {
  const inference::PlainMixture mixture = {std::move(prior[0]), std::move(prior[1]),
                                           std::move(prior[2])};
  inference::RowPosteriors found =
      inference::row_posteriors(mixture, {view(observed), view(factors)});
  return py::make_tuple(as_block(std::move(found.means), factors.size()),
                        as_block(std::move(found.responsibilities), factors.size()));
}

}  // namespace

void bind_inference(py::module_& module) {
  py::class_<BoundTable>(module, "Rectangular", py::module_local())
      .def(py::init<const py::object&, Sides<int>, bool, Sides<Array<std::int32_t>>, int>())
      .def("summary", &BoundTable::summary)
      .def("load", &BoundTable::load)
      .def("times", &BoundTable::times)
      .def("power_sums", &BoundTable::power_sums)
      .def("singular_vectors", &BoundTable::singular_vectors)
      .def("flip_signs", &BoundTable::flip_signs)
      .def("estimate_factors", &BoundTable::estimate_factors);
  module.def("find_groups", &find_groups);
  module.def("row_posteriors", &row_posteriors);
}

}  // namespace pmle::bindings
