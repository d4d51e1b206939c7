#include "client/explain/kernel_summary.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "base/values/arithmetic.h"

namespace stencild::explain {
namespace {

using ir::NodeId;
using ir::NodeKind;
using Buffer = v1::Plan::Buffer;

class Summarizer {
 public:
  Summarizer(const ir::Program& program, const v1::Plan& plan)
      : program_(program), plan_(plan), computed_(program.nodes.size()) {}

  KernelSummary Summarize(const v1::Plan::Kernel& entry, int statement) {
    KernelSummary kernel = {.entry = &entry, .statement = statement};
    kernel.loads.assign(entry.pointwise_loads().begin(), entry.pointwise_loads().end());
    kernel.loads.insert(kernel.loads.end(), entry.other_loads().begin(), entry.other_loads().end());
    std::ranges::sort(kernel.loads);

    kernel.ranges.assign(program_.signature.dimensions.size(), Interval{0, 0});
    for (const int id : entry.stores()) {
      const Buffer& buffer = plan_.buffers(id);
      kernel.reduces |= buffer.reason() == Buffer::PARTIAL;
      NoteAssignments(buffer, kernel);
    }
    for (const NodeId id : NodesOf(kernel)) NoteNode(id, kernel.fused);
    return kernel;
  }

 private:
  // Adds the assignments that `buffer` contributes to. A result contributes to its own assignment,
  // and a temporary to all assignments of its statement.
  void NoteAssignments(const Buffer& buffer, KernelSummary& kernel) const {
    const ir::Statement& statement =
        *std::ranges::upper_bound(program_.statements, buffer.node(), {}, &ir::Statement::end_node);
    const bool is_result = buffer.kind() == Buffer::RESULT;
    // In checking mode, a result that is not a parameter holds the worst fault among an
    // assignment's points, and so is a reduction.
    const bool is_fault = is_result && !program_.signature.HasParameter(buffer.parameter());
    kernel.reduces |= is_fault;
    for (const ir::Assignment& assignment : statement.assignments) {
      if (is_result && !is_fault) {
        if (assignment.target != buffer.parameter()) continue;
        kernel.reduces |= assignment.reduction.has_value();
        NoteLine(statement.location, kernel.fused);
      }
      std::vector<Interval> ranges(kernel.ranges.size());
      for (const ir::Range& range : assignment.domain) {
        ranges[range.dimension] =
            Interval::Clamped(Bound(range.start, -kUnbounded), Bound(range.stop, kUnbounded));
      }
      std::ranges::transform(kernel.ranges, ranges, kernel.ranges.begin(), Hull);
    }
  }

  int64_t Bound(NodeId id, int64_t open) const {
    const ir::Node& node = program_.nodes[id];
    return node.kind == NodeKind::kConstant ? ToIndex(node.constant()) : open;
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
