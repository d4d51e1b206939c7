#include "server/jobs/buffers/buffer_view.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/status.h"
#include "proto/conversions.h"

namespace stencild::server {
namespace {

// Far beyond any memory, and small enough for the sum of all buffers not to overflow.
constexpr int64_t kMaxBytes = int64_t{1} << 47;

}  // namespace

absl::StatusOr<int64_t> MeasureBuffer(const v1::Buffer& buffer) {
  if (buffer.type() == v1::ScalarType{}) return Invalid("the buffer has no type");
  ASSIGN_OR_RETURN(const ScalarType type, FromProto(buffer.type()));
  if (buffer.axes_size() > kMaxRank) return Invalid("a buffer has at most ", kMaxRank, " axes");
  // An empty axis counts as one element here, so that no stride overflows either.
  int64_t bytes = SizeOf(type);
  bool empty = false;
  for (const v1::Buffer::Axis& axis : buffer.axes()) {
    const std::string& name = axis.name();
    if (name.size() > kMaxNameBytes)
      return Invalid("an axis' name exceeds ", kMaxNameBytes, " bytes");
    if (name.empty() != buffer.axes(0).name().empty()) return Invalid("name all axes, or none");
    if (!name.empty() && std::ranges::count(buffer.axes(), name, &v1::Buffer::Axis::name) > 1) {
      return Invalid("two axes are called '", name, "'");
    }
    if (axis.size() < 0) return Invalid("the axis '", name, "' has a negative size");
    if (axis.start() <= -kMaxBytes || axis.start() >= kMaxBytes) {
      return Invalid("the start of the axis '", name, "' is out of range");
    }
    if (axis.size() > kMaxBytes / bytes) return Invalid("the buffer would exceed 128 TiB");
    bytes *= std::max<int64_t>(axis.size(), 1);
    empty = empty || axis.size() == 0;
  }
  return empty ? 0 : bytes;
}

bool HaveSameShape(const v1::Buffer& a, const v1::Buffer& b) {
  const auto same = [](const v1::Buffer::Axis& x, const v1::Buffer::Axis& y) {
    return x.name() == y.name() && x.start() == y.start() && x.size() == y.size();
  };
  return a.type() == b.type() && std::ranges::equal(a.axes(), b.axes(), same);
}

Array ViewOf(const v1::Buffer& buffer, void* data) {
  Array array = {.data = data, .type = static_cast<ScalarType>(buffer.type())};
  array.axes.resize(buffer.axes_size());
  int64_t stride = 1;
  for (int i = buffer.axes_size() - 1; i >= 0; --i) {
    const v1::Buffer::Axis& axis = buffer.axes(i);
    array.axes[i] = {axis.name(), axis.start(), axis.size(), stride};
    stride *= axis.size();
  }
  return array;
}

absl::StatusOr<BufferPart> PartOf(const Array& whole, const v1::BufferView& view) {
  const auto rank = static_cast<int>(whole.axes.size());
  if (view.corner_size() != rank)
    return Invalid("the view's corner must have ", rank, " positions");
  if (view.axes_size() > kMaxRank) return Invalid("a view has at most ", kMaxRank, " axes");
  BufferPart part = {.array = {.data = whole.data, .type = whole.type}};
  std::vector<std::optional<int64_t>> extents(rank);
  for (const v1::BufferView::Axis& axis : view.axes()) {
    if (axis.size() < 0) return Invalid("an axis of the view has a negative size");
    part.array.axes.push_back({.start = axis.start(), .size = axis.size()});
    if (!axis.has_source()) continue;
    if (axis.source() < 0 || axis.source() >= rank || extents[axis.source()]) {
      return Invalid("the axes of a view must run along different axes of its buffer");
    }
    extents[axis.source()] = axis.size();
    part.array.axes.back().stride = whole.axes[axis.source()].stride;
  }
  for (int i = 0; i < rank; ++i) {
    const Axis& held = whole.axes[i];
    if (view.corner(i) < 0 || view.corner(i) > held.size - extents[i].value_or(1)) {
      return Invalid("the view reaches beyond axis ", i, " of its buffer, which has ", held.size,
                     " points");
    }
    part.offset += view.corner(i) * held.stride * SizeOf(whole.type);
  }
  return part;
}

}  // namespace stencild::server
