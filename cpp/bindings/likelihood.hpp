#pragma once
#include "bindings/arguments.hpp"
#include "common/pattern.hpp"
#include "fitting/nulls.hpp"
#include "operator/eigenpairs.hpp"

namespace pmle::bindings {

/// Python's names for the values of an enumeration, in order.
template <class Enum, std::size_t Count>
struct Names {
  std::array<const char*, Count> names;  // null for None

  Enum operator()(const py::handle& name) const {
    for (std::size_t k = 0; k < Count; ++k) {
      if (name.equal((*this)(static_cast<Enum>(k)))) return static_cast<Enum>(k);
    }
    throw std::invalid_argument("unknown setting " + std::string(py::repr(name)));
  }
  py::object operator()(Enum value) const { return py::cast(names[static_cast<int>(value)]); }
};

constexpr Names<Pattern, 3> kPatterns = {"attract", "repel", "either"};
constexpr Names<fitting::Null, 6> kNulls = {nullptr, "matrix", "mean", "rows", "degree", "auto"};

/// SciPy's, through pmle._eigen.
std::vector<Eigenpair> scipy_eigenpairs(const Product& times, std::vector<double> start,
                                        EigenQuery query);

/// Python's PseudoLikelihood, read for one call.
class BoundLikelihood {
 public:
  explicit BoundLikelihood(const py::object& source);

  /// work(the objective), without the GIL. A null that has only a name is fitted first.
  /// The monitor ends with the call, so an objective that is returned can make no further pass.
  template <class Work>
  auto run(const py::object& progress, const Work& work,
           double time_limit = Monitor::kNoLimit) const {
    return run_released(progress, time_limit, [&](Monitor& monitor) { return work(on(monitor)); });
  }
  [[nodiscard]] int threads() const { return threads_; }
  /// The Python record of an objective that was derived from this one. `family` names its loss.
  [[nodiscard]] py::object record(const fitting::PseudoLikelihood& target,
                                  const py::object& family) const;

 private:
  [[nodiscard]] fitting::PseudoLikelihood on(Monitor& monitor) const;

  Arguments arguments_;
  py::object source_;
  py::tuple kernel_;
  MatrixView matrix_;
  int threads_;
  std::int64_t pairs_;
  double centre_, ridge_, joint_, centring_, straight_range_;
  LowRank null_;
  fitting::Null unfitted_ = fitting::Null::none;
  std::optional<MatrixView> expected_;
  std::shared_ptr<fitting::Loss> loss_;
};

}  // namespace pmle::bindings
