// Checks the arguments of a call against the program's signature.

#ifndef STENCILD_RUNTIME_ARGUMENTS_H_
#define STENCILD_RUNTIME_ARGUMENTS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "stencild/base/array.h"
#include "stencild/base/signature.h"

namespace stencild::runtime {

// Checks each argument against its parameter, and returns the arguments with their axes in the
// declared order. The arrays of `outputs` must be writable. An error is INVALID_ARGUMENT and names
// the parameter.
absl::StatusOr<std::vector<Argument>> Bind(const Signature& signature,
                                           absl::Span<const ParameterId> outputs,
                                           absl::Span<const Argument> arguments);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_ARGUMENTS_H_
