// Keeps a kernel from touching hundreds of fields. Each field needs a pointer and extents, and
// LLVM's time to allocate registers grows with the square of their number.
//
//   Before:  out = f0 + f1 + ... + f299
//   After:   t0 = f0 + ... + f127;  t1 = t0 + f128 + ... + f254;  out = t1 + f255 + ... + f299
//
// The order of the operations stays the same, and so does the result.

#ifndef STENCILD_COMPILER_GRAPH_FIELD_SETS_H_
#define STENCILD_COMPILER_GRAPH_FIELD_SETS_H_

#include <memory>
#include <set>
#include <vector>

#include "compiler/graph/domains.h"
#include "compiler/loops/loops.h"
#include "stencild/ir/program.h"

namespace stencild::compiler {

// The fields that each value of a program loads. Each field is named by the node that reads or
// stores it.
class FieldSets {
 public:
  using Set = std::set<ir::NodeId>;

  FieldSets(const ir::Program& program, const Domains& domains);

  // Whether `node` must be stored to keep its consumers within kMostFields.
  bool IsCut(ir::NodeId node) const { return cuts_.contains(node); }

  // Adds to `kernel` the fields that it takes to compute and store `node`. Returns whether the
  // kernel can take another value.
  bool AddTo(Set& kernel, ir::NodeId node) const;

 private:
  using Shared = std::shared_ptr<const std::vector<ir::NodeId>>;

  // Returns the sorted union of the fields of the node's operands.
  Shared OfOperands(const ir::Node& node) const;

  // The fields of each node. This is empty if the whole program has few fields.
  std::vector<Shared> sets_;
  // The nodes that must be stored.
  std::set<ir::NodeId> cuts_;
};

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GRAPH_FIELD_SETS_H_
