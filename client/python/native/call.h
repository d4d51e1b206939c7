// A call of a stencil from Python.

#ifndef STENCILD_CLIENT_PYTHON_NATIVE_CALL_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_CALL_H_

#include <nanobind/nanobind.h>

#include <memory>

#include "stencild/client/stencil.h"

namespace stencild::python {

// stencild._native.Stencil.
struct Loaded {
  std::unique_ptr<Stencil> stencil;
  bool takes_cuda_arrays = false;
  std::vector<ParameterId> outputs;
};

void BindCall(nanobind::module_& module);

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_CALL_H_
