#include "base/values/step_values.h"

#include <cmath>

#include "base/status.h"
#include "base/values/arithmetic.h"

namespace stencild {

absl::StatusOr<Scalar> FirstStepNumber(const Parameter& parameter, int64_t first, int64_t steps) {
  if (parameter.kind != ParameterKind::kScalar || parameter.type == ScalarType::kBool) {
    return Invalid("only a scalar that is a number can count the steps");
  }
  const auto fits = [&](int64_t n) {
    if (!IsFloat(parameter.type)) {
      return ToIndex(Cast(n, parameter.type)) == n && (n >= 0 || IsSignedInteger(parameter.type));
    }
    const int64_t most_exact = int64_t{1} << (parameter.type == ScalarType::kF32 ? 24 : 53);
    return -most_exact <= n && n <= most_exact;
  };
  int64_t last = 0;
  if (__builtin_add_overflow(first, steps - 1, &last) || !fits(first) || !fits(last)) {
    return Invalid(Name(parameter.type), " cannot count ", steps, " steps from ", first);
  }
  return Cast(first, parameter.type);
}

bool IsFinite(Scalar value) { return std::isfinite(ToDouble(value)); }

std::string DescribeNotFinite(absl::string_view name, int64_t step) {
  return absl::StrCat("the series '", name, "' is not finite after step ", step);
}

}  // namespace stencild
