// Between Python's numbers and scalars. Every function needs the GIL.

#ifndef STENCILD_CLIENT_PYTHON_NATIVE_SCALARS_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_SCALARS_H_

#include <nanobind/nanobind.h>

#include <optional>

#include "absl/status/statusor.h"
#include "stencild/base/scalar.h"

namespace stencild::python {

// A Python or NumPy number as a `type`. A bool stays a bool. An integer becomes any number that
// holds it exactly. A float stays a float, and may be rounded but not overflow.
absl::StatusOr<Scalar> ToScalar(nanobind::handle number, ScalarType type);

nanobind::object FromScalar(Scalar value);

// The type of a buffer's elements, if it is one of ours in this machine's byte order.
std::optional<ScalarType> ElementType(const Py_buffer& buffer);

// The type of this kind ('b'ool, 'i'nteger, 'u'nsigned or 'f'loat) and size, if there is one.
std::optional<ScalarType> ElementType(char kind, int bytes);

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_SCALARS_H_
