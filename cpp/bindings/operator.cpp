#include <bit>

#include "bindings/arguments.hpp"
#include "operator/edges.hpp"
#include "operator/field.hpp"
#include "operator/symmetry.hpp"

namespace pmle::bindings {

std::span<const double> Arguments::numbers(const py::handle& array) {
  if (array.is_none()) return {};
  const auto converted = array.cast<Array<double>>();
  held_.push_back(converted);
  return view(converted);
}

/// `array` is aligned, in native byte order, and of a type that Element lists.
MatrixView Arguments::array_view(const py::array& array) {
  held_.push_back(array);
  const int width = std::countr_zero(static_cast<unsigned>(array.itemsize()));
  const Element byte = array.dtype().kind() == 'i' ? Element::i8 : Element::u8;
  auto element = static_cast<Element>(static_cast<int>(byte) + width);
  if (array.dtype().kind() == 'f') element = array.itemsize() == 4 ? Element::f32 : Element::f64;
  MatrixView matrix = {array.data(), static_cast<int>(array.shape(0)), array.strides(0),
                       array.strides(array.ndim() - 1), element};
  // A symmetric matrix equals its transpose, whose rows may be the contiguous ones.
  matrix.transposed = std::abs(matrix.row_stride) < std::abs(matrix.column_stride);
  if (matrix.transposed) std::swap(matrix.row_stride, matrix.column_stride);
  return matrix;
}

const MatrixView& Arguments::storage(const py::handle& source) {
  MatrixView matrix = array_view(source.attr("values"));
  if (const py::object starts = source.attr("starts"); !starts.is_none()) {
    const auto rows = starts.cast<Array<std::int64_t>>();
    const auto columns = source.attr("columns").cast<Array<std::int32_t>>();
    held_.insert(held_.end(), {rows, columns});
    matrix.n = static_cast<int>(rows.size() - 1);
    matrix.starts = rows.data();
    matrix.columns = columns.data();
    matrix.absent_is_missing = source.attr("absent_is_missing").cast<bool>();
  }
  if (const py::object mask = source.attr("mask"); !mask.is_none()) {
    matrix.mask = &views_.emplace_back(array_view(mask));
  }
  if (const py::object baseline = source.attr("baseline"); !baseline.is_none()) {
    matrix.baseline = &storage(baseline);
  }
  matrix.squared = source.attr("squared").cast<bool>();
  return views_.emplace_back(matrix);
}

LowRank Arguments::low_rank(const py::handle& source) {
  const std::span<const double> weights = numbers(source.attr("weights"));
  return {source.attr("offset").cast<double>(),
          numbers(source.attr("vectors")),
          {weights.begin(), weights.end()}};
}

Couplings Arguments::couplings(const py::handle& source) {
  return {storage(source.attr("storage")), source.attr("scale").cast<double>(),
          low_rank(source.attr("null")), source.attr("missing").cast<bool>()};
}

namespace {

py::dict inspect_storage(const py::object& source, bool mirrored, int threads,
                         const py::object& progress) {
  Arguments arguments;
  const MatrixView& matrix = arguments.storage(source);
  const Inspection found = run_released(
      progress, {}, [&](Monitor& monitor) { return inspect(matrix, threads, monitor, mirrored); });
  using namespace py::literals;
  const auto [upper, lower] =
      matrix.transposed ? std::pair(found.lower, found.upper) : std::pair(found.upper, found.lower);
  return py::dict("infinite"_a = found.infinite, "asymmetric"_a = found.asymmetric,
                  "observed"_a = found.observed, "missing"_a = found.missing,
                  "zeros"_a = found.zeros, "least"_a = found.least, "peak"_a = found.peak,
                  "upper"_a = upper, "lower"_a = lower);
}

py::tuple rows_of_edges(int n, const Array<std::int32_t>& sources,
                        const Array<std::int32_t>& targets, const Array<double>& weights,
                        bool mirror) {
  if (sources.size() != targets.size() || sources.size() != weights.size())
    throw std::invalid_argument("each edge needs two ends and a weight");
  CompressedRows rows = run_released(py::none(), {}, [&](Monitor& monitor) {
    return compress_edges(n, view(sources), view(targets), view(weights), mirror, monitor);
  });
  return py::make_tuple(moved_to_array(std::move(rows.values)),
                        moved_to_array(std::move(rows.columns)),
                        moved_to_array(std::move(rows.starts)));
}

class BoundOperator {
 public:
  BoundOperator(const py::object& source, int threads)
      : matrix_(make_operator(arguments_.couplings(source), "the matrix")), threads_(threads) {}

  py::array times(const Array<double>& x) const {
    if (x.size() != matrix_->size()) throw std::invalid_argument("x has the wrong length");
    return moved_to_array(run_released(py::none(), {}, [&](Monitor& monitor) {
      return matrix_->times(view(x), threads_, monitor);
    }));
  }

  void write_dense(py::array_t<double> out) const {
    double* entries = out.mutable_data();
    const std::ptrdiff_t stride = out.strides(0) / out.itemsize();
    run_released(py::none(), {},
                 [&](Monitor& monitor) { matrix_->write_dense(entries, stride, monitor); });
  }

  /// R x by each route that the search takes, for the contract test.
  py::dict routes(const Array<double>& point) {
    const std::span<const double> x = view(point);
    const int n = matrix_->size();
    Monitor monitor;
    matrix_->prepare_search(threads_, monitor);
    Field moved(*matrix_);
    moved.reset(std::vector<double>(n), monitor);
    FastField fast(matrix_.get(), Aligned<float>(padded(n)));

    std::vector<Change> changes;
    for (int i = 0; i < n; ++i) {
      moved.move(i, x[i]);
      changes.push_back({i, static_cast<float>(x[i])});
    }
    fast.move(changes);
    py::array_t<double> table({4, n});
    for (int i = 0; i < n; ++i) {
      double entries = 0;
      for (int j = 0; j < n; ++j) entries += matrix_->at(i, j) * x[j];
      int route = 0;
      for (const double field : {entries, moved[i], 1.0 * fast[i], 1.0 * *fast.read(i, 1)}) {
        table.mutable_at(route++, i) = field;
      }
    }
    using namespace py::literals;
    const std::span<const float> norms = matrix_->row_norms();
    return py::dict("fields"_a = table, "centre"_a = matrix_->centre(),
                    "exponent"_a = matrix_->exponent(),
                    "row_norms"_a = std::vector(norms.begin(), norms.end()));
  }

 private:
  Arguments arguments_;
  std::unique_ptr<Operator> matrix_;
  int threads_;
};

}  // namespace

void bind_operator(py::module_& module) {
  module.def("compress_edges", &rows_of_edges);
  module.def("inspect", &inspect_storage);
  py::class_<BoundOperator>(module, "Operator", py::module_local())
      .def(py::init<const py::object&, int>())
      .def("times", &BoundOperator::times)
      .def("write_dense", &BoundOperator::write_dense)
      .def("routes", &BoundOperator::routes);
}

}  // namespace pmle::bindings
