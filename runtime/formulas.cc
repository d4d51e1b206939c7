#include "runtime/formulas.h"

#include <algorithm>

#include "base/values/arithmetic.h"

namespace stencild::runtime {

std::vector<Scalar> EvaluateFormulas(const v1::Plan& plan, absl::Span<const Argument> arguments) {
  std::vector<Scalar> values;
  values.reserve(plan.formulas_size());
  for (const v1::Plan::Formula& formula : plan.formulas()) {
    const auto type = static_cast<ScalarType>(formula.type());
    if (formula.kind() == v1::Node::CONSTANT) {
      values.push_back(Scalar::FromBits(type, formula.bits()));
    } else if (formula.kind() == v1::Node::PARAMETER) {
      values.push_back(std::get<Scalar>(arguments[formula.parameter()]));
    } else if (formula.kind() == v1::Node::APPLY) {
      absl::InlinedVector<Scalar, 3> operands;
      for (const int operand : formula.operands()) operands.push_back(values[operand]);
      values.push_back(Evaluate(static_cast<Operator>(formula.op()), operands, type));
    } else if (formula.has_region()) {
      values.emplace_back(int64_t{0});
    } else {
      const auto& dimensions = plan.buffers(formula.parameter()).dimensions();
      const auto place = std::ranges::find(dimensions, formula.dimension()) - dimensions.begin();
      const Axis& axis = std::get<Array>(arguments[formula.parameter()]).axes[place];
      values.emplace_back(formula.kind() == v1::Node::START ? axis.start : axis.stop());
    }
  }
  return values;
}

}  // namespace stencild::runtime
