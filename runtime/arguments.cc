#include "runtime/arguments.h"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/values/period.h"

namespace stencild::runtime {
namespace {

// This limit is far beyond any real array, and small enough that no offset can overflow.
constexpr int64_t kMaxIndex = int64_t{1} << 48;

std::string DimensionNames(const Signature& signature, const Parameter& parameter) {
  return absl::StrJoin(parameter.dimensions, ", ", [&](std::string* out, DimensionId id) {
    *out += signature.dimensions[id].name;
  });
}

absl::Status OrderAxes(const Signature& signature, const Parameter& parameter, Array& array) {
  if (array.axes.size() != parameter.dimensions.size()) {
    return Invalid("must have the dimensions [", DimensionNames(signature, parameter),
                   "], but the array has ", array.axes.size());
  }
  if (std::ranges::all_of(array.axes, [](const Axis& axis) { return axis.name.empty(); })) {
    return absl::OkStatus();
  }
  for (int i = 0; i < array.axes.size(); ++i) {
    const absl::string_view name = signature.dimensions[parameter.dimensions[i]].name;
    auto* found = std::ranges::find(array.axes.begin() + i, array.axes.end(), name, &Axis::name);
    if (found == array.axes.end()) {
      return Invalid("must have the dimensions [", DimensionNames(signature, parameter),
                     "], but the array has no axis called ", name);
    }
    std::swap(array.axes[i], *found);
  }
  return absl::OkStatus();
}

absl::Status CheckArray(const Signature& signature, const Parameter& parameter, Array& array) {
  RETURN_IF_ERROR(OrderAxes(signature, parameter, array));
  for (const Axis& axis : array.axes) {
    const auto is_small = [](int64_t n) { return -kMaxIndex < n && n < kMaxIndex; };
    int64_t span = 0;
    if (axis.size < 0 || !is_small(axis.size) || !is_small(axis.start) ||
        __builtin_mul_overflow(std::max<int64_t>(axis.size - 1, 0), axis.stride, &span) ||
        !is_small(span)) {
      return Invalid("has an axis whose start, size or stride is out of range");
    }
  }
  if (!array.empty() && array.data == nullptr) return Invalid("has no data");
  if (!array.empty() && reinterpret_cast<uintptr_t>(array.data) % SizeOf(array.type) != 0) {
    return Invalid("is not aligned to the size of its elements");
  }
  if (parameter.kind == ParameterKind::kTable) {
    const Dimension& slots = signature.dimensions[parameter.slots()];
    if (array.axes[1].interval() != Interval{0, slots.size}) {
      return Invalid("must have the slots [0, ", slots.size, ") along ", slots.name, ", not [",
                     array.axes[1].start, ", ", array.axes[1].stop(), ")");
    }
  }
  return absl::OkStatus();
}

absl::Status Check(const Signature& signature, const Parameter& parameter, Argument& argument) {
  auto* array = std::get_if<Array>(&argument);
  if ((array == nullptr) != (parameter.kind == ParameterKind::kScalar)) {
    return Invalid(array == nullptr ? "must be an array, not a number"
                                    : "must be a number, not an array");
  }
  const ScalarType type = array != nullptr ? array->type : std::get<Scalar>(argument).type();
  if (type != parameter.type)
    return Invalid("must be ", Name(parameter.type), ", not ", Name(type));
  return array != nullptr ? CheckArray(signature, parameter, *array) : absl::OkStatus();
}

absl::Status CheckWritable(const Array& array) {
  if (!array.writable) return Invalid("is written, but the array is read-only");
  const auto repeats = [](const Axis& axis) { return axis.stride == 0 && axis.size > 1; };
  if (!array.empty() && std::ranges::any_of(array.axes, repeats)) {
    return Invalid("is written, but the array is a broadcast view whose points share memory");
  }
  return absl::OkStatus();
}

absl::Status CheckPeriods(const Signature& signature, absl::Span<const Argument> arguments,
                          ParameterId id) {
  const auto range = [&](ParameterId field, DimensionId dimension) {
    return RangeAlong(signature.parameters[field], std::get<Array>(arguments[field]), dimension);
  };
  for (const DimensionId dimension : signature.parameters[id].dimensions) {
    if (!signature.dimensions[dimension].periodic) continue;
    const ParameterId first = FirstFieldAlong(signature, dimension);
    const Interval period = range(first, dimension);
    if (const Interval held = range(id, dimension); held != period) {
      return Invalid("holds [", held.start, ", ", held.stop, ") along the periodic dimension ",
                     signature.dimensions[dimension].name, ", but '",
                     signature.parameters[first].name, "' holds [", period.start, ", ", period.stop,
                     ")\n  every field must hold exactly one period, without a halo");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::vector<Argument>> Bind(const Signature& signature,
                                           absl::Span<const ParameterId> outputs,
                                           absl::Span<const Argument> arguments) {
  const std::vector<Parameter>& parameters = signature.parameters;
  if (arguments.size() < parameters.size()) {
    return Invalid("the argument '", parameters[arguments.size()].name, "' is missing");
  }
  if (arguments.size() > parameters.size()) {
    return Invalid("the program takes ", parameters.size(), " arguments, not ", arguments.size());
  }
  std::vector<Argument> bound(arguments.begin(), arguments.end());
  const auto about = [&](ParameterId id, const absl::Status& status) {
    return status.ok() ? status : Invalid("'", parameters[id].name, "' ", status.message());
  };
  for (ParameterId id = 0; id < bound.size(); ++id) {
    RETURN_IF_ERROR(about(id, Check(signature, parameters[id], bound[id])));
    RETURN_IF_ERROR(about(id, CheckPeriods(signature, bound, id)));
  }
  for (const ParameterId id : outputs) {
    RETURN_IF_ERROR(about(id, CheckWritable(std::get<Array>(bound[id]))));
  }
  return bound;
}

}  // namespace stencild::runtime
