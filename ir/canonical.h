// One form for all the ways of writing down the same graph, so that they get one cache key.

#ifndef STENCILD_IR_CANONICAL_H_
#define STENCILD_IR_CANONICAL_H_

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "stencild/ir/program.h"

namespace stencild::ir {

// Returns the one of `nodes` that equals `node`. If there is none, it returns the id that the
// caller must give `node` by appending it. `shared` remembers the nodes by their hashes.
//
// Carries and scans are never shared. A scan runs over the range that its own consumers demand, so
// two that look alike may differ.
NodeId Share(const Node& node, const std::vector<Node>& nodes,
             absl::flat_hash_map<size_t, NodeId>& shared);

// Gives each statement its own copy of the nodes that it needs, operands first and left to right,
// with equal nodes made one. Fails only if the copies pass kMaxNodes.
absl::StatusOr<Program> Canonicalize(const Program& program);

// Bytes that are equal exactly when two canonical programs are, their names and locations apart.
// Protobuf's own encoding makes no such promise.
std::string Encode(const Program& program);

}  // namespace stencild::ir

#endif  // STENCILD_IR_CANONICAL_H_
