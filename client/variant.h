#ifndef STENCILD_CLIENT_VARIANT_H_
#define STENCILD_CLIENT_VARIANT_H_

#include "absl/status/statusor.h"
#include "stencild/base/signature.h"
#include "stencild/client/stencil.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild {

// The part of a variant that `options` decide whatever the device and the arrays are.
v1::Variant CodeOptions(const CompileOptions& options);

// All that `options` ask the daemon for. Without a target, it is the one that suits this machine.
absl::StatusOr<v1::Variant> ToVariant(const CompileOptions& options, const Signature& signature);

}  // namespace stencild

#endif  // STENCILD_CLIENT_VARIANT_H_
