#include "bindings/likelihood.hpp"

namespace pmle::bindings {
using namespace fitting;

namespace {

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

}  // namespace

std::vector<Eigenpair> scipy_eigenpairs(const Product& times, Vector start, EigenQuery query) {
  const py::gil_scoped_acquire gil;
  std::exception_ptr raised;  // which Python would turn into another kind
  const py::cpp_function product([&](const Array<double>& x) {
    Vector image(x.data(), x.data() + x.size());
    try {
      const py::gil_scoped_release released;
      image = times(std::move(image));
    } catch (...) {
      raised = std::current_exception();
      throw;
    }
    return moved_to_array(std::move(image));
  });
  std::pair<Array<double>, Array<double>> found;
  try {
    found = py::module_::import("pmle._eigen")
                .attr("top_eigenpairs")(product, moved_to_array(std::move(start)), query.tolerance,
                                        query.count, query.both_ends)
                .cast<decltype(found)>();
  } catch (const py::error_already_set&) {
    std::rethrow_exception(raised ? raised : std::current_exception());
  }
  const auto& [values, vectors] = found;
  std::vector<Eigenpair> pairs(values.size());
  for (py::ssize_t k = 0; k < values.size(); ++k)
    pairs[k] = {values.at(k), {vectors.data(k), vectors.data(k) + vectors.shape(1)}};
  return pairs;
}

BoundLikelihood::BoundLikelihood(const py::object& source)
    : source_(source),
      kernel_(source.attr("kernel")),
      matrix_(arguments_.storage(source.attr("storage"))),
      threads_(source.attr("threads").cast<int>()),
      pairs_(source.attr("pairs").cast<std::int64_t>()),
      centre_(source.attr("centre").cast<double>()),
      ridge_(source.attr("ridge").cast<double>()),
      joint_(source.attr("joint").cast<double>()),
      centring_(source.attr("centring").cast<double>()),
      straight_range_(source.attr("straight_range").cast<double>()) {
  if (const py::object null = source.attr("null"); py::isinstance<py::tuple>(null)) {
    null_ = arguments_.low_rank(null);
  } else {
    unfitted_ = kNulls(null);
  }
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

PseudoLikelihood BoundLikelihood::on(Monitor& monitor) const {
  Observations data(matrix_, centre_, pairs_, threads_, monitor);
  if (!loss_->compiled) data.use_large_chunks(loss_->concurrent);
  return with_null({data, loss_, null_, expected_, ridge_, joint_, centring_, straight_range_},
                   unfitted_);
}

py::object BoundLikelihood::record(const PseudoLikelihood& target, const py::object& family) const {
  using namespace py::literals;
  const MatrixView& matrix = target.data.matrix();
  py::object table = py::none();
  if (target.data.owned()) {
    using Owner = std::shared_ptr<std::byte[]>;
    const py::capsule owner(new Owner(target.data.owned()),
                            [](void* kept) { delete static_cast<Owner*>(kept); });
    const auto* entries = static_cast<const float*>(matrix.data);
    table = matrix.sparse() ? py::array_t<float>(matrix.stored(), entries, owner)
                            : py::array_t<float>({matrix.n, matrix.n}, entries, owner);
  }
  const LowRank& null = target.null;
  const py::array_t<double> vectors({null.rank(), matrix.n}, null.vectors.data());
  return source_.attr("derived")(table, matrix.squared,
                                 py::make_tuple(family, target.loss->snr, target.loss->width),
                                 py::make_tuple(null.offset, vectors, to_array(null.weights)),
                                 "centre"_a = target.data.centre(), "ridge"_a = target.ridge,
                                 "joint"_a = target.joint, "centring"_a = target.centring);
}

}  // namespace pmle::bindings
