// The nodes of the IR, each of which is one value of a program. stencild/v1/ir.proto describes each
// kind. The functions at the end of this file create nodes to pass to Builder::Add().

#ifndef STENCILD_IR_NODE_H_
#define STENCILD_IR_NODE_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "../base/operator.h"
#include "../base/scalar.h"
#include "../base/signature.h"
#include "../ir/dimension_set.h"
#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"

namespace stencild::ir {

// An index into Program::nodes.
using NodeId = int;

// The values match stencild.v1.Node.Kind.
// clang-format off
enum class NodeKind {
  kConstant = 1, kParameter, kIndex, kStart, kStop,
  kApply,
  kShift, kGather, kHasNeighbour, kSlice, kBroadcast,
  kConcat,
  kReduce,
  kCarry, kScan, kScanResult, kRangedScan, kWhile,
  kRangedReduce,
};
// clang-format on

// The indices [start, stop), whose bounds are uniform integers.
struct Range {
  DimensionId dimension = kNone;
  NodeId start = kNone;
  NodeId stop = kNone;
};

struct Node {
  NodeKind kind = NodeKind::kConstant;
  absl::InlinedVector<NodeId, 4> operands;
  // The type of the value. The builder infers it, except for a constant, an index or a cast.
  ScalarType type = ScalarType::kBool;

  // The attributes. Those that the node's kind does not use must keep these default values.
  Operator op = Operator::kAdd;
  ParameterId parameter = kNone;
  DimensionId dimension = kNone;
  DimensionId source_dimension = kNone;
  std::optional<int64_t> index;
  uint64_t bits = 0;
  bool backward = false;

  // The builder infers the remaining members.
  DimensionSet dimensions;
  // The dimensions along which the region that consumers demand of this value determines the range
  // of some loop or of some reduction over ranges.
  DimensionSet scanned;
  // Whether the value depends only on scalar arguments and the bounds of buffers. If so, it is
  // known before any field is read.
  bool uniform = false;
  // Whether the value depends on a carry. If so, it exists only within that carry's loop.
  bool carried = false;

  Scalar constant() const { return Scalar::FromBits(type, bits); }
  bool Is(Operator other) const { return kind == NodeKind::kApply && op == other; }

  bool IsScan() const { return kind == NodeKind::kScan || kind == NodeKind::kRangedScan; }
  // Whether the node has carries, and is read through its results.
  bool IsLoop() const { return IsScan() || kind == NodeKind::kWhile; }

  // For a loop, these return the first of its operands: the carries, and their next values.
  absl::Span<const NodeId> carries() const {
    return {operands.data(), operands.size() / 2 - (kind == NodeKind::kRangedScan ? 1 : 0)};
  }
  absl::Span<const NodeId> updates() const { return {carries().end(), carries().size()}; }
  // These are the operands after them: the start and the stop of a kRangedScan, or the condition of
  // a kWhile.
  absl::Span<const NodeId> controls() const {
    return absl::MakeConstSpan(operands).subspan(2 * carries().size());
  }

  // For a kRangedReduce, returns its ranges, ordered by dimension id.
  std::vector<Range> ranges() const;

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

// The result at index i along `dimension` is x at i + offset + distance along `source_dimension`.
// The two dimensions differ only for a staggered shift. `distance` is an integer node, or kNone.
Node Shift(NodeId x, DimensionId dimension, DimensionId source_dimension, int64_t offset,
           NodeId distance = kNone);

// Reads x at the neighbour in `slot` of `table`. Without a slot, it reads all neighbours, and the
// result has the table's local dimension.
Node Gather(NodeId x, ParameterId table, std::optional<int64_t> slot = std::nullopt);
Node HasNeighbour(ParameterId table, std::optional<int64_t> slot = std::nullopt);
Node Slice(NodeId x, DimensionId dimension, int64_t index);
// Like Slice(), but `index` is an integer node.
Node SliceAt(NodeId x, DimensionId dimension, NodeId index);
Node Broadcast(NodeId x, DimensionId dimension);

// The result is `inside` on [start, stop) and `outside` elsewhere. A constant of ±kUnbounded leaves
// a side open.
Node Concat(DimensionId dimension, NodeId start, NodeId stop, NodeId inside, NodeId outside);

// Reduces x over the dimension `local`. `op` is kAdd, kMinimum or kMaximum. Neighbours that are
// missing in `table` are skipped. `table` may be kNone.
Node Reduce(Operator op, NodeId x, DimensionId local, ParameterId table);

// Reduces x over `ranges`, whose dimensions the result lacks. `op` is kAdd, kMinimum or kMaximum.
// Requires: the dimensions exist.
Node RangedReduce(Operator op, NodeId x, std::vector<Range> ranges);

// To build a scan, add its carries, compute their updates pointwise, and add the Scan() node. Read
// its results with ScanResult().
Node Carry(NodeId initial);
Node Scan(DimensionId dimension, bool backward, absl::Span<const NodeId> carries,
          absl::Span<const NodeId> updates);
Node ScanResult(NodeId scan, int index);

// These two are built and read like a scan. The first runs over [start, stop). The second replaces
// the carries by their updates for as long as `condition` holds.
Node RangedScan(DimensionId dimension, bool backward, absl::Span<const NodeId> carries,
                absl::Span<const NodeId> updates, NodeId start, NodeId stop);
Node While(absl::Span<const NodeId> carries, absl::Span<const NodeId> updates, NodeId condition);

}  // namespace stencild::ir

#endif  // STENCILD_IR_NODE_H_
