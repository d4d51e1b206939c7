// Converts programs to and from their protobuf messages.

#ifndef STENCILD_IR_PROTO_H_
#define STENCILD_IR_PROTO_H_

#include "absl/status/statusor.h"
#include "stencild/ir/program.h"
#include "stencild/v1/ir.pb.h"

namespace stencild::ir {

v1::Program ToProto(const Program& program);

// Verifies `message` and returns its program. Errors are INVALID_ARGUMENT, and name the node or
// statement and the cause. FromProto(ToProto(program)) equals `program`, node for node.
absl::StatusOr<Program> FromProto(const v1::Program& message);

}  // namespace stencild::ir

#endif  // STENCILD_IR_PROTO_H_
