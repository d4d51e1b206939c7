#include "compiler/loops/join_kernels.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "base/abi/plan.h"
#include "compiler/graph/interner.h"
#include "compiler/lower/kernel_builder.h"
#include "stencild/ir/dimension_set.h"

namespace stencild::compiler {
namespace {

using enum Operator;
using Buffer = v1::Plan::Buffer;
using Region = v1::Plan::Region;

// Each level that a value waits takes a carry.
constexpr int64_t kLongestDelay = 4;

ir::DimensionSet DimensionsOf(const Kernel& kernel) {
  const ir::DimensionSet loops(kernel.loops);
  return kernel.sweep ? loops.With(kernel.sweep->dimension) : loops;
}

class Joiner {
 public:
  Joiner(absl::Span<const Kernel* const> members, const std::set<BufferId>& kept, v1::Plan& plan)
      : members_(members),
        kept_(kept),
        plan_(plan),
        formulas_(plan.mutable_formulas()),
        regions_(plan.mutable_regions()),
        leads_(members.size()) {}

  std::optional<Kernel> Run() && {
    if (!ChooseLoops() || !ChooseLeads() || OverwritesTooEarly() || !ChooseRegions()) {
      return std::nullopt;
    }
    for (int member = 0; member < members_.size(); ++member) AddMember(member);
    for (const auto& [buffer, member] : writers_) {
      if (IsStored(buffer)) AddStore(buffer, Delayed(values_.at(buffer), leads_[member]));
    }
    std::move(builder_).Finish(joined_);
    joined_.statement = members_[0]->statement;
    joined_.cost = static_cast<int>(joined_.instructions.size());
    return std::move(joined_);
  }

 private:
  const Sweep* sweep() const { return joined_.sweep ? &*joined_.sweep : nullptr; }

  bool IsStored(BufferId id) const {
    return plan_.buffers(id).kind() == Buffer::RESULT || kept_.contains(id);
  }

  bool IsForwarded(const Instruction& load) const {
    return load.kind == InstructionKind::kLoad && writers_.contains(load.id);
  }

  bool ChooseLoops() {
    joined_.loops = members_[0]->loops;
    const ir::DimensionSet dimensions = DimensionsOf(*members_[0]);
    for (int member = 0; member < members_.size(); ++member) {
      const Kernel& kernel = *members_[member];
      if (kernel.reduction || dimensions.empty() || DimensionsOf(kernel) != dimensions)
        return false;
      for (const Store& store : kernel.stores) writers_[store.buffer] = member;
      if (!kernel.sweep) continue;
      if (!joined_.sweep) joined_.sweep = {kernel.sweep->dimension, kernel.sweep->backward};
      if (!kernel.IsScan() || kernel.sweep->dimension != sweep()->dimension ||
          kernel.sweep->backward != sweep()->backward) {
        return false;
      }
      joined_.loops = kernel.loops;
    }
    return true;
  }

  // Each member runs just far enough ahead for its consumers. Those come after it.
  bool ChooseLeads() {
    // For each member, the lowest level at which a consumer needs it, relative to the own point.
    std::vector<int64_t> lowest(members_.size(), 0);
    for (auto member = std::ssize(members_) - 1; member >= 0; --member) {
      if (leads_[member] - lowest[member] > kLongestDelay) return false;
      for (const Instruction& load : members_[member]->instructions) {
        if (!IsForwarded(load)) continue;
        const std::optional<int64_t> ahead = LevelsAhead(*members_[member], plan_, load, sweep());
        if (!ahead) return false;
        const int writer = writers_.at(load.id);
        leads_[writer] = std::max(leads_[writer], leads_[member] + *ahead);
        lowest[writer] = std::min(lowest[writer], leads_[member] + *ahead);
      }
    }
    return true;
  }

  // Whether a member loads an argument at a point that a later member may have stored already. The
  // runtime would notice, and would send the result through the workspace.
  bool OverwritesTooEarly() const {
    std::set<BufferId> overwritten;
    for (auto member = std::ssize(members_) - 1; member >= 0; --member) {
      const Kernel& kernel = *members_[member];
      for (const Instruction& load : kernel.instructions) {
        if (load.kind != InstructionKind::kLoad || !overwritten.contains(load.id)) continue;
        if (!(LevelsAhead(kernel, plan_, load, sweep()) >= -leads_[member])) return true;
      }
      for (const Store& store : kernel.stores) {
        const Buffer& buffer = plan_.buffers(store.buffer);
        if (buffer.kind() == Buffer::RESULT) overwritten.insert(buffer.parameter());
      }
    }
    return false;
  }

  bool ChooseRegions() {
    std::set<RegionId> parts;
    for (const auto& [buffer, member] : writers_) {
      if (IsStored(buffer)) parts.insert(plan_.buffers(buffer).region());
    }
    if (parts.empty() || parts.size() > kMostPartsOfARegion) return false;
    joined_.region = Union(parts);
    if (sweep() == nullptr) return true;
    for (int member = 0; member < members_.size(); ++member) {
      parts.insert(Earlier(members_[member]->region, leads_[member]));
    }
    joined_.sweep_region = Union(parts);
    return true;
  }

  RegionId Union(const std::set<RegionId>& parts) {
    if (parts.size() == 1) return *parts.begin();
    Region region;
    region.set_kind(Region::UNION);
    region.mutable_operands()->Add(parts.begin(), parts.end());
    return regions_.Add(std::move(region));
  }

  RegionId Earlier(RegionId from, int64_t levels) {
    if (levels == 0) return from;
    Region region;
    region.set_kind(Region::SHIFT);
    region.add_operands(from);
    region.set_dimension(sweep()->dimension);
    region.set_source_dimension(sweep()->dimension);
    region.set_offset(-levels * sweep()->step());
    return regions_.Add(std::move(region));
  }

  Value Bound(v1::Node::Kind side, RegionId region, DimensionId dimension) {
    return builder_.Formula(formulas_.Add(BoundOfRegion(side, region, dimension)),
                            ScalarType::kI64);
  }

  // Returns the coordinate of the level at which `member` is working, plus `offset`.
  Value Level(int member, int64_t offset = 0) {
    return builder_.Offset(builder_.Coordinate(sweep()->dimension),
                           offset + leads_[member] * sweep()->step());
  }

  Value Zero(Value like) { return builder_.Constant(Scalar::FromBits(builder_.TypeOf(like), 0)); }

  // Returns what `value` was `levels` levels ago.
  Value Delayed(Value value, int64_t levels) {
    for (; levels > 0; --levels) {
      const auto [entry, is_new] = delayed_.try_emplace(value);
      if (is_new) {
        entry->second = builder_.Carry(static_cast<int>(sweep()->updates.size()), Zero(value));
        joined_.sweep->updates.push_back(value);
      }
      value = entry->second;
    }
    return value;
  }

  void AddMember(int member) {
    const Kernel& kernel = *members_[member];
    const auto first_carry = static_cast<int>(sweep() != nullptr ? sweep()->updates.size() : 0);
    if (kernel.sweep) joined_.sweep->updates.resize(first_carry + kernel.sweep->updates.size());

    std::vector<Value> copies;
    for (Value value = 0; value < kernel.instructions.size(); ++value) {
      const Instruction& instruction = kernel.instructions[value];
      const std::optional<int64_t> offset =
          sweep() != nullptr ? OffsetAlong(kernel, value, sweep()->dimension) : std::nullopt;
      if (offset) {
        copies.push_back(Level(member, *offset));
      } else if (IsForwarded(instruction)) {
        const int64_t wanted = leads_[member] + *LevelsAhead(kernel, plan_, instruction, sweep());
        copies.push_back(
            Delayed(values_.at(instruction.id), leads_[writers_.at(instruction.id)] - wanted));
      } else if (instruction.kind == InstructionKind::kCarry) {
        copies.push_back(
            CarryOfScan(member, first_carry + instruction.id, copies[instruction.operands[0]]));
      } else {
        copies.push_back(builder_.Copy(instruction, copies));
      }
    }

    for (int i = 0; kernel.sweep && i < kernel.sweep->updates.size(); ++i) {
      joined_.sweep->updates[first_carry + i] = copies[kernel.sweep->updates[i]];
    }
    for (const Store& store : kernel.stores) values_[store.buffer] = copies[store.value];
  }

  // The sweep may start before the member's scan does, so the carry is set again at that level.
  Value CarryOfScan(int member, int index, Value initial) {
    const Value carry = builder_.Carry(index, initial);
    const RegionId region = members_[member]->sweep_region;
    if (region == joined_.sweep_region) return carry;
    const Value is_first =
        sweep()->backward
            ? builder_.Apply(kEqual,
                             {Level(member, 1), Bound(v1::Node::STOP, region, sweep()->dimension)})
            : builder_.Apply(kEqual,
                             {Level(member), Bound(v1::Node::START, region, sweep()->dimension)});
    return builder_.Select(is_first, initial, carry);
  }

  void AddStore(BufferId id, Value value) {
    const RegionId region = plan_.buffers(id).region();
    Store store = {.buffer = id, .value = value};
    for (const DimensionId dimension : plan_.buffers(id).dimensions()) {
      const Value at = builder_.Coordinate(dimension);
      store.coordinates.push_back(at);
      const bool is_swept = sweep() != nullptr && dimension == sweep()->dimension;
      if (region == (is_swept ? joined_.sweep_region : joined_.region)) continue;
      const Value inside = builder_.Apply(
          kAnd, {builder_.Apply(kGreaterEqual, {at, Bound(v1::Node::START, region, dimension)}),
                 builder_.Apply(kLess, {at, Bound(v1::Node::STOP, region, dimension)})});
      store.guard = store.guard == kNone ? inside : builder_.Apply(kAnd, {store.guard, inside});
    }
    // This select tells later passes that the value is needed only where it is stored.
    if (store.guard != kNone) store.value = builder_.Select(store.guard, value, Zero(value));
    joined_.stores.push_back(std::move(store));
  }

  const absl::Span<const Kernel* const> members_;
  const std::set<BufferId>& kept_;
  const v1::Plan& plan_;
  Interner<v1::Plan::Formula> formulas_;
  Interner<Region> regions_;
  // For each member, how many levels it runs ahead of the joined kernel's own point.
  std::vector<int64_t> leads_;
  // For each buffer that a member stores, that member and its value in the joined kernel.
  std::map<BufferId, int> writers_;
  std::map<BufferId, Value> values_;
  // Maps a value to the carry that holds it one level later.
  std::map<Value, Value> delayed_;
  KernelBuilder builder_;
  Kernel joined_;
};

}  // namespace

std::optional<Kernel> JoinKernels(absl::Span<const Kernel* const> members,
                                  const std::set<BufferId>& kept, v1::Plan& plan) {
  return Joiner(members, kept, plan).Run();
}

}  // namespace stencild::compiler
