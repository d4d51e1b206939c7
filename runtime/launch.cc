#include "runtime/launch.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/access_error.h"
#include "base/status.h"
#include "runtime/hazards.h"
#include "runtime/view.h"

namespace stencild::runtime {
namespace {

using Buffer = v1::Plan::Buffer;

// A GPU's, which is twice a CPU's.
constexpr int64_t kCacheLine = 128;
constexpr int64_t kMaxBufferBytes = int64_t{1} << 42;

// Hands out the lowest gap that fits, so that temporaries reuse the memory of those that have died.
class Workspace {
 public:
  int64_t Take(int64_t bytes) {
    bytes = (bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
    int64_t offset = 0;
    for (const auto& [start, stop] : taken_) {
      if (offset + bytes <= start) break;
      offset = stop;
    }
    taken_[offset] = offset + bytes;
    size_ = std::max(size_, offset + bytes);
    return offset;
  }
  void Release(int64_t offset) { taken_.erase(offset); }
  void ReleaseAll() { taken_.clear(); }
  int64_t size() const { return size_; }

 private:
  std::map<int64_t, int64_t> taken_;
  int64_t size_ = 0;
};

Geometry GeometryOf(const Array& array) {
  Geometry geometry;
  for (int i = 0; i < array.axes.size(); ++i) {
    geometry[i] = {array.axes[i].start, array.axes[i].size, array.axes[i].stride};
  }
  return geometry;
}

// A dense array without an address, for the points of `buffer` in `box`.
absl::StatusOr<Array> DenseShape(const Buffer& buffer, const Box& box) {
  Array array{.type = static_cast<ScalarType>(buffer.type())};
  std::vector<int> innermost_first;
  for (const DimensionId dimension : buffer.dimensions()) {
    innermost_first.insert(innermost_first.begin(), static_cast<int>(array.axes.size()));
    array.axes.push_back({.start = box[dimension].start, .size = box[dimension].size()});
  }
  std::ranges::stable_partition(innermost_first, [&](int axis) {
    return buffer.has_contiguous() && buffer.dimensions(axis) == buffer.contiguous();
  });
  int64_t stride = 1;
  for (const int axis : innermost_first) {
    if (array.axes[axis].size > kMaxBufferBytes / SizeOf(array.type) / stride) {
      return absl::ResourceExhaustedError(
          "a temporary field would need more than 4 TiB; do a table's entries or a shift reach far "
          "beyond the fields?");
    }
    array.axes[axis].stride = stride;
    stride *= array.axes[axis].size;
  }
  return array;
}

class Planner {
 public:
  Planner(const v1::Plan& plan, const Signature& signature, absl::Span<const Argument> arguments,
          absl::Span<const Region> regions)
      : plan_(plan), signature_(signature), arguments_(arguments), regions_(regions) {}

  absl::StatusOr<Launch> Run() && {
    for (const v1::Plan::Step& step : plan_.steps()) RETURN_IF_ERROR(CheckAccesses(step));
    launch_.places.resize(plan_.buffers_size());
    launch_.geometry.resize(plan_.buffers_size());
    for (int id = 0; id < plan_.buffers_size(); ++id) {
      const Buffer& buffer = plan_.buffers(id);
      if (buffer.kind() == Buffer::TEMPORARY) continue;
      const auto* array = std::get_if<Array>(&arguments_[buffer.parameter()]);
      if (array == nullptr || array->empty()) continue;
      launch_.places[id].argument = buffer.parameter();
      launch_.geometry[id] = GeometryOf(*array);
    }
    for (const v1::Plan::Step& step : plan_.steps()) RETURN_IF_ERROR(PlanStep(step));
    launch_.workspace_bytes = workspace_.size();
    return std::move(launch_);
  }

 private:
  const Array& ArrayOf(ParameterId id) const { return std::get<Array>(arguments_[id]); }

  absl::Status CheckAccesses(const v1::Plan::Step& step) const {
    for (const int id : step.results()) {
      const Buffer& result = plan_.buffers(id);
      RETURN_IF_ERROR(
          CheckAccess(result.parameter(), result.region(), result.node(), WriteOutside));
    }
    for (const v1::Plan::Read& read : step.reads()) {
      RETURN_IF_ERROR(CheckAccess(read.parameter(), read.region(), read.node(), ReadOutside));
    }
    return absl::OkStatus();
  }

  // A result's region is one box, and all of it is certain.
  absl::Status CheckAccess(ParameterId parameter, int region, int node,
                           decltype(ReadOutside) error) const {
    const std::vector<Region::Certain>& certain = regions_[region].certain;
    for (int axis = 0; axis < ArrayOf(parameter).axes.size(); ++axis) {
      const DimensionId dimension = plan_.buffers(parameter).dimensions(axis);
      const Interval held = ArrayOf(parameter).axes[axis].interval();
      const auto outside = std::ranges::find_if(certain, [&](const Region::Certain& part) {
        return !held.Contains(part.box[dimension]);
      });
      if (outside == certain.end()) continue;
      Interval wanted = outside->box[dimension];
      for (const Region::Certain& part : certain) {
        if (part.node == outside->node) wanted = Hull(wanted, part.box[dimension]);
      }
      return Blame(error(signature_, parameter, dimension, wanted, held),
                   outside->node != kNone ? outside->node : node);
    }
    return absl::OkStatus();
  }

  absl::Status PlanStep(const v1::Plan::Step& step) {
    Launch::Step& planned = launch_.steps.emplace_back();
    for (const int id : ResultsToStage(plan_, step, arguments_, regions_)) {
      const Buffer& result = plan_.buffers(id);
      ASSIGN_OR_RETURN(Array staged, MoveToWorkspace(id));
      planned.copies.push_back(
          {id, std::move(staged),
           Clip(ArrayOf(result.parameter()), result, *regions_[result.region()].hull)});
    }

    // For each temporary, the last kernel that touches it.
    std::map<int, const v1::Plan::Kernel*> last_user;
    const auto for_each_temporary = [&](const v1::Plan::Kernel& kernel, const auto& visit) {
      for (const auto* ids : {&kernel.stores(), &kernel.pointwise_loads(), &kernel.other_loads()}) {
        for (const int id : *ids) {
          if (plan_.buffers(id).kind() == Buffer::TEMPORARY) visit(id);
        }
      }
    };
    for (const v1::Plan::Kernel& kernel : step.kernels()) {
      for_each_temporary(kernel, [&](int id) { last_user[id] = &kernel; });
    }
    for (const v1::Plan::Kernel& kernel : step.kernels()) {
      RETURN_IF_ERROR(PlanKernel(kernel, planned));
      for_each_temporary(kernel, [&](int id) {
        const std::optional<int64_t> offset = launch_.places[id].workspace_offset;
        if (last_user[id] == &kernel && offset) workspace_.Release(*offset);
      });
    }
    workspace_.ReleaseAll();
    return absl::OkStatus();
  }

  absl::Status PlanKernel(const v1::Plan::Kernel& kernel, Launch::Step& step) {
    const int index = kernels_seen_++;
    const std::optional<Box>& box = regions_[kernel.region()].hull;
    if (!box) return absl::OkStatus();
    Launch::Kernel& planned = step.kernels.emplace_back();
    planned.index = index;
    planned.parallel_loops = kernel.loops_size();
    planned.cost = kernel.cost();
    const auto swept = [&](DimensionId dimension) {
      const std::optional<Box>& hull = regions_[kernel.sweep_region()].hull;
      return hull ? (*hull)[dimension] : Interval{0, 0};
    };
    for (const DimensionId dimension : kernel.loops()) {
      planned.ranges.push_back(kernel.reduces() ? swept(dimension) : (*box)[dimension]);
    }
    if (kernel.has_sweep()) planned.ranges.push_back(swept(kernel.sweep()));
    for (const int id : kernel.stores()) {
      if (plan_.buffers(id).kind() == Buffer::TEMPORARY)
        RETURN_IF_ERROR(MoveToWorkspace(id).status());
    }
    return absl::OkStatus();
  }

  // Requires: the buffer's region is not empty.
  absl::StatusOr<Array> MoveToWorkspace(int id) {
    const Buffer& buffer = plan_.buffers(id);
    ASSIGN_OR_RETURN(Array array, DenseShape(buffer, *regions_[buffer.region()].hull));
    int64_t bytes = SizeOf(array.type);
    for (const Axis& axis : array.axes) bytes *= axis.size;
    launch_.places[id] = {.workspace_offset = workspace_.Take(bytes)};
    launch_.geometry[id] = GeometryOf(array);
    return array;
  }

  const v1::Plan& plan_;
  const Signature& signature_;
  absl::Span<const Argument> arguments_;
  absl::Span<const Region> regions_;
  Workspace workspace_;
  int kernels_seen_ = 0;
  Launch launch_;
};

}  // namespace

absl::StatusOr<Launch> PlanLaunch(const v1::Plan& plan, const Signature& signature,
                                  absl::Span<const Argument> arguments,
                                  absl::Span<const Region> regions) {
  return Planner(plan, signature, arguments, regions).Run();
}

std::vector<char*> Addresses(const Launch& launch, absl::Span<const Argument> arguments,
                             char* workspace, void* spare) {
  std::vector<char*> addresses;
  addresses.reserve(launch.places.size());
  for (const auto& [argument, offset] : launch.places) {
    void* address = spare;
    if (argument != kNone) address = std::get<Array>(arguments[argument]).data;
    if (offset) address = workspace + *offset;
    addresses.push_back(static_cast<char*>(address));
  }
  return addresses;
}

}  // namespace stencild::runtime
