#include "stencild/client/buffer.h"

#include <algorithm>
#include <utility>

#include "runtime/platform.h"

namespace stencild {

std::vector<BufferAxis> InArrayOrder(const BufferSpec& buffer) {
  std::vector<BufferAxis> axes = buffer.axes;
  auto next = axes.begin();
  for (const std::string& name : buffer.array_order) {
    const auto found = std::ranges::find(next, axes.end(), name, &BufferAxis::name);
    if (found != axes.end()) std::iter_swap(next++, found);
  }
  return axes;
}

std::vector<BufferAxis> InFastestOrder(const Device& device, const Signature& signature,
                                       std::vector<BufferAxis> axes) {
  const auto place_on_cpu = [&](const BufferAxis& axis) {
    const DimensionId id = signature.FindDimension(axis.name);
    const DimensionKind kind =
        id == kNone ? DimensionKind::kHorizontal : signature.dimensions[id].kind;
    return std::pair(kind == DimensionKind::kVertical ? 2 : int{kind == DimensionKind::kLocal}, id);
  };
  std::ranges::sort(axes, {}, place_on_cpu);
  if (runtime::DefaultContiguous(device.backend) == Contiguous::kHorizontal)
    std::ranges::reverse(axes);
  return axes;
}

}  // namespace stencild
