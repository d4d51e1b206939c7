#ifndef STENCILD_CLIENT_PYTHON_NATIVE_PROFILE_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_PROFILE_H_

#include <nanobind/nanobind.h>

namespace stencild::python {

// Adds the native half of stencild/_profile.py.
void BindProfile(nanobind::module_& module);

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_PROFILE_H_
