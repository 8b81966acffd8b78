// Tells Python which builds of the engines this processor can run, before any is loaded.
// It also loads OpenMP, so that its settings are read at a known time.
#include <Python.h>

#include <array>

#ifdef _OPENMP
#include <omp.h>
#endif

namespace {

PyObject* levels(PyObject* /*module*/, PyObject* /*arguments*/) {
#if defined(__x86_64__) && defined(__GNUC__)
  const bool v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                  __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
  const bool v4 = v3 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512cd") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl");
  if (v4) return Py_BuildValue("(sss)", "v4", "v3", "baseline");
  if (v3) return Py_BuildValue("(ss)", "v3", "baseline");
#endif
  return Py_BuildValue("(s)", "baseline");
}

std::array<PyMethodDef, 2> methods{{{"levels", levels, METH_NOARGS, nullptr}, {}}};
PyModuleDef definition{PyModuleDef_HEAD_INIT, "cpu", nullptr, 0, methods.data(), {}, {}, {}, {}};

}  // namespace

PyMODINIT_FUNC PyInit_cpu() {
#ifdef _OPENMP
  omp_get_max_threads();
#endif
  return PyModuleDef_Init(&definition);
}
