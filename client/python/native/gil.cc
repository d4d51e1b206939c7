#include "client/python/native/gil.h"

#include <cxxabi.h>
#include <unistd.h>

#include <atomic>

#include "client/interrupt_check.h"

namespace stencild::python {
namespace {

// What this thread gave up when it last entered WithoutGil().
thread_local PyThreadState* released_state = nullptr;

std::atomic<bool> compilations_are_abandoned = false;

// Leaves what a signal handler raises as Python's current exception.
bool IsInterrupted() {
  bool has_raised = false;
  WithGil([&] { has_raised = PyErr_CheckSignals() != 0; });
  return has_raised || compilations_are_abandoned;
}

}  // namespace

void SleepIfPythonEndsThisThread(absl::FunctionRef<void()> function) {
  try {
    function();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

ReleasedGil::ReleasedGil() : state_(PyEval_SaveThread()) { released_state = state_; }

ReleasedGil::~ReleasedGil() {
  SleepIfPythonEndsThisThread([&] { PyEval_RestoreThread(state_); });
}

void WithGil(absl::FunctionRef<void()> function) {
  try {
    SleepIfPythonEndsThisThread([&] {
      PyEval_RestoreThread(released_state);
      function();
    });
  } catch (...) {
    PyEval_SaveThread();
    throw;
  }
  PyEval_SaveThread();
}

void WatchForInterrupts(nanobind::module_& module) {
  interrupt_check = IsInterrupted;
  module.def("abandon_compilations", [] { compilations_are_abandoned = true; });
}

}  // namespace stencild::python
