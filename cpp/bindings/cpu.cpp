// Tells Python which builds of the engines this processor can run, before any is loaded.
// It also loads OpenMP, so that its settings are read at a known time, and reports them.
#include <Python.h>

#include <algorithm>
#include <array>
#include <limits>
#include <vector>

#include "bindings/levels.hpp"
#include "common/parallel.hpp"

namespace {

PyObject* levels(PyObject* /*module*/, PyObject* /*arguments*/) {
  if (pmle::bindings::runs_v4()) return Py_BuildValue("(sss)", "v4", "v3", "baseline");
  if (pmle::bindings::runs_v3()) return Py_BuildValue("(ss)", "v3", "baseline");
  return Py_BuildValue("(s)", "baseline");
}

PyObject* thread_limit(PyObject* /*module*/, PyObject* /*arguments*/) {
#ifdef _OPENMP
  [[maybe_unused]] const pmle::AffinityGuard affinity;
  return PyLong_FromLong(std::min(omp_get_max_threads(), omp_get_thread_limit()));
#else
  return PyLong_FromLong(std::numeric_limits<int>::max());
#endif
}

PyObject* bound_cores(PyObject* /*module*/, PyObject* /*arguments*/) {
  std::vector<int> cores;
#ifdef _OPENMP
  [[maybe_unused]] const pmle::AffinityGuard affinity;
  for (int place = 0; place < omp_get_num_places(); ++place) {
    const std::size_t known = cores.size();
    cores.resize(known + omp_get_place_num_procs(place));
    omp_get_place_proc_ids(place, cores.data() + known);
  }
#endif
  PyObject* set = PySet_New(nullptr);
  for (std::size_t i = 0; set != nullptr && i < cores.size(); ++i) {
    PyObject* core = PyLong_FromLong(cores[i]);
    if (core == nullptr || PySet_Add(set, core) != 0) Py_CLEAR(set);
    Py_XDECREF(core);
  }
  return set;
}

std::array<PyMethodDef, 4> methods{{{"levels", levels, METH_NOARGS, nullptr},
                                    {"thread_limit", thread_limit, METH_NOARGS, nullptr},
                                    {"bound_cores", bound_cores, METH_NOARGS, nullptr},
                                    {}}};
PyModuleDef definition{PyModuleDef_HEAD_INIT, "cpu", nullptr, 0, methods.data(), {}, {}, {}, {}};

}  // namespace

PyMODINIT_FUNC PyInit_cpu() { return PyModuleDef_Init(&definition); }
