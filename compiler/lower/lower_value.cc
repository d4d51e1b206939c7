#include "compiler/lower/lower_value.h"

#include <cstdlib>

#include "base/status.h"
#include "base/values/arithmetic.h"
#include "ir/periodic.h"

namespace stencild::compiler {
namespace {

using enum ir::NodeKind;
using ir::Node;
using ir::NodeId;

// Reductions unroll, and a value without a stored range is computed afresh for each dynamic offset,
// so a small program can ask for a kernel of any size.
constexpr size_t kMaxEvaluations = 2 * ir::kMaxNodes;

}  // namespace

ValueLowering::Point ValueLowering::Point::With(DimensionId dimension, Value coordinate) const {
  Point moved = *this;
  moved.coordinates[dimension] = coordinate;
  return moved;
}

absl::StatusOr<Value> ValueLowering::Lower(NodeId node) {
  Point own;
  own.coordinates.assign(program_.signature.dimensions.size(), kNone);
  for (const DimensionId dimension : program_.nodes[node].dimensions.ids()) {
    own.coordinates[dimension] = builder_.Coordinate(dimension);
  }
  // The traversal is depth first, which keeps each value close to its use. It has an explicit
  // stack, because a deep program would overflow the call stack.
  std::vector<Evaluation> stack = {Start(node, own)};
  while (known_.size() < kMaxEvaluations) {
    Evaluation& top = stack.back();
    Value value = kNone;
    if (const auto found = known_.find({top.node, top.point}); found != known_.end()) {
      value = found->second;
    } else if (std::optional<Evaluation> input = NextInput(top)) {
      stack.push_back(*std::move(input));
      continue;
    } else {
      value = Complete(top);
      known_[{top.node, std::move(top.point)}] = value;
    }
    stack.pop_back();
    if (stack.empty()) return value;
    stack.back().inputs.push_back(value);
  }
  return Invalid("unrolling its reductions and dynamic offsets takes a kernel past ",
                 kMaxEvaluations, " operations; assign some intermediate values to fields");
}

// Drops the parts of the point that the node cannot depend on, so that `known_` finds equal values.
ValueLowering::Evaluation ValueLowering::Start(NodeId node, Point point) const {
  bool has_slots = false;
  for (DimensionId id = 0; id < point.coordinates.size(); ++id) {
    if (!program_.nodes[node].dimensions.Has(id)) {
      point.coordinates[id] = kNone;
    } else if (program_.signature.dimensions[id].kind == DimensionKind::kLocal) {
      has_slots = true;
    }
  }
  if (!has_slots) point.known_present = kNone;
  return {node, std::move(point)};
}

std::optional<ValueLowering::Evaluation> ValueLowering::NextInput(const Evaluation& evaluation) {
  const auto& [id, unwrapped, inputs] = evaluation;
  const Node& node = program_.nodes[id];
  if (node.uniform || carries_.contains(id) || temporaries_.contains(id) || levels_.contains(id)) {
    return std::nullopt;
  }
  const Point point = Wrapped(unwrapped, WrappedDimensions(program_.signature, node));
  const int next = static_cast<int>(inputs.size());
  const int count = node.kind == kReduce ? program_.signature.dimensions[node.dimension].size
                                         : static_cast<int>(node.operands.size());
  if (next == count) return std::nullopt;

  const auto operand_at = [&](const Point& moved) { return Start(node.operands[0], moved); };
  // A temporary that is read at a computed index covers one period.
  const auto anywhere_along = [&](DimensionId dimension, Value coordinate) {
    return operand_at(Wrapped(point.With(dimension, coordinate), ir::DimensionSet({dimension})));
  };
  switch (node.kind) {
    case kShift: {
      // The distance, if there is one, comes first.
      if (next + 1 < count) return Start(node.operands[1], point);
      const Value moved = builder_.Offset(point.coordinates[node.dimension], *node.index);
      if (next == 0) return operand_at(point.With(node.source_dimension, moved));
      return anywhere_along(node.source_dimension,
                            builder_.Displace(moved, builder_.Cast(inputs[0], ScalarType::kI64)));
    }
    case kGather:
      return operand_at(
          point.With(program_.signature.parameters[node.parameter].target, Neighbour(node, point)));
    case kSlice:
      // The index, if it is an operand, comes first.
      if (next + 1 < count) return Start(node.operands[1], point);
      if (!domains_.slices.contains(id)) {
        return anywhere_along(node.dimension, SlicedCoordinate(node, evaluation));
      }
      return operand_at(point.With(node.dimension, SlicedCoordinate(node, evaluation)));
    case kReduce:
      return operand_at(AtSlot(node, point, next));
    case kConstant:
    case kParameter:
    case kIndex:
    case kStart:
    case kStop:
    case kApply:
    case kHasNeighbour:
    case kBroadcast:
    case kConcat:
    case kCarry:
    case kScan:
    case kScanResult:
    case kRangedScan:
    case kWhile:
    case kRangedReduce:
      break;
  }
  return Start(node.operands[next], point);
}

Value ValueLowering::Complete(const Evaluation& evaluation) {
  const auto& [id, point, inputs] = evaluation;
  const Node& node = program_.nodes[id];
  if (node.uniform) return Uniform(id);
  if (const auto found = temporaries_.find(id); found != temporaries_.end()) {
    return node.kind == kScanResult ? LoadResult(id, found->second, point)
                                    : Load(found->second, WithinStoredRanges(id, point));
  }
  if (const auto found = levels_.find(id); found != levels_.end()) {
    return LoadResult(node.operands[0], found->second,
                      point.With(node.dimension, SlicedCoordinate(node, evaluation)));
  }
  const Point wrapped = Wrapped(point, WrappedDimensions(program_.signature, node));
  switch (node.kind) {
    case kParameter:
      return Load(node.parameter, wrapped);
    case kIndex:
      return builder_.Cast(wrapped.coordinates[node.dimension], node.type);
    case kApply:
      return Apply(evaluation);
    case kHasNeighbour:
      return IsPresent(node, point);
    case kGather: {
      const Value present = IsPresent(node, point);
      if (present == point.known_present) return inputs[0];
      return builder_.Select(present, inputs[0], builder_.Constant(Scalar::FromBits(node.type, 0)));
    }
    case kConcat:
      return builder_.Select(IsInside(wrapped.coordinates[node.dimension], inputs[2], inputs[3]),
                             inputs[0], inputs[1]);
    case kReduce:
      return Reduce(evaluation);
    case kCarry:
      return inputs.empty() ? carries_.at(id) : builder_.State(inputs[0]);
    case kWhile:
      return While(evaluation);
    case kScanResult:
      return builder_.FinalState(inputs[0], static_cast<int>(*node.index));
    case kShift:
    case kSlice:
    case kBroadcast:
      return inputs.back();
    case kConstant:
    case kStart:
    case kStop:
    case kScan:
    case kRangedScan:
    case kRangedReduce:
      // The first three are uniform, and the results of the others are always stored.
      break;
  }
  std::abort();
}

Value ValueLowering::Apply(const Evaluation& evaluation) {
  const auto& [id, point, inputs] = evaluation;
  const Node& node = program_.nodes[id];
  if (node.op == Operator::kCast) return builder_.Cast(inputs[0], node.type);
  const bool is_sum = node.op == Operator::kAdd || node.op == Operator::kSubtract;
  for (int side = 0; is_sum && side < 2; ++side) {
    if (!products_[node.operands[side]]) continue;
    auto [a, b] = Factors(node.operands[side], point);
    Value addend = inputs[1 - side];
    if (node.op == Operator::kSubtract) {
      Value& subtracted = side == 1 ? a : addend;
      subtracted = builder_.Apply(Operator::kNegate, {subtracted});
    }
    return builder_.MultiplyAdd(a, b, addend);
  }
  return builder_.Apply(node.op, inputs);
}

// A missing neighbour is left out with a select. Multiplying by zero would let a NaN through.
Value ValueLowering::Reduce(const Evaluation& evaluation) {
  const auto& [id, point, inputs] = evaluation;
  const Node& node = program_.nodes[id];
  Value total = builder_.Constant(ReductionStart(node.op, node.type));
  for (int slot = 0; slot < inputs.size(); ++slot) {
    const Point at = AtSlot(node, point, slot);
    Value more = kNone;
    if (products_[node.operands[0]]) {
      const auto [a, b] = Factors(node.operands[0], at);
      more = builder_.MultiplyAdd(a, b, total);
    } else {
      more = builder_.Apply(node.op, {total, inputs[slot]});
    }
    total = builder_.Select(at.known_present, more, total);
  }
  return total;
}

std::pair<Value, Value> ValueLowering::Factors(NodeId product, const Point& point) const {
  const auto factor = [&](int side) {
    const Evaluation finished = Start(program_.nodes[product].operands[side], point);
    return known_.at({finished.node, finished.point});
  };
  return {factor(0), factor(1)};
}

ValueLowering::Point ValueLowering::Wrapped(Point point, ir::DimensionSet dimensions) {
  for (const auto& [dimension, period] : domains_.periods) {
    if (!dimensions.Has(dimension)) continue;
    Value& at = point.coordinates[dimension];
    if (in_period_.Has(dimension) && at == builder_.Coordinate(dimension)) continue;
    const Value start = builder_.Formula(period.start, ScalarType::kI64);
    at = builder_.Wrap(at, start, builder_.Formula(period.length, ScalarType::kI64));
  }
  return point;
}

Value ValueLowering::Load(BufferId buffer, const Point& point) {
  const v1::Plan::Buffer& description = plan_.buffers(buffer);
  absl::InlinedVector<Value, kMaxRank> coordinates;
  for (const DimensionId id : description.dimensions())
    coordinates.push_back(point.coordinates[id]);
  return builder_.Load(buffer, static_cast<ScalarType>(description.type()), coordinates);
}

ValueLowering::Point ValueLowering::WithinStoredRanges(NodeId node, Point point) {
  for (const StoredRange& range : domains_.nodes[node].stored_ranges) {
    if (!range.clamps) continue;
    const Value first = builder_.Formula(range.start, ScalarType::kI64);
    const Value last = builder_.Offset(builder_.Formula(range.stop, ScalarType::kI64), -1);
    Value& at = point.coordinates[range.dimension];
    at =
        builder_.Apply(Operator::kMinimum, {builder_.Apply(Operator::kMaximum, {at, first}), last});
  }
  return point;
}

// Loads the entry of the node's table for the point. If the node names a slot, that slot is used.
Value ValueLowering::Entry(const Node& node, const Point& point) {
  if (!node.index) return Load(node.parameter, point);
  const DimensionId slots = program_.signature.parameters[node.parameter].slots();
  return Load(node.parameter, point.With(slots, builder_.Constant(*node.index)));
}

// Returns the coordinate of a gather's neighbour. What is loaded at a missing neighbour does not
// matter, so where a load outside the buffer is slow, the row's first neighbour takes its place.
Value ValueLowering::Neighbour(const Node& gather, const Point& point) {
  Value entry = Entry(gather, point);
  if (machine_.out_of_bounds_loads_are_slow) {
    const DimensionId slots = program_.signature.parameters[gather.parameter].slots();
    const Value first = Load(gather.parameter, point.With(slots, builder_.Constant(int64_t{0})));
    entry = builder_.Select(IsPresent(gather, point), entry, first);
  }
  return builder_.Cast(entry, ScalarType::kI64);
}

Value ValueLowering::IsPresent(const Node& node, const Point& point) {
  if (node.parameter == kNone) return builder_.Constant(true);
  const Parameter& table = program_.signature.parameters[node.parameter];
  if (!table.skip_value) return builder_.Constant(true);
  return builder_.Apply(
      Operator::kNotEqual,
      {Entry(node, point), builder_.Constant(Cast(*table.skip_value, table.type))});
}

ValueLowering::Point ValueLowering::AtSlot(const Node& reduce, const Point& point, int slot) {
  Point moved = point.With(reduce.dimension, builder_.Constant(int64_t{slot}));
  moved.known_present = IsPresent(reduce, moved);
  return moved;
}

Value ValueLowering::SlicedCoordinate(const Node& slice, const Evaluation& evaluation) {
  if (slice.index) return builder_.Constant(*slice.index);
  const NodeId index = slice.operands[1];
  return builder_.Cast(program_.nodes[index].uniform ? Uniform(index) : evaluation.inputs[0],
                       ScalarType::kI64);
}

Value ValueLowering::LoadResult(NodeId result, BufferId buffer, const Point& point) {
  const Node& loop = program_.nodes[program_.nodes[result].operands[0]];
  const Value loaded = Load(buffer, Wrapped(point, loop.dimensions));
  if (loop.kind != kRangedScan) return loaded;
  const Value start = Uniform(loop.controls()[0]);
  const Value stop = Uniform(loop.controls()[1]);
  return builder_.Select(IsInside(point.coordinates[loop.dimension], start, stop), loaded,
                         builder_.Constant(Scalar::FromBits(builder_.TypeOf(loaded), 0)));
}

// A kernel may visit points outside the loop's region. The inputs have no meaning there, so the
// loop makes no trip.
Value ValueLowering::While(const Evaluation& evaluation) {
  std::vector<Value> operands = evaluation.inputs;
  const auto bound = [&](v1::Node::Kind side, DimensionId dimension) {
    *plan_.add_formulas() = BoundOfRegion(side, domains_.nodes[evaluation.node].region, dimension);
    return builder_.Formula(plan_.formulas_size() - 1, ScalarType::kI64);
  };
  Value is_needed = builder_.Constant(true);
  for (const DimensionId dimension : dimensions_.ids()) {
    const Value start = bound(v1::Node::START, dimension);
    const Value stop = bound(v1::Node::STOP, dimension);
    is_needed = builder_.Apply(Operator::kAnd,
                               {is_needed, IsInside(builder_.Coordinate(dimension), start, stop)});
  }
  operands.back() = builder_.Apply(Operator::kAnd, {is_needed, operands.back()});

  v1::Plan::Fault& fault = *plan_.add_faults();
  fault.set_node(evaluation.node);
  fault.set_endless(true);
  const auto last_parameter = static_cast<BufferId>(program_.signature.parameters.size()) - 1;
  return builder_.While(operands, last_parameter, plan_.faults_size());
}

Value ValueLowering::Uniform(NodeId id) {
  const Node& node = program_.nodes[id];
  if (node.kind == kConstant) return builder_.Constant(node.constant());
  return builder_.Formula(domains_.nodes[id].formula, node.type);
}

Value ValueLowering::IsInside(Value at, Value start, Value stop) {
  start = builder_.Cast(start, ScalarType::kI64);
  stop = builder_.Cast(stop, ScalarType::kI64);
  const Value from_start = builder_.Apply(Operator::kGreaterEqual, {at, start});
  const Value before_stop = builder_.Apply(Operator::kLess, {at, stop});
  if (start == builder_.Constant(-kUnbounded)) return before_stop;
  if (stop == builder_.Constant(kUnbounded)) return from_start;
  return builder_.Apply(Operator::kAnd, {from_start, before_stop});
}

}  // namespace stencild::compiler
