// One form for all the ways of writing down the same graph, so that they get one cache key.

#ifndef STENCILD_IR_CANONICAL_H_
#define STENCILD_IR_CANONICAL_H_

#include <string>

#include "absl/status/statusor.h"
#include "ir/program.h"

namespace stencild::ir {

// A scan runs over the range that its own consumers demand, so two that look alike may differ.
inline bool IsShareable(const Node& node) {
  return node.kind != NodeKind::kCarry && node.kind != NodeKind::kScan;
}

// Gives each statement its own copy of the nodes that it needs, operands first and left to right,
// with equal nodes made one. Fails only if the copies pass kMaxNodes.
absl::StatusOr<Program> Canonicalize(const Program& program);

// Bytes that are equal exactly when two canonical programs are, their names and locations apart.
// Protobuf's own encoding makes no such promise.
std::string Encode(const Program& program);

}  // namespace stencild::ir

#endif  // STENCILD_IR_CANONICAL_H_
