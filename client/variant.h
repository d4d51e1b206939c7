#ifndef STENCILD_CLIENT_VARIANT_H_
#define STENCILD_CLIENT_VARIANT_H_

#include "absl/status/statusor.h"
#include "stencild/base/signature.h"
#include "stencild/client/stencil.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild {

// Returns the fields of a variant that depend on neither the device nor the arrays.
v1::Variant CodeOptions(const CompileOptions& options);

// Returns the whole variant that `options` ask for. If they name no target, it has the one that
// suits this host.
absl::StatusOr<v1::Variant> ToVariant(const CompileOptions& options, const Signature& signature);

}  // namespace stencild

#endif  // STENCILD_CLIENT_VARIANT_H_
