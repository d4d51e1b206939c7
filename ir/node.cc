#include "stencild/ir/node.h"

#include <algorithm>

namespace stencild::ir {

using enum NodeKind;

std::vector<Range> Node::ranges() const {
  std::vector<Range> ranges;
  for (const DimensionId id : DimensionSet::FromBits(bits).ids()) {
    ranges.push_back({id, operands[2 * ranges.size() + 1], operands[2 * ranges.size() + 2]});
  }
  return ranges;
}

Node Constant(Scalar value) {
  return {.kind = kConstant, .type = value.type(), .bits = value.bits()};
}

Node Read(ParameterId parameter) { return {.kind = kParameter, .parameter = parameter}; }

Node Index(DimensionId dimension, ScalarType type) {
  return {.kind = kIndex, .type = type, .dimension = dimension};
}

Node Start(ParameterId parameter, DimensionId dimension) {
  return {.kind = kStart, .parameter = parameter, .dimension = dimension};
}

Node Stop(ParameterId parameter, DimensionId dimension) {
  return {.kind = kStop, .parameter = parameter, .dimension = dimension};
}

Node Apply(Operator op, absl::Span<const NodeId> operands) {
  return {.kind = kApply, .operands = {operands.begin(), operands.end()}, .op = op};
}

Node CastTo(ScalarType type, NodeId x) {
  return {.kind = kApply, .operands = {x}, .type = type, .op = Operator::kCast};
}

Node Shift(NodeId x, DimensionId dimension, DimensionId source_dimension, int64_t offset,
           NodeId distance) {
  Node node{.kind = kShift,
            .operands = {x},
            .dimension = dimension,
            .source_dimension = source_dimension,
            .index = offset};
  if (distance != kNone) node.operands.push_back(distance);
  return node;
}

Node Gather(NodeId x, ParameterId table, std::optional<int64_t> slot) {
  return {.kind = kGather, .operands = {x}, .parameter = table, .index = slot};
}

Node HasNeighbour(ParameterId table, std::optional<int64_t> slot) {
  return {.kind = kHasNeighbour, .parameter = table, .index = slot};
}

Node Slice(NodeId x, DimensionId dimension, int64_t index) {
  return {.kind = kSlice, .operands = {x}, .dimension = dimension, .index = index};
}

Node SliceAt(NodeId x, DimensionId dimension, NodeId index) {
  return {.kind = kSlice, .operands = {x, index}, .dimension = dimension};
}

Node Broadcast(NodeId x, DimensionId dimension) {
  return {.kind = kBroadcast, .operands = {x}, .dimension = dimension};
}

Node Concat(DimensionId dimension, NodeId start, NodeId stop, NodeId inside, NodeId outside) {
  return {.kind = kConcat, .operands = {inside, outside, start, stop}, .dimension = dimension};
}

Node Reduce(Operator op, NodeId x, DimensionId local, ParameterId table) {
  return {.kind = kReduce, .operands = {x}, .op = op, .parameter = table, .dimension = local};
}

Node RangedReduce(Operator op, NodeId x, std::vector<Range> ranges) {
  std::ranges::sort(ranges, {}, &Range::dimension);
  Node node{.kind = kRangedReduce, .operands = {x}, .op = op};
  for (const Range& range : ranges) {
    node.bits = DimensionSet::FromBits(node.bits).With(range.dimension).bits();
    node.operands.insert(node.operands.end(), {range.start, range.stop});
  }
  return node;
}

Node Carry(NodeId initial) { return {.kind = kCarry, .operands = {initial}}; }

Node Scan(DimensionId dimension, bool backward, absl::Span<const NodeId> carries,
          absl::Span<const NodeId> updates) {
  Node node{.kind = kScan,
            .operands = {carries.begin(), carries.end()},
            .dimension = dimension,
            .backward = backward};
  node.operands.insert(node.operands.end(), updates.begin(), updates.end());
  return node;
}

Node ScanResult(NodeId scan, int index) {
  return {.kind = kScanResult, .operands = {scan}, .index = index};
}

Node RangedScan(DimensionId dimension, bool backward, absl::Span<const NodeId> carries,
                absl::Span<const NodeId> updates, NodeId start, NodeId stop) {
  Node node = Scan(dimension, backward, carries, updates);
  node.kind = kRangedScan;
  node.operands.insert(node.operands.end(), {start, stop});
  return node;
}

Node While(absl::Span<const NodeId> carries, absl::Span<const NodeId> updates, NodeId condition) {
  Node node = Scan(kNone, /*backward=*/false, carries, updates);
  node.kind = kWhile;
  node.operands.push_back(condition);
  return node;
}

}  // namespace stencild::ir
