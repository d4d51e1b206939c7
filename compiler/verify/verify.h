// Checks the rules that loops.h and the Plan message state. The compiler checks the loop IR after
// each pass and the launch plan at the end, so a faulty pass is named in an error and does not
// produce a wrong kernel.

#ifndef STENCILD_COMPILER_VERIFY_VERIFY_H_
#define STENCILD_COMPILER_VERIFY_VERIFY_H_

#include "absl/status/status.h"
#include "compiler/loops/loops.h"
#include "stencild/base/signature.h"

namespace stencild::compiler {

// Checks the loop IR. It fails with INTERNAL, and names the first rule that is broken. It takes
// about linear time.
absl::Status Verify(const LoopProgram& program, const Signature& signature);

// Runs the part of Verify() that concerns one kernel's instructions, sweep and branches. Unlike the
// other rules, these also hold for an unrolled kernel. Requires: the tables of `plan` are valid.
absl::Status VerifyInstructions(const Kernel& kernel, const v1::Plan& plan);

// Checks that the finished `plan` describes the kernels and column groups of `program`. It fails
// as Verify() does. Requires: Verify() accepts `program`.
absl::Status VerifyPlan(const v1::Plan& plan, const LoopProgram& program);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_VERIFY_VERIFY_H_
