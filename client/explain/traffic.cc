#include "client/explain/traffic.h"

#include <algorithm>
#include <map>
#include <optional>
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

// The part of a buffer that some kernels touch.
struct Extent {
  // The dimensions along which one of them touches more than one index.
  DimensionSet dimensions;
  Ranges hull;

  // Returns what lies outside `written`, or all of this if that is no single range. A bound that is
  // known only at run time is taken to cover everything.
  std::optional<Extent> Without(const Extent& written) const {
    std::vector<DimensionId> longer = dimensions.ids();
    std::erase_if(longer, [&](DimensionId d) {
      return written.hull[d].size() > kUnbounded / 2 || written.hull[d].Contains(hull[d]);
    });
    if (longer.empty()) return std::nullopt;
    if (longer.size() > 1) return *this;
    const DimensionId d = longer[0];
    Extent rest = *this;
    rest.hull[d] = HullWithout(hull[d], written.hull[d]);
    if (rest.hull[d].size() == 1) rest.dimensions = dimensions - DimensionSet().With(d);
    return rest;
  }

  void Add(const Extent& other) {
    dimensions = dimensions | other.dimensions;
    Widen(hull, other.hull);
  }
};

// The slots of a local dimension all count, because they often share their cache lines.
Extent ExtentOf(int id, const KernelSummary& kernel, const Signature& signature,
                const v1::Plan& plan) {
  Extent extent = {.hull = kernel.touched.at(id)};
  for (const DimensionId d : plan.buffers(id).dimensions()) {
    if (extent.hull[d].size() != 1 || signature.dimensions[d].size != 0) {
      extent.dimensions = extent.dimensions.With(d);
    }
  }
  return extent;
}

// Adds one transfer of `buffer` over `extent` to `traffic`. The sizes of local dimensions are
// multiplied into the bytes. The other dimensions form the key, with the horizontal ones first.
void Count(const Buffer& buffer, const Extent& extent, const Signature& signature,
           Traffic& traffic) {
  std::vector<DimensionId> ids = extent.dimensions.ids();
  std::ranges::sort(ids, {},
                    [&](DimensionId id) { return std::pair(signature.dimensions[id].kind, id); });
  int64_t bytes = SizeOf(static_cast<ScalarType>(buffer.type()));
  Names names;
  Sizes most;
  for (const DimensionId id : ids) {
    const Dimension& dimension = signature.dimensions[id];
    if (dimension.size == 0) {
      names.push_back(dimension.name);
      most[dimension.name] = extent.hull[id].size();
    } else {
      bytes = std::min(bytes * dimension.size, kMostBytesOfAPoint);
    }
  }
  traffic.per_point[names] += bytes;
  traffic.transfers.push_back({bytes, std::move(most)});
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
  std::map<int, Extent> read;
  std::map<int, Extent> written;
  // The part of `written` that a load can see. A load sees no result of its own statement.
  std::map<int, Extent> visible;
  int statement = kNone;
  for (const KernelSummary& kernel : kernels) {
    if (std::exchange(statement, kernel.statement) != kernel.statement) visible = written;
    for (const int id : kernel.loads) {
      std::optional<Extent> extent = ExtentOf(id, kernel, signature, plan);
      if (visible.contains(id)) extent = extent->Without(visible[id]);
      if (extent) read[id].Add(*extent);
    }
    for (const int id : kernel.entry->stores()) {
      const Buffer& buffer = plan.buffers(id);
      const bool is_result = buffer.kind() == Buffer::RESULT;
      Extent& extent = written[is_result ? buffer.parameter() : id];
      extent.Add(ExtentOf(id, kernel, signature, plan));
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
  for (auto [bytes, extents] : traffic.transfers) {
    for (const auto& [name, most] : extents) {
      if (const auto found = sizes.find(name); found != sizes.end()) {
        overflows |= __builtin_mul_overflow(bytes, std::min(found->second, most), &bytes);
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
