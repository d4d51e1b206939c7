#include "client/replay/saved_array.h"

#include <algorithm>
#include <ranges>

#include "runtime/view.h"

namespace stencild {
namespace {

// Calls `use` with a view of `array` in the host's memory. On a GPU that is a copy of all the bytes
// that it spans, which go back afterwards if `writes` is set.
absl::Status WithHostView(const Array& array, const StreamOrder& order, bool writes,
                          absl::FunctionRef<void(const Array&)> use) {
  if (array.empty()) return absl::OkStatus();
  if (order.device == nullptr) {
    use(array);
    return absl::OkStatus();
  }
  const Interval span = runtime::Bytes(array);
  const int64_t offset = reinterpret_cast<intptr_t>(array.data) - span.start;
  char* const start = static_cast<char*>(array.data) - offset;
  std::vector<char> bytes(span.size());
  RETURN_IF_ERROR(order.Synchronize());
  RETURN_IF_ERROR(order.device->Download(bytes.data(), start, span.size(), order.stream));
  Array view = array;
  view.data = bytes.data() + offset;
  use(view);
  return writes ? order.device->Upload(start, bytes.data(), span.size(), order.stream)
                : absl::OkStatus();
}

}  // namespace

absl::StatusOr<SavedArray> SavedArray::Save(const Array& array, const StreamOrder& order) {
  SavedArray saved(array, order);
  int64_t bytes = SizeOf(array.type);
  for (Axis& axis : saved.array_.axes) {
    // The points of a broadcast axis share one element.
    if (axis.stride == 0) axis.size = std::min<int64_t>(axis.size, 1);
    bytes *= axis.size;
  }
  saved.elements_.resize(bytes);
  RETURN_IF_ERROR(WithHostView(saved.array_, order, false,
                               [&](const Array& view) { runtime::Copy(view, saved.Dense()); }));
  return saved;
}

absl::Status SavedArray::Restore() const {
  if (!array_.writable) return absl::OkStatus();
  return WithHostView(array_, order_, true,
                      [&](const Array& view) { runtime::Copy(Dense(), view); });
}

std::optional<std::vector<int64_t>> SavedArray::FirstDifference(const SavedArray& other) const {
  const auto differing = std::ranges::mismatch(elements_, other.elements_).in1;
  if (differing == elements_.end()) return std::nullopt;
  const int64_t element = (differing - elements_.begin()) / SizeOf(array_.type);
  std::vector<int64_t> indices;
  for (const Axis& axis : Dense().axes)
    indices.push_back(axis.start + element / axis.stride % axis.size);
  return indices;
}

Array SavedArray::Dense() const {
  Array dense = array_;
  dense.data = const_cast<char*>(elements_.data());
  int64_t stride = 1;
  const auto longest_first = runtime::AxesByStride(array_);
  for (const int axis : std::views::reverse(longest_first)) {
    dense.axes[axis].stride = stride;
    stride *= dense.axes[axis].size;
  }
  return dense;
}

}  // namespace stencild
