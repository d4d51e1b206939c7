#ifndef STENCILD_CLIENT_PYTHON_NATIVE_GIL_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_GIL_H_

#include <nanobind/nanobind.h>

namespace stencild::python {

// Lets Python's other threads run during `function`, which must touch none of its objects.
template <typename Function>
auto WithoutGil(const Function& function) {
  const nanobind::gil_scoped_release released;
  return function();
}

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_GIL_H_
