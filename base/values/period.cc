#include "base/values/period.h"

#include <algorithm>

namespace stencild {

ParameterId FirstFieldAlong(const Signature& signature, DimensionId dimension) {
  for (ParameterId id = 0; signature.HasParameter(id); ++id) {
    if (std::ranges::count(signature.parameters[id].dimensions, dimension) != 0) return id;
  }
  return kNone;
}

Interval RangeAlong(const Parameter& parameter, const Array& array, DimensionId dimension) {
  const auto axis = std::ranges::find(parameter.dimensions, dimension);
  return array.axes[axis - parameter.dimensions.begin()].interval();
}

int64_t Wrap(int64_t index, Interval period) {
  const int64_t length = std::max<int64_t>(period.size(), 1);
  // A computed index may be any integer, so the difference may wrap around.
  const auto distance = static_cast<int64_t>(static_cast<uint64_t>(index) - period.start);
  return period.start + (distance % length + length) % length;
}

std::array<Interval, 2> Wrap(Interval indices, Interval period) {
  constexpr Interval kNothing = {0, 0};
  period.stop = std::max(period.stop, period.start + 1);
  if (indices.size() >= period.size()) return {period, kNothing};
  const int64_t start = Wrap(indices.start, period);
  const int64_t stop = start + indices.size();
  if (stop <= period.stop) return {Interval{start, stop}, kNothing};
  return {Interval{start, period.stop}, Interval{period.start, stop - period.size()}};
}

}  // namespace stencild
