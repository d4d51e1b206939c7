#ifndef STENCILD_TESTS_FUZZ_PROPERTIES_H_
#define STENCILD_TESTS_FUZZ_PROPERTIES_H_

#include "absl/status/statusor.h"
#include "stencild/ir/program.h"

namespace stencild::fuzz {

// Aborts unless `program` is either a refusal with a message, or a program that survives the text
// and the proto forms and that the compiler's passes can take.
void CheckProperties(const absl::StatusOr<ir::Program>& program);

}  // namespace stencild::fuzz

#endif  // STENCILD_TESTS_FUZZ_PROPERTIES_H_
