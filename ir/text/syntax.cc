#include "ir/text/syntax.h"

namespace stencild::ir {

absl::string_view ReductionName(Operator op) {
  if (op == Operator::kAdd) return "sum_over";
  return op == Operator::kMinimum ? "min_over" : "max_over";
}

std::optional<ParameterId> DefaultMask(const Signature& signature, DimensionId local) {
  std::optional<ParameterId> only = kNone;
  for (ParameterId id = 0; id < signature.parameters.size(); ++id) {
    const Parameter& table = signature.parameters[id];
    if (table.kind != ParameterKind::kTable || table.slots() != local) continue;
    if (table.name == signature.dimensions[local].name) return id;
    only = only == kNone ? std::optional(id) : std::nullopt;
  }
  return only;
}

std::string FormatNumber(Scalar value) {
  std::string text = value.ToString();
  if (IsFloat(value.type()) && text.find_first_not_of("-0123456789") == std::string::npos) {
    text += ".0";
  }
  return text;
}

}  // namespace stencild::ir
