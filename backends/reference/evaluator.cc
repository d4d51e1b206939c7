#include "backends/reference/evaluator.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>

#include "base/values/access_error.h"

namespace stencild::reference {
namespace {

using enum ir::NodeKind;
using ir::Node;

// The memo table is cleared above this size. That costs only time, and bounds the memory for a
// large domain.
constexpr size_t kMostKnownValues = 50'000;

int64_t WrappingSum(int64_t a, int64_t b) {
  return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
}

}  // namespace

absl::StatusOr<Scalar> Evaluator::Evaluate(ir::NodeId node, const Point& point) {
  if (known_.size() > kMostKnownValues + kept_) {
    // The result of a reduction is kept, because it would take a whole domain to compute again.
    absl::erase_if(known_, [&](const auto& entry) {
      return call_.program.nodes[std::get<ir::NodeId>(entry.first)].kind != kRangedReduce;
    });
    kept_ = known_.size();
    trips_.clear();
  }
  std::optional<Scalar> value = Need({node, point});
  while (!pending_.empty() && status_.ok()) {
    const Request request = pending_.back();
    value = Compute(request);
    if (!value) continue;
    Remember(request, *value);
    pending_.pop_back();
  }
  if (!status_.ok()) return status_;
  return *value;
}

Evaluator::Key Evaluator::KeyOf(const Request& request) const {
  // A value inside a loop varies along all dimensions of the outermost loop.
  ir::NodeId outermost = request.node;
  while (enclosing_loops_[outermost] != kNone) outermost = enclosing_loops_[outermost];
  const ir::DimensionSet varies =
      call_.program.nodes[outermost].dimensions | call_.program.nodes[request.node].dimensions;
  Point point = request.point;
  for (DimensionId d = 0; d < point.size(); ++d) {
    if (!varies.Has(d)) point[d] = 0;
  }
  return {request.node, request.certain, std::move(point)};
}

void Evaluator::Remember(const Request& request, Scalar value) {
  known_[KeyOf(request)] = value;
  const ir::NodeId loop = enclosing_loops_[request.node];
  if (loop != kNone && call_.program.nodes[loop].kind == kWhile) {
    TripsOf(loop, request.point).body.push_back(KeyOf(request));
  }
}

Evaluator::Trips& Evaluator::TripsOf(ir::NodeId loop, const Point& point) {
  return trips_[KeyOf({loop, point, /*certain=*/false})];
}

std::optional<Scalar> Evaluator::Need(Request request) {
  if (call_.program.nodes[request.node].uniform) return call_.uniforms[request.node];
  for (const DimensionId id : call_.program.nodes[request.node].dimensions.ids()) {
    if (!call_.program.signature.dimensions[id].periodic) continue;
    request.point[id] = Wrap(request.point[id], call_.Period(id));
  }
  if (const auto found = known_.find(KeyOf(request)); found != known_.end()) return found->second;
  pending_.push_back(std::move(request));
  return std::nullopt;
}

std::optional<Scalar> Evaluator::Compute(const Request& request) {
  const Node& node = call_.program.nodes[request.node];
  Request next = request;
  switch (node.kind) {
    case kParameter:
      return Read(request);
    case kIndex:
      return Cast(request.point[node.dimension], node.type);
    case kApply:
      return ComputeApply(node, request);
    case kShift:
      return ComputeShift(node, request);
    case kGather:
      return ComputeGather(node, request);
    case kHasNeighbour:
      return Neighbour(request).has_value();
    case kReduce:
      return ComputeReduce(node, request);
    case kRangedReduce:
      return ComputeRangedReduce(node, request);
    case kCarry:
      return ComputeCarry(node, request);
    case kSlice:
      return ComputeSlice(node, request);
    case kScanResult:
      return ComputeResult(node, request);
    case kWhile:
      return ComputeWhile(node, request);
    case kConcat: {
      const Interval inside = call_.Range(node.operands[2], node.operands[3]);
      next.node = node.operands[inside.Contains(request.point[node.dimension]) ? 0 : 1];
      break;
    }
    case kBroadcast:
      next.node = node.operands[0];
      break;
    case kConstant:
    case kStart:
    case kStop:
    case kScan:
    case kRangedScan:
      // Need() answers for uniform nodes, and a scan is read through its results.
      std::abort();
  }
  return Need(next);
}

std::optional<Scalar> Evaluator::ComputeApply(const Node& node, const Request& request) {
  Request next = request;
  absl::InlinedVector<Scalar, 3> operands;
  for (const ir::NodeId operand : node.operands) {
    next.node = operand;
    const std::optional<Scalar> value = Need(next);
    if (!value) return std::nullopt;
    if (node.op == Operator::kSelect) {
      next.node = node.operands[value->get<bool>() ? 1 : 2];
      next.certain &= call_.program.nodes[operand].uniform;
      return Need(next);
    }
    operands.push_back(*value);
  }
  return stencild::Evaluate(node.op, operands, node.type);
}

std::optional<Scalar> Evaluator::ComputeShift(const Node& node, const Request& request) {
  Request next = request;
  int64_t offset = *node.index;
  if (node.operands.size() == 2) {
    next.node = node.operands[1];
    const std::optional<Scalar> distance = Need(next);
    if (!distance) return std::nullopt;
    offset = WrappingSum(offset, ToIndex(*distance));
    next.certain = false;
  }
  next.node = node.operands[0];
  next.point[node.source_dimension] = WrappingSum(request.point[node.dimension], offset);
  next.moved_by = request.node;
  return Need(next);
}

std::optional<Scalar> Evaluator::ComputeGather(const Node& node, const Request& request) {
  const std::optional<int64_t> neighbour = Neighbour(request);
  if (!neighbour) {
    if (check_reads_) {
      status_.Update(
          Blame(UsedMissingNeighbour(call_.program.signature, node.parameter), request.node));
    }
    return Scalar::FromBits(node.type, 0);
  }
  Request next{node.operands[0], request.point, request.certain, request.node};
  next.point[call_.parameter(node.parameter).target] = *neighbour;
  return Need(next);
}

std::optional<Scalar> Evaluator::ComputeReduce(const Node& node, const Request& request) {
  Scalar total = ReductionStart(node.op, node.type);
  for (int slot = 0; slot < call_.program.signature.dimensions[node.dimension].size; ++slot) {
    Request next = request;
    next.point[node.dimension] = slot;
    if (node.parameter != kNone && !Neighbour(next)) continue;
    next.node = node.operands[0];
    const std::optional<Scalar> term = Need(next);
    if (!term) return std::nullopt;
    total = stencild::Evaluate(node.op, {total, *term}, node.type);
  }
  return total;
}

std::optional<Scalar> Evaluator::ComputeRangedReduce(const Node& node, const Request& request) {
  const std::vector<ir::Range> ranges = node.ranges();
  const auto indices = [&](const ir::Range& range) { return call_.Range(range.start, range.stop); };
  if (std::ranges::any_of(ranges, &Interval::empty, indices)) {
    return ReductionStart(node.op, node.type);
  }
  const Scalar identity = ReductionIdentity(node.op, AccumulatorType(node.op, node.type));
  const auto [entry, is_new] = folds_.try_emplace(KeyOf(request));
  auto& [next, totals] = entry->second;
  if (is_new) {
    next = {node.operands[0], request.point, request.certain};
    for (const ir::Range& range : ranges) next.point[range.dimension] = indices(range).start;
    totals.assign(ranges.size(), identity);
  }
  while (std::optional<Scalar> term = Need(next)) {
    // A finished dimension starts again, and its total is a term of the dimension before it.
    for (auto i = std::ssize(ranges) - 1;; --i) {
      totals[i] = Accumulate(node.op, totals[i], *term);
      int64_t& index = next.point[ranges[i].dimension];
      if (++index < indices(ranges[i]).stop) break;
      index = indices(ranges[i]).start;
      term = std::exchange(totals[i], identity);
      if (i > 0) continue;
      folds_.erase(entry);
      return Cast(*term, node.type);
    }
  }
  return std::nullopt;
}

std::optional<Scalar> Evaluator::ComputeSlice(const Node& node, const Request& request) {
  Request next = request;
  std::optional<Scalar> index = node.index;
  if (!index) {
    next.node = node.operands[1];
    index = Need(next);
    if (!index) return std::nullopt;
    next.certain &= call_.program.nodes[node.operands[1]].uniform;
  }
  next.node = node.operands[0];
  next.point[node.dimension] = ToIndex(*index);
  next.moved_by = request.node;
  return Need(next);
}

std::optional<Scalar> Evaluator::ComputeCarry(const Node& node, const Request& request) {
  const ir::NodeId loop_id = enclosing_loops_[request.node];
  const Node& loop = call_.program.nodes[loop_id];
  const absl::Span<const ir::NodeId> carries = loop.carries();
  const auto index = std::ranges::find(carries, request.node) - carries.begin();
  if (loop.kind == kWhile) return TripsOf(loop_id, request.point).carries[index];

  Request before = request;
  int64_t& level = before.point[loop.dimension];
  level = WrappingSum(level, loop.backward ? 1 : -1);
  // A scan has no range if no consumer demands it. Only a value that is unspecified anyway can
  // still ask for it.
  const auto range = scan_ranges_.find(loop_id);
  if (range != scan_ranges_.end() && range->second.Contains(level)) {
    before.node = loop.updates()[index];
    before.certain &= loop.kind == kScan;
  } else {
    before.node = node.operands[0];
  }
  return Need(before);
}

std::optional<Scalar> Evaluator::ComputeResult(const Node& node, const Request& request) {
  const Node& loop = call_.program.nodes[node.operands[0]];
  if (loop.kind == kWhile) {
    if (!Need({node.operands[0], request.point, /*certain=*/false})) return std::nullopt;
    return TripsOf(node.operands[0], request.point).carries[*node.index];
  }
  if (loop.kind == kRangedScan && !call_.Range(loop.controls()[0], loop.controls()[1])
                                       .Contains(request.point[loop.dimension])) {
    return Scalar::FromBits(node.type, 0);
  }
  Request next = request;
  next.node = loop.updates()[*node.index];
  return Need(next);
}

std::optional<Scalar> Evaluator::ComputeWhile(const Node& node, const Request& request) {
  const auto need = [&](ir::NodeId id) { return Need({id, request.point, /*certain=*/false}); };
  Trips& trips = TripsOf(request.node, request.point);
  while (trips.carries.size() < node.carries().size()) {
    const auto initial =
        need(call_.program.nodes[node.carries()[trips.carries.size()]].operands[0]);
    if (!initial) return std::nullopt;
    trips.carries.push_back(*initial);
  }
  ir::NodeId outermost = request.node;
  while (enclosing_loops_[outermost] != kNone &&
         call_.program.nodes[enclosing_loops_[outermost]].kind == kWhile) {
    outermost = enclosing_loops_[outermost];
  }
  while (true) {
    const std::optional<Scalar> condition = need(node.controls()[0]);
    if (!condition || !condition->get<bool>()) return condition;
    std::vector<Scalar> updates;
    for (const ir::NodeId id : node.updates()) {
      const std::optional<Scalar> update = need(id);
      if (!update) return std::nullopt;
      updates.push_back(*update);
    }
    if (++TripsOf(outermost, request.point).count > kMostTrips) {
      status_.Update(Blame(EndlessLoop(), outermost));
      return condition;
    }
    trips.carries = std::move(updates);
    // A loop in the body starts afresh on the next trip, so its own body is forgotten too.
    for (std::vector<Key> stale = std::exchange(trips.body, {}); !stale.empty();) {
      known_.erase(stale.back());
      const auto inner = trips_.extract(stale.back());
      stale.pop_back();
      if (inner) std::ranges::copy(inner.mapped().body, std::back_inserter(stale));
    }
  }
}

Scalar Evaluator::Read(const Request& request) {
  const ParameterId id = call_.program.nodes[request.node].parameter;
  const Parameter& parameter = call_.parameter(id);
  if (const void* element = call_.Element(id, request.point)) {
    return Scalar::Load(parameter.type, element);
  }
  for (int axis = 0; axis < parameter.dimensions.size() && (request.certain || check_reads_);
       ++axis) {
    const DimensionId d = parameter.dimensions[axis];
    const Interval held = call_.array(id).axes[axis].interval();
    if (held.Contains(request.point[d])) continue;
    status_.Update(Blame(request.certain ? ReadOutside(call_.program.signature, id, d,
                                                       Interval::At(request.point[d]), held)
                                         : UsedValueFromOutside(call_.program.signature, id),
                         request.moved_by != kNone ? request.moved_by : request.node));
  }
  return Scalar::FromBits(parameter.type, 0);
}

std::optional<int64_t> Evaluator::Neighbour(Request request) {
  const Node& node = call_.program.nodes[request.node];
  const Parameter& table = call_.parameter(node.parameter);
  if (node.index) request.point[table.slots()] = *node.index;
  const int64_t entry = ToIndex(Read(request));
  if (entry == table.skip_value) return std::nullopt;
  return entry;
}

}  // namespace stencild::reference
