#include "runtime/launch.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "base/status.h"
#include "base/values/access_error.h"
#include "runtime/hazards.h"
#include "runtime/view.h"
#include "runtime/workspace_layout.h"

namespace stencild::runtime {
namespace {

using Buffer = v1::Plan::Buffer;

constexpr int64_t kMaxBufferBytes = int64_t{1} << 42;

Geometry GeometryOf(const Array& array) {
  Geometry geometry;
  for (int i = 0; i < array.axes.size(); ++i) {
    geometry[i] = {array.axes[i].start, array.axes[i].size, array.axes[i].stride};
  }
  return geometry;
}

// Returns an array of the buffer's type and of that geometry, without an address.
Array ArrayWith(const Buffer& buffer, const Geometry& geometry) {
  Array array{.type = static_cast<ScalarType>(buffer.type())};
  for (int i = 0; i < buffer.dimensions_size(); ++i) {
    array.axes.push_back({"", geometry[i].start, geometry[i].size, geometry[i].stride});
  }
  return array;
}

// A vector that lies across two cache lines is slower to store. A short row is not worth padding.
int64_t WithWholeLines(int64_t elements, ScalarType type) {
  const int64_t line = kCacheLine / SizeOf(type);
  return elements < 4 * line ? elements : (elements + line - 1) / line * line;
}

// Returns an array, without an address, for the points of `buffer` in `box`. It is dense, except
// that `pads_rows` makes each row start a cache line.
absl::StatusOr<Array> ShapeOf(const Buffer& buffer, const Box& box, bool pads_rows) {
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
    if (pads_rows && axis == innermost_first[0]) stride = WithWholeLines(stride, array.type);
  }
  return array;
}

class LaunchBuilder {
 public:
  LaunchBuilder(const v1::Plan& plan, const Signature& signature,
                absl::Span<const Argument> arguments, absl::Span<const Region> regions, int threads)
      : plan_(plan),
        signature_(signature),
        arguments_(arguments),
        regions_(regions),
        threads_(threads) {}

  absl::StatusOr<Launch> Run() && {
    for (const v1::Plan::Statement& statement : plan_.statements())
      RETURN_IF_ERROR(CheckAccesses(statement));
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
    FindRegionBounds();
    ListKernels();
    int first = 0;
    for (const v1::Plan::ColumnGroup& group : plan_.column_groups()) {
      RETURN_IF_ERROR(AddColumnGroup(first, first + group.kernels(), CutsOf(group, first)));
      first += group.kernels();
    }
    if (plan_.column_groups().empty()) RETURN_IF_ERROR(AddColumnGroup(0, std::ssize(kernels_), {}));
    launch_.workspace_bytes = workspace_.size();
    return std::move(launch_);
  }

 private:
  const Array& ArrayOf(ParameterId id) const { return std::get<Array>(arguments_[id]); }

  absl::Status CheckAccesses(const v1::Plan::Statement& statement) const {
    for (const int id : statement.results()) {
      const Buffer& result = plan_.buffers(id);
      RETURN_IF_ERROR(
          CheckAccess(result.parameter(), result.region(), result.node(), WriteOutside));
    }
    for (const v1::Plan::Read& read : statement.reads()) {
      RETURN_IF_ERROR(CheckAccess(read.parameter(), read.region(), read.node(), ReadOutside));
    }
    return absl::OkStatus();
  }

  // Fails if a point that is certain to be accessed lies outside the array. The region of a result
  // is one box, and all of it is certain.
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

  Interval RangeOf(int region, DimensionId dimension) const {
    const std::optional<Box>& hull = regions_[region].hull;
    return hull ? (*hull)[dimension] : Interval{0, 0};
  }

  void FindRegionBounds() {
    for (int id = 0; id < plan_.formulas_size(); ++id) {
      const v1::Plan::Formula& formula = plan_.formulas(id);
      if (!formula.has_region()) continue;
      const Interval range = RangeOf(formula.region(), formula.dimension());
      launch_.region_bounds.emplace_back(
          id, formula.kind() == v1::Node::START ? range.start : range.stop);
    }
  }

  // Numbers the kernels, and finds how long each buffer in the workspace lives.
  void ListKernels() {
    lives_.resize(plan_.buffers_size());
    for (const v1::Plan::Statement& statement : plan_.statements()) {
      for (const v1::Plan::Kernel& kernel : statement.kernels()) {
        const auto index = static_cast<int>(kernels_.size());
        for (const int id : kernel.stores()) lives_[id] = {index, index + 1};
        for (const int id : kernel.pointwise_loads()) lives_[id].stop = index + 1;
        for (const int id : kernel.other_loads()) lives_[id].stop = index + 1;
        kernels_.push_back(&kernel);
        statements_.push_back(&statement);
      }
      for (const int id : ResultsToBuffer(plan_, statement, arguments_, regions_)) {
        buffered_.insert(id);
        lives_[id].stop = std::ssize(kernels_);
      }
    }
  }

  Cuts CutsOf(const v1::Plan::ColumnGroup& group, int first) const {
    const Interval members = {first, first + group.kernels()};
    const auto kernels = absl::MakeSpan(kernels_).subspan(first, group.kernels());
    std::vector<const v1::Plan::Statement*> statements(statements_.begin() + first,
                                                       statements_.begin() + members.stop);
    statements.erase(std::unique(statements.begin(), statements.end()), statements.end());

    Cuts cuts = CutIntoTiles(group, kernels, regions_, threads_);
    if (cuts.empty() || !TilesAreIndependent(plan_, statements, kernels, arguments_, regions_))
      return {};
    // A buffered result is copied either tile by tile or all at once, so its life must not cross
    // the boundary of the column group.
    for (const v1::Plan::Statement* statement : statements) {
      for (const int id : statement->results()) {
        const bool is_cut_off =
            !members.Contains(lives_[id]) && !Intersection(members, lives_[id]).empty();
        if (buffered_.contains(id) && is_cut_off) return {};
      }
    }
    return cuts;
  }

  absl::Status AddColumnGroup(int first, int64_t end, Cuts cuts) {
    Launch::ColumnGroup& group = launch_.column_groups.emplace_back();
    group.cuts = std::move(cuts);
    tile_ = {};
    for (int index = first; index < end; ++index) {
      if (index == first || statements_[index] != statements_[index - 1])
        group.statements.emplace_back();
      RETURN_IF_ERROR(AddKernel(index, group));
      if (index + 1 == statements_.size() || statements_[index] != statements_[index + 1]) {
        AddCopies(*statements_[index], group.statements.back());
      }
      tile_.ReleaseUpTo(index + 1);
      // With tiles, nothing is released inside a column group, because the next tile starts again
      // at its first kernel.
      if (group.cuts.empty() || index + 1 == end) workspace_.ReleaseUpTo(index + 1);
    }
    launch_.tile_bytes = std::max(launch_.tile_bytes, tile_.size());
    return absl::OkStatus();
  }

  absl::Status AddKernel(int index, Launch::ColumnGroup& group) {
    const v1::Plan::Kernel& kernel = *kernels_[index];
    if (!regions_[kernel.region()].hull) return absl::OkStatus();
    const auto swept = [&](DimensionId id) { return RangeOf(kernel.sweep_region(), id); };
    for (const Box& box : BoxesToVisit(kernel, regions_)) {
      Launch::Kernel& added = group.statements.back().kernels.emplace_back();
      added.index = index;
      added.entry = &kernel;
      for (const DimensionId dimension : kernel.loops()) {
        added.ranges.push_back(kernel.reduces() ? swept(dimension) : box[dimension]);
      }
      if (kernel.has_sweep()) added.ranges.push_back(swept(kernel.sweep()));
    }
    for (const int id : kernel.stores()) {
      if (!regions_[plan_.buffers(id).region()].hull) continue;
      if (plan_.buffers(id).kind() == Buffer::TEMPORARY || buffered_.contains(id)) {
        RETURN_IF_ERROR(MoveToWorkspace(id, kernel, group));
      }
    }
    return absl::OkStatus();
  }

  void AddCopies(const v1::Plan::Statement& statement, Launch::Statement& added) const {
    for (const int id : statement.results()) {
      if (!buffered_.contains(id)) continue;
      const Buffer& result = plan_.buffers(id);
      added.copies.push_back(
          {id, ArrayWith(result, launch_.geometry[id]),
           Clip(ArrayOf(result.parameter()), result, *regions_[result.region()].hull)});
    }
  }

  // Requires: the buffer's region is not empty, and `writer` stores it.
  absl::Status MoveToWorkspace(int id, const v1::Plan::Kernel& writer, Launch::ColumnGroup& group) {
    const Buffer& buffer = plan_.buffers(id);
    const bool in_tile = !group.cuts.empty() && (buffer.in_tile() || buffered_.contains(id));
    Box box = *regions_[buffer.region()].hull;
    for (int i = 0; in_tile && i < group.cuts.size(); ++i) {
      const Cut& cut = group.cuts[i];
      box[cut.dimension] = {-writer.halo_before(i), cut.size + writer.halo_after(i)};
    }
    ASSIGN_OR_RETURN(const Array array, ShapeOf(buffer, box, in_tile));
    int64_t elements = 1;
    for (const Axis& axis : array.axes) elements = std::max(elements, axis.size * axis.stride);
    const int64_t bytes = elements * SizeOf(array.type);
    launch_.geometry[id] = GeometryOf(array);
    launch_.places[id] = {};
    if (in_tile) {
      group.in_tile.emplace_back(id, tile_.Take(bytes, lives_[id].stop));
    } else {
      launch_.places[id].workspace_offset = workspace_.Take(bytes, lives_[id].stop);
    }
    return absl::OkStatus();
  }

  const v1::Plan& plan_;
  const Signature& signature_;
  absl::Span<const Argument> arguments_;
  absl::Span<const Region> regions_;
  const int threads_;
  // These two are indexed by kernel.
  std::vector<const v1::Plan::Kernel*> kernels_;
  std::vector<const v1::Plan::Statement*> statements_;
  // For each temporary and each buffered result, the range of kernels during which it holds values.
  std::vector<Interval> lives_;
  absl::flat_hash_set<int> buffered_;
  WorkspaceLayout workspace_;
  WorkspaceLayout tile_;
  Launch launch_;
};

}  // namespace

absl::StatusOr<Launch> PrepareLaunch(const v1::Plan& plan, const Signature& signature,
                                     absl::Span<const Argument> arguments,
                                     absl::Span<const Region> regions, int threads) {
  return LaunchBuilder(plan, signature, arguments, regions, threads).Run();
}

std::vector<char*> Addresses(const Launch& launch, absl::Span<const Argument> arguments,
                             void* spare) {
  std::vector<char*> addresses;
  addresses.reserve(launch.places.size());
  for (const auto& [argument, offset] : launch.places) {
    void* address = argument == kNone ? spare : std::get<Array>(arguments[argument]).data;
    addresses.push_back(static_cast<char*>(address));
  }
  return addresses;
}

void PlaceInWorkspace(const Launch& launch, char* workspace, absl::Span<char*> addresses) {
  for (size_t id = 0; id < addresses.size(); ++id) {
    if (const auto& offset = launch.places[id].workspace_offset)
      addresses[id] = workspace + *offset;
  }
}

}  // namespace stencild::runtime
