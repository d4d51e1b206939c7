// Detects options that a client of a later version has put in a variant.

#ifndef STENCILD_BACKENDS_UNKNOWN_FIELDS_H_
#define STENCILD_BACKENDS_UNKNOWN_FIELDS_H_

#include "stencild/v1/artifact.pb.h"

namespace stencild::backends {

// Returns whether `variant` was parsed from bytes with a field that this build's artifact.proto
// lacks. It looks at the variant's own fields, and not into any message that one of them holds.
bool HasUnknownFields(const v1::Variant& variant);

}  // namespace stencild::backends

#endif  // STENCILD_BACKENDS_UNKNOWN_FIELDS_H_
