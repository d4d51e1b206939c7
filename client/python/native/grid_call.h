// A call of a Cartesian stencil with a fixed domain and fixed origins.

#ifndef STENCILD_CLIENT_PYTHON_NATIVE_GRID_CALL_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_GRID_CALL_H_

#include <nanobind/nanobind.h>

namespace stencild::python {

// Adds stencild._native.GridCall, which stencild/cartesian/_calls.py prepares.
void BindGridCall(nanobind::module_& module);

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_GRID_CALL_H_
