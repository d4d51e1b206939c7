#ifndef STENCILD_TESTS_BACKENDS_RANDOM_SHRINK_H_
#define STENCILD_TESTS_BACKENDS_RANDOM_SHRINK_H_

#include "absl/functional/function_ref.h"
#include "stencild/ir/program.h"

namespace stencild::random {

// Returns a program that still `fails`, and from which no assignment or node can be taken out
// without ending that. It keeps the signature, so the same dice give it the same arguments.
ir::Program Shrink(ir::Program program, absl::FunctionRef<bool(const ir::Program&)> fails);

}  // namespace stencild::random

#endif  // STENCILD_TESTS_BACKENDS_RANDOM_SHRINK_H_
