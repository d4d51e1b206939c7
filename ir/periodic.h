// Says where a node wraps an index along a periodic dimension. Every value repeats along such a
// dimension, so a constant shift can leave the index outside the period. It is wrapped only when it
// reaches a node that depends on the index itself, and not just on its operands there.
//
//   (a + index(I))[I - 1]   is   a[wrap(i - 1)] + wrap(i - 1)

#ifndef STENCILD_IR_PERIODIC_H_
#define STENCILD_IR_PERIODIC_H_

#include "stencild/ir/node.h"

namespace stencild::ir {

// Returns the dimensions along which `node` wraps its own point before it uses that.
inline DimensionSet WrappedDimensions(const Signature& signature, const Node& node) {
  const bool is_staggered =
      node.kind == NodeKind::kShift && node.dimension != node.source_dimension;
  DimensionSet used;
  // A loop runs only within the period, so that all of its body is at one point.
  if (node.kind == NodeKind::kParameter || node.kind == NodeKind::kScanResult) {
    used = node.dimensions;
  } else if (node.kind == NodeKind::kIndex || node.kind == NodeKind::kConcat || is_staggered) {
    used = used.With(node.dimension);
  }
  for (const DimensionId id : used.ids()) {
    if (!signature.dimensions[id].periodic) used = used.Without(id);
  }
  return used;
}

}  // namespace stencild::ir

#endif  // STENCILD_IR_PERIODIC_H_
