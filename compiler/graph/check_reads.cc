#include "compiler/graph/check_reads.h"

#include <map>
#include <string>
#include <utility>

#include "base/status.h"
#include "stencild/ir/builder.h"

namespace stencild::compiler {
namespace {

using enum ir::NodeKind;
using ir::Node;
using ir::NodeId;

class Checker {
 public:
  explicit Checker(const ir::Program& program)
      : program_(program),
        loops_(ir::EnclosingScans(program)),
        builder_(program.name, program.signature) {}

  absl::StatusOr<CheckedProgram> Run() && {
    for (const ir::Statement& statement : program_.statements) {
      for (NodeId id = statement.first_node; id < statement.end_node; ++id) Copy(id);
      RETURN_IF_ERROR(status_);
      RETURN_IF_ERROR(CopyStatement(statement));
    }
    ASSIGN_OR_RETURN(result_.program, std::move(builder_).Finish());
    for (const ir::Location& location : result_.program.locations) {
      result_.origins.push_back(location.line);
    }
    return std::move(result_);
  }

 private:
  // The builder refuses a node only if the program has outgrown its limits. The first such error is
  // kept in `status_`, and reported at the end of the statement.
  NodeId Add(Node node) {
    const absl::StatusOr<NodeId> id = builder_.Add(std::move(node));
    status_.Update(id.status());
    return id.value_or(0);
  }

  // Returns the shadow of a value that depends on no bad read.
  NodeId Clean() { return Add(ir::Constant(0)); }

  // Returns the shadow of a value that depends on two others, whose shadows are `a` and `b`.
  NodeId Worse(NodeId a, NodeId b) {
    if (a == Clean() || a == b) return b;
    return b == Clean() ? a : Add(ir::Apply(Operator::kMaximum, {a, b}));
  }

  NodeId NewFault(NodeId id, bool missing_neighbour) {
    v1::Plan::Fault& fault = result_.faults.emplace_back();
    fault.set_node(id);
    fault.set_parameter(program_.nodes[id].parameter);
    fault.set_missing_neighbour(missing_neighbour);
    return Add(ir::Constant(static_cast<int32_t>(result_.faults.size())));
  }

  // Returns a shadow that equals `shadow` where the node's field or table holds the point along
  // `dimensions`, and is a new fault elsewhere.
  NodeId WithinBuffer(NodeId id, absl::Span<const DimensionId> dimensions, NodeId shadow) {
    const ParameterId parameter = program_.nodes[id].parameter;
    const NodeId fault = NewFault(id, /*missing_neighbour=*/false);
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
    if (copy.kind == kWhile) AddStopAtFault(copy, shadows);
    copies_.push_back(Add(copy));
    shadows_.push_back(original.uniform || copy.IsLoop() ? Clean() : Shadow(id, copy, shadows));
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
  void AddStopAtFault(Node& loop, const std::vector<NodeId>& shadows) {
    const auto count = std::ssize(loop.carries());
    NodeId initial = Clean();
    NodeId update = shadows.back();
    for (int i = 0; i < count; ++i) {
      initial = Worse(initial, initial_shadows_.at(loop.carries()[i]));
      update = Worse(update, shadows[count + i]);
    }
    const NodeId fault = Add(ir::Carry(initial));
    const auto apply = [&](Operator op, NodeId a, NodeId b) { return Add(ir::Apply(op, {a, b})); };
    // A condition that depends on a bad read takes one more trip, which records the fault.
    NodeId& condition = loop.operands.back();
    condition =
        apply(Operator::kOr, condition, apply(Operator::kNotEqual, shadows.back(), Clean()));
    condition = apply(Operator::kAnd, apply(Operator::kEqual, fault, Clean()), condition);
    loop.operands.insert(loop.operands.begin() + 2 * count, update);
    loop.operands.insert(loop.operands.begin() + count, fault);
  }

  // Returns the shadow of the node `id`. `node` is its copy, and `shadows` are those of its
  // operands.
  NodeId Shadow(NodeId id, Node node, const std::vector<NodeId>& shadows) {
    // Applies the node's own shift, gather, slice or reduction to the shadow of its operand.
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
        const NodeId missing = NewFault(id, /*missing_neighbour=*/true);
        return WithinTable(id, Add(ir::Apply(Operator::kSelect, {present, gathered, missing})));
      }
      case kHasNeighbour:
        return WithinTable(id, Clean());
      case kSlice:
        return Worse(follow(node.dimension), shadows.size() == 2 ? shadows[1] : Clean());
      case kReduce: {
        node.op = Operator::kMaximum;
        // A maximum over no neighbours is the lowest integer, and a shadow must not be negative.
        const NodeId worst = follow(node.dimension);
        return WithinTable(id, Add(ir::Apply(Operator::kMaximum, {worst, Clean()})));
      }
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
                   Add(ir::Apply(Operator::kSelect, {node.operands[0], shadows[1], shadows[2]})));
    }
    NodeId worst = Clean();
    for (const NodeId shadow : shadows) worst = Worse(worst, shadow);
    return worst;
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
      ASSIGN_OR_RETURN(check.target, builder_.AddParameter(
                                         FaultField(builder_.signature(), result_.fault_fields++)));
      check.value = shadows_[copy.value];
      if (!check.domain.empty()) check.reduction = Operator::kMaximum;
      copy.value = copies_[copy.value];
    }
    checks.insert(checks.end(), copies.begin(), copies.end());
    return builder_.Assign(std::move(checks));
  }

  const ir::Program& program_;
  const std::vector<NodeId> loops_;
  ir::Builder builder_;
  absl::Status status_;
  // These are indexed by the nodes of the original program.
  std::vector<NodeId> copies_;
  std::vector<NodeId> shadows_;
  // For each carry of a `while` in the new program, the shadow of its initial value.
  std::map<NodeId, NodeId> initial_shadows_;
  CheckedProgram result_;
};

}  // namespace

Parameter FaultField(const Signature& signature, int number) {
  std::string name = absl::StrCat("fault ", number);
  while (signature.FindParameter(name) != kNone) name += '_';
  return {.name = name, .type = ScalarType::kI32};
}

absl::StatusOr<CheckedProgram> CheckReads(const ir::Program& program) {
  absl::StatusOr<CheckedProgram> checked = Checker(program).Run();
  if (!checked.ok()) return Annotate(checked.status(), "with the checking mode's additions");
  return checked;
}

}  // namespace stencild::compiler
