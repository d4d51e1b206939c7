// The oracle: runs a program point by point, as docs/language.md defines it. It shares no code with
// the compiler or the runtime, and is written to be plainly right, not fast.

#ifndef STENCILD_BACKENDS_REFERENCE_INTERPRETER_H_
#define STENCILD_BACKENDS_REFERENCE_INTERPRETER_H_

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "stencild/base/array.h"
#include "stencild/ir/program.h"

namespace stencild::reference {

// A call that fails leaves every buffer as it was.
//
// Requires: `arguments` suit the signature, and their axes are in the declared order.
absl::Status Interpret(const ir::Program& program, absl::Span<const Argument> arguments,
                       bool check_reads);

}  // namespace stencild::reference

#endif  // STENCILD_BACKENDS_REFERENCE_INTERPRETER_H_
