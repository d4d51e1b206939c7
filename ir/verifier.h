// The rules of a well-formed program. The builder applies them to each node and statement as it is
// added.

#ifndef STENCILD_IR_VERIFIER_H_
#define STENCILD_IR_VERIFIER_H_

#include "absl/status/status.h"
#include "stencild/ir/program.h"

namespace stencild::ir {

// The largest offset of a constant shift.
inline constexpr int64_t kMaxOffset = int64_t{1} << 32;

// Checks `node` against the nodes that `program` has so far, and fills in its type and the other
// members that follow from its operands.
absl::Status InferType(const Program& program, Node& node);

// Checks an assignment's value and domain against its target. Requires: `assignment.target` is a
// field, and the domain has been completed.
absl::Status Verify(const Program& program, const Assignment& assignment);

// Checks that some field has each periodic dimension that a node has.
absl::Status VerifyPeriods(const Program& program);

// Checks that the condition of an `if` is a uniform bool.
absl::Status VerifyCondition(const Program& program, NodeId condition);
absl::Status VerifyCondition(const Node& node);

}  // namespace stencild::ir

#endif  // STENCILD_IR_VERIFIER_H_
