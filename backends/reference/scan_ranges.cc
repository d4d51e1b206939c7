#include "backends/reference/scan_ranges.h"

#include <algorithm>

#include "ir/periodic.h"

namespace stencild::reference {
namespace {

using enum ir::NodeKind;

Box With(Box box, DimensionId dimension, Interval interval) {
  box[dimension] = interval;
  return box;
}

// Returns the smallest interval that contains the neighbours that `gather` reads for the points of
// `box`.
Interval Neighbours(const Call& call, const ir::Node& gather, const Box& box) {
  const Parameter& table = call.parameter(gather.parameter);
  const Array& array = call.array(gather.parameter);
  const Interval rows = Intersection(box[table.rows()], array.axes[0].interval());
  const Interval slots = Intersection(
      gather.index ? Interval::At(*gather.index) : box[table.slots()], array.axes[1].interval());
  Interval neighbours{0, 0};
  Point point(box.size());
  for (int64_t& row = point[table.rows()] = rows.start; row < rows.stop; ++row) {
    for (int64_t& slot = point[table.slots()] = slots.start; slot < slots.stop; ++slot) {
      const int64_t entry =
          ToIndex(Scalar::Load(table.type, call.Element(gather.parameter, point)));
      if (entry != table.skip_value) neighbours = Hull(neighbours, Interval::At(entry));
    }
  }
  return neighbours;
}

// Returns the indices that `slice` may read.
Interval SlicedRange(const Call& call, const ir::Node& slice) {
  if (slice.index) return Interval::At(*slice.index);
  if (!call.program.nodes[slice.operands[1]].uniform) return {};
  return Interval::At(
      std::clamp(ToIndex(call.uniforms[slice.operands[1]]), -kUnbounded, kUnbounded - 1));
}

}  // namespace

std::map<ir::NodeId, Interval> ScanRanges(const Call& call, const ir::Statement& statement,
                                          const std::vector<Box>& domains) {
  // For each node, the bounding box of the points at which it is needed.
  std::map<ir::NodeId, Box> demands;
  const auto demand = [&](ir::NodeId id, const Box& box) {
    if (std::ranges::any_of(box, &Interval::empty)) return;
    Box& known = demands.try_emplace(id, box).first->second;
    std::ranges::transform(known, box, known.begin(), Hull);
  };
  for (int i = 0; i < domains.size(); ++i) demand(statement.assignments[i].value, domains[i]);

  std::map<ir::NodeId, Interval> ranges;
  for (ir::NodeId id = statement.end_node - 1; id >= statement.first_node; --id) {
    if (!demands.contains(id)) continue;
    const ir::Node& node = call.program.nodes[id];
    const auto& operands = node.operands;
    Box box = demands[id];
    for (const DimensionId wrapped : WrappedDimensions(call.program.signature, node).ids()) {
      const auto [first, second] = Wrap(box[wrapped], call.Period(wrapped));
      box[wrapped] = Hull(first, second);
    }
    const DimensionId d = node.dimension;
    if (node.kind == kShift && operands.size() == 2) {
      demand(operands[0], With(box, node.source_dimension, Interval()));
      demand(operands[1], box);
    } else if (node.kind == kShift) {
      demand(operands[0], With(box, node.source_dimension, box[d].Shifted(*node.index)));
    } else if (node.kind == kGather) {
      demand(operands[0],
             With(box, call.parameter(node.parameter).target, Neighbours(call, node, box)));
    } else if (node.kind == kSlice) {
      demand(operands[0], With(box, d, SlicedRange(call, node)));
      if (!node.index) demand(operands[1], box);
    } else if (node.kind == kRangedScan) {
      const Interval range = ranges[id] = call.Range(node.controls()[0], node.controls()[1]);
      if (Intersection(box[d], range).empty()) continue;
      for (const ir::NodeId operand : operands) demand(operand, With(box, d, range));
    } else if (node.kind == kReduce) {
      demand(operands[0], With(box, d, {0, call.program.signature.dimensions[d].size}));
    } else if (node.kind == kRangedReduce) {
      for (const ir::Range& range : node.ranges()) {
        box[range.dimension] = call.Range(range.start, range.stop);
      }
      demand(operands[0], box);
    } else if (node.kind == kConcat) {
      const Interval inside = call.Range(operands[2], operands[3]);
      const Interval below = Intersection(box[d], {.stop = inside.start});
      const Interval above = Intersection(box[d], {.start = inside.stop});
      demand(operands[0], With(box, d, Intersection(box[d], inside)));
      demand(operands[1], With(box, d, Hull(below, above)));
    } else if (node.Is(Operator::kSelect) && call.program.nodes[operands[0]].uniform) {
      demand(operands[call.uniforms[operands[0]].get<bool>() ? 1 : 2], box);
    } else {
      for (const ir::NodeId operand : operands) demand(operand, box);
    }
    if (node.kind == kScan) ranges[id] = box[d];
  }
  return ranges;
}

}  // namespace stencild::reference
