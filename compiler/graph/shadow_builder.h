// Adds the nodes of the checking mode's shadows, and the codes of base/abi/fault.h.

#ifndef STENCILD_COMPILER_GRAPH_SHADOW_BUILDER_H_
#define STENCILD_COMPILER_GRAPH_SHADOW_BUILDER_H_

#include <map>

#include "absl/status/status.h"
#include "stencild/ir/builder.h"

namespace stencild::compiler {

class ShadowBuilder {
 public:
  explicit ShadowBuilder(ir::Builder& builder) : builder_(builder) {}

  // The builder refuses a node only if the program has outgrown its limits. status() keeps the
  // first such error, and the results of all functions then have no meaning.
  ir::NodeId Add(ir::Node node);
  ir::NodeId Apply(Operator op, absl::Span<const ir::NodeId> operands);
  const absl::Status& status() const { return status_; }

  // Returns the shadow of a value that depends on no fault.
  ir::NodeId Clean() { return Number(0); }
  // Returns the shadow of a value that depends on two others, whose shadows are `a` and `b`.
  ir::NodeId Worse(ir::NodeId a, ir::NodeId b);
  ir::NodeId OnlyBadReads(ir::NodeId shadow);

  // These return the code of the fault with the index `fault`. `value` is what the operation made.
  ir::NodeId BadRead(int fault);
  ir::NodeId NotFinite(int fault, ir::NodeId value, ir::DimensionSet dimensions);

 private:
  // The indices that a digit of a point's number counts.
  struct Digit {
    ir::NodeId start = kNone;
    ir::NodeId count = kNone;
  };

  ir::NodeId Number(int64_t value) { return Add(ir::Constant(value)); }
  ir::NodeId PointNumber(ir::DimensionSet dimensions);
  Digit DigitOf(DimensionId dimension);

  ir::Builder& builder_;
  absl::Status status_;
  std::map<DimensionId, Digit> digits_;
};

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_GRAPH_SHADOW_BUILDER_H_
