// The values of a program. stencild/v1/ir.proto describes each kind, and the functions at the end
// of this file make one of each for Builder::Add().

#ifndef STENCILD_IR_NODE_H_
#define STENCILD_IR_NODE_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "../base/operator.h"
#include "../base/scalar.h"
#include "../base/signature.h"
#include "../ir/dimension_set.h"
#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"

namespace stencild::ir {

// A place in Program::nodes.
using NodeId = int;

// The numbers are those of stencild.v1.Node.Kind.
// clang-format off
enum class NodeKind {
  kConstant = 1, kParameter, kIndex, kStart, kStop,
  kApply,
  kShift, kGather, kHasNeighbour, kSlice, kBroadcast,
  kConcat,
  kReduce,
  kCarry, kScan, kScanResult,
};
// clang-format on

struct Node {
  NodeKind kind = NodeKind::kConstant;
  absl::InlinedVector<NodeId, 4> operands;
  // The type of the value. The builder works it out, but for a constant, an index or a cast.
  ScalarType type = ScalarType::kBool;

  // A kind leaves the attributes that it does not use as they are here.
  Operator op = Operator::kAdd;
  ParameterId parameter = kNone;
  DimensionId dimension = kNone;
  DimensionId source_dimension = kNone;
  std::optional<int64_t> index;
  uint64_t bits = 0;
  bool backward = false;

  // The builder works out the rest.
  DimensionSet dimensions;
  // Those along which what is demanded of the value decides the range of some scan.
  DimensionSet scanned;
  // The value follows from the scalar arguments and the bounds of the buffers, so it is known
  // before any field is read.
  bool uniform = false;
  // The value depends on a carry, so it exists only within that carry's scan.
  bool carried = false;

  Scalar constant() const { return Scalar::FromBits(type, bits); }
  bool Is(Operator other) const { return kind == NodeKind::kApply && op == other; }

  // Of a scan.
  absl::Span<const NodeId> carries() const { return {operands.data(), operands.size() / 2}; }
  absl::Span<const NodeId> updates() const { return {carries().end(), operands.size() / 2}; }

  bool operator==(const Node&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Node& node) {
    return H::combine(std::move(state), node.kind, node.operands, node.type, node.op,
                      node.parameter, node.dimension, node.index.value_or(0), node.bits);
  }
};

Node Constant(Scalar value);
Node Read(ParameterId parameter);
Node Index(DimensionId dimension, ScalarType type);
Node Start(ParameterId parameter, DimensionId dimension);
Node Stop(ParameterId parameter, DimensionId dimension);

// Use CastTo() for Operator::kCast.
Node Apply(Operator op, absl::Span<const NodeId> operands);
Node CastTo(ScalarType type, NodeId x);

// At i along `dimension`: x at i + offset + distance along `source_dimension`. The two dimensions
// differ only for a staggered shift. `distance` is an integer node, or kNone.
Node Shift(NodeId x, DimensionId dimension, DimensionId source_dimension, int64_t offset,
           NodeId distance = kNone);

// Without a slot, the result has the table's local dimension.
Node Gather(NodeId x, ParameterId table, std::optional<int64_t> slot = std::nullopt);
Node HasNeighbour(ParameterId table, std::optional<int64_t> slot = std::nullopt);
Node Slice(NodeId x, DimensionId dimension, int64_t index);
Node Broadcast(NodeId x, DimensionId dimension);

// `inside` on [start, stop) and `outside` elsewhere. A constant of ±kUnbounded leaves a side open.
Node Concat(DimensionId dimension, NodeId start, NodeId stop, NodeId inside, NodeId outside);

// `op` is kAdd, kMinimum or kMaximum. `table` masks the missing neighbours, and may be kNone.
Node Reduce(Operator op, NodeId x, DimensionId local, ParameterId table);

// A scan takes three steps: add its carries, compute their updates pointwise, and add the scan.
Node Carry(NodeId initial);
Node Scan(DimensionId dimension, bool backward, absl::Span<const NodeId> carries,
          absl::Span<const NodeId> updates);
Node ScanResult(NodeId scan, int index);

}  // namespace stencild::ir

#endif  // STENCILD_IR_NODE_H_
