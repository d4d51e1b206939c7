// From Python's objects to the arguments of a call, without copying an array.

#ifndef STENCILD_CLIENT_PYTHON_NATIVE_ARGUMENTS_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_ARGUMENTS_H_

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/array.h"
#include "base/signature.h"

namespace stencild::python {

// stencild.Field: an array with names for its axes, or with indices that do not start at zero.
struct Field {
  nanobind::object array;
  std::optional<std::vector<std::string>> dimensions;
  std::optional<std::vector<int64_t>> start;
};

// Keeps the arrays' memory in place for as long as it lives. Only get() may be called without the
// GIL.
class Arguments {
 public:
  Arguments() = default;
  Arguments(const Arguments&) = delete;
  Arguments& operator=(const Arguments&) = delete;
  ~Arguments();

  // Call once. An array is a buffer, a DLPack tensor, a Field or a field of GT4Py.
  // Requires: `objects` outlives this.
  absl::Status Convert(const Signature& signature, const nanobind::tuple& objects);

  absl::Span<const Argument> get() const { return arguments_; }

 private:
  absl::Status Append(const Parameter& parameter, nanobind::handle object);
  absl::StatusOr<Array> Borrow(nanobind::handle owner, ParameterKind kind);
  absl::StatusOr<Array> BorrowBuffer(nanobind::handle owner);
  absl::StatusOr<Array> BorrowTensor(nanobind::handle owner);

  std::vector<Argument> arguments_;
  // Never reallocated, since a Py_buffer may point into itself.
  std::vector<Py_buffer> buffers_;
  std::vector<nanobind::ndarray<nanobind::ro>> tensors_;
  // Own the names of axes.
  std::vector<nanobind::object> names_;
};

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_ARGUMENTS_H_
