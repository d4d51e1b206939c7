#include "runtime/gpu/parameters.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "runtime/view.h"

namespace stencild::runtime {
namespace {

using Entry = v1::Plan::Grid::Parameter;

// An axis of one element may have any stride, even where the kernel takes it to be one.
int64_t StrideOf(const Extent& extent) { return extent.size == 1 ? 1 : extent.stride; }

// Returns by how many elements a buffer's lowest address precedes its first element. That is zero
// unless a stride is negative.
int64_t Lead(const Geometry& geometry) {
  int64_t lead = 0;
  for (const Extent& extent : geometry) {
    if (extent.stride < 0) lead -= (extent.size - 1) * extent.stride;
  }
  return lead;
}

// Returns the offset of the point with all indices zero. The arithmetic wraps around, as that of
// the kernels does.
uint64_t Origin(const Geometry& geometry) {
  uint64_t origin = Lead(geometry);
  for (const Extent& extent : geometry) {
    origin -= static_cast<uint64_t>(extent.start) * StrideOf(extent);
  }
  return origin;
}

int64_t TilesAlong(int loop, const v1::Plan::Grid& grid, absl::Span<const Interval> ranges) {
  return (ranges[loop].size() + grid.tile(loop) - 1) / grid.tile(loop);
}

uint64_t ValueOf(const Entry& entry, const v1::Plan& plan, const v1::Plan::Grid& grid,
                 const GpuCall& call) {
  const int id = entry.id();
  switch (entry.kind()) {
    case Entry::ADDRESS:
      return reinterpret_cast<uintptr_t>(call.addresses[id]) -
             Lead(call.geometry[id]) * SizeOf(static_cast<ScalarType>(plan.buffers(id).type()));
    case Entry::ORIGIN:
      return Origin(call.geometry[id]);
    case Entry::LAST:
      return SpanOf(call.geometry[id]) - 1;
    case Entry::STRIDE:
      return StrideOf(call.geometry[id][entry.axis()]);
    case Entry::FORMULA:
      return call.formulas[id].bits();
    case Entry::START:
      return call.ranges[id].start;
    case Entry::SIZE:
      return call.ranges[id].size();
    case Entry::TILES:
      return TilesAlong(id, grid, call.ranges);
    case Entry::FIRST_GROUP:
      return call.first_group;
    case Entry::ALL_TILES:
      return CountTiles(grid, call.ranges);
    case Entry::GROUPS:
      return call.groups;
    default:
      return reinterpret_cast<uintptr_t>(call.partials);
  }
}

}  // namespace

int64_t SpanOf(const Geometry& geometry) {
  int64_t span = 1;
  for (const Extent& extent : geometry) span += (extent.size - 1) * std::abs(extent.stride);
  return span;
}

int64_t CountTiles(const v1::Plan::Grid& grid, absl::Span<const Interval> ranges) {
  int64_t tiles = 1;
  for (int loop = 0; loop < grid.tile_size(); ++loop) tiles *= TilesAlong(loop, grid, ranges);
  return tiles;
}

int CountWords(const v1::Plan::Grid& grid) {
  const Entry& last = *grid.parameters().rbegin();
  return (last.offset() + last.size() + 7) / 8;
}

std::vector<uint64_t> PackParameters(const v1::Plan& plan, const v1::Plan::Grid& grid,
                                     const GpuCall& call) {
  std::vector<uint64_t> words(CountWords(grid));
  for (const Entry& entry : grid.parameters()) {
    const uint64_t value = ValueOf(entry, plan, grid, call);
    std::memcpy(reinterpret_cast<char*>(words.data()) + entry.offset(), &value, entry.size());
  }
  return words;
}

gpu::CopyParameters CopyParametersOf(const Array& from, const Array& to) {
  gpu::CopyParameters copy{.from = static_cast<const char*>(from.data),
                           .to = static_cast<char*>(to.data),
                           .element_bytes = SizeOf(to.type),
                           .elements = 1,
                           .rank = std::ssize(to.axes)};
  const auto outermost_first = AxesByStride(to);
  for (int i = 0; i < copy.rank; ++i) {
    const int axis = outermost_first[copy.rank - 1 - i];
    copy.sizes[i] = to.axes[axis].size;
    copy.from_strides[i] = from.axes[axis].stride * copy.element_bytes;
    copy.to_strides[i] = to.axes[axis].stride * copy.element_bytes;
    copy.elements *= copy.sizes[i];
  }
  return copy;
}

}  // namespace stencild::runtime
