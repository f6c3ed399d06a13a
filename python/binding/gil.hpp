#pragma once

#include <cxxabi.h>
#include <unistd.h>

#include <array>

#include <nanobind/nanobind.h>

#include <innet/core/watch.hpp>

/// Letting other Python threads run.
namespace innet::python {

/// Runs `work`, which may wait for the GIL.
///
/// Once Python is exiting, it ends a daemon thread that does so by unwinding its stack. That would
/// run our destructors without the GIL, and abort. So the thread sleeps until the process ends,
/// as it does from Python 3.14 on.
template <class Work>
auto or_sleep_at_exit(const Work& work) {
  try {
    return work();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

/// The calling thread's, while it has let go of the GIL.
inline PyThreadState*& saved_thread() {
  thread_local PyThreadState* state = nullptr;
  return state;
}

inline void release_gil() { saved_thread() = PyEval_SaveThread(); }

inline void take_gil() {
  or_sleep_at_exit([] { PyEval_RestoreThread(saved_thread()); });
}

template <void (*Begin)(), void (*End)()>
struct Scope {
  Scope() { Begin(); }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() { End(); }
};

/// Holds the GIL for a while within `without_gil`, on the thread that called that.
using WithGil = Scope<take_gil, release_gil>;

/// Runs `work` while other Python threads run, and stops it if a signal's handler raises.
template <class Work>
auto without_gil(const Work& work) {
  const Scope<release_gil, take_gil> released;
  const Watch watch([] {
    const WithGil held;
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
  });
  return work();
}

/// Calls Python code, during which other threads may take the GIL.
template <class... Arguments>
nanobind::object call(nanobind::handle function, const Arguments&... arguments) {
  const std::array all{arguments.ptr()...};
  PyObject* const result = or_sleep_at_exit(
      [&] { return PyObject_Vectorcall(function.ptr(), all.data(), all.size(), nullptr); });
  if (result == nullptr) throw nanobind::python_error();
  return nanobind::steal(result);
}

}  // namespace innet::python
