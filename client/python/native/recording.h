// The native half of stencild/_recording.py: seeing calls, saving arrays and replaying.

#ifndef STENCILD_CLIENT_PYTHON_NATIVE_RECORDING_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_RECORDING_H_

#include <nanobind/nanobind.h>

#include "absl/functional/function_ref.h"
#include "client/python/native/arguments.h"
#include "client/python/native/call.h"

namespace stencild::python {

// Calls `run`, which makes the call or throws. If this thread is recording, its recorder is told of
// the call before that, and again if it succeeds. `waits` is whether `run` waits for the GPU.
void RunAndRecord(const Loaded& loaded, Arguments& arguments, bool waits,
                  absl::FunctionRef<void()> run);

void BindRecording(nanobind::module_& module);

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_RECORDING_H_
