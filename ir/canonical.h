// The canonical form of a program, and its encoding for cache keys.
//
// The same graph can be built in many ways: its nodes may be added in different orders, repeated,
// or left unused. Canonicalize() removes these differences, so that such programs share one cache
// entry. It copies the nodes of each statement in depth-first post-order. For example, the nodes of
// `y = (a + b) * (a + b)` might change like this:
//
//   Before:  0: b   1: a   2: -a   3: add(1, 0)   4: add(1, 0)   5: multiply(3, 4)
//   After:   0: a   1: b   2: add(0, 1)   3: multiply(2, 2)
//
// The example omits the bounds of the domain, which come before the value. No algebra is applied,
// so a + b and b + a stay different.

#ifndef STENCILD_IR_CANONICAL_H_
#define STENCILD_IR_CANONICAL_H_

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "stencild/ir/program.h"

namespace stencild::ir {

// Returns the id of the element of `nodes` that equals `node`. If there is none, returns
// nodes.size(), and the caller must append `node`. `shared` is the hash index of the nodes that may
// be reused, and this function updates it.
//
// Carries and loops are never shared. A scan runs over the range that its own consumers demand, so
// two scans that look equal may have different results.
NodeId Share(const Node& node, const std::vector<Node>& nodes,
             absl::flat_hash_map<size_t, NodeId>& shared);

// Gives each statement its own copy of the nodes that it needs, with operands first and from left
// to right, and merges equal nodes. Fails only if the result would exceed kMaxNodes.
absl::StatusOr<Program> Canonicalize(const Program& program);

// Returns bytes that are equal for two canonical programs exactly when the programs are equal,
// apart from their names and source locations. Protobuf's encoding does not guarantee that.
std::string Encode(const Program& program);

}  // namespace stencild::ir

#endif  // STENCILD_IR_CANONICAL_H_
