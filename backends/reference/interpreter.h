// The reference interpreter, which is the oracle for the other backends. It runs a program point by
// point, as docs/reference/language.md defines it. It shares no code with the compiler or the
// runtime, and is written to be obviously correct rather than fast.
//
// It first computes the uniform values, which depend only on scalar arguments and array bounds.
// Then, for each statement, it finds the levels that each scan covers (scan_ranges.h), evaluates
// each assignment at every point of its domain (evaluator.h), and only then stores the results. All
// reads of a statement therefore precede its writes. Each store logs the old value, so that a
// failed call can be undone.

#ifndef STENCILD_BACKENDS_REFERENCE_INTERPRETER_H_
#define STENCILD_BACKENDS_REFERENCE_INTERPRETER_H_

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "stencild/base/array.h"
#include "stencild/ir/program.h"

namespace stencild::reference {

// Runs `program` on `arguments`. If the call fails, every buffer is left as it was. With
// `check_reads`, it also fails if a result depends on a missing neighbour or on any out-of-bounds
// read.
//
// Requires: `arguments` match the signature, and their axes are in the declared order.
absl::Status Interpret(const ir::Program& program, absl::Span<const Argument> arguments,
                       bool check_reads);

}  // namespace stencild::reference

#endif  // STENCILD_BACKENDS_REFERENCE_INTERPRETER_H_
