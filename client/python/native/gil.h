// Giving up Python's global interpreter lock, and taking it back.
//
// Once the interpreter is exiting, Python before 3.14 calls pthread_exit() in any other thread that
// asks for the lock. That unwinds the stack, and aborts the process when it meets a destructor or
// nanobind's handlers. Such a thread sleeps here instead, as it does in later versions.

#ifndef STENCILD_CLIENT_PYTHON_NATIVE_GIL_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_GIL_H_

#include "absl/functional/function_ref.h"
#include "nanobind/nanobind.h"

namespace stencild::python {

// Calls `function`, which asks for the lock, or runs Python code that may give it up.
void SleepIfPythonEndsThisThread(absl::FunctionRef<void()> function);

// Lets Python's other threads run while it lives.
class ReleasedGil {
 public:
  ReleasedGil();
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* state_;
};

// `function` must touch none of Python's objects, except within WithGil().
template <typename Function>
auto WithoutGil(const Function& function) {
  const ReleasedGil released;
  return function();
}

// Requires: this thread is inside WithoutGil().
void WithGil(absl::FunctionRef<void()> function);

// Makes a wait for a compilation run Python's signal handlers, and end if one of them raises.
void WatchForInterrupts(nanobind::module_& module);

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_GIL_H_
