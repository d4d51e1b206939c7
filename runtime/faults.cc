#include "runtime/faults.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/abi/fault.h"
#include "base/values/access_error.h"
#include "base/values/arithmetic.h"
#include "base/values/period.h"

namespace stencild::runtime {
namespace {

// Returns the indices that a digit of a point's number counts.
Interval RangeOfDigit(const Signature& signature, absl::Span<const Argument> arguments,
                      DimensionId dimension) {
  std::optional<Interval> held;
  for (ParameterId id = 0; signature.HasParameter(id); ++id) {
    const Parameter& parameter = signature.parameters[id];
    if (std::ranges::count(parameter.dimensions, dimension) == 0) continue;
    const Interval own = RangeAlong(parameter, std::get<Array>(arguments[id]), dimension);
    held = held ? Interval{std::min(held->start, own.start), std::max(held->stop, own.stop)} : own;
  }
  const auto [start, stop] = held.value_or(Interval{0, fault::kAssumedSize});
  return {start - fault::kPointMargin, stop + fault::kPointMargin};
}

// Returns a text like " at I = 3, K = 0".
std::string DescribePoint(const Signature& signature, absl::Span<const Argument> arguments,
                          const v1::Plan::Fault& made, int64_t number) {
  std::vector<std::string> parts;
  int64_t room = fault::kLastPoint;
  for (const DimensionId dimension : std::views::reverse(made.dimensions())) {
    const Interval range = RangeOfDigit(signature, arguments, dimension);
    room /= range.size();
    if (room == 0) return ", at a point that is unknown because the arguments span too many";
    const int64_t index = range.start + number % range.size();
    number /= range.size();
    const char* relation = index == range.start ? " <= " : index == range.stop - 1 ? " >= " : " = ";
    parts.push_back(absl::StrCat(signature.dimensions[dimension].name, relation, index));
  }
  return parts.empty() ? "" : " at " + absl::StrJoin(parts.rbegin(), parts.rend(), ", ");
}

}  // namespace

ScalarType TypeOfFaultField(const v1::Plan& plan, const Signature& signature, int index) {
  return static_cast<ScalarType>(plan.buffers(std::ssize(signature.parameters) + index).type());
}

absl::Status ReportFaults(const v1::Plan& plan, const Signature& signature,
                          absl::Span<const Argument> arguments, absl::Span<const int64_t> fields) {
  for (int index = 0; index < fields.size(); ++index) {
    const ScalarType type = TypeOfFaultField(plan, signature, index);
    const int64_t code = ToIndex(Scalar::Load(type, &fields[index]));
    if (code <= 0) continue;
    if (type == ScalarType::kI32) return Blame(EndlessLoop(), plan.faults(code - 1).node());
    if (code >= fault::kBadRead) {
      const v1::Plan::Fault& read = plan.faults(code - fault::kBadRead);
      const auto error = read.missing_neighbour() ? UsedMissingNeighbour : UsedValueFromOutside;
      return Blame(error(signature, read.parameter()), read.node());
    }
    const v1::Plan::Fault& made = plan.faults(fault::kMostFaults - (code >> fault::kPlaceBits));
    const int64_t point = fault::kLastPoint - ((code >> 1) & fault::kLastPoint);
    return Blame(absl::OutOfRangeError(
                     absl::StrCat("'", Name(static_cast<Operator>(made.op())), "' made ",
                                  code % 2 == 1 ? "a NaN" : "an infinity", " from finite operands",
                                  DescribePoint(signature, arguments, made, point))),
                 made.node());
  }
  return absl::OkStatus();
}

}  // namespace stencild::runtime
