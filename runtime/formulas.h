#ifndef STENCILD_RUNTIME_FORMULAS_H_
#define STENCILD_RUNTIME_FORMULAS_H_

#include <vector>

#include "absl/types/span.h"
#include "stencild/base/array.h"
#include "stencild/base/signature.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

// The value of each of the plan's formulas. Requires: `arguments` come from Bind().
std::vector<Scalar> EvaluateFormulas(const v1::Plan& plan, absl::Span<const Argument> arguments);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_FORMULAS_H_
