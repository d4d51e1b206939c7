// A stencil program in the IR: a signature, a flat table of nodes, and a list of statements. Nodes
// refer to earlier nodes by index, and `if` blocks are delimited by marker statements, so nothing
// nests.

#ifndef STENCILD_IR_PROGRAM_H_
#define STENCILD_IR_PROGRAM_H_

#include <optional>
#include <string>
#include <vector>

#include "../base/signature.h"
#include "../ir/node.h"

namespace stencild::ir {

inline constexpr int kMaxNodes = 1'000'000;
inline constexpr int kMaxAssignments = 10'000;

struct Location {
  // An index into Program::files.
  int file = 0;
  // Both count from 1. Line 0 means that the location is unknown.
  int line = 0;
  int column = 0;
};

struct Assignment {
  ParameterId target = kNone;
  NodeId value = kNone;
  // In a finished program, this has a range for each dimension of the target, ordered by dimension
  // id. The builder fills in missing ranges with the target's own bounds.
  std::vector<Range> domain;
  // If set to kAdd, kMinimum or kMaximum, the value is reduced over the domain, and the target is a
  // field without dimensions.
  std::optional<Operator> reduction;

  DimensionSet dimensions() const {
    DimensionSet set;
    for (const Range& range : domain) set = set.With(range.dimension);
    return set;
  }
};

// A kIf applies to the statements up to its matching kElse or kEnd.
enum class StatementKind { kAssign, kIf, kElse, kEnd };

struct Statement {
  StatementKind kind = StatementKind::kAssign;
  // The assignments are simultaneous: all their reads precede all their writes. If two write the
  // same element, the later one wins.
  std::vector<Assignment> assignments;
  // For a kIf, the condition, which is a uniform bool.
  NodeId condition = kNone;
  // The statement's nodes are [first_node, end_node), and no other statement uses them.
  NodeId first_node = 0;
  NodeId end_node = 0;
  Location location;
};

// Every Program comes from a Builder, so it is verified and in canonical form: constants are
// folded, no node is unused, equal nodes within a statement are merged, and the order of nodes
// depends only on the graph.
struct Program {
  std::string name;
  Signature signature;
  std::vector<Node> nodes;
  std::vector<Statement> statements;

  std::vector<std::string> files;
  // The source location of each node.
  std::vector<Location> locations;
};

// Returns the parameters that `program` may write, in ascending order.
std::vector<ParameterId> Outputs(const Program& program);

// Returns an entry for each node: the innermost scan or `while` on whose carries the node depends,
// or kNone.
std::vector<NodeId> EnclosingScans(const Program& program);

}  // namespace stencild::ir

#endif  // STENCILD_IR_PROGRAM_H_
