// The rules for the values that steer a run of many steps. They are defined here so that a job and
// a local run apply them alike.

#ifndef STENCILD_BASE_VALUES_STEP_VALUES_H_
#define STENCILD_BASE_VALUES_STEP_VALUES_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "stencild/base/signature.h"

namespace stencild {

// Checks that `parameter` can count `steps` steps from `first`, and returns its first value.
absl::StatusOr<Scalar> FirstStepNumber(const Parameter& parameter, int64_t first, int64_t steps);

bool IsFinite(Scalar value);

// Says that the series `name` has stopped being finite.
std::string DescribeNotFinite(absl::string_view name, int64_t step);

}  // namespace stencild

#endif  // STENCILD_BASE_VALUES_STEP_VALUES_H_
