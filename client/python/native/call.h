// A call of a stencil from Python.

#ifndef STENCILD_CLIENT_PYTHON_NATIVE_CALL_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_CALL_H_

#include <nanobind/nanobind.h>

#include <memory>
#include <optional>

#include "client/python/native/arguments.h"
#include "stencild/client/stencil.h"

namespace stencild::python {

// stencild._native.Stencil.
struct Loaded {
  std::unique_ptr<Stencil> stencil;
  bool takes_cuda_arrays = false;
  std::vector<ParameterId> outputs;
};

// Converts `objects` into `arguments`, and raises ArgumentError if that fails.
void Convert(const Loaded& loaded, const nanobind::tuple& objects, std::optional<uintptr_t> stream,
             Arguments& arguments);

// Runs the stencil in order with every array's stream. Its kernels follow the work that the arrays'
// libraries have queued so far, and precede their later work, which may reuse memory that has been
// freed in the meantime.
absl::Status RunInOrder(Stencil& stencil, const Arguments& arguments);

// Waits for the streams of a call on a GPU.
absl::Status Finish(const Loaded& loaded, const Arguments& arguments);

void BindCall(nanobind::module_& module);

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_CALL_H_
