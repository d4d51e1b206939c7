// The rules of a well-formed program. The builder applies them to each part that it is given.

#ifndef STENCILD_IR_VERIFIER_H_
#define STENCILD_IR_VERIFIER_H_

#include "absl/status/status.h"
#include "stencild/ir/program.h"

namespace stencild::ir {

// The farthest that a constant shift may reach.
inline constexpr int64_t kMaxOffset = int64_t{1} << 32;

// Checks `node` against the nodes that `program` has so far, and works out its type and the
// other members that follow from its operands.
absl::Status InferType(const Program& program, Node& node);

// Requires: `assignment.target` is a field, and its domain has been completed.
absl::Status Verify(const Program& program, const Assignment& assignment);

absl::Status VerifyCondition(const Program& program, NodeId condition);

}  // namespace stencild::ir

#endif  // STENCILD_IR_VERIFIER_H_
