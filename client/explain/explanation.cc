#include "client/explain/explanation.h"

#include <algorithm>
#include <utility>

#include "absl/strings/match.h"
#include "base/status.h"
#include "client/explain/kernel_summary.h"
#include "client/explain/traffic.h"

namespace stencild::explain {
namespace {

using absl::StrCat;
using Buffer = v1::Plan::Buffer;

// Returns a name for each buffer of the plan. Temporaries are numbered from zero, and not by their
// indices in the plan.
Names BufferNames(const Signature& signature, const v1::Plan& plan) {
  std::string prefix = "tmp";
  const auto clashes = [&](const Parameter& x) { return absl::StartsWith(x.name, prefix); };
  while (std::ranges::any_of(signature.parameters, clashes)) prefix += '_';

  Names names;
  int temporaries = 0;
  for (const Buffer& buffer : plan.buffers()) {
    if (buffer.kind() == Buffer::TEMPORARY) {
      names.push_back(StrCat(prefix, temporaries++));
    } else if (signature.HasParameter(buffer.parameter())) {
      names.push_back(signature.parameters[buffer.parameter()].name);
    } else {
      names.push_back(StrCat("fault ", buffer.parameter() - signature.parameters.size()));
    }
  }
  return names;
}

class Explainer {
 public:
  Explainer(const ir::Program& program, const v1::Artifact& artifact)
      : program_(program),
        artifact_(artifact),
        plan_(artifact.plan()),
        names_(BufferNames(program.signature, plan_)),
        kernels_(SummarizeKernels(program, plan_)) {}

  Explanation Run() const {
    Explanation result = {
        .program = program_.name,
        .backend = artifact_.variant().backend(),
        .target = artifact_.variant().target(),
        .contiguous = Contiguous(),
        .groups = ColumnGroups(),
        .temporaries = DescribeTemporaries(),
        .minimum = TrafficOf(kernels_, program_.signature, plan_, Temporaries::kFree)};
    for (const KernelSummary& kernel : kernels_) result.kernels.push_back(Describe(kernel));
    for (const ColumnGroup& group : result.groups) {
      for (const auto& [dimensions, bytes] : group.moved.per_point) {
        result.moved.per_point[dimensions] += bytes;
      }
      std::ranges::copy(group.moved.transfers, std::back_inserter(result.moved.transfers));
    }
    return result;
  }

 private:
  const std::string& DimensionName(DimensionId id) const {
    return program_.signature.dimensions[id].name;
  }

  // Returns the names of `buffers` without duplicates. Several results may belong to one parameter.
  Names NamesOf(absl::Span<const int> buffers) const {
    Names names;
    std::set<std::string> seen;
    for (const int id : buffers) {
      if (seen.insert(names_[id]).second) names.push_back(names_[id]);
    }
    return names;
  }

  std::set<std::string> Contiguous() const {
    const Signature& signature = program_.signature;
    const auto is_global = [&](DimensionId id) {
      return signature.dimensions[id].kind != DimensionKind::kLocal;
    };
    std::set<std::string> names;
    for (ParameterId id = 0; id < signature.parameters.size(); ++id) {
      const DimensionId along = artifact_.variant().layout(id);
      const bool has_choice =
          std::ranges::count_if(signature.parameters[id].dimensions, is_global) > 1;
      if (has_choice && along != kNone) names.insert(DimensionName(along));
    }
    return names;
  }

  Kernel Describe(const KernelSummary& summary) const {
    const v1::Plan::Kernel& entry = *summary.entry;
    Kernel kernel = {.symbol = entry.symbol(),
                     .statement = summary.statement,
                     .reduces = summary.reduces,
                     .reads = NamesOf(summary.loads),
                     .writes = NamesOf(entry.stores()),
                     .fused = summary.fused};
    std::vector<DimensionId> loops(entry.loops().begin(), entry.loops().end());
    if (entry.has_sweep()) loops.push_back(entry.sweep());
    for (const DimensionId id : loops) {
      const auto [start, stop] = summary.ranges[id];
      const bool is_fixed = start > -kUnbounded && stop < kUnbounded;
      kernel.loops.push_back(DimensionName(id) + (is_fixed ? StrCat(" = ", start, ":", stop) : ""));
    }
    for (const v1::CudaCode::Function& function : artifact_.cuda().functions()) {
      if (function.symbol() == kernel.symbol) kernel.usage = function;
    }
    return kernel;
  }

  std::vector<ColumnGroup> ColumnGroups() const {
    std::vector<ColumnGroup> groups;
    std::set<std::string> written;
    for (int first = 0; first < kernels_.size(); first = groups.back().end_kernel) {
      ColumnGroup group = {.first_kernel = first, .end_kernel = first + 1};
      // If the plan has no column groups, as on a GPU, each kernel forms one by itself.
      if (groups.size() < plan_.column_groups_size()) {
        const v1::Plan::ColumnGroup& planned = plan_.column_groups(static_cast<int>(groups.size()));
        group.end_kernel = first + planned.kernels();
        for (const DimensionId id : planned.dimensions()) group.tiled.push_back(DimensionName(id));
      }
      const auto members = absl::MakeSpan(kernels_).subspan(first, group.end_kernel - first);
      group.moved = TrafficOf(members, program_.signature, plan_, Temporaries::kCounted);

      std::vector<int> dependencies;
      for (const KernelSummary& kernel : members) {
        std::ranges::copy_if(kernel.entry->far_loads(), std::back_inserter(dependencies),
                             [&](int id) { return written.contains(names_[id]); });
      }
      group.dependencies = NamesOf(dependencies);
      for (const KernelSummary& kernel : members) {
        for (const int id : kernel.entry->stores()) written.insert(names_[id]);
      }
      groups.push_back(std::move(group));
    }
    return groups;
  }

  Temporary Describe(const Buffer& buffer, const std::string& name) const {
    const ir::Location& location = program_.locations[buffer.node()];
    Temporary temporary = {.name = name,
                           .type = std::string(Name(static_cast<ScalarType>(buffer.type()))),
                           .reason = buffer.reason(),
                           .in_tile = buffer.in_tile()};
    if (location.line != 0) {
      temporary.location = {program_.files[location.file], location.line, location.column};
    }
    for (const DimensionId id : buffer.dimensions()) {
      temporary.dimensions.push_back(DimensionName(id));
    }
    return temporary;
  }

  std::vector<Temporary> DescribeTemporaries() const {
    std::vector<Temporary> temporaries;
    // Maps the index of a buffer to its index in `temporaries`.
    std::map<int, size_t> indices;
    for (int id = 0; id < plan_.buffers_size(); ++id) {
      if (plan_.buffers(id).kind() != Buffer::TEMPORARY) continue;
      indices[id] = temporaries.size();
      temporaries.push_back(Describe(plan_.buffers(id), names_[id]));
    }
    for (int i = 0; i < kernels_.size(); ++i) {
      for (const int id : kernels_[i].entry->stores()) {
        if (indices.contains(id)) temporaries[indices[id]].writers.push_back(i);
      }
      for (const int id : kernels_[i].loads) {
        if (indices.contains(id)) temporaries[indices[id]].readers.push_back(i);
      }
    }
    return temporaries;
  }

  const ir::Program& program_;
  const v1::Artifact& artifact_;
  const v1::Plan& plan_;
  // The name of each buffer of the plan.
  const Names names_;
  const std::vector<KernelSummary> kernels_;
};

}  // namespace

absl::StatusOr<Explanation> Explain(const ir::Program& program, const v1::Artifact& artifact,
                                    const Sizes& sizes) {
  if (artifact.has_program()) {
    return Invalid("the backend '", artifact.variant().backend(),
                   "' interprets the program, and makes no kernels to explain");
  }
  const auto is_foreign = [&](const Buffer& buffer) {
    return buffer.kind() != Buffer::ARGUMENT && buffer.node() >= program.nodes.size();
  };
  if (std::ranges::any_of(artifact.plan().buffers(), is_foreign)) {
    return absl::InternalError("the artifact refers to a node that the program lacks");
  }
  RETURN_IF_ERROR(CheckSizes(program.signature, sizes));
  Explanation explanation = Explainer(program, artifact).Run();
  explanation.sizes = sizes;
  RETURN_IF_ERROR(ComputeTotal(sizes, explanation.moved));
  RETURN_IF_ERROR(ComputeTotal(sizes, explanation.minimum));
  for (ColumnGroup& group : explanation.groups) RETURN_IF_ERROR(ComputeTotal(sizes, group.moved));
  return explanation;
}

}  // namespace stencild::explain
