#include "ir/verifier.h"

#include <utility>

#include "base/status.h"
#include "base/values/period.h"

namespace stencild::ir {
namespace {

using enum NodeKind;

absl::Status CheckExists(const Program& program, NodeId id) {
  if (id >= 0 && id < program.nodes.size()) return absl::OkStatus();
  return Invalid("there is no node ", id);
}

absl::Status CheckDimension(const Program& program, DimensionId id) {
  if (program.signature.HasDimension(id)) return absl::OkStatus();
  return id == kNone ? Invalid("its dimension is missing") : Invalid("there is no dimension ", id);
}

absl::Status CheckBound(const Program& program, NodeId id) {
  RETURN_IF_ERROR(CheckExists(program, id));
  const Node& bound = program.nodes[id];
  if (!bound.uniform) return Invalid("a bound must be computed from scalars alone");
  if (!IsInteger(bound.type)) return Invalid("a bound must be an integer, not ", Name(bound.type));
  return absl::OkStatus();
}

absl::Status CheckReduction(Operator op, ScalarType type) {
  if (op != Operator::kAdd && op != Operator::kMinimum && op != Operator::kMaximum) {
    return Invalid("a reduction is a sum, a minimum or a maximum, not '", Name(op), "'");
  }
  if (type == ScalarType::kBool) return Invalid("a reduction takes numbers, not bool");
  return absl::OkStatus();
}

// Returns the minimum and maximum number of operands for `kind`. For kApply, ResultType() checks
// the operator's arity.
std::pair<size_t, size_t> OperandCount(NodeKind kind) {
  switch (kind) {
    case kConstant:
    case kParameter:
    case kIndex:
    case kStart:
    case kStop:
    case kHasNeighbour:
      return {0, 0};
    case kApply:
      return {0, kMaxNodes};
    case kShift:
    case kSlice:
      return {1, 2};
    case kConcat:
      return {4, 4};
    case kScan:
      return {2, kMaxNodes};
    case kWhile:
    case kRangedReduce:
      return {3, kMaxNodes};
    case kRangedScan:
      return {4, kMaxNodes};
    case kGather:
    case kBroadcast:
    case kReduce:
    case kCarry:
    case kScanResult:
      break;
  }
  return {1, 1};
}

// Checks one node against the rule for its kind, and infers its type and dimensions.
class TypeRule {
 public:
  TypeRule(const Program& program, Node& node)
      : program_(program), signature_(program.signature), node_(node) {}

  absl::Status Apply() {
    RETURN_IF_ERROR(InheritFromOperands());
    RETURN_IF_ERROR(ApplyRuleOfKind());
    if (node_.dimensions.size() > kMaxRank) {
      return Invalid("a value may have at most ", kMaxRank, " dimensions");
    }
    return absl::OkStatus();
  }

 private:
  const Node& operand(int i) const { return program_.nodes[node_.operands[i]]; }
  const Dimension& dimension(DimensionId id) const { return signature_.dimensions[id]; }

  // Most kinds have the type of their first operand and the dimensions of all of them.
  absl::Status InheritFromOperands() {
    const auto [fewest, most] = OperandCount(node_.kind);
    if (node_.operands.size() < fewest || node_.operands.size() > most) {
      return Invalid("its kind cannot have ", node_.operands.size(), " operands");
    }
    node_.dimensions = node_.scanned = {};
    node_.carried = false;
    node_.uniform = node_.kind == kApply;
    for (int i = 0; i < node_.operands.size(); ++i) {
      RETURN_IF_ERROR(CheckExists(program_, node_.operands[i]));
      if (operand(i).IsLoop() != (node_.kind == kScanResult)) {
        return Invalid("a scan is read through its results, and nothing else has results");
      }
      node_.dimensions = node_.dimensions | operand(i).dimensions;
      node_.scanned = node_.scanned | operand(i).scanned;
      node_.carried |= operand(i).carried;
      node_.uniform &= operand(i).uniform;
    }
    // Of a shift, only the first operand is read at another point. A slice is checked by the
    // builder, once the loop's dimensions are known.
    const bool moves = node_.kind == kShift || node_.kind == kGather || node_.kind == kReduce ||
                       node_.kind == kRangedReduce;
    if (moves && operand(0).carried) {
      return Invalid("a value that depends on a loop's carry can only be used pointwise");
    }
    if (!node_.operands.empty() && node_.kind != kApply) node_.type = operand(0).type;
    return absl::OkStatus();
  }

  absl::Status ApplyRuleOfKind() {
    // clang-format off
    switch (node_.kind) {
      case kConstant:     return ConstantRule();
      case kParameter:    return ParameterRule();
      case kIndex:        return IndexRule();
      case kStart:
      case kStop:         return BoundRule();
      case kApply:        return OperatorRule();
      case kShift:        return ShiftRule();
      case kGather:
      case kHasNeighbour: return TableRule();
      case kSlice:        return SliceRule();
      case kBroadcast:    return AddDimension();
      case kConcat:       return ConcatRule();
      case kReduce:       return ReduceRule();
      case kRangedReduce: return RangedReduceRule();
      case kCarry:        return CarryRule();
      case kScan:
      case kRangedScan:   return ScanRule();
      case kWhile:        return WhileRule();
      case kScanResult:   return ScanResultRule();
    }
    // clang-format on
    return Invalid("its kind is missing or unknown");
  }

  absl::Status ConstantRule() {
    if (node_.constant().bits() != node_.bits) {
      return Invalid("the constant has more bits than ", Name(node_.type));
    }
    node_.uniform = true;
    return absl::OkStatus();
  }

  absl::Status ParameterRule() {
    ASSIGN_OR_RETURN(const Parameter* parameter, FindParameter());
    if (parameter->kind == ParameterKind::kTable) {
      return Invalid("'", parameter->name, "' is a table; gather through it, as in x[",
                     parameter->name, "]");
    }
    node_.type = parameter->type;
    node_.dimensions = DimensionSet(parameter->dimensions);
    node_.uniform = parameter->kind == ParameterKind::kScalar;
    return absl::OkStatus();
  }

  absl::Status IndexRule() {
    if (!IsInteger(node_.type)) return Invalid("an index is an integer, not ", Name(node_.type));
    return AddDimension();
  }

  absl::Status BoundRule() {
    ASSIGN_OR_RETURN(const Parameter* parameter, FindParameter());
    RETURN_IF_ERROR(CheckDimension(program_, node_.dimension));
    if (!DimensionSet(parameter->dimensions).Has(node_.dimension)) {
      return Invalid("'", parameter->name, "' has no dimension ", dimension(node_.dimension).name);
    }
    node_.type = ScalarType::kI64;
    node_.uniform = true;
    return absl::OkStatus();
  }

  absl::Status OperatorRule() {
    absl::InlinedVector<ScalarType, 3> types;
    for (const NodeId id : node_.operands) types.push_back(program_.nodes[id].type);
    ASSIGN_OR_RETURN(node_.type, ResultType(node_.op, types, node_.type));
    return absl::OkStatus();
  }

  absl::Status ShiftRule() {
    RETURN_IF_ERROR(RemoveDimension(node_.source_dimension, "shift"));
    RETURN_IF_ERROR(AddNewDimension(node_.dimension));
    if (dimension(node_.dimension).kind != dimension(node_.source_dimension).kind) {
      return Invalid("a staggered shift needs two dimensions of one kind");
    }
    if (!node_.index || *node_.index < -kMaxOffset || *node_.index > kMaxOffset) {
      return Invalid("a shift may reach at most ", kMaxOffset, " points");
    }
    const bool moves_a_scan = operand(0).scanned.Has(node_.source_dimension);
    if (moves_a_scan) node_.scanned = node_.scanned.With(node_.dimension);
    if (node_.operands.size() == 1) return absl::OkStatus();
    if (moves_a_scan && operand(1).kind != kConstant) return UnboundedLoop();
    return AddIndexOperand("the distance of a shift");
  }

  static absl::Status UnboundedLoop() {
    return Invalid(
        "a 'while', a scan or a reduction is read through a dynamic offset or at a computed index, "
        "which leaves it no range to run over; assign its result to a field first\n  that field "
        "must be a parameter, and be assigned before any local field is declared");
  }

  absl::Status AddIndexOperand(absl::string_view what) {
    if (!IsInteger(operand(1).type)) {
      return Invalid(what, " must be an integer, not ", Name(operand(1).type));
    }
    node_.dimensions = node_.dimensions | operand(1).dimensions;
    node_.scanned = node_.scanned | operand(1).scanned;
    return absl::OkStatus();
  }

  absl::Status TableRule() {
    ASSIGN_OR_RETURN(const Parameter* table, FindTable());
    if (node_.kind == kGather) {
      RETURN_IF_ERROR(RemoveDimension(table->target, "gather"));
    } else {
      node_.type = ScalarType::kBool;
    }
    node_.dimensions = node_.dimensions.With(table->rows());
    return node_.index ? CheckIndex(table->slots()) : AddNewDimension(table->slots());
  }

  absl::Status SliceRule() {
    RETURN_IF_ERROR(RemoveDimension(node_.dimension, "slice"));
    if (node_.operands.size() == 1) return CheckIndex(node_.dimension);
    if (operand(0).scanned.Has(node_.dimension) && !operand(1).uniform) return UnboundedLoop();
    return AddIndexOperand("the index of a slice");
  }

  absl::Status ConcatRule() {
    if (operand(0).type != operand(1).type) {
      return Invalid("the branches of 'concat_where' are ", Name(operand(0).type), " and ",
                     Name(operand(1).type), "; cast one to the type of the other");
    }
    RETURN_IF_ERROR(CheckBound(program_, node_.operands[2]));
    RETURN_IF_ERROR(CheckBound(program_, node_.operands[3]));
    return AddDimension();
  }

  absl::Status ReduceRule() {
    RETURN_IF_ERROR(CheckReduction(node_.op, node_.type));
    RETURN_IF_ERROR(RemoveDimension(node_.dimension, "reduce"));
    const Dimension& local = dimension(node_.dimension);
    if (local.size == 0) {
      return Invalid("cannot reduce over ", local.name, ", which is not local with a known size");
    }
    if (node_.parameter == kNone) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Parameter* table, FindTable());
    if (table->slots() != node_.dimension) {
      return Invalid("the table '", table->name, "' has no dimension ", local.name);
    }
    node_.dimensions = node_.dimensions.With(table->rows());
    return absl::OkStatus();
  }

  absl::Status RangedReduceRule() {
    RETURN_IF_ERROR(CheckReduction(node_.op, node_.type));
    const DimensionSet reduced = DimensionSet::FromBits(node_.bits);
    if (node_.operands.size() != 2 * reduced.size() + 1) {
      return Invalid("a reduction needs exactly one range for each of its dimensions");
    }
    for (const Range& range : node_.ranges()) {
      RETURN_IF_ERROR(CheckDimension(program_, range.dimension));
      RETURN_IF_ERROR(CheckBound(program_, range.start));
      RETURN_IF_ERROR(CheckBound(program_, range.stop));
    }
    if ((node_.dimensions | reduced).size() > kMaxRank) {
      return Invalid("a domain may have at most ", kMaxRank, " dimensions");
    }
    node_.scanned = node_.dimensions = node_.dimensions - reduced;
    return absl::OkStatus();
  }

  absl::Status CarryRule() {
    node_.carried = true;
    return absl::OkStatus();
  }

  absl::Status ScanRule() {
    RETURN_IF_ERROR(AddDimension());
    const Dimension& axis = dimension(node_.dimension);
    if (axis.kind != DimensionKind::kVertical) {
      return Invalid("a scan runs along a vertical dimension, which ", axis.name, " is not");
    }
    RETURN_IF_ERROR(CheckCarries("scan", node_.kind == kScan ? 0 : 2));
    for (const NodeId carry : node_.carries()) {
      if (program_.nodes[carry].dimensions.Has(node_.dimension)) {
        return Invalid("the initial value of a carry cannot vary along ", axis.name);
      }
    }
    for (const NodeId bound : node_.controls()) RETURN_IF_ERROR(CheckBound(program_, bound));
    node_.scanned = node_.dimensions;
    if (node_.kind == kRangedScan) node_.scanned = node_.scanned.Without(node_.dimension);
    return absl::OkStatus();
  }

  absl::Status WhileRule() {
    RETURN_IF_ERROR(CheckCarries("'while'", 1));
    if (const ScalarType type = program_.nodes[node_.controls()[0]].type;
        type != ScalarType::kBool) {
      return Invalid("the condition of a 'while' must be a bool, not ", Name(type));
    }
    node_.scanned = node_.dimensions;
    return absl::OkStatus();
  }

  absl::Status CheckCarries(absl::string_view loop, int controls) const {
    if (node_.operands.size() % 2 != controls % 2) {
      return Invalid("a ", loop, " needs one update for each carry");
    }
    const int count = static_cast<int>(node_.carries().size());
    for (int i = 0; i < count; ++i) {
      if (operand(i).kind != kCarry) {
        return Invalid("operand ", i, " of the ", loop, " is not a carry");
      }
      if (operand(i).type != operand(count + i).type) {
        return Invalid("carry ", i, " starts as ", Name(operand(i).type), " but is updated with ",
                       Name(operand(count + i).type));
      }
    }
    return absl::OkStatus();
  }

  absl::Status ScanResultRule() {
    const absl::Span<const NodeId> carries = operand(0).carries();
    if (!node_.index || *node_.index < 0 || *node_.index >= std::ssize(carries)) {
      return Invalid("the scan has only ", carries.size(), " results");
    }
    node_.type = program_.nodes[carries[*node_.index]].type;
    return absl::OkStatus();
  }

  absl::StatusOr<const Parameter*> FindParameter() const {
    if (signature_.HasParameter(node_.parameter)) return &signature_.parameters[node_.parameter];
    if (node_.parameter == kNone) return Invalid("its parameter is missing");
    return Invalid("there is no parameter ", node_.parameter);
  }

  absl::StatusOr<const Parameter*> FindTable() const {
    ASSIGN_OR_RETURN(const Parameter* table, FindParameter());
    if (table->kind != ParameterKind::kTable) return Invalid("'", table->name, "' is not a table");
    return table;
  }

  absl::Status CheckIndex(DimensionId id) const {
    if (!node_.index) return Invalid("its index is missing");
    const Dimension& along = dimension(id);
    const int64_t index = *node_.index;
    if (along.size != 0 && (index < 0 || index >= along.size)) {
      return Invalid(along.name, " has the slots 0 to ", along.size - 1, ", and no slot ", index);
    }
    if (index <= -kUnbounded || index >= kUnbounded) return Invalid("the index is too large");
    return absl::OkStatus();
  }

  absl::Status AddDimension() {
    RETURN_IF_ERROR(CheckDimension(program_, node_.dimension));
    node_.dimensions = node_.dimensions.With(node_.dimension);
    return absl::OkStatus();
  }

  absl::Status AddNewDimension(DimensionId id) {
    RETURN_IF_ERROR(CheckDimension(program_, id));
    if (node_.dimensions.Has(id)) {
      return Invalid("the result would have the dimension ", dimension(id).name, " twice");
    }
    node_.dimensions = node_.dimensions.With(id);
    return absl::OkStatus();
  }

  // Sets the node's dimensions to those of its first operand, without `id`.
  absl::Status RemoveDimension(DimensionId id, absl::string_view verb) {
    RETURN_IF_ERROR(CheckDimension(program_, id));
    if (!operand(0).dimensions.Has(id)) {
      return Invalid("cannot ", verb, " along ", dimension(id).name,
                     ", since the value has no such dimension");
    }
    node_.dimensions = operand(0).dimensions.Without(id);
    node_.scanned = operand(0).scanned.Without(id);
    return absl::OkStatus();
  }

  const Program& program_;
  const Signature& signature_;
  Node& node_;
};

absl::StatusOr<DimensionSet> CheckDomain(const Program& program, const Assignment& assignment) {
  const Parameter& target = program.signature.parameters[assignment.target];
  DimensionSet domain;
  for (const Range& range : assignment.domain) {
    RETURN_IF_ERROR(CheckDimension(program, range.dimension));
    const std::string& name = program.signature.dimensions[range.dimension].name;
    if (domain.Has(range.dimension)) return Invalid("the domain has two ranges for ", name);
    if (!assignment.reduction && !DimensionSet(target.dimensions).Has(range.dimension)) {
      return Invalid("'", target.name, "' has no dimension ", name);
    }
    RETURN_IF_ERROR(CheckBound(program, range.start));
    RETURN_IF_ERROR(CheckBound(program, range.stop));
    domain = domain.With(range.dimension);
  }
  if (domain.size() > kMaxRank) {
    return Invalid("a domain may have at most ", kMaxRank, " dimensions");
  }
  return domain;
}

}  // namespace

absl::Status InferType(const Program& program, Node& node) {
  return TypeRule(program, node).Apply();
}

absl::Status Verify(const Program& program, const Assignment& assignment) {
  RETURN_IF_ERROR(CheckExists(program, assignment.value));
  const Node& value = program.nodes[assignment.value];
  const Parameter& target = program.signature.parameters[assignment.target];
  if (value.IsLoop() || value.carried) {
    return Invalid("only the results of a scan can be assigned, not the scan or its carries");
  }
  if (value.type != target.type) {
    return Invalid("'", target.name, "' holds ", Name(target.type), " but the value is ",
                   Name(value.type), "; cast it");
  }
  ASSIGN_OR_RETURN(const DimensionSet domain, CheckDomain(program, assignment));
  if (const DimensionSet extra = value.dimensions - domain; !extra.empty()) {
    return Invalid("the value varies along ", program.signature.dimensions[extra.ids()[0]].name,
                   ", which the domain of '", target.name, "' lacks");
  }
  if (!assignment.reduction) return absl::OkStatus();
  if (!target.dimensions.empty() || domain.empty()) {
    return Invalid("a reduction takes a domain with dimensions into a field without any");
  }
  return CheckReduction(*assignment.reduction, value.type);
}

absl::Status VerifyPeriods(const Program& program) {
  DimensionSet used;
  for (const Node& node : program.nodes) used = used | node.dimensions;
  for (const DimensionId id : used.ids()) {
    const Dimension& dimension = program.signature.dimensions[id];
    if (dimension.periodic && FirstFieldAlong(program.signature, id) == kNone) {
      return Invalid("no parameter has the periodic dimension ", dimension.name,
                     ", so its period is unknown");
    }
  }
  return absl::OkStatus();
}

absl::Status VerifyCondition(const Program& program, NodeId condition) {
  RETURN_IF_ERROR(CheckExists(program, condition));
  return VerifyCondition(program.nodes[condition]);
}

absl::Status VerifyCondition(const Node& node) {
  if (node.uniform && node.type == ScalarType::kBool) return absl::OkStatus();
  return Invalid(
      "the condition of an 'if' must be a bool computed from scalars alone; use 'where' "
      "to choose point by point");
}

}  // namespace stencild::ir
