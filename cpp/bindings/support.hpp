#pragma once
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <exception>
#include <optional>
#include <span>
#include <vector>

#include "common/monitor.hpp"
#include "common/parallel.hpp"

namespace pmle::bindings {
namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
std::span<const T> view(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
py::array_t<T> to_array(const std::vector<T>& values) {
  return py::array_t<T>(static_cast<py::ssize_t>(values.size()), values.data());
}

/// Returns work(monitor), run without the GIL. `progress` is None or takes the share done.
/// Ctrl-C, or an exception from `progress`, stops the work and is raised in Python.
template <class Work>
auto run_released(const py::object& progress, std::optional<double> time_limit, const Work& work) {
  make_fork_safe();
  std::exception_ptr raised;
  Monitor monitor(
      [&](double share) {
        const py::gil_scoped_acquire gil;
        try {
          if (PyErr_CheckSignals() != 0) throw py::error_already_set();
          if (!progress.is_none()) progress(share);
        } catch (const py::error_already_set&) {
          raised = std::current_exception();
        }
        return !raised;
      },
      time_limit.value_or(Monitor::kNoLimit));
  try {
    const py::gil_scoped_release released;
    return work(monitor);
  } catch (const Interrupted&) {
    std::rethrow_exception(raised);
  }
}

}  // namespace pmle::bindings
