#include "proto/conversions.h"

#include <utility>

#include "base/status.h"

namespace stencild {
namespace {

static_assert(static_cast<int>(ScalarType::kF64) == v1::ScalarType_MAX);
static_assert(static_cast<int>(kLastOperator) == v1::Operator_MAX);

absl::StatusOr<Parameter> FromProto(const v1::Parameter& message) {
  if (message.kind() < v1::Parameter::SCALAR || message.kind() > v1::Parameter::Kind_MAX) {
    return Invalid("its kind is missing or unknown");
  }
  Parameter parameter{.name = message.name(),
                      .kind = static_cast<ParameterKind>(message.kind()),
                      .dimensions = {message.dimensions().begin(), message.dimensions().end()}};
  ASSIGN_OR_RETURN(parameter.type, stencild::FromProto(message.type()));
  if (message.has_target()) parameter.target = message.target();
  if (message.has_skip_value()) parameter.skip_value = message.skip_value();
  return parameter;
}

}  // namespace

v1::Signature ToProto(const Signature& signature) {
  v1::Signature message;
  for (const Dimension& dimension : signature.dimensions) {
    v1::Dimension& entry = *message.add_dimensions();
    entry.set_name(dimension.name);
    entry.set_kind(dimension.periodic ? v1::Dimension::PERIODIC
                                      : static_cast<v1::Dimension::Kind>(dimension.kind));
    entry.set_size(dimension.size);
  }
  for (const Parameter& parameter : signature.parameters) {
    v1::Parameter& entry = *message.add_parameters();
    entry.set_name(parameter.name);
    entry.set_kind(static_cast<v1::Parameter::Kind>(parameter.kind));
    entry.set_type(ToProto(parameter.type));
    entry.mutable_dimensions()->Add(parameter.dimensions.begin(), parameter.dimensions.end());
    if (parameter.target != kNone) entry.set_target(parameter.target);
    if (parameter.skip_value) entry.set_skip_value(*parameter.skip_value);
  }
  return message;
}

absl::StatusOr<ScalarType> FromProto(v1::ScalarType type) {
  if (type < v1::SCALAR_TYPE_BOOL || type > v1::ScalarType_MAX) {
    return Invalid("its type is missing or unknown");
  }
  return static_cast<ScalarType>(type);
}

absl::StatusOr<Operator> FromProto(v1::Operator op) {
  if (op < v1::OPERATOR_ADD || op > v1::Operator_MAX) {
    return Invalid("its operator is missing or unknown");
  }
  return static_cast<Operator>(op);
}

absl::StatusOr<Signature> FromProto(const v1::Signature& message) {
  Signature signature;
  for (const v1::Dimension& entry : message.dimensions()) {
    if (entry.kind() < v1::Dimension::HORIZONTAL || entry.kind() > v1::Dimension::Kind_MAX) {
      return Invalid("dimension ", signature.dimensions.size(), ": its kind is missing or unknown");
    }
    const bool periodic = entry.kind() == v1::Dimension::PERIODIC;
    const auto kind =
        periodic ? DimensionKind::kHorizontal : static_cast<DimensionKind>(entry.kind());
    RETURN_IF_ERROR(signature.Add(Dimension{entry.name(), kind, entry.size(), periodic}));
  }
  for (const v1::Parameter& entry : message.parameters()) {
    absl::StatusOr<Parameter> parameter = FromProto(entry);
    if (!parameter.ok()) {
      return Annotate(parameter.status(), absl::StrCat("parameter ", signature.parameters.size()));
    }
    RETURN_IF_ERROR(signature.Add(*std::move(parameter)));
  }
  return signature;
}

}  // namespace stencild
