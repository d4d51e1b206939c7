#ifndef STENCILD_RUNTIME_FORMULAS_H_
#define STENCILD_RUNTIME_FORMULAS_H_

#include <vector>

#include "absl/types/span.h"
#include "stencild/base/array.h"
#include "stencild/base/signature.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

// Returns the value of each of the plan's formulas. A formula is a scalar that depends only on the
// arguments, such as the bound of a domain. The bounds of regions are left zero, for
// Launch::region_bounds to fill in. Requires: `arguments` come from Bind().
std::vector<Scalar> EvaluateFormulas(const v1::Plan& plan, absl::Span<const Argument> arguments);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_FORMULAS_H_
