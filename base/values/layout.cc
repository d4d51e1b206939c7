#include "base/values/layout.h"

#include <ranges>
#include <utility>

namespace stencild {
namespace {

template <typename Ids>
DimensionId FirstOfKind(const Signature& signature, const Ids& ids, DimensionKind kind) {
  for (const DimensionId id : ids) {
    if (signature.dimensions[id].kind == kind) return id;
  }
  return kNone;
}

Layout VerticalLayout(const Signature& signature) {
  Layout layout;
  for (const Parameter& parameter : signature.parameters) {
    const auto last = [&](DimensionKind kind) {
      return FirstOfKind(signature, std::views::reverse(parameter.dimensions), kind);
    };
    DimensionId contiguous = last(DimensionKind::kVertical);
    if (contiguous == kNone && last(DimensionKind::kLocal) == kNone) {
      contiguous = last(DimensionKind::kHorizontal);
    }
    layout.push_back(contiguous);
  }
  return layout;
}

Layout HorizontalLayout(const Signature& signature) {
  Layout layout;
  for (const Parameter& parameter : signature.parameters) {
    const DimensionId id = FirstOfKind(signature, parameter.dimensions, DimensionKind::kHorizontal);
    layout.push_back(
        id != kNone ? id : FirstOfKind(signature, parameter.dimensions, DimensionKind::kVertical));
  }
  return layout;
}

}  // namespace

Layout DefaultLayout(const Signature& signature, Contiguous contiguous) {
  return contiguous == Contiguous::kVertical ? VerticalLayout(signature)
                                             : HorizontalLayout(signature);
}

double TotalBytes(absl::Span<const Argument> arguments) {
  double bytes = 0;
  for (const Argument& argument : arguments) {
    const auto* array = std::get_if<Array>(&argument);
    if (array == nullptr) continue;
    double size = SizeOf(array->type);
    for (const Axis& axis : array->axes) size *= static_cast<double>(axis.size);
    bytes += size;
  }
  return bytes;
}

Layout LayoutOf(const Signature& signature, absl::Span<const Argument> arguments) {
  // An axis of one element is contiguous whatever its stride, so several may qualify. Starting
  // from the usual layout keeps such arrays from getting a binary of their own.
  Layout layout = VerticalLayout(signature);
  for (ParameterId id = 0; id < layout.size(); ++id) {
    const auto* array = std::get_if<Array>(&arguments[id]);
    if (array == nullptr) continue;
    const DimensionId usual = std::exchange(layout[id], kNone);
    for (int axis = 0; axis < array->axes.size(); ++axis) {
      const DimensionId dimension = signature.parameters[id].dimensions[axis];
      const Axis& extent = array->axes[axis];
      if (signature.dimensions[dimension].kind == DimensionKind::kLocal) continue;
      if (extent.stride == 1 && extent.size > 1) {
        layout[id] = dimension;
      } else if (layout[id] == kNone && dimension == usual && IsContiguous(*array, extent)) {
        layout[id] = usual;
      }
    }
  }
  return layout;
}

}  // namespace stencild
