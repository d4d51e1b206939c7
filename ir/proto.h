// Between programs and their messages.

#ifndef STENCILD_IR_PROTO_H_
#define STENCILD_IR_PROTO_H_

#include "absl/status/statusor.h"
#include "stencild/ir/program.h"
#include "stencild/v1/ir.pb.h"

namespace stencild::ir {

v1::Program ToProto(const Program& program);

// Verifies `message`. An error is INVALID_ARGUMENT, and names the node or statement and the cause.
// FromProto(ToProto(program)) equals `program`, node for node.
absl::StatusOr<Program> FromProto(const v1::Program& message);

}  // namespace stencild::ir

#endif  // STENCILD_IR_PROTO_H_
