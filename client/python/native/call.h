// A call of a stencil from Python.

#ifndef STENCILD_CLIENT_PYTHON_NATIVE_CALL_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_CALL_H_

#include <nanobind/nanobind.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/python/native/arguments.h"
#include "client/replay/stream_order.h"
#include "stencild/client/stencil.h"

namespace stencild::python {

// stencild._native.Stencil.
struct Loaded {
  std::unique_ptr<Stencil> stencil;
  bool takes_cuda_arrays = false;
  std::vector<ParameterId> outputs;
  // The stencild.Options that it was compiled with.
  nanobind::object options;
  // The names of the scalars whose values an adapter may have compiled in.
  std::vector<std::string> static_parameters;
};

// Converts `objects` into `arguments`, and raises ArgumentError if that fails.
void Convert(const Loaded& loaded, const nanobind::tuple& objects, std::optional<uintptr_t> stream,
             Arguments& arguments);

// Returns the device and the streams of a call.
absl::StatusOr<StreamOrder> OrderOf(const Loaded& loaded, const Arguments& arguments);

// Runs the stencil in order with every array's stream, and tells the thread's recorder. With
// `waits`, it then waits for the GPU.
void RunConverted(const Loaded& loaded, Arguments& arguments, bool waits);

void BindCall(nanobind::module_& module);

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_CALL_H_
