#include "compiler/graph/stored_ranges.h"

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "base/values/arithmetic.h"
#include "compiler/graph/interner.h"
#include "proto/conversions.h"

namespace stencild::compiler {
namespace {

using enum Operator;
using ir::Node;
using ir::NodeId;
using ir::NodeKind;
using Formula = v1::Plan::Formula;

// Models have fewer levels than this. A larger constant may be a way to say "all levels".
constexpr int64_t kFarthestConstantBound = 256;

// How a value behaves at the indices beyond a bound, with all other coordinates fixed. Each of
// these is a special case of the next.
enum class Beyond { kUnspecified, kConstant, kVarying };

struct Side {
  Beyond beyond = Beyond::kConstant;
  // This is kNone if the value is constant everywhere, or if it varies without end.
  FormulaId bound = kNone;
};

// The first side describes the indices below its bound, and the second side those from its bound
// on.
using Sides = std::array<Side, 2>;

constexpr Sides kVarying = {{{Beyond::kVarying}, {Beyond::kVarying}}};

class RangeFinder {
 public:
  RangeFinder(const ir::Program& program, Domains& domains)
      : program_(program), domains_(domains), formulas_(domains.plan.mutable_formulas()) {}

  void Run(bool check_reads) && {
    for (NodeId id = 0; id < program_.nodes.size(); ++id) {
      is_near_fields_.push_back(IsNearFields(program_.nodes[id]));
      for (const DimensionId dimension : domains_.nodes[id].unbounded.ids()) {
        const Sides sides = known_[{id, dimension}] = Find(program_.nodes[id], dimension);
        const Beyond worst = std::max(sides[0].beyond, sides[1].beyond);
        if (worst == Beyond::kVarying) continue;
        domains_.nodes[id].stored_ranges.push_back(
            RangeBetween(sides, dimension, check_reads || worst == Beyond::kConstant));
      }
    }
  }

 private:
  StoredRange RangeBetween(const Sides& sides, DimensionId dimension, bool clamps) {
    if (!clamps) return {dimension, sides[0].bound, sides[1].bound};
    if (sides[0].bound == kNone) return {dimension, Number(0), Number(1), true};
    // One more index on each side stands for all that lie beyond.
    const FormulaId start = Apply(kSubtract, sides[0].bound, Number(1));
    return {dimension, start, Apply(kAdd, Apply(kMaximum, sides[1].bound, start), Number(1)), true};
  }

  Sides Of(NodeId id, DimensionId dimension) const {
    if (!program_.nodes[id].dimensions.Has(dimension)) return {};
    const auto found = known_.find({id, dimension});
    return found == known_.end() ? kVarying : found->second;
  }

  Sides Find(const Node& node, DimensionId dimension) {
    if (program_.signature.dimensions[dimension].periodic) return kVarying;
    const auto operand = [&](int i) { return Of(node.operands[i], dimension); };
    switch (node.kind) {
      case NodeKind::kParameter:
        return OfBuffer(node.parameter, dimension);
      case NodeKind::kApply:
        if (node.op == kSelect) return OfBoth(operand(0), OfEither(operand(1), operand(2)));
        return node.operands.size() == 1 ? operand(0) : OfBoth(operand(0), operand(1));
      case NodeKind::kShift:
        return OfShift(node, dimension);
      case NodeKind::kGather:
      case NodeKind::kHasNeighbour:
      case NodeKind::kReduce:
        return OfNeighbours(node, dimension);
      case NodeKind::kSlice:
        if (node.index) return operand(0);
        return node.dimension == dimension ? operand(1) : OfBoth(operand(0), operand(1));
      case NodeKind::kBroadcast:
        return operand(0);
      case NodeKind::kConcat: {
        const Sides branches = OfEither(operand(0), operand(1));
        if (node.dimension != dimension || (branches[0].beyond == Beyond::kUnspecified &&
                                            branches[1].beyond == Beyond::kUnspecified)) {
          return branches;
        }
        return OfEither(branches, OfEither(OfEdge(node.operands[2]), OfEdge(node.operands[3])));
      }
      case NodeKind::kConstant:
      case NodeKind::kIndex:
      case NodeKind::kStart:
      case NodeKind::kStop:
      case NodeKind::kCarry:
      case NodeKind::kScan:
      case NodeKind::kScanResult:
      case NodeKind::kRangedScan:
      case NodeKind::kWhile:
      case NodeKind::kRangedReduce:
        break;
    }
    return kVarying;
  }

  Sides OfBuffer(ParameterId parameter, DimensionId dimension) {
    const auto side = [&](v1::Node::Kind kind) {
      Formula formula = Integer(kind);
      formula.set_parameter(parameter);
      formula.set_dimension(dimension);
      return Side{Beyond::kUnspecified, formulas_.Add(std::move(formula))};
    };
    return {side(v1::Node::START), side(v1::Node::STOP)};
  }

  Sides OfShift(const Node& shift, DimensionId dimension) {
    const bool is_dynamic = shift.operands.size() == 2;
    const Sides distance = is_dynamic ? Of(shift.operands[1], dimension) : Sides();
    if (dimension == shift.source_dimension && dimension != shift.dimension) return distance;
    if (dimension != shift.dimension) return OfBoth(Of(shift.operands[0], dimension), distance);
    // An offset field can lead anywhere, as long as the field itself has a value.
    if (is_dynamic && !program_.nodes[shift.operands[1]].uniform) return OfBoth(kVarying, distance);

    const FormulaId by = is_dynamic ? IndexOf(shift.operands[1]) : Number(*shift.index);
    Sides sides = Of(shift.operands[0], shift.source_dimension);
    for (Side& side : sides) {
      if (side.bound != kNone) side.bound = Clamped(Apply(kSubtract, side.bound, by));
    }
    return sides;
  }

  Sides OfNeighbours(const Node& node, DimensionId dimension) {
    if (node.parameter == kNone) return Of(node.operands[0], dimension);
    const Parameter& table = program_.signature.parameters[node.parameter];
    if (dimension == table.rows()) return OfBuffer(node.parameter, dimension);
    if (dimension == table.slots()) return kVarying;
    // A missing neighbour gives a constant, whatever the operand holds.
    const Sides present = Of(node.operands[0], dimension);
    return table.skip_value ? OfEither(present, {}) : present;
  }

  // Returns whether an index is sure to be close to the fields. A temporary that reached to any
  // other index, such as a scalar argument, could be far larger than all the fields together.
  bool IsNearFields(const Node& node) const {
    if (!node.uniform || IsFloat(node.type)) return false;
    if (node.kind == NodeKind::kConstant) {
      const int64_t index = ToIndex(node.constant());
      return -kFarthestConstantBound <= index && index <= kFarthestConstantBound;
    }
    if (node.kind == NodeKind::kStart || node.kind == NodeKind::kStop) return true;
    return (node.Is(kAdd) || node.Is(kSubtract) || node.Is(kMinimum) || node.Is(kMaximum) ||
            (node.Is(kCast) && node.type == ScalarType::kI64)) &&
           std::ranges::all_of(node.operands, [&](NodeId id) { return is_near_fields_[id]; });
  }

  // Returns the sides of the condition that a concat tests at one end of its range.
  Sides OfEdge(NodeId bound) {
    if (const Node& node = program_.nodes[bound]; node.kind == NodeKind::kConstant) {
      const int64_t index = ToIndex(node.constant());
      if (index <= -kUnbounded || index >= kUnbounded) return {};
    }
    if (!is_near_fields_[bound]) return kVarying;
    const Side side = {Beyond::kConstant, IndexOf(bound)};
    return {side, side};
  }

  // Returns the sides of a value that equals `a` at some points and `b` at others.
  Sides OfEither(const Sides& a, const Sides& b) {
    Sides sides;
    for (int i = 0; i < 2; ++i) {
      sides[i].beyond = std::max(a[i].beyond, b[i].beyond);
      if (sides[i].beyond == Beyond::kVarying) continue;
      sides[i].bound = Pick(i == 0 ? kMinimum : kMaximum, a[i].bound, b[i].bound);
    }
    return sides;
  }

  // Returns the sides of a value that needs both `a` and `b`, and so is unspecified wherever one of
  // them is.
  Sides OfBoth(const Sides& a, const Sides& b) {
    Sides sides;
    for (int i = 0; i < 2; ++i) {
      const auto limit = [](Side x) { return x.beyond == Beyond::kUnspecified ? x.bound : kNone; };
      const FormulaId bound = Pick(i == 0 ? kMaximum : kMinimum, limit(a[i]), limit(b[i]));
      sides[i] = bound != kNone ? Side{Beyond::kUnspecified, bound} : OfEither(a, b)[i];
    }
    return sides;
  }

  // Returns the minimum or the maximum of `a` and `b`, ignoring one that is kNone.
  FormulaId Pick(Operator op, FormulaId a, FormulaId b) {
    if (a == kNone || a == b) return b;
    return b == kNone ? a : Apply(op, a, b);
  }

  // Returns the formula of a uniform integer of any type, converted to an index.
  FormulaId IndexOf(NodeId id) {
    Formula cast = Integer(v1::Node::APPLY);
    cast.set_op(v1::OPERATOR_CAST);
    cast.add_operands(domains_.nodes[id].formula);
    return Clamped(formulas_.Add(std::move(cast)));
  }

  FormulaId Clamped(FormulaId x) {
    return Apply(kMinimum, Apply(kMaximum, x, Number(-kUnbounded)), Number(kUnbounded));
  }

  FormulaId Number(int64_t value) {
    Formula formula = Integer(v1::Node::CONSTANT);
    formula.set_bits(value);
    return formulas_.Add(std::move(formula));
  }

  FormulaId Apply(Operator op, FormulaId a, FormulaId b) {
    Formula formula = Integer(v1::Node::APPLY);
    formula.set_op(ToProto(op));
    formula.add_operands(a);
    formula.add_operands(b);
    return formulas_.Add(std::move(formula));
  }

  static Formula Integer(v1::Node::Kind kind) {
    Formula formula;
    formula.set_kind(kind);
    formula.set_type(v1::SCALAR_TYPE_I64);
    return formula;
  }

  const ir::Program& program_;
  Domains& domains_;
  Interner<Formula> formulas_;
  absl::flat_hash_map<std::pair<NodeId, DimensionId>, Sides> known_;
  std::vector<bool> is_near_fields_;
};

}  // namespace

Domains FindStoredRanges(const ir::Program& program, Domains domains, bool check_reads) {
  RangeFinder(program, domains).Run(check_reads);
  return domains;
}

}  // namespace stencild::compiler
