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
  // A place in Program::files.
  int file = 0;
  // Both count from 1. Line 0 is unknown.
  int line = 0;
  int column = 0;
};

// The indices [start, stop), whose bounds are uniform integers.
struct Range {
  DimensionId dimension = kNone;
  NodeId start = kNone;
  NodeId stop = kNone;
};

struct Assignment {
  ParameterId target = kNone;
  NodeId value = kNone;
  // In a program: a range for each dimension of the target, in the order of their ids. The builder
  // fills in those left out with the target's own bounds.
  std::vector<Range> domain;
  // kAdd, kMinimum or kMaximum reduces the value over the domain into a field without dimensions.
  std::optional<Operator> reduction;

  DimensionSet dimensions() const {
    DimensionSet set;
    for (const Range& range : domain) set = set.With(range.dimension);
    return set;
  }
};

// A kIf governs the statements up to its kElse or kEnd.
enum class StatementKind { kAssign, kIf, kElse, kEnd };

struct Statement {
  StatementKind kind = StatementKind::kAssign;
  // All their reads precede all their writes. Where two write one element, the later wins.
  std::vector<Assignment> assignments;
  // Of a kIf: a uniform bool.
  NodeId condition = kNone;
  // The statement's nodes are [first_node, end_node), and no other statement uses them.
  NodeId first_node = 0;
  NodeId end_node = 0;
  Location location;
};

// Programs come from a Builder, so each is verified and in canonical form: constants are folded,
// no node is dead, equal nodes of a statement are one, and their order follows from the graph.
struct Program {
  std::string name;
  Signature signature;
  std::vector<Node> nodes;
  std::vector<Statement> statements;

  std::vector<std::string> files;
  // One for each node.
  std::vector<Location> locations;
};

// The parameters that `program` may write, in ascending order.
std::vector<ParameterId> Outputs(const Program& program);

// For each node that depends on a carry of a scan, that scan. For the others, kNone.
std::vector<NodeId> EnclosingScans(const Program& program);

}  // namespace stencild::ir

#endif  // STENCILD_IR_PROGRAM_H_
