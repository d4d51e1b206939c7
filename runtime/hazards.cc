#include "runtime/hazards.h"

#include <algorithm>
#include <ranges>

#include "absl/container/flat_hash_set.h"
#include "runtime/view.h"

namespace stencild::runtime {
namespace {

// The memory of one read or one result.
struct Access {
  int buffer;
  Array memory;
};

// The memory that some statements read and write.
class Accesses {
 public:
  Accesses(const v1::Plan& plan, absl::Span<const v1::Plan::Statement* const> statements,
           absl::Span<const Argument> arguments, absl::Span<const Region> regions)
      : plan_(plan) {
    const auto add = [&](std::vector<Access>& list, int id, int region) {
      const v1::Plan::Buffer& buffer = plan.buffers(id);
      if (!regions[region].hull) return;
      const auto& array = std::get<Array>(arguments[buffer.parameter()]);
      list.push_back({id, Clip(array, buffer, *regions[region].hull)});
    };
    for (const v1::Plan::Statement* statement : statements) {
      for (const v1::Plan::Read& read : statement->reads())
        add(reads_, read.parameter(), read.region());
      for (const int id : statement->results()) add(writes_, id, plan.buffers(id).region());
    }
  }

  const std::vector<Access>& reads() const { return reads_; }
  const std::vector<Access>& writes() const { return writes_; }

  bool Meet(const Access& a, const Access& b) const {
    return &a != &b && MayOverlap(a.memory, b.memory, SameDimensions(a, b));
  }

  // Returns whether each point has the same address in both accesses.
  bool Coincide(const Access& a, const Access& b) const {
    return SameDimensions(a, b) && IsSameMapping(a.memory, b.memory);
  }

 private:
  bool SameDimensions(const Access& a, const Access& b) const {
    return std::ranges::equal(plan_.buffers(a.buffer).dimensions(),
                              plan_.buffers(b.buffer).dimensions());
  }

  const v1::Plan& plan_;
  std::vector<Access> reads_;
  std::vector<Access> writes_;
};

}  // namespace

std::vector<int> ResultsToBuffer(const v1::Plan& plan, const v1::Plan::Statement& statement,
                                 absl::Span<const Argument> arguments,
                                 absl::Span<const Region> regions) {
  const Accesses accesses(plan, {&statement}, arguments, regions);
  const auto has = [](const auto& ids, int id) { return std::ranges::count(ids, id) != 0; };
  // A kernel loads a point before it stores that point, so it may update a buffer pointwise.
  const auto disturbs = [&](const Access& write, const Access& read) {
    for (const v1::Plan::Kernel& kernel : std::views::reverse(statement.kernels())) {
      const bool writes_here = has(kernel.stores(), write.buffer);
      const bool in_place = writes_here && accesses.Coincide(write, read);
      if (has(kernel.other_loads(), read.buffer)) return true;
      if (has(kernel.pointwise_loads(), read.buffer) && !in_place) return true;
      if (writes_here) break;
    }
    return false;
  };

  std::vector<int> buffered;
  for (const Access& write : accesses.writes()) {
    if (std::ranges::any_of(accesses.writes(),
                            [&](const Access& other) { return accesses.Meet(write, other); }) ||
        std::ranges::any_of(accesses.reads(), [&](const Access& read) {
          return accesses.Meet(write, read) && disturbs(write, read);
        })) {
      buffered.push_back(write.buffer);
    }
  }
  return buffered;
}

bool TilesAreIndependent(const v1::Plan& plan,
                         absl::Span<const v1::Plan::Statement* const> statements,
                         absl::Span<const v1::Plan::Kernel* const> kernels,
                         absl::Span<const Argument> arguments, absl::Span<const Region> regions) {
  absl::flat_hash_set<int> used;
  absl::flat_hash_set<int> far;
  for (const v1::Plan::Kernel* kernel : kernels) {
    for (const auto* ids :
         {&kernel->stores(), &kernel->pointwise_loads(), &kernel->other_loads()}) {
      used.insert(ids->begin(), ids->end());
    }
    far.insert(kernel->far_loads().begin(), kernel->far_loads().end());
  }
  const Accesses accesses(plan, statements, arguments, regions);
  return std::ranges::none_of(accesses.writes(), [&](const Access& write) {
    const auto clashes = [&](const Access& other) {
      return used.contains(other.buffer) && accesses.Meet(write, other) &&
             (far.contains(other.buffer) || !accesses.Coincide(write, other));
    };
    return used.contains(write.buffer) && (std::ranges::any_of(accesses.writes(), clashes) ||
                                           std::ranges::any_of(accesses.reads(), clashes));
  });
}

}  // namespace stencild::runtime
