#include "client/explain/traffic.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/status.h"

namespace stencild::explain {
namespace {

using Buffer = v1::Plan::Buffer;
using ir::DimensionSet;

// The bytes per point are capped, because eight local dimensions of the largest size would
// overflow.
constexpr int64_t kMostBytesOfAPoint = int64_t{1} << 40;

// Returns the dimensions of `buffer` along which `kernel` touches more than one index.
DimensionSet Extent(const Buffer& buffer, const KernelSummary& kernel) {
  DimensionSet extent;
  for (const DimensionId id : buffer.dimensions()) {
    if (kernel.ranges[id].size() != 1) extent = extent.With(id);
  }
  return extent;
}

// Adds one transfer of `buffer` over `extent` to `traffic`. The sizes of local dimensions are
// multiplied into the bytes. The other dimensions form the key, with the horizontal ones first.
void Count(const Buffer& buffer, DimensionSet extent, const Signature& signature,
           Traffic& traffic) {
  std::vector<DimensionId> ids = extent.ids();
  std::ranges::sort(ids, {},
                    [&](DimensionId id) { return std::pair(signature.dimensions[id].kind, id); });
  int64_t bytes = SizeOf(static_cast<ScalarType>(buffer.type()));
  Names names;
  for (const DimensionId id : ids) {
    const Dimension& dimension = signature.dimensions[id];
    if (dimension.size == 0) {
      names.push_back(dimension.name);
    } else {
      bytes = std::min(bytes * dimension.size, kMostBytesOfAPoint);
    }
  }
  traffic.per_point[names] += bytes;
}

}  // namespace

absl::Status CheckSizes(const Signature& signature, const Sizes& sizes) {
  Names open;
  for (const Dimension& dimension : signature.dimensions) {
    if (dimension.size == 0) open.push_back(dimension.name);
  }
  for (const auto& [name, size] : sizes) {
    if (std::ranges::count(open, name) == 0) {
      return Invalid("the program has no dimension '", name, "' that takes a size; it has ",
                     open.empty() ? "none" : absl::StrJoin(open, ", "));
    }
    if (size < 0) return Invalid("the size of ", name, " is negative");
  }
  return absl::OkStatus();
}

Traffic TrafficOf(absl::Span<const KernelSummary> kernels, const Signature& signature,
                  const v1::Plan& plan, Temporaries temporaries) {
  // The extents that are read and written, by buffer. A result counts towards the buffer of its
  // argument, which has the same index as the parameter.
  std::map<int, DimensionSet> read;
  std::map<int, DimensionSet> written;
  // The part of `written` that a load can see. A load sees no result of its own statement.
  std::map<int, DimensionSet> visible;
  int statement = kNone;
  for (const KernelSummary& kernel : kernels) {
    if (std::exchange(statement, kernel.statement) != kernel.statement) visible = written;
    for (const int id : kernel.loads) {
      const DimensionSet extent = Extent(plan.buffers(id), kernel);
      const auto earlier = visible.find(id);
      if (earlier != visible.end() && (extent - earlier->second).empty()) continue;
      read[id] = read[id] | extent;
    }
    for (const int id : kernel.entry->stores()) {
      const Buffer& buffer = plan.buffers(id);
      const bool is_result = buffer.kind() == Buffer::RESULT;
      DimensionSet& extent = written[is_result ? buffer.parameter() : id];
      extent = extent | Extent(buffer, kernel);
      if (!is_result) visible[id] = extent;
    }
  }

  Traffic traffic;
  for (const auto* direction : {&read, &written}) {
    for (const auto& [id, extent] : *direction) {
      const Buffer& buffer = plan.buffers(id);
      const bool is_free = temporaries == Temporaries::kFree || buffer.in_tile();
      if (buffer.kind() != Buffer::TEMPORARY || !is_free) Count(buffer, extent, signature, traffic);
    }
  }
  return traffic;
}

absl::Status ComputeTotal(const Sizes& sizes, Traffic& traffic) {
  if (sizes.empty()) return absl::OkStatus();
  std::set<std::string> missing;
  int64_t total = 0;
  bool overflows = false;
  for (auto [dimensions, bytes] : traffic.per_point) {
    for (const std::string& name : dimensions) {
      if (const auto found = sizes.find(name); found != sizes.end()) {
        overflows |= __builtin_mul_overflow(bytes, found->second, &bytes);
      } else {
        missing.insert(name);
      }
    }
    overflows |= __builtin_add_overflow(total, bytes, &total);
  }
  if (!missing.empty()) {
    return Invalid("the totals also need a size for ", absl::StrJoin(missing, ", "));
  }
  if (overflows) return Invalid("with these sizes, the program would move more than 2^63 bytes");
  traffic.total = total;
  return absl::OkStatus();
}

}  // namespace stencild::explain
