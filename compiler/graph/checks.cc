#include "compiler/graph/checks.h"

#include <map>
#include <string>
#include <utility>

#include "base/status.h"
#include "compiler/graph/shadow_builder.h"
#include "proto/conversions.h"
#include "stencild/ir/builder.h"

namespace stencild::compiler {
namespace {

using enum ir::NodeKind;
using ir::Node;
using ir::NodeId;

// Whether the node's operator can give a NaN or an infinity although its operands are finite.
bool CanOverflow(const Node& node) {
  using enum Operator;
  if (!IsFloat(node.type)) return false;
  if (node.kind == kReduce || node.kind == kRangedReduce) return node.op == kAdd;
  return node.kind == kApply && (node.op <= kPower || node.op == kCast || node.op == kSqrt ||
                                 IsTranscendental(node.op, node.type));
}

class Checker : ShadowBuilder {
 public:
  // `builder` has the name and the signature of `program`, and nothing else yet.
  Checker(const ir::Program& program, Checks checks, ir::Builder& builder)
      : ShadowBuilder(builder),
        program_(program),
        checks_(checks),
        loops_(ir::EnclosingScans(program)),
        builder_(builder) {}

  absl::StatusOr<CheckedProgram> Run() && {
    for (const ir::Statement& statement : program_.statements) {
      for (NodeId id = statement.first_node; id < statement.end_node; ++id) Copy(id);
      RETURN_IF_ERROR(status());
      RETURN_IF_ERROR(CopyStatement(statement));
    }
    ASSIGN_OR_RETURN(result_.program, std::move(builder_).Finish());
    for (const ir::Location& location : result_.program.locations) {
      result_.origins.push_back(location.line);
    }
    return std::move(result_);
  }

 private:
  NodeId NewBadRead(NodeId id, bool missing_neighbour) {
    v1::Plan::Fault& fault = result_.faults.emplace_back();
    fault.set_node(id);
    fault.set_parameter(program_.nodes[id].parameter);
    fault.set_missing_neighbour(missing_neighbour);
    return BadRead(static_cast<int>(result_.faults.size()) - 1);
  }

  // Returns a new fault where `value`, which is that of `node`, is not finite although the operands
  // are. The error names the original node `id`.
  NodeId NewOverflow(NodeId id, const Node& node, NodeId value) {
    using enum Operator;
    if (!checks_.finite || !CanOverflow(node)) return Clean();
    NodeId made = Apply(kNot, {Apply(kIsFinite, {value})});
    for (const NodeId operand : node.operands) {
      if (!IsFloat(builder_.node(operand).type)) continue;
      NodeId is_finite = Apply(kIsFinite, {operand});
      if (node.kind != kApply) {
        const NodeId bad_terms = Add(ir::CastTo(ScalarType::kI64, Apply(kNot, {is_finite})));
        is_finite = Apply(kEqual, {WorstTerm(node, bad_terms), Clean()});
      }
      made = Apply(kAnd, {made, is_finite});
    }
    // A value in a loop differs between all points of the loop.
    ir::DimensionSet dimensions = builder_.node(value).dimensions;
    for (NodeId loop = loops_[id]; loop != kNone; loop = loops_[loop]) {
      dimensions = dimensions | program_.nodes[loop].dimensions;
    }
    const auto index = static_cast<int>(result_.faults.size());
    v1::Plan::Fault& fault = result_.faults.emplace_back();
    fault.set_node(id);
    fault.set_op(ToProto(node.op));
    for (const DimensionId dimension : dimensions.ids()) fault.add_dimensions(dimension);
    return Apply(kSelect, {made, NotFinite(index, value, dimensions), Clean()});
  }

  // Returns the maximum of `shadow` over the terms of `reduction`.
  NodeId WorstTerm(Node reduction, NodeId shadow) {
    reduction.op = Operator::kMaximum;
    reduction.operands[0] =
        reduction.kind == kReduce ? Add(ir::Broadcast(shadow, reduction.dimension)) : shadow;
    // A maximum of no terms is the lowest integer, and a shadow must not be negative.
    return Apply(Operator::kMaximum, {Add(std::move(reduction)), Clean()});
  }

  // Returns a shadow that equals `shadow` where the node's field or table holds the point along
  // `dimensions`, and is a new fault elsewhere.
  NodeId WithinBuffer(NodeId id, absl::Span<const DimensionId> dimensions, NodeId shadow) {
    if (!checks_.reads) return shadow;
    const ParameterId parameter = program_.nodes[id].parameter;
    const NodeId fault = NewBadRead(id, /*missing_neighbour=*/false);
    for (const DimensionId dimension : dimensions) {
      const NodeId start = Add(ir::Start(parameter, dimension));
      const NodeId stop = Add(ir::Stop(parameter, dimension));
      shadow = Add(ir::Concat(dimension, start, stop, shadow, fault));
    }
    return shadow;
  }

  NodeId WithinTable(NodeId id, NodeId shadow) {
    const Node& node = program_.nodes[id];
    if (node.parameter == kNone) return shadow;
    const bool reads_one_slot = node.index.has_value() || node.kind == kReduce;
    const std::vector<DimensionId>& both = program_.signature.parameters[node.parameter].dimensions;
    return WithinBuffer(id, absl::MakeSpan(both).first(reads_one_slot ? 1 : 2), shadow);
  }

  void Copy(NodeId id) {
    // The builder renumbers the nodes but keeps their locations, so those carry the origin.
    builder_.SetLocation("", id, 0);
    const Node& original = program_.nodes[id];
    Node copy = original;
    std::vector<NodeId> shadows;
    for (NodeId& operand : copy.operands) {
      shadows.push_back(shadows_[operand]);
      operand = copies_[operand];
    }
    if (copy.IsScan()) AddShadowCarries(copy, shadows);
    if (copy.kind == kWhile) AddFaultCarry(copy, shadows);
    copies_.push_back(Add(copy));
    const bool is_clean =
        original.uniform ? original.kind != kApply || !checks_.finite : copy.IsLoop();
    const NodeId inherited = is_clean ? Clean() : Shadow(id, copy, shadows);
    shadows_.push_back(Worse(inherited, NewOverflow(id, copy, copies_.back())));
  }

  // The shadows of a scan's carries are carries too.
  static void AddShadowCarries(Node& scan, const std::vector<NodeId>& shadows) {
    const auto count = std::ssize(scan.carries());
    const auto updates = shadows.begin() + count;
    scan.operands.insert(scan.operands.begin() + 2 * count, updates, updates + count);
    scan.operands.insert(scan.operands.begin() + count, shadows.begin(), updates);
  }

  // A `while` gets one more carry, which is the shadow of all its results. It stops at the first
  // bad read, since it might not end otherwise.
  void AddFaultCarry(Node& loop, const std::vector<NodeId>& shadows) {
    using enum Operator;
    const auto count = std::ssize(loop.carries());
    const NodeId condition = loop.operands.back();
    NodeId initial = Clean();
    NodeId of_updates = Clean();
    for (int i = 0; i < count; ++i) {
      initial = Worse(initial, initial_shadows_.at(loop.carries()[i]));
      of_updates = Worse(of_updates, shadows[count + i]);
      NodeId& update = loop.operands[count + i];
      update = Apply(kSelect, {condition, update, loop.carries()[i]});
    }
    const NodeId fault = Add(ir::Carry(initial));
    const NodeId update =
        Worse(Worse(fault, shadows.back()), Apply(kSelect, {condition, of_updates, Clean()}));
    // A false condition with a new fault takes one more trip, which only records the fault.
    const NodeId has_work = Apply(kOr, {condition, Apply(kGreater, {shadows.back(), fault})});
    loop.operands.back() = Apply(kAnd, {Apply(kLess, {fault, BadRead(0)}), has_work});
    loop.operands.insert(loop.operands.begin() + 2 * count, update);
    loop.operands.insert(loop.operands.begin() + count, fault);
  }

  // Returns the shadow of the node `id`, apart from an overflow of its own. `node` is its copy, and
  // `shadows` are those of its operands.
  NodeId Shadow(NodeId id, Node node, const std::vector<NodeId>& shadows) {
    // Applies the node's own shift, gather or slice to the shadow of its operand.
    const auto follow = [&](DimensionId along) {
      node.operands[0] = Add(ir::Broadcast(shadows[0], along));
      return Add(node);
    };
    switch (node.kind) {
      case kParameter:
        return WithinBuffer(id, program_.signature.parameters[node.parameter].dimensions, Clean());
      case kShift:
        return Worse(follow(node.source_dimension), shadows.size() == 2 ? shadows[1] : Clean());
      case kGather: {
        const NodeId present = Add(ir::HasNeighbour(node.parameter, node.index));
        const NodeId gathered = follow(program_.signature.parameters[node.parameter].target);
        if (!checks_.reads) return gathered;
        const NodeId missing = NewBadRead(id, /*missing_neighbour=*/true);
        return WithinTable(id, Apply(Operator::kSelect, {present, gathered, missing}));
      }
      case kHasNeighbour:
        return WithinTable(id, Clean());
      case kSlice:
        return Worse(follow(node.dimension), shadows.size() == 2 ? shadows[1] : Clean());
      case kReduce:
      case kRangedReduce:
        return WithinTable(id, WorstTerm(node, shadows[0]));
      case kConcat:
        node.operands[0] = shadows[0];
        node.operands[1] = shadows[1];
        return Add(node);
      case kCarry:
        if (program_.nodes[loops_[id]].IsScan()) return Add(ir::Carry(shadows[0]));
        initial_shadows_[copies_[id]] = shadows[0];
        return Clean();
      case kScanResult: {
        const Node& loop = program_.nodes[program_.nodes[id].operands[0]];
        node.index = std::ssize(loop.carries()) + (loop.IsScan() ? *node.index : 0);
        return Add(node);
      }
      case kConstant:
      case kIndex:
      case kStart:
      case kStop:
      case kApply:
      case kBroadcast:
      case kScan:
      case kRangedScan:
      case kWhile:
        break;
    }
    if (node.Is(Operator::kSelect)) {
      return Worse(shadows[0],
                   Apply(Operator::kSelect, {node.operands[0], shadows[1], shadows[2]}));
    }
    // A program that tests a value expects that it may not be finite.
    if (checks_.finite &&
        (node.Is(Operator::kIsFinite) || node.Is(Operator::kIsInf) || node.Is(Operator::kIsNan))) {
      return OnlyBadReads(shadows[0]);
    }
    NodeId worst = Clean();
    for (const NodeId shadow : shadows) worst = Worse(worst, shadow);
    const bool is_logical =
        node.type == ScalarType::kBool && (node.Is(Operator::kAnd) || node.Is(Operator::kOr));
    return checks_.finite && is_logical ? UnlessDecided(node, shadows, worst) : worst;
  }

  // In `x != 0 and 1 / x > 2`, a false first operand decides the result, and so guards the other.
  NodeId UnlessDecided(const Node& logical, const std::vector<NodeId>& shadows, NodeId worst) {
    using enum Operator;
    const auto decides = [&](int side) {
      const NodeId value = logical.operands[side];
      return Apply(kAnd, {logical.op == kAnd ? Apply(kNot, {value}) : value,
                          Apply(kEqual, {shadows[side], Clean()})});
    };
    return Apply(kSelect, {Apply(kOr, {decides(0), decides(1)}), OnlyBadReads(worst), worst});
  }

  absl::Status CopyStatement(const ir::Statement& statement) {
    if (statement.kind == ir::StatementKind::kIf) return builder_.If(copies_[statement.condition]);
    if (statement.kind == ir::StatementKind::kElse) return builder_.Else();
    if (statement.kind == ir::StatementKind::kEnd) return builder_.End();
    if (statement.assignments.empty()) return absl::OkStatus();

    // The checks come before the assignments, so that they have read their inputs before a result
    // is written in place.
    std::vector<ir::Assignment> checks;
    std::vector<ir::Assignment> copies = statement.assignments;
    for (ir::Assignment& copy : copies) {
      for (ir::Range& range : copy.domain) {
        range = {range.dimension, copies_[range.start], copies_[range.stop]};
      }
      ir::Assignment& check = checks.emplace_back(copy);
      ASSIGN_OR_RETURN(check.target,
                       builder_.AddParameter(FaultField(builder_.signature(),
                                                        result_.fault_fields++, ScalarType::kI64)));
      const NodeId id = std::exchange(copy.value, copies_[copy.value]);
      check.value = shadows_[id];
      if (!check.domain.empty()) check.reduction = Operator::kMaximum;
      if (checks_.finite && copy.reduction == Operator::kAdd) {
        builder_.SetLocation("", id, 0);
        const NodeId total = Add(ir::RangedReduce(Operator::kAdd, copy.value, copy.domain));
        RETURN_IF_ERROR(status());
        const Node sum = builder_.node(total);
        const NodeId of_terms = WorstTerm(sum, shadows_[id]);
        check = {check.target, Worse(of_terms, NewOverflow(id, sum, total))};
      }
    }
    RETURN_IF_ERROR(status());
    checks.insert(checks.end(), copies.begin(), copies.end());
    return builder_.Assign(std::move(checks));
  }

  const ir::Program& program_;
  const Checks checks_;
  const std::vector<NodeId> loops_;
  ir::Builder& builder_;
  // These are indexed by the nodes of the original program.
  std::vector<NodeId> copies_;
  std::vector<NodeId> shadows_;
  // For each carry of a `while` in the new program, the shadow of its initial value.
  std::map<NodeId, NodeId> initial_shadows_;
  CheckedProgram result_;
};

}  // namespace

Parameter FaultField(const Signature& signature, int number, ScalarType type) {
  std::string name = absl::StrCat("fault ", number);
  while (signature.FindParameter(name) != kNone) name += '_';
  return {.name = name, .type = type};
}

absl::StatusOr<CheckedProgram> AddChecks(const ir::Program& program, Checks checks) {
  ir::Builder builder(program.name, program.signature);
  absl::StatusOr<CheckedProgram> checked = Checker(program, checks, builder).Run();
  if (!checked.ok()) return Annotate(checked.status(), "with the checking mode's additions");
  return checked;
}

}  // namespace stencild::compiler
