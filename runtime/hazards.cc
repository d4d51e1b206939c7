#include "runtime/hazards.h"

#include <algorithm>
#include <ranges>

#include "runtime/view.h"

namespace stencild::runtime {
namespace {

// The memory of one read or one result.
struct Access {
  int buffer;
  Array memory;
};

}  // namespace

std::vector<int> ResultsToStage(const v1::Plan& plan, const v1::Plan::Step& step,
                                absl::Span<const Argument> arguments,
                                absl::Span<const Region> regions) {
  const auto add = [&](std::vector<Access>& list, int id, int region) {
    const v1::Plan::Buffer& buffer = plan.buffers(id);
    if (!regions[region].hull) return;
    list.push_back(
        {id, Clip(std::get<Array>(arguments[buffer.parameter()]), buffer, *regions[region].hull)});
  };
  std::vector<Access> reads;
  std::vector<Access> writes;
  for (const v1::Plan::Read& read : step.reads()) add(reads, read.parameter(), read.region());
  for (const int id : step.results()) add(writes, id, plan.buffers(id).region());

  const auto same_dimensions = [&](const Access& a, const Access& b) {
    return std::ranges::equal(plan.buffers(a.buffer).dimensions(),
                              plan.buffers(b.buffer).dimensions());
  };
  const auto meet = [&](const Access& a, const Access& b) {
    return &a != &b && MayOverlap(a.memory, b.memory, same_dimensions(a, b));
  };
  const auto has = [](const auto& ids, int id) { return std::ranges::count(ids, id) != 0; };
  // A kernel loads a point before it stores that point, so it may update a buffer pointwise.
  const auto disturbs = [&](const Access& write, const Access& read) {
    for (const v1::Plan::Kernel& kernel : std::views::reverse(step.kernels())) {
      const bool writes_here = has(kernel.stores(), write.buffer);
      const bool in_place =
          writes_here && same_dimensions(write, read) && IsSameMapping(write.memory, read.memory);
      if (has(kernel.other_loads(), read.buffer)) return true;
      if (has(kernel.pointwise_loads(), read.buffer) && !in_place) return true;
      if (writes_here) break;
    }
    return false;
  };

  std::vector<int> staged;
  for (const Access& write : writes) {
    if (std::ranges::any_of(writes, [&](const Access& other) { return meet(write, other); }) ||
        std::ranges::any_of(reads, [&](const Access& read) {
          return meet(write, read) && disturbs(write, read);
        })) {
      staged.push_back(write.buffer);
    }
  }
  return staged;
}

}  // namespace stencild::runtime
