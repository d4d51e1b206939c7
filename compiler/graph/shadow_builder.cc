#include "compiler/graph/shadow_builder.h"

#include <utility>

#include "base/abi/fault.h"

namespace stencild::compiler {

using enum Operator;
using ir::NodeId;

NodeId ShadowBuilder::Add(ir::Node node) {
  const absl::StatusOr<NodeId> id = builder_.Add(std::move(node));
  status_.Update(id.status());
  return id.value_or(0);
}

NodeId ShadowBuilder::Apply(Operator op, absl::Span<const NodeId> operands) {
  return Add(ir::Apply(op, operands));
}

NodeId ShadowBuilder::Worse(NodeId a, NodeId b) {
  if (a == Clean() || a == b) return b;
  return b == Clean() ? a : Apply(kMaximum, {a, b});
}

NodeId ShadowBuilder::OnlyBadReads(NodeId shadow) {
  return Apply(kSelect, {Apply(kLess, {shadow, BadRead(0)}), Clean(), shadow});
}

NodeId ShadowBuilder::BadRead(int fault) { return Number(fault::kBadRead + fault); }

NodeId ShadowBuilder::NotFinite(int fault, NodeId value, ir::DimensionSet dimensions) {
  const NodeId from_last = Apply(kSubtract, {Number(fault::kLastPoint), PointNumber(dimensions)});
  const int64_t rank = (fault::kMostFaults - fault) << fault::kPlaceBits;
  return Apply(kAdd, {Apply(kMultiply, {from_last, Number(2)}),
                      Apply(kSelect, {Apply(kIsNan, {value}), Number(rank + 1), Number(rank)})});
}

NodeId ShadowBuilder::PointNumber(ir::DimensionSet dimensions) {
  NodeId number = Number(0);
  for (const DimensionId dimension : dimensions.ids()) {
    const auto [start, count] = DigitOf(dimension);
    NodeId digit = Apply(kSubtract, {Add(ir::Index(dimension, ScalarType::kI64)), start});
    digit = Apply(kMaximum, {digit, Number(0)});
    digit = Apply(kMinimum, {digit, Apply(kSubtract, {count, Number(1)})});
    number = Apply(kAdd, {Apply(kMultiply, {number, count}), digit});
  }
  return Apply(kAnd, {number, Number(fault::kLastPoint)});
}

ShadowBuilder::Digit ShadowBuilder::DigitOf(DimensionId dimension) {
  if (const auto known = digits_.find(dimension); known != digits_.end()) return known->second;
  NodeId start = kNone;
  NodeId stop = kNone;
  const Signature& signature = builder_.signature();
  for (ParameterId id = 0; signature.HasParameter(id); ++id) {
    if (!ir::DimensionSet(signature.parameters[id].dimensions).Has(dimension)) continue;
    const NodeId own_start = Add(ir::Start(id, dimension));
    const NodeId own_stop = Add(ir::Stop(id, dimension));
    start = start == kNone ? own_start : Apply(kMinimum, {start, own_start});
    stop = stop == kNone ? own_stop : Apply(kMaximum, {stop, own_stop});
  }
  if (start == kNone) {
    start = Number(0);
    stop = Number(fault::kAssumedSize);
  }
  start = Apply(kSubtract, {start, Number(fault::kPointMargin)});
  stop = Apply(kAdd, {stop, Number(fault::kPointMargin)});
  return digits_[dimension] = {start, Apply(kSubtract, {stop, start})};
}

}  // namespace stencild::compiler
