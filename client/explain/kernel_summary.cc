#include "client/explain/kernel_summary.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"

namespace stencild::explain {
namespace {

using ir::NodeId;
using ir::NodeKind;
using Buffer = v1::Plan::Buffer;

class Summarizer {
 public:
  Summarizer(const ir::Program& program, const v1::Plan& plan)
      : program_(program),
        plan_(plan),
        regions_(KnownRanges(plan, program.signature)),
        computed_(program.nodes.size()) {}

  KernelSummary Summarize(const v1::Plan::Kernel& entry, int statement) {
    KernelSummary kernel = {.entry = &entry, .statement = statement};
    kernel.loads.assign(entry.pointwise_loads().begin(), entry.pointwise_loads().end());
    kernel.loads.insert(kernel.loads.end(), entry.other_loads().begin(), entry.other_loads().end());
    std::ranges::sort(kernel.loads);

    kernel.ranges = RangesOf(entry);
    for (const int id : kernel.loads) kernel.touched[id] = Loaded(id, kernel);
    for (const int id : entry.stores()) {
      const Buffer& buffer = plan_.buffers(id);
      kernel.touched[id] = regions_[buffer.region()];
      kernel.reduces |= buffer.reason() == Buffer::PARTIAL || buffer.reason() == Buffer::REDUCED;
      if (buffer.kind() == Buffer::RESULT) NoteResult(buffer, kernel);
    }
    for (const NodeId id : NodesOf(kernel)) NoteNode(id, kernel.fused);
    return kernel;
  }

 private:
  Ranges RangesOf(const v1::Plan::Kernel& entry) const {
    Ranges ranges(program_.signature.dimensions.size());
    const Ranges& parallel = regions_[entry.reduces() ? entry.sweep_region() : entry.region()];
    for (const DimensionId id : entry.loops()) ranges[id] = parallel[id];
    if (entry.has_sweep()) ranges[entry.sweep()] = regions_[entry.sweep_region()][entry.sweep()];
    return ranges;
  }

  // The plan says only what a whole statement reads. A kernel is taken to read no more of a
  // dimension than its own loop covers.
  Ranges Loaded(int id, const KernelSummary& kernel) const {
    const Buffer& buffer = plan_.buffers(id);
    Ranges ranges;
    if (buffer.kind() == Buffer::TEMPORARY) ranges = regions_[buffer.region()];
    for (const v1::Plan::Read& read : plan_.statements(kernel.statement).reads()) {
      if (read.parameter() == id) Widen(ranges, regions_[read.region()]);
    }
    ranges.resize(kernel.ranges.size());
    std::ranges::transform(ranges, kernel.ranges, ranges.begin(), [](Interval read, Interval loop) {
      return loop.size() < read.size() ? loop : read;
    });
    return ranges;
  }

  void NoteResult(const Buffer& result, KernelSummary& kernel) const {
    // In checking mode, a result that is not a parameter holds the worst fault among an
    // assignment's points, and so is a reduction.
    kernel.reduces |= !program_.signature.HasParameter(result.parameter());
    const ir::Statement& statement =
        *std::ranges::upper_bound(program_.statements, result.node(), {}, &ir::Statement::end_node);
    for (const ir::Assignment& assignment : statement.assignments) {
      if (assignment.target != result.parameter()) continue;
      kernel.reduces |= assignment.reduction.has_value();
      NoteLine(statement.location, kernel.fused);
    }
  }

  // Returns the nodes that the kernel computes. These are all that its stored values depend on, up
  // to the temporaries that it loads.
  std::vector<NodeId> NodesOf(const KernelSummary& kernel) const {
    absl::flat_hash_set<NodeId> closed;
    for (const int id : kernel.loads) {
      if (plan_.buffers(id).kind() == Buffer::TEMPORARY) closed.insert(plan_.buffers(id).node());
    }
    std::vector<NodeId> nodes;
    const auto reach = [&](NodeId id) {
      if (!program_.nodes[id].uniform && closed.insert(id).second) nodes.push_back(id);
    };
    for (const int id : kernel.entry->stores()) reach(plan_.buffers(id).node());
    for (size_t next = 0; next < nodes.size(); ++next) {
      std::ranges::for_each(program_.nodes[nodes[next]].operands, reach);
    }
    std::ranges::sort(nodes);
    return nodes;
  }

  void NoteNode(NodeId id, Fused& fused) {
    const ir::Node& node = program_.nodes[id];
    const Signature& signature = program_.signature;
    switch (node.kind) {
      case NodeKind::kApply:
      case NodeKind::kConcat:
      case NodeKind::kReduce:
      case NodeKind::kRangedReduce:
      case NodeKind::kWhile:
        ++fused.operations;
        if (computed_[id]) ++fused.repeated;
        computed_[id] = true;
        break;
      case NodeKind::kShift:
        fused.shifts.insert(signature.dimensions[node.source_dimension].name);
        break;
      case NodeKind::kGather:
        fused.gathers.insert(signature.parameters[node.parameter].name);
        break;
      case NodeKind::kScan:
      case NodeKind::kRangedScan:
        fused.scans.push_back({signature.dimensions[node.dimension].name, node.backward});
        break;
      case NodeKind::kConstant:
      case NodeKind::kParameter:
      case NodeKind::kIndex:
      case NodeKind::kStart:
      case NodeKind::kStop:
      case NodeKind::kHasNeighbour:
      case NodeKind::kSlice:
      case NodeKind::kBroadcast:
      case NodeKind::kCarry:
      case NodeKind::kScanResult:
        // These nodes add no source line, because the location of a leaf is merely that of its
        // first use.
        return;
    }
    NoteLine(program_.locations[id], fused);
  }

  void NoteLine(const ir::Location& location, Fused& fused) const {
    if (location.line != 0) fused.lines[program_.files[location.file]].insert(location.line);
  }

  const ir::Program& program_;
  const v1::Plan& plan_;
  const std::vector<Ranges> regions_;
  // For each node, whether a kernel that was summarised earlier computes it.
  std::vector<bool> computed_;
};

}  // namespace

std::vector<KernelSummary> SummarizeKernels(const ir::Program& program, const v1::Plan& plan) {
  Summarizer summarizer(program, plan);
  std::vector<KernelSummary> kernels;
  for (int statement = 0; statement < plan.statements_size(); ++statement) {
    for (const v1::Plan::Kernel& entry : plan.statements(statement).kernels()) {
      kernels.push_back(summarizer.Summarize(entry, statement));
    }
  }
  return kernels;
}

}  // namespace stencild::explain
