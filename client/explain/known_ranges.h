// Evaluates a launch plan's regions as far as that is possible without the arguments of a call.

#ifndef STENCILD_CLIENT_EXPLAIN_KNOWN_RANGES_H_
#define STENCILD_CLIENT_EXPLAIN_KNOWN_RANGES_H_

#include <vector>

#include "stencild/base/interval.h"
#include "stencild/base/signature.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::explain {

// An interval for each dimension. A bound that is known only at run time is left unbounded.
using Ranges = std::vector<Interval>;

// Returns, for each region of `plan`, ranges that cover it in every call.
std::vector<Ranges> KnownRanges(const v1::Plan& plan, const Signature& signature);

// Returns the smallest interval that covers what lies in `whole` and not in `hole`.
Interval HullWithout(Interval whole, Interval hole);

// Extends `hull` to cover `more`. Ranges with an empty interval, or with none, cover nothing.
void Widen(Ranges& hull, const Ranges& more);

}  // namespace stencild::explain

#endif  // STENCILD_CLIENT_EXPLAIN_KNOWN_RANGES_H_
