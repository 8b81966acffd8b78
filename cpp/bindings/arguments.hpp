#pragma once
#include <deque>

#include "bindings/support.hpp"
#include "search/search.hpp"

namespace pmle::bindings {

/// Reads the Python records of the same names, and keeps alive the arrays that it points into.
class Arguments {
 public:
  std::span<const double> numbers(const py::handle& array);
  const MatrixView& storage(const py::handle& source);
  LowRank low_rank(const py::handle& source);
  Couplings couplings(const py::handle& source);
  static search::Space space(const py::handle& space, const py::handle& size);
  static search::Options options(const py::handle& source, int threads);

 private:
  MatrixView array_view(const py::array& array);

  std::vector<py::object> held_;
  std::deque<MatrixView> views_;
};

/// Hands the vector's memory to NumPy.
template <class T>
py::array_t<T> moved_to_array(std::vector<T>&& values) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const py::capsule owner(owned.get(),
                          [](void* vector) { delete static_cast<std::vector<T>*>(vector); });
  const std::vector<T>* kept = owned.release();
  return py::array_t<T>(static_cast<py::ssize_t>(kept->size()), kept->data(), owner);
}

inline const char* status_name(search::Status status) {
  constexpr std::array kNames = {"optimal", "heuristic", "time_limit"};
  return kNames[static_cast<int>(status)];
}

void bind_operator(py::module_& module);
void bind_fitting(py::module_& module);
void bind_diagnostics(py::module_& module);
void bind_inference(py::module_& module);
void bind_clustering(py::module_& module);

}  // namespace pmle::bindings
