#include "compiler/loops/merge_kernels.h"

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <utility>
#include <vector>

#include "compiler/loops/join_kernels.h"
#include "compiler/loops/register_pressure.h"
#include "stencild/ir/dimension_set.h"

namespace stencild::compiler {
namespace {

using Buffer = v1::Plan::Buffer;

// Each attempt builds the whole merged kernel, so these limits bound its time.
constexpr size_t kMostMembers = 128;
constexpr size_t kMostInstructions = 8192;
// A kernel is tried with this many of the earlier kernels that load the same field.
constexpr size_t kNearestReaders = 3;
// Two kernels share a field's cache lines only if both load it within this distance of their
// points.
constexpr int64_t kLongestSharedShift = 8;

// Merges the kernels of one statement. Kernels are named by their indices, and the kernels that
// will become one form a cluster, which is named by its last member.
class Merger {
 public:
  Merger(absl::Span<const Kernel> kernels, v1::Plan& plan, const Signature& signature, int budget)
      : kernels_(kernels),
        plan_(plan),
        horizontal_(ir::DimensionsOfKind(signature, DimensionKind::kHorizontal)),
        vertical_(ir::DimensionsOfKind(signature, DimensionKind::kVertical)),
        budget_(budget),
        successors_(kernels.size()) {
    for (int index = 0; index < kernels.size(); ++index) {
      members_.push_back({index});
      cluster_of_.push_back(index);
      NoteAccesses(index);
    }
  }

  // Appends the merged kernels to `merged`, in an order in which they can run.
  void Run(Merging merging, std::vector<Kernel>& merged) && {
    MergeWithConsumers(merging);
    if (merging == Merging::kAll) {
      // A merge with a scan gives a cluster a sweep, which can make an earlier attempt possible.
      MergeWithConsumers(merging);
      MergeReadersOfFields();
    }
    for (const int cluster : InOrder()) {
      merged.push_back(members_[cluster].size() == 1 ? kernels_[cluster]
                                                     : *Join(members_[cluster]));
    }
  }

 private:
  // A kernel must follow the writers of its temporaries. It should also follow the kernels that
  // load the arguments which it overwrites, or its results would have to be buffered.
  void NoteAccesses(int index) {
    for (const Store& store : kernels_[index].stores) {
      const Buffer& buffer = plan_.buffers(store.buffer);
      writers_[store.buffer] = index;
      if (buffer.kind() != Buffer::RESULT) continue;
      for (const int reader : readers_[buffer.parameter()]) successors_[reader].insert(index);
    }
    for (const Instruction& load : kernels_[index].instructions) {
      if (load.kind != InstructionKind::kLoad) continue;
      readers_[load.id].insert(index);
      if (IsWorthSharing(kernels_[index], load)) sharers_[load.id].insert(index);
      if (writers_.contains(load.id)) successors_[writers_[load.id]].insert(index);
    }
  }

  // A buffer with fewer dimensions than its kernel, such as a table, is too small to matter. A load
  // far from the kernel's point means that the other kernels' domains may be far away too.
  bool IsWorthSharing(const Kernel& kernel, const Instruction& load) const {
    const auto& dimensions = plan_.buffers(load.id).dimensions();
    for (int axis = 0; axis < dimensions.size(); ++axis) {
      const auto offset = OffsetAlong(kernel, load.operands[axis], dimensions[axis]);
      if (offset ? std::abs(*offset) > kLongestSharedShift : vertical_.Has(dimensions[axis])) {
        return false;
      }
    }
    return (ir::DimensionSet(dimensions) & (horizontal_ | vertical_)).size() >= kernel.depth();
  }

  // Works from the results backwards. A kernel then meets its consumers when they are merged
  // already, so its temporaries vanish and take no registers until the stores.
  void MergeWithConsumers(Merging merging) {
    for (auto index = static_cast<int>(kernels_.size()) - 1; index >= 0; --index) {
      std::set<int> consumers;
      for (const Store& store : kernels_[index].stores) {
        consumers.insert(readers_[store.buffer].begin(), readers_[store.buffer].end());
      }
      const bool is_lone_pair = kernels_[index].IsScan() && consumers.size() == 1;
      if (merging != Merging::kAll && !is_lone_pair) continue;
      for (const int consumer : consumers) TryToMerge(index, consumer);
    }
  }

  void MergeReadersOfFields() {
    for (const auto& [id, all] : sharers_) {
      std::vector<int> earlier;
      for (const int reader : all) {
        for (const int other : earlier | std::views::reverse | std::views::take(kNearestReaders)) {
          if (!WouldSlowDown(other, reader)) TryToMerge(other, reader);
        }
        earlier.push_back(reader);
      }
    }
  }

  // Work in a scan has only one thread for each column. A kernel pays that price only for the loads
  // of a scan that runs over the same points, since any other may be far shorter.
  bool WouldSlowDown(int a, int b) const {
    return kernels_[a].IsScan() != kernels_[b].IsScan() && kernels_[a].region != kernels_[b].region;
  }

  void TryToMerge(int one_kernel, int another) {
    const int a = cluster_of_[one_kernel];
    const int b = cluster_of_[another];
    if (a == b || members_[a].size() + members_[b].size() > kMostMembers) return;
    std::vector<int> both;
    std::ranges::merge(members_[a], members_[b], std::back_inserter(both));
    if (refused_.contains(both)) return;
    if (HasDetour(a, b) || HasDetour(b, a)) return;
    if (!Fits(both)) {
      refused_.insert(std::move(both));
      return;
    }
    for (const int member : both) cluster_of_[member] = both.back();
    members_[std::min(a, b)].clear();
    members_[std::max(a, b)] = std::move(both);
  }

  std::set<int> Successors(int cluster) const {
    std::set<int> clusters;
    for (const int member : members_[cluster]) {
      for (const int next : successors_[member]) clusters.insert(cluster_of_[next]);
    }
    clusters.erase(cluster);
    return clusters;
  }

  // Whether a third cluster must run after `from` and before `to`.
  bool HasDetour(int from, int to) const {
    std::set<int> seen = Successors(from);
    seen.erase(to);
    std::vector<int> stack(seen.begin(), seen.end());
    while (!stack.empty()) {
      const std::set<int> successors = Successors(stack.back());
      stack.pop_back();
      if (successors.contains(to)) return true;
      std::ranges::copy_if(successors, std::back_inserter(stack),
                           [&](int next) { return seen.insert(next).second; });
    }
    return false;
  }

  // Builds the kernel on trial, and leaves the plan as it was.
  bool Fits(const std::vector<int>& members) {
    size_t instructions = 0;
    for (const int member : members) instructions += kernels_[member].instructions.size();
    if (instructions > kMostInstructions) return false;

    const int formulas = plan_.formulas_size();
    const int regions = plan_.regions_size();
    const std::optional<Kernel> joined = Join(members);
    plan_.mutable_formulas()->DeleteSubrange(formulas, plan_.formulas_size() - formulas);
    plan_.mutable_regions()->DeleteSubrange(regions, plan_.regions_size() - regions);
    return joined && CountBuffers(*joined) <= kMostFields && RegisterPressure(*joined) <= budget_;
  }

  std::optional<Kernel> Join(const std::vector<int>& members) {
    std::vector<const Kernel*> kernels;
    std::set<BufferId> kept;
    for (const int member : members) {
      kernels.push_back(&kernels_[member]);
      for (const Store& store : kernels_[member].stores) {
        if (!std::ranges::includes(members, readers_[store.buffer])) kept.insert(store.buffer);
      }
    }
    return JoinKernels(kernels, kept, plan_);
  }

  // Sorts the clusters topologically, and otherwise keeps their order.
  std::vector<int> InOrder() const {
    std::vector<int> waiting(kernels_.size());
    for (int cluster = 0; cluster < kernels_.size(); ++cluster) {
      for (const int next : Successors(cluster)) ++waiting[next];
    }
    std::set<int> ready;
    for (const int cluster : cluster_of_) {
      if (waiting[cluster] == 0) ready.insert(cluster);
    }
    std::vector<int> order;
    while (!ready.empty()) {
      order.push_back(ready.extract(ready.begin()).value());
      for (const int next : Successors(order.back())) {
        if (--waiting[next] == 0) ready.insert(next);
      }
    }
    return order;
  }

  const absl::Span<const Kernel> kernels_;
  v1::Plan& plan_;
  const ir::DimensionSet horizontal_;
  const ir::DimensionSet vertical_;
  const int budget_;
  // The kernel that stores each buffer, and those that load it.
  std::map<BufferId, int> writers_;
  std::map<BufferId, std::set<int>> readers_;
  // The readers that would gain from loading the buffer together.
  std::map<BufferId, std::set<int>> sharers_;
  // For each kernel, those that must run after it.
  std::vector<std::set<int>> successors_;
  std::vector<int> cluster_of_;
  // The members of each cluster, in ascending order. An index that names no cluster has none.
  std::vector<std::vector<int>> members_;
  std::set<std::vector<int>> refused_;
};

void DropUnstoredTemporaries(LoopProgram& program) {
  std::set<BufferId> stored;
  for (const Kernel& kernel : program.kernels) {
    for (const Store& store : kernel.stores) stored.insert(store.buffer);
  }
  google::protobuf::RepeatedPtrField<Buffer> kept;
  std::vector<BufferId> renumbered;
  for (BufferId id = 0; id < program.plan.buffers_size(); ++id) {
    const Buffer& buffer = program.plan.buffers(id);
    renumbered.push_back(kept.size());
    if (buffer.kind() != Buffer::TEMPORARY || stored.contains(id)) *kept.Add() = buffer;
  }
  program.plan.mutable_buffers()->Swap(&kept);
  for (v1::Plan::Statement& statement : *program.plan.mutable_statements()) {
    for (BufferId& id : *statement.mutable_results()) id = renumbered[id];
  }
  for (Kernel& kernel : program.kernels) {
    for (Store& store : kernel.stores) store.buffer = renumbered[store.buffer];
    for (Instruction& load : kernel.instructions) {
      if (load.kind == InstructionKind::kLoad) load.id = renumbered[load.id];
    }
  }
}

}  // namespace

LoopProgram MergeKernels(LoopProgram program, const Signature& signature, Merging merging,
                         int register_budget) {
  const std::vector<Kernel> kernels = std::exchange(program.kernels, {});
  for (int statement = 0; statement < program.plan.statements_size(); ++statement) {
    const auto own = std::ranges::equal_range(kernels, statement, {}, &Kernel::statement);
    Merger({own.data(), own.size()}, program.plan, signature, register_budget)
        .Run(merging, program.kernels);
  }
  for (int index = 0; index < program.kernels.size(); ++index) {
    program.kernels[index].symbol = SymbolOfKernel(index);
  }
  DropUnstoredTemporaries(program);
  return program;
}

}  // namespace stencild::compiler
