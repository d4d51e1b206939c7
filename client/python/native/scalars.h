// Converts between Python's numbers and scalars. Every function needs the GIL.

#ifndef STENCILD_CLIENT_PYTHON_NATIVE_SCALARS_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_SCALARS_H_

#include <nanobind/nanobind.h>

#include <optional>

#include "absl/status/statusor.h"
#include "stencild/base/scalar.h"

namespace stencild::python {

// Converts a Python or NumPy number to `type`. A bool converts only to a bool, and an integer to
// any type that holds it exactly. A float converts only to a float type, and may be rounded but
// must not overflow.
absl::StatusOr<Scalar> ToScalar(nanobind::handle number, ScalarType type);

nanobind::object FromScalar(Scalar value);

// Returns the type of a buffer's elements, if it is supported and in the host's byte order.
std::optional<ScalarType> ElementType(const Py_buffer& buffer);

// Returns the type with this size and kind, if there is one. The kinds are NumPy's: 'b' for bool,
// 'i' for integer, 'u' for unsigned and 'f' for float.
std::optional<ScalarType> ElementType(char kind, int bytes);

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_SCALARS_H_
