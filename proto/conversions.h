// Converts scalar types, operators and signatures to and from their protobuf forms.

#ifndef STENCILD_PROTO_CONVERSIONS_H_
#define STENCILD_PROTO_CONVERSIONS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "stencild/base/operator.h"
#include "stencild/base/scalar.h"
#include "stencild/base/signature.h"
#include "stencild/v1/ir.pb.h"

namespace stencild {

// The values that this build writes to Artifact.format_version and Variant.abi_version.
inline constexpr uint32_t kArtifactFormatVersion = 1;
inline constexpr uint32_t kAbiVersion = 6;

inline v1::ScalarType ToProto(ScalarType type) { return static_cast<v1::ScalarType>(type); }
inline v1::Operator ToProto(Operator op) { return static_cast<v1::Operator>(op); }
v1::Signature ToProto(const Signature& signature);

absl::StatusOr<ScalarType> FromProto(v1::ScalarType type);
absl::StatusOr<Operator> FromProto(v1::Operator op);
absl::StatusOr<Signature> FromProto(const v1::Signature& message);

}  // namespace stencild

#endif  // STENCILD_PROTO_CONVERSIONS_H_
