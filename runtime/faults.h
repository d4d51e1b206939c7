// Turns what the kernels have left in the fault fields into an error.

#ifndef STENCILD_RUNTIME_FAULTS_H_
#define STENCILD_RUNTIME_FAULTS_H_

#include <cstdint>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "stencild/base/array.h"
#include "stencild/base/signature.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

// Returns the type of the plan's fault field with this index.
ScalarType TypeOfFaultField(const v1::Plan& plan, const Signature& signature, int index);

// Returns the error for the first of `fields` that holds a fault. Each has eight bytes, of which an
// i32 takes the first four. `arguments` are those of the call.
absl::Status ReportFaults(const v1::Plan& plan, const Signature& signature,
                          absl::Span<const Argument> arguments, absl::Span<const int64_t> fields);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_FAULTS_H_
