#include "stencild/base/signature.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/status.h"
#include "base/text.h"
#include "base/values/arithmetic.h"

namespace stencild {
namespace {

template <typename Named>
int Find(const std::vector<Named>& items, absl::string_view name) {
  const auto found = std::ranges::find(items, name, &Named::name);
  return found == items.end() ? kNone : static_cast<int>(found - items.begin());
}

template <typename Named>
absl::Status CheckNewName(const std::vector<Named>& items, absl::string_view name,
                          absl::string_view noun, int limit) {
  if (items.size() >= limit) return Invalid("a program may have at most ", limit, " ", noun, "s");
  if (name.empty() || name.size() > kMaxNameBytes) {
    return Invalid("the name of a ", noun, " must have 1 to ", kMaxNameBytes, " bytes");
  }
  if (std::ranges::any_of(name, [](char c) { return absl::ascii_iscntrl(c) || c == '`'; })) {
    return Invalid("the name of a ", noun, " must hold no control character and no backtick");
  }
  if (!IsUtf8(name)) return Invalid("the name of a ", noun, " must be UTF-8");
  if (Find(items, name) != kNone) return Invalid("the ", noun, " '", name, "' is declared twice");
  return absl::OkStatus();
}

absl::Status CheckTable(const Signature& signature, const Parameter& table) {
  const auto is_local = [&](DimensionId id) {
    return signature.dimensions[id].kind == DimensionKind::kLocal;
  };
  if (!IsInteger(table.type)) return Invalid("a table holds integers, not ", Name(table.type));
  if (table.dimensions.size() != 2 || is_local(table.rows()) || !is_local(table.slots())) {
    return Invalid("a table has two dimensions: that of its rows, then a local one");
  }
  if (const Dimension& slots = signature.dimensions[table.slots()]; slots.size == 0) {
    return Invalid("its local dimension '", slots.name, "' needs a size");
  }
  if (!signature.HasDimension(table.target) || is_local(table.target)) {
    return Invalid("a table must point into a horizontal or vertical dimension");
  }
  if (signature.dimensions[table.rows()].periodic || signature.dimensions[table.target].periodic) {
    return Invalid("a table cannot run along a periodic dimension, or point into one");
  }
  if (table.skip_value && ToIndex(Cast(*table.skip_value, table.type)) != *table.skip_value) {
    return Invalid("the skip value ", *table.skip_value, " does not fit ", Name(table.type));
  }
  return absl::OkStatus();
}

absl::Status CheckParameter(const Signature& signature, const Parameter& parameter) {
  if (parameter.dimensions.size() > kMaxRank) {
    return Invalid("a field may have at most ", kMaxRank, " dimensions");
  }
  for (const DimensionId id : parameter.dimensions) {
    if (!signature.HasDimension(id)) return Invalid("there is no dimension ", id);
    if (std::ranges::count(parameter.dimensions, id) > 1) {
      return Invalid("it has the dimension '", signature.dimensions[id].name, "' twice");
    }
  }
  if (parameter.kind == ParameterKind::kTable) return CheckTable(signature, parameter);
  if (parameter.target != kNone || parameter.skip_value) {
    return Invalid("only a table has a target or a skip value");
  }
  if (parameter.kind == ParameterKind::kScalar && !parameter.dimensions.empty()) {
    return Invalid("a scalar has no dimensions");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Signature::Add(Dimension dimension) {
  RETURN_IF_ERROR(CheckNewName(dimensions, dimension.name, "dimension", kMaxDimensions));
  if (dimension.kind != DimensionKind::kLocal && dimension.size != 0) {
    return Invalid("dimension '", dimension.name, "': only a local dimension has a size");
  }
  if (dimension.periodic && dimension.kind != DimensionKind::kHorizontal) {
    return Invalid("dimension '", dimension.name, "': only a horizontal dimension can be periodic");
  }
  if (dimension.size < 0 || dimension.size > kMaxNeighbours) {
    return Invalid("dimension '", dimension.name, "': a local dimension may have at most ",
                   kMaxNeighbours, " slots");
  }
  dimensions.push_back(std::move(dimension));
  return absl::OkStatus();
}

absl::Status Signature::Add(Parameter parameter) {
  RETURN_IF_ERROR(CheckNewName(parameters, parameter.name, "parameter", kMaxParameters));
  if (const absl::Status status = CheckParameter(*this, parameter); !status.ok()) {
    return Annotate(status, absl::StrCat("parameter '", parameter.name, "'"));
  }
  parameters.push_back(std::move(parameter));
  return absl::OkStatus();
}

DimensionId Signature::FindDimension(absl::string_view name) const {
  return Find(dimensions, name);
}

ParameterId Signature::FindParameter(absl::string_view name) const {
  return Find(parameters, name);
}

}  // namespace stencild
