// Converts statuses to the exceptions of stencild/_errors.py.

#ifndef STENCILD_CLIENT_PYTHON_NATIVE_ERRORS_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_ERRORS_H_

#include <utility>

#include "absl/status/statusor.h"

namespace stencild::python {

// The input that an error such as INVALID_ARGUMENT refers to. It selects the class of the
// exception.
enum class Input { kProgram, kArguments };

// Throws unless `status` is OK. Requires: this thread holds the GIL.
void Check(const absl::Status& status, Input input);

template <typename T>
T Unwrap(absl::StatusOr<T> result, Input input = Input::kProgram) {
  Check(result.status(), input);
  return *std::move(result);
}

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_ERRORS_H_
