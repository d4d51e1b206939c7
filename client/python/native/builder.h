#ifndef STENCILD_CLIENT_PYTHON_NATIVE_BUILDER_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_BUILDER_H_

#include <nanobind/nanobind.h>

namespace stencild::python {

// Adds ir::Builder to `module`. Types and operators go by their names in the text form.
void BindBuilder(nanobind::module_& module);

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_BUILDER_H_
