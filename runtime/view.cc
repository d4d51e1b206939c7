#include "runtime/view.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <numeric>

namespace stencild::runtime {
namespace {

// Returns the address that the point with all indices zero would have. The arithmetic may wrap
// around, as that of addresses does.
uint64_t Origin(const Array& array) {
  uint64_t address = reinterpret_cast<uintptr_t>(array.data);
  for (const Axis& axis : array.axes) {
    address -= static_cast<uint64_t>(axis.start) * axis.stride * SizeOf(array.type);
  }
  return address;
}

// Returns whether all points of the smallest box around both arrays have different addresses.
bool IsOneToOne(const Array& a, const Array& b) {
  absl::InlinedVector<Axis, 4> axes = a.axes;
  for (int i = 0; i < axes.size(); ++i) {
    axes[i].size = Hull(a.axes[i].interval(), b.axes[i].interval()).size();
    axes[i].stride = std::abs(axes[i].stride);
  }
  std::ranges::sort(axes, {}, &Axis::stride);
  double reach = 0;
  for (const Axis& axis : axes) {
    if (axis.size > 1 && static_cast<double>(axis.stride) <= reach) return false;
    reach += static_cast<double>(axis.size - 1) * static_cast<double>(axis.stride);
  }
  return true;
}

template <typename T>
void CopyAxes(const T* from, T* to, const Array& source, const Array& target,
              absl::Span<const int> order) {
  if (order.empty()) {
    std::memcpy(to, from, sizeof(T));
    return;
  }
  const Axis& in = source.axes[order[0]];
  const Axis& out = target.axes[order[0]];
  if (order.size() == 1 && in.stride == 1 && out.stride == 1) {
    std::memcpy(to, from, in.size * sizeof(T));
    return;
  }
  for (int64_t i = 0; i < in.size; ++i) {
    CopyAxes(from + i * in.stride, to + i * out.stride, source, target, order.subspan(1));
  }
}

}  // namespace

Interval Bytes(const Array& array) {
  const int size = SizeOf(array.type);
  const auto first = static_cast<int64_t>(reinterpret_cast<intptr_t>(array.data));
  Interval bytes{first, first + size};
  for (const Axis& axis : array.axes) {
    (axis.stride < 0 ? bytes.start : bytes.stop) += (axis.size - 1) * axis.stride * size;
  }
  return bytes;
}

std::vector<Overlapping> GroupOverlapping(absl::Span<const Argument> arguments) {
  std::vector<std::pair<Interval, ParameterId>> spans;
  for (ParameterId id = 0; id < arguments.size(); ++id) {
    const auto* array = std::get_if<Array>(&arguments[id]);
    if (array != nullptr && !array->empty()) spans.emplace_back(Bytes(*array), id);
  }
  std::ranges::sort(spans, {}, [](const auto& span) { return span.first.start; });
  std::vector<Overlapping> groups;
  for (const auto& [bytes, id] : spans) {
    if (groups.empty() || groups.back().bytes.stop <= bytes.start) groups.push_back({bytes});
    groups.back().bytes = Hull(groups.back().bytes, bytes);
    groups.back().arrays.push_back(id);
  }
  return groups;
}

absl::InlinedVector<int, kMaxRank> AxesByStride(const Array& array) {
  absl::InlinedVector<int, kMaxRank> order(array.axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int i) { return -std::abs(array.axes[i].stride); });
  return order;
}

void Narrow(Array& array, int axis, Interval interval) {
  Axis& along = array.axes[axis];
  const Interval kept = Intersection(along.interval(), interval);
  if (!kept.empty() && !array.empty()) {
    const int64_t offset = (kept.start - along.start) * along.stride;
    array.data = static_cast<char*>(array.data) + offset * SizeOf(array.type);
  }
  along.start = kept.start;
  along.size = kept.size();
}

Array Clip(const Array& array, const v1::Plan::Buffer& buffer, const Box& box) {
  Array part = array;
  for (int i = 0; i < part.axes.size(); ++i) Narrow(part, i, box[buffer.dimensions(i)]);
  return part;
}

bool IsSameMapping(const Array& a, const Array& b) {
  return SizeOf(a.type) == SizeOf(b.type) && Origin(a) == Origin(b) &&
         std::ranges::equal(a.axes, b.axes, {}, &Axis::stride, &Axis::stride) && IsOneToOne(a, b);
}

bool MayOverlap(const Array& a, const Array& b, bool same_dimensions) {
  if (a.empty() || b.empty() || Intersection(Bytes(a), Bytes(b)).empty()) return false;
  if (!same_dimensions || !IsSameMapping(a, b)) return true;
  return std::ranges::equal(a.axes, b.axes, [](const Axis& x, const Axis& y) {
    return !Intersection(x.interval(), y.interval()).empty();
  });
}

void Copy(const Array& from, const Array& to) {
  if (from.empty()) return;
  const auto order = AxesByStride(to);
  VisitType(from.type, [&]<typename T>(T) {
    CopyAxes(static_cast<const T*>(from.data), static_cast<T*>(to.data), from, to, order);
  });
}

}  // namespace stencild::runtime
