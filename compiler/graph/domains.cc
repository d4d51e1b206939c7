#include "compiler/graph/domains.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/values/period.h"
#include "compiler/graph/interner.h"
#include "ir/periodic.h"
#include "proto/conversions.h"

namespace stencild::compiler {
namespace {

using ir::DimensionSet;
using ir::Node;
using ir::NodeId;
using Formula = v1::Plan::Formula;
using Region = v1::Plan::Region;

Region Derived(Region::Kind kind, RegionId from) {
  Region region;
  region.set_kind(kind);
  region.add_operands(from);
  return region;
}

class Inference {
 public:
  explicit Inference(const ir::Program& program)
      : program_(program),
        formulas_(domains_.plan.mutable_formulas()),
        regions_(domains_.plan.mutable_regions()),
        demands_(program.nodes.size()) {
    domains_.nodes.resize(program.nodes.size());
  }

  Domains Run() && {
    FindPeriods();
    for (NodeId id = 0; id < program_.nodes.size(); ++id) {
      const Node& node = program_.nodes[id];
      if (node.uniform && node.kind != ir::NodeKind::kConstant) FormulaOf(id);
    }
    // The guard of each open block, and the condition of each open `if`.
    std::vector<RegionId> guards = {regions_.Add(Region())};
    std::vector<FormulaId> conditions;
    for (const ir::Statement& statement : program_.statements) {
      domains_.statements.push_back({.guard = guards.back()});
      switch (statement.kind) {
        case ir::StatementKind::kAssign:
          InferStatement(statement);
          break;
        case ir::StatementKind::kIf:
          conditions.push_back(FormulaOf(statement.condition));
          guards.push_back(When(guards.back(), conditions.back()));
          break;
        case ir::StatementKind::kElse:
          guards.back() = When(guards[guards.size() - 2], Negation(conditions.back()));
          break;
        case ir::StatementKind::kEnd:
          guards.pop_back();
          conditions.pop_back();
          break;
      }
    }
    return std::move(domains_);
  }

 private:
  // Requires: the operands of `id` are constants or have their formulas.
  FormulaId FormulaOf(NodeId id) {
    FormulaId& known = domains_.nodes[id].formula;
    if (known != kNone) return known;
    const Node& node = program_.nodes[id];
    Formula formula;
    formula.set_kind(static_cast<v1::Node::Kind>(node.kind));
    for (const NodeId operand : node.operands) formula.add_operands(FormulaOf(operand));
    formula.set_type(ToProto(node.type));
    formula.set_op(ToProto(node.op));
    // All fields have the same range along a periodic dimension, so their domains should be equal.
    const bool is_period = node.dimension != kNone && periodic_.Has(node.dimension);
    formula.set_parameter(is_period ? FirstFieldAlong(program_.signature, node.dimension)
                                    : node.parameter);
    formula.set_dimension(node.dimension);
    formula.set_bits(node.bits);
    return known = formulas_.Add(std::move(formula));
  }

  FormulaId Number(int64_t value) {
    Formula formula;
    formula.set_kind(v1::Node::CONSTANT);
    formula.set_type(v1::SCALAR_TYPE_I64);
    formula.set_bits(value);
    return formulas_.Add(std::move(formula));
  }

  FormulaId Negation(FormulaId condition) {
    Formula formula;
    formula.set_kind(v1::Node::APPLY);
    formula.set_type(v1::SCALAR_TYPE_BOOL);
    formula.set_op(v1::OPERATOR_NOT);
    formula.add_operands(condition);
    return formulas_.Add(std::move(formula));
  }

  FormulaId Integer(v1::Operator op, std::initializer_list<FormulaId> operands) {
    Formula formula;
    formula.set_kind(v1::Node::APPLY);
    formula.set_type(v1::SCALAR_TYPE_I64);
    formula.set_op(op);
    formula.mutable_operands()->Assign(operands.begin(), operands.end());
    return formulas_.Add(std::move(formula));
  }

  // Returns the formulas of the range that holds only the index `id`.
  std::pair<FormulaId, FormulaId> RangeAt(NodeId id) {
    FormulaId index = Integer(v1::OPERATOR_CAST, {FormulaOf(id)});
    index = Integer(v1::OPERATOR_MAXIMUM, {index, Number(-kUnbounded)});
    index = Integer(v1::OPERATOR_MINIMUM, {index, Number(kUnbounded - 1)});
    return {index, Integer(v1::OPERATOR_ADD, {index, Number(1)})};
  }

  // Returns the whole range of `scan`, in the columns where `needed` has a level of that range.
  RegionId Swept(const Node& scan, RegionId needed) {
    const FormulaId start = FormulaOf(scan.controls()[0]);
    const FormulaId stop = FormulaOf(scan.controls()[1]);
    needed = regions_.Add(Ranged(Region::INSIDE, needed, scan.dimension, start, stop));
    return regions_.Add(Ranged(Region::SET, needed, scan.dimension, start, stop));
  }

  // Returns the points of `from`, wrapped into the period along each of `dimensions`.
  RegionId Wrapped(RegionId from, DimensionSet dimensions) {
    for (const DimensionId dimension : dimensions.ids()) {
      const Period& period = domains_.periods.at(dimension);
      from = regions_.Add(Ranged(Region::WRAP, from, dimension, period.start, period.stop));
    }
    return from;
  }

  // Demands the first operand of `id` on the points of the recipe `scatter`. They are unbounded
  // along its dimension, unless that is periodic.
  void DemandScattered(NodeId id, Region scatter, DimensionSet unbounded) {
    const DimensionId along = scatter.source_dimension();
    scatter.set_node(id);
    const RegionId region = regions_.Add(std::move(scatter));
    const NodeId x = program_.nodes[id].operands[0];
    if (!periodic_.Has(along)) return Demand(x, region, unbounded.With(along));
    Demand(x, Wrapped(region, DimensionSet({along})), unbounded.Without(along));
  }

  void FindPeriods() {
    const Signature& signature = program_.signature;
    for (DimensionId id = 0; signature.HasDimension(id); ++id) {
      const ParameterId field = FirstFieldAlong(signature, id);
      if (!signature.dimensions[id].periodic || field == kNone) continue;
      const auto bound = [&](v1::Node::Kind side) {
        Formula formula;
        formula.set_kind(side);
        formula.set_type(v1::SCALAR_TYPE_I64);
        formula.set_parameter(field);
        formula.set_dimension(id);
        return formulas_.Add(std::move(formula));
      };
      Period& period = domains_.periods[id] = {bound(v1::Node::START), bound(v1::Node::STOP)};
      const FormulaId size = Integer(v1::OPERATOR_SUBTRACT, {period.stop, period.start});
      period.length = Integer(v1::OPERATOR_MAXIMUM, {size, Number(1)});
      periodic_ = periodic_.With(id);
    }
  }

  RegionId When(RegionId from, FormulaId condition) {
    Region region = Derived(Region::WHEN, from);
    region.set_condition(condition);
    return regions_.Add(std::move(region));
  }

  static Region Ranged(Region::Kind kind, RegionId from, DimensionId dimension, FormulaId start,
                       FormulaId stop) {
    Region region = Derived(kind, from);
    region.set_dimension(dimension);
    region.set_start(start);
    region.set_stop(stop);
    return region;
  }

  // Returns `from` with its range along `dimension` replaced by `index`, or by all the dimension's
  // slots if there is no index.
  Region Fixed(RegionId from, DimensionId dimension, std::optional<int64_t> index) {
    const FormulaId start = Number(index.value_or(0));
    const FormulaId stop =
        Number(index ? *index + 1 : program_.signature.dimensions[dimension].size);
    return Ranged(Region::SET, from, dimension, start, stop);
  }

  void InferStatement(const ir::Statement& statement) {
    for (const ir::Assignment& assignment : statement.assignments) {
      RegionId region = domains_.statements.back().guard;
      for (const ir::Range& range : assignment.domain) {
        const FormulaId start = FormulaOf(range.start);
        const FormulaId stop = FormulaOf(range.stop);
        region = regions_.Add(Ranged(Region::INSIDE, region, range.dimension, start, stop));
      }
      domains_.statements.back().assignments.push_back(region);
      // A call that writes outside the period is refused, so wrapping moves no point. It lets
      // PeriodCheck see that.
      if (!assignment.reduction) region = Wrapped(region, assignment.dimensions() & periodic_);
      Demand(assignment.value, region, {});
    }
    for (NodeId id = statement.end_node - 1; id >= statement.first_node; --id) {
      if (demands_[id].empty()) continue;
      domains_.nodes[id].region = Union(std::move(demands_[id]));
      DemandOperands(id);
    }
  }

  RegionId Union(std::vector<RegionId> parts) {
    std::ranges::sort(parts);
    parts.erase(std::unique(parts.begin(), parts.end()), parts.end());
    if (parts.size() == 1) return parts[0];
    Region region;
    region.set_kind(Region::UNION);
    region.mutable_operands()->Add(parts.begin(), parts.end());
    return regions_.Add(std::move(region));
  }

  void Demand(NodeId id, RegionId region, DimensionSet unbounded) {
    const Node& node = program_.nodes[id];
    if (node.uniform) return;
    demands_[id].push_back(region);
    domains_.nodes[id].unbounded = domains_.nodes[id].unbounded | (unbounded & node.dimensions);
  }

  void NoteRead(NodeId id, RegionId region) {
    v1::Plan::Read& read = domains_.statements.back().reads.emplace_back();
    read.set_parameter(program_.nodes[id].parameter);
    read.set_region(region);
    read.set_node(id);
  }

  void DemandOperands(NodeId id) {
    const Node& node = program_.nodes[id];
    const DimensionSet wrapped = WrappedDimensions(program_.signature, node);
    const RegionId here = Wrapped(domains_.nodes[id].region, wrapped);
    const DimensionSet unbounded = domains_.nodes[id].unbounded - wrapped;
    const auto demand = [&](int operand, RegionId region) {
      Demand(node.operands[operand], region, unbounded);
    };
    // This node moves the points, so an error names it if they leave a buffer.
    const auto demand_moved = [&](Region moved, DimensionSet still_unbounded) {
      moved.set_node(id);
      Demand(node.operands[0], regions_.Add(std::move(moved)), still_unbounded);
    };

    switch (node.kind) {
      case ir::NodeKind::kParameter:
        NoteRead(id, here);
        break;
      case ir::NodeKind::kShift: {
        const bool dynamic = node.operands.size() == 2;
        Region moved = Derived(dynamic ? Region::SCATTER : Region::SHIFT, here);
        moved.set_dimension(node.dimension);
        moved.set_source_dimension(node.source_dimension);
        moved.set_offset(*node.index);
        if (dynamic) {
          DemandScattered(id, moved, unbounded);
          demand(1, here);
        } else {
          demand_moved(moved, unbounded.Has(node.dimension)
                                  ? unbounded.With(node.source_dimension)
                                  : unbounded.Without(node.source_dimension));
        }
        break;
      }
      case ir::NodeKind::kGather:
      case ir::NodeKind::kHasNeighbour: {
        const Parameter& table = program_.signature.parameters[node.parameter];
        const RegionId entries =
            node.index ? regions_.Add(Fixed(here, table.slots(), node.index)) : here;
        NoteRead(id, entries);
        if (node.kind == ir::NodeKind::kHasNeighbour) break;
        Region moved = Derived(Region::GATHER, here);
        moved.set_table(node.parameter);
        if (node.index) moved.set_slot(static_cast<int>(*node.index));
        demand_moved(moved, unbounded.Without(table.target));
        break;
      }
      case ir::NodeKind::kSlice: {
        if (!node.index && !program_.nodes[node.operands[1]].uniform) {
          Region moved = Derived(Region::SCATTER, here);
          moved.set_source_dimension(node.dimension);
          DemandScattered(id, moved, unbounded);
          demand(1, here);
          break;
        }
        const auto [start, stop] = node.index
                                       ? std::pair(Number(*node.index), Number(*node.index + 1))
                                       : RangeAt(node.operands[1]);
        domains_.slices[id] = {start, stop};
        demand_moved(Ranged(Region::SET, here, node.dimension, start, stop), unbounded);
        break;
      }
      case ir::NodeKind::kReduce: {
        const RegionId slots = regions_.Add(Fixed(here, node.dimension, std::nullopt));
        if (node.parameter != kNone) NoteRead(id, slots);
        demand(0, slots);
        break;
      }
      case ir::NodeKind::kRangedReduce: {
        RegionId terms = here;
        for (const ir::Range& range : node.ranges()) {
          const FormulaId start = FormulaOf(range.start);
          terms = regions_.Add(
              Ranged(Region::SET, terms, range.dimension, start, FormulaOf(range.stop)));
        }
        domains_.terms[id] = terms;
        Demand(node.operands[0], terms, {});
        break;
      }
      case ir::NodeKind::kConcat: {
        const FormulaId start = FormulaOf(node.operands[2]);
        const FormulaId stop = FormulaOf(node.operands[3]);
        demand(0, regions_.Add(Ranged(Region::INSIDE, here, node.dimension, start, stop)));
        demand(1, regions_.Add(Ranged(Region::OUTSIDE, here, node.dimension, start, stop)));
        break;
      }
      case ir::NodeKind::kScan: {
        Region columns = Derived(Region::SWEEP, here);
        columns.set_dimension(node.dimension);
        columns.set_backward(node.backward);
        const RegionId swept = regions_.Add(std::move(columns));
        for (int i = 0; i < node.operands.size(); ++i) demand(i, swept);
        break;
      }
      case ir::NodeKind::kRangedScan:
      case ir::NodeKind::kWhile: {
        // A loop must not run on values that were never computed, because it might not end. So
        // its inputs are needed on every point that its kernel may visit.
        const RegionId box = domains_.nodes[id].region =
            regions_.Add(Derived(Region::HULL, node.IsScan() ? Swept(node, here) : here));
        for (const NodeId operand : node.operands) Demand(operand, box, {});
        break;
      }
      case ir::NodeKind::kScanResult:
        demand(0, here);
        if (const Node& loop = program_.nodes[node.operands[0]];
            loop.kind == ir::NodeKind::kRangedScan) {
          Demand(loop.updates()[*node.index], Swept(loop, here), {});
        }
        break;
      case ir::NodeKind::kConstant:
      case ir::NodeKind::kIndex:
      case ir::NodeKind::kStart:
      case ir::NodeKind::kStop:
      case ir::NodeKind::kApply:
      case ir::NodeKind::kBroadcast:
      case ir::NodeKind::kCarry:
        for (int i = 0; i < node.operands.size(); ++i) {
          demand(i, node.Is(Operator::kSelect) && i > 0 ? Branch(node, here, i == 1) : here);
        }
    }
  }

  // Returns the region on which one side of `select` is needed, given that the select itself is
  // needed on `region`.
  RegionId Branch(const Node& select, RegionId region, bool if_true) {
    if (!program_.nodes[select.operands[0]].uniform) {
      return regions_.Add(Derived(Region::UNCERTAIN, region));
    }
    const FormulaId condition = FormulaOf(select.operands[0]);
    return When(region, if_true ? condition : Negation(condition));
  }

  const ir::Program& program_;
  Domains domains_;
  Interner<Formula> formulas_;
  Interner<Region> regions_;
  DimensionSet periodic_;
  // For each node, the regions on which its consumers need it.
  std::vector<std::vector<RegionId>> demands_;
};

}  // namespace

Domains InferDomains(const ir::Program& program) { return Inference(program).Run(); }

}  // namespace stencild::compiler
