#include "compiler/lower/lower.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/status.h"
#include "base/values/arithmetic.h"
#include "compiler/lower/kernel_builder.h"
#include "compiler/lower/loop_order.h"
#include "compiler/lower/lower_value.h"
#include "compiler/lower/period_check.h"
#include "proto/conversions.h"

namespace stencild::compiler {
namespace {

using ir::DimensionSet;
using ir::NodeId;
using Buffer = v1::Plan::Buffer;

class Lowering {
 public:
  Lowering(const ir::Program& program, const Domains& domains, const FusedProducts& products,
           const Layout& layout, const Machine& machine)
      : program_(program),
        domains_(domains),
        layout_(layout),
        machine_(machine),
        order_(program.signature, layout, machine),
        result_{.plan = domains.plan},
        context_{program, domains, products, machine, result_.plan} {}

  absl::StatusOr<LoopProgram> Run(const Schedule& schedule) && {
    for (ParameterId id = 0; id < program_.signature.parameters.size(); ++id) {
      AddArgumentBuffer(Buffer::ARGUMENT, id);
    }
    FindReadersOfLoops();
    for (int i = 0; i < schedule.size(); ++i) {
      if (schedule[i].empty()) continue;
      RETURN_IF_ERROR(LowerStatement(program_.statements[i], domains_.statements[i], schedule[i]));
    }
    OrientScanResults();
    return std::move(result_);
  }

 private:
  // A kernel while it is being written.
  struct PendingKernel {
    // `in_period` is as for ValueLowering.
    PendingKernel(Lowering& lowering, DimensionSet in_period)
        : values(lowering.context_, builder, in_period) {}

    KernelBuilder builder;
    ValueLowering values;
    Kernel kernel;
  };

  // A reduction over ranges, which is a node or an assignment.
  struct Reduction {
    Operator op;
    NodeId term;
    std::vector<ir::Range> ranges;
    // The points whose values are combined.
    RegionId terms;
    BufferId result;
  };

  void FindReadersOfLoops() {
    for (NodeId id = 0; id < program_.nodes.size(); ++id) {
      const ir::Node& node = program_.nodes[id];
      if (node.kind == ir::NodeKind::kScanResult) results_[node.operands[0]].push_back(id);
      for (const NodeId operand : node.operands) {
        const ir::Node& result = program_.nodes[operand];
        if (result.kind != ir::NodeKind::kScanResult) continue;
        if (domains_.slices.contains(id) &&
            node.dimension == program_.nodes[result.operands[0]].dimension) {
          slices_[operand].push_back(id);
        } else {
          read_whole_.insert(operand);
        }
      }
    }
    for (const ir::Statement& statement : program_.statements) {
      for (const ir::Assignment& each : statement.assignments) read_whole_.insert(each.value);
    }
  }

  absl::Status LowerStatement(const ir::Statement& statement, const Domains::OfStatement& domains,
                              const std::vector<Task>& tasks) {
    statement_ = result_.plan.add_statements();
    statement_->mutable_reads()->Add(domains.reads.begin(), domains.reads.end());
    for (int i = 0; i < statement.assignments.size(); ++i) {
      const ir::Assignment& assignment = statement.assignments[i];
      statement_->add_results(result_.plan.buffers_size());
      Buffer& buffer = AddArgumentBuffer(Buffer::RESULT, assignment.target);
      buffer.set_region(assignment.reduction ? domains.guard : domains.assignments[i]);
      buffer.set_node(assignment.value);
    }
    for (const Task& task : tasks) {
      if (!task.temporaries.empty()) {
        RETURN_IF_ERROR(LowerTask(task.temporaries));
      } else if (const int i = task.assignments[0]; statement.assignments[i].reduction) {
        const ir::Assignment& assignment = statement.assignments[i];
        RETURN_IF_ERROR(LowerReduction({*assignment.reduction, assignment.value, assignment.domain,
                                        domains.assignments[i], statement_->results(i)}));
      } else {
        RETURN_IF_ERROR(LowerAssignments(statement, task.assignments, domains.assignments[i]));
      }
    }
    return absl::OkStatus();
  }

  absl::Status LowerTask(const std::vector<Temporary>& members) {
    const auto [id, reason] = members[0];
    if (reason == Buffer::SCAN_RESULT) return LowerScan(id);
    if (reason == Buffer::WHILE_RESULT) return LowerWhile(id);
    if (reason != Buffer::REDUCED) return LowerTemporaries(members, RegionOfAll(members));
    const ir::Node& node = program_.nodes[id];
    const BufferId result = AddTemporary(members[0], node.dimensions, domains_.nodes[id].region);
    context_.temporaries[id] = result;
    return LowerReduction(
        {node.op, node.operands[0], node.ranges(), domains_.terms.at(id), result});
  }

  absl::Status LowerAssignments(const ir::Statement& statement, const std::vector<int>& members,
                                RegionId region) {
    const DimensionSet dimensions = statement.assignments[members[0]].dimensions();
    PendingKernel pending(*this, dimensions);
    for (const int i : members) {
      ASSIGN_OR_RETURN(const Value value, pending.values.Lower(statement.assignments[i].value));
      AddStore(pending, statement_->results(i), value);
    }
    Emit(pending, dimensions, region);
    return absl::OkStatus();
  }

  absl::Status LowerWhile(NodeId id) {
    std::vector<Temporary> members;
    for (const NodeId result : results_[id]) members.push_back({result, Buffer::WHILE_RESULT});
    return LowerTemporaries(members, domains_.nodes[id].region);
  }

  absl::Status LowerTemporaries(const std::vector<Temporary>& members, RegionId region) {
    const DimensionSet dimensions = program_.nodes[members[0].node].dimensions;
    PendingKernel pending(*this, periods_.Within(region));
    pending.values.set_dimensions(dimensions);
    for (const Temporary& member : members) {
      ASSIGN_OR_RETURN(const Value value, pending.values.Lower(member.node));
      AddStore(pending, AddTemporary(member, dimensions, region), value);
    }
    // The buffers are registered only now, because a kernel must not load what it stores itself.
    for (int i = 0; i < members.size(); ++i) {
      context_.temporaries[members[i].node] = pending.kernel.stores[i].buffer;
    }
    Emit(pending, dimensions, region);
    return absl::OkStatus();
  }

  // A kernel computes all its temporaries on the union of their regions. The extra points do no
  // harm, because a load is safe at any coordinates.
  RegionId RegionOfAll(const std::vector<Temporary>& members) {
    std::set<RegionId> parts;
    for (const Temporary& member : members) parts.insert(RegionToStore(member.node));
    if (parts.size() == 1) return *parts.begin();
    v1::Plan::Region& region = *result_.plan.add_regions();
    region.set_kind(v1::Plan::Region::UNION);
    region.mutable_operands()->Add(parts.begin(), parts.end());
    return result_.plan.regions_size() - 1;
  }

  RegionId RegionToStore(NodeId id) {
    RegionId region = domains_.nodes[id].region;
    for (const StoredRange& range : domains_.nodes[id].stored_ranges) {
      region = AddRegion(v1::Plan::Region::SET, region, range.dimension, {range.start, range.stop});
    }
    return region;
  }

  RegionId AddRegion(v1::Plan::Region::Kind kind, RegionId from, DimensionId dimension,
                     std::pair<FormulaId, FormulaId> range) {
    v1::Plan::Region& region = *result_.plan.add_regions();
    region.set_kind(kind);
    region.add_operands(from);
    region.set_dimension(dimension);
    region.set_start(range.first);
    region.set_stop(range.second);
    return result_.plan.regions_size() - 1;
  }

  absl::Status LowerScan(NodeId id) {
    const ir::Node& scan = program_.nodes[id];
    const RegionId region = domains_.nodes[id].region;
    PendingKernel pending(*this, periods_.Within(region));
    pending.values.set_dimensions(scan.dimensions);
    Sweep& sweep = pending.kernel.sweep.emplace(Sweep{scan.dimension, scan.backward});
    for (int i = 0; i < scan.carries().size(); ++i) {
      const NodeId carry = scan.carries()[i];
      ASSIGN_OR_RETURN(const Value initial,
                       pending.values.Lower(program_.nodes[carry].operands[0]));
      pending.values.BindCarry(carry, pending.builder.Carry(i, initial));
    }
    for (const NodeId update : scan.updates()) {
      ASSIGN_OR_RETURN(sweep.updates.emplace_back(), pending.values.Lower(update));
    }
    for (const NodeId result : results_[id]) {
      const Value value = sweep.updates[*program_.nodes[result].index];
      if (read_whole_.contains(result)) {
        context_.temporaries[result] =
            AddTemporary({result, Buffer::SCAN_RESULT}, scan.dimensions, region);
        AddStore(pending, context_.temporaries[result], value);
      }
      for (const NodeId slice : slices_[result]) StoreLevel(pending, slice, value, region);
    }
    Emit(pending, scan.dimensions.Without(scan.dimension), region, region);
    return absl::OkStatus();
  }

  // Stores the one level of a scan's result that `slice` reads, so that the others need no memory.
  void StoreLevel(PendingKernel& pending, NodeId slice, Value value, RegionId swept) {
    const ir::Node& node = program_.nodes[slice];
    const std::pair<FormulaId, FormulaId> level = domains_.slices.at(slice);
    context_.levels[slice] =
        AddTemporary({slice, Buffer::SCAN_RESULT}, node.dimensions.With(node.dimension),
                     AddRegion(v1::Plan::Region::INSIDE, swept, node.dimension, level));
    AddStore(pending, context_.levels[slice], value);
    KernelBuilder& builder = pending.builder;
    pending.kernel.stores.back().guard = builder.Apply(
        Operator::kEqual,
        {builder.Coordinate(node.dimension), builder.Formula(level.first, ScalarType::kI64)});
  }

  absl::Status LowerReduction(const Reduction& reduction) {
    const Buffer& result = result_.plan.buffers(reduction.result);
    DimensionSet reduced;
    for (const ir::Range& range : reduction.ranges) reduced = reduced.With(range.dimension);
    if (!machine_.reduces_across_threads || !result.dimensions().empty()) {
      return LowerFolds(reduction, reduced, DimensionSet(result.dimensions()));
    }
    PendingKernel pending(*this, periods_.Within(reduction.terms));
    ASSIGN_OR_RETURN(const Value term, pending.values.Lower(reduction.term));
    pending.kernel.reduction = reduction.op;
    AddStore(pending, reduction.result, term);
    Emit(pending, reduced, result.region(), reduction.terms);
    return absl::OkStatus();
  }

  // Folds one dimension at a time, from the last. The order of the operations then depends on
  // neither the threads nor the layout.
  absl::Status LowerFolds(const Reduction& reduction, DimensionSet reduced, DimensionSet kept) {
    const auto& [op, first_term, ranges, domain, result] = reduction;
    const ScalarType type = program_.nodes[first_term].type;
    const ScalarType wide = machine_.always_has_f64 ? AccumulatorType(op, type) : type;
    BufferId partial = kNone;
    for (DimensionSet left = reduced | kept; left != kept;) {
      const DimensionId along = (left - kept).ids().back();
      const bool is_contiguous = order_(left).back() == along &&
                                 program_.signature.dimensions[along].kind != DimensionKind::kLocal;
      left = left.Without(along);

      PendingKernel pending(*this, periods_.Within(domain));
      KernelBuilder& builder = pending.builder;
      ASSIGN_OR_RETURN(const Value term,
                       partial == kNone ? pending.values.Lower(first_term)
                                        : builder.Load(partial, wide, OwnPoint(pending, partial)));
      ASSIGN_OR_RETURN(const Value is_empty, IsEmpty(pending, ranges));
      const Value total =
          builder.Carry(0, builder.Select(is_empty, builder.Constant(ReductionStart(op, wide)),
                                          builder.Constant(ReductionIdentity(op, wide))));
      pending.kernel.sweep = {
          .dimension = along, .updates = {builder.Accumulate(op, total, term)}, .folds = true};
      if (op != Operator::kAdd && is_contiguous && machine_.vector_bytes != 0) {
        pending.kernel.sweep->extremum_in_lanes = op;
      }
      if (left == kept) {
        partial = result;
        AddStore(pending, result, builder.Cast(total, type));
      } else {
        partial = AddTemporary({first_term, Buffer::PARTIAL}, left, domain);
        result_.plan.mutable_buffers(partial)->set_type(ToProto(wide));
        AddStore(pending, partial, total);
      }
      Emit(pending, left, result_.plan.buffers(partial).region(), domain);
    }
    return absl::OkStatus();
  }

  static absl::StatusOr<Value> IsEmpty(PendingKernel& pending,
                                       const std::vector<ir::Range>& domain) {
    KernelBuilder& builder = pending.builder;
    Value is_empty = builder.Constant(false);
    for (const ir::Range& range : domain) {
      ASSIGN_OR_RETURN(const Value start, pending.values.Lower(range.start));
      ASSIGN_OR_RETURN(const Value stop, pending.values.Lower(range.stop));
      const Value has_none = builder.Apply(
          Operator::kLessEqual,
          {builder.Cast(stop, ScalarType::kI64), builder.Cast(start, ScalarType::kI64)});
      is_empty = builder.Apply(Operator::kOr, {is_empty, has_none});
    }
    return is_empty;
  }

  Buffer& AddArgumentBuffer(Buffer::Kind kind, ParameterId id) {
    const Parameter& parameter = program_.signature.parameters[id];
    Buffer& buffer = *result_.plan.add_buffers();
    buffer.set_kind(kind);
    buffer.set_type(ToProto(parameter.type));
    buffer.mutable_dimensions()->Add(parameter.dimensions.begin(), parameter.dimensions.end());
    buffer.set_parameter(id);
    buffer.set_has_skips(parameter.skip_value.has_value());
    return buffer;
  }

  BufferId AddTemporary(const Temporary& temporary, DimensionSet dimensions, RegionId region) {
    const std::vector<DimensionId> order = order_(dimensions);
    Buffer& buffer = *result_.plan.add_buffers();
    buffer.set_kind(Buffer::TEMPORARY);
    buffer.set_type(ToProto(program_.nodes[temporary.node].type));
    buffer.set_node(temporary.node);
    buffer.set_reason(temporary.reason);
    buffer.mutable_dimensions()->Add(order.begin(), order.end());
    if (!order.empty()) buffer.set_contiguous(order.back());
    buffer.set_region(region);
    return result_.plan.buffers_size() - 1;
  }

  std::vector<Value> OwnPoint(PendingKernel& pending, BufferId buffer) const {
    std::vector<Value> coordinates;
    for (const DimensionId id : result_.plan.buffers(buffer).dimensions()) {
      coordinates.push_back(pending.builder.Coordinate(id));
    }
    return coordinates;
  }

  void AddStore(PendingKernel& pending, BufferId buffer, Value value) const {
    pending.kernel.stores.push_back({buffer, OwnPoint(pending, buffer), value});
  }

  // Completes the kernel, and appends it to the program as part of the current statement.
  void Emit(PendingKernel& pending, DimensionSet loops, RegionId region,
            RegionId sweep_region = kNone) {
    Kernel& kernel = pending.kernel;
    kernel.symbol = SymbolOfKernel(result_.kernels.size());
    kernel.loops = order_(loops);
    if (machine_.gathers_lane_by_lane) AvoidShortVectorLoop(kernel.loops, region);
    std::move(pending.builder).Finish(kernel);
    kernel.statement = result_.plan.statements_size() - 1;
    kernel.region = region;
    kernel.sweep_region = sweep_region;
    kernel.cost = static_cast<int>(kernel.instructions.size());

    std::vector<bool> varies = VariesAcrossLanes(kernel);
    if (kernel.sweep && kernel.sweep->extremum_in_lanes) {
      varies = VariesInSweep(kernel);
    } else if (machine_.strided_scan_loads_are_slow && kernel.sweep && !kernel.loops.empty()) {
      const std::vector<bool> in_sweep = VariesInSweep(kernel);
      for (Value x = 0; x < varies.size(); ++x) varies[x] = varies[x] || in_sweep[x];
    }
    for (const Instruction& load : kernel.instructions) {
      if (load.kind == InstructionKind::kLoad) NoteContiguity(varies, load.id, load.operands);
    }
    for (const Store& store : kernel.stores) {
      NoteContiguity(varies, store.buffer, store.coordinates);
    }
    result_.kernels.push_back(std::move(kernel));
  }

  // A loop over one or two points, such as the surface level, would leave most lanes empty. Loading
  // each lane from another column is faster.
  void AvoidShortVectorLoop(std::vector<DimensionId>& loops, RegionId region) const {
    constexpr int64_t kMostPoints = 2;
    const auto is_long = [&](DimensionId id) {
      return program_.signature.dimensions[id].kind != DimensionKind::kLocal &&
             KnownLength(result_.plan, region, id).value_or(kUnbounded) > kMostPoints;
    };
    const auto last_long = std::ranges::find_if(loops.rbegin(), loops.rend(), is_long);
    if (last_long != loops.rend()) std::rotate(last_long.base() - 1, last_long.base(), loops.end());
  }

  // The plan demands a stride of one only if vectors run along that dimension of the buffer, or a
  // sweep transposes it. Any other argument can then have any strides without needing another
  // binary.
  void NoteContiguity(const std::vector<bool>& varies, BufferId id,
                      absl::Span<const Value> coordinates) {
    Buffer& buffer = *result_.plan.mutable_buffers(id);
    if (buffer.kind() == Buffer::TEMPORARY) return;
    for (int axis = 0; axis < coordinates.size(); ++axis) {
      if (buffer.dimensions(axis) == layout_[buffer.parameter()] && varies[coordinates[axis]]) {
        buffer.set_contiguous(buffer.dimensions(axis));
      }
    }
  }

  // Makes a scan's result contiguous along the innermost loop of the kernels that touch it, if they
  // all have the same one. One scan can then hand its results to the next in whole vectors.
  void OrientScanResults() {
    std::map<BufferId, DimensionSet> innermost;
    for (const Kernel& kernel : result_.kernels) {
      if (kernel.loops.empty()) continue;
      const auto note = [&](BufferId id) {
        innermost[id] = innermost[id].With(kernel.loops.back());
      };
      for (const Store& store : kernel.stores) note(store.buffer);
      for (const Instruction& load : kernel.instructions) {
        if (load.kind == InstructionKind::kLoad) note(load.id);
      }
    }
    for (const auto& [id, dimensions] : innermost) {
      Buffer& buffer = *result_.plan.mutable_buffers(id);
      if (buffer.reason() == Buffer::SCAN_RESULT && dimensions.size() == 1 &&
          std::ranges::count(buffer.dimensions(), dimensions.ids()[0]) != 0) {
        buffer.set_contiguous(dimensions.ids()[0]);
      }
    }
  }

  const ir::Program& program_;
  const Domains& domains_;
  const Layout& layout_;
  const Machine& machine_;
  const LoopOrder order_;
  LoopProgram result_;
  LoweringContext context_;
  PeriodCheck periods_{result_.plan};
  v1::Plan::Statement* statement_ = nullptr;
  // The results of each loop, the slices that read one level of each result, and the results that
  // are read otherwise.
  absl::flat_hash_map<NodeId, std::vector<NodeId>> results_;
  absl::flat_hash_map<NodeId, std::vector<NodeId>> slices_;
  std::set<NodeId> read_whole_;
};

}  // namespace

absl::StatusOr<LoopProgram> Lower(const ir::Program& program, const Domains& domains,
                                  const FusedProducts& products, const Schedule& schedule,
                                  const Layout& layout, const Machine& machine) {
  return Lowering(program, domains, products, layout, machine).Run(schedule);
}

}  // namespace stencild::compiler
