#include "client/cli/netcdf/stamp.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/sha256.h"
#include "base/status.h"
#include "client/cli/netcdf/define.h"
#include "client/cli/netcdf/elements.h"
#include "client/cli/netcdf/library.h"

namespace stencild::cli::netcdf {
namespace {

constexpr const char* kCoordinates = "stencilctl_coordinates";
constexpr const char* kDigest = "stencilctl_digest";
constexpr int kFormatVersion = 1;

void Append(const std::string& name, const Elements& elements, std::string& text) {
  absl::StrAppend(&text, name, "/", elements.type, "/", elements.count, "/",
                  Sha256(elements.bytes));
  for (const std::string& each : elements.strings) absl::StrAppend(&text, each.size(), "/", each);
}

absl::StatusOr<std::string> DigestOf(const Dataset& dataset) {
  ASSIGN_OR_RETURN(const std::set<std::string> coordinates, CopiedCoordinates(dataset));
  ASSIGN_OR_RETURN(std::vector<Variable> variables, dataset.Variables());
  ASSIGN_OR_RETURN(variables.emplace_back(), dataset.Globals());
  std::string text;
  for (const Variable& variable : variables) {
    std::optional<Elements> values;
    if (coordinates.contains(variable.name)) {
      ASSIGN_OR_RETURN(values, ReadElements(variable));
    }
    Append(variable.name, values.value_or(Elements()), text);
    ASSIGN_OR_RETURN(const Attributes attributes, ReadAttributes(variable));
    // This counts the attributes that ReadAttributes() leaves out.
    absl::StrAppend(&text, variable.attribute_count - std::ssize(attributes), "/");
    for (const auto& [name, elements] : attributes) {
      if (variable.id != NC_GLOBAL || name != kDigest) Append(name, elements, text);
    }
  }
  return absl::StrCat(kFormatVersion, ":", Sha256(text));
}

}  // namespace

absl::StatusOr<bool> IsUntouched(const Dataset& dataset) {
  ASSIGN_OR_RETURN(const Variable globals, dataset.Globals());
  int groups = 0;
  RETURN_IF_ERROR(Checked(Nc().inq_grps(dataset.id(), &groups, nullptr)));
  if (groups != 0 || globals.Text("source") != kSource) return false;
  if (globals.Has(kDigest)) {
    ASSIGN_OR_RETURN(const std::string digest, DigestOf(dataset));
    return globals.Text(kDigest) == digest;
  }
  ASSIGN_OR_RETURN(const std::vector<Variable> variables, dataset.Variables());
  return globals.attribute_count == 1 && std::ranges::all_of(variables, [](const Variable& each) {
           return each.attribute_count == (each.Has("dtype") ? 1 : 0);
         });
}

absl::StatusOr<std::set<std::string>> CopiedCoordinates(const Dataset& dataset) {
  ASSIGN_OR_RETURN(const Variable globals, dataset.Globals());
  return std::set<std::string>(absl::StrSplit(globals.Text(kCoordinates), '/', absl::SkipEmpty()));
}

absl::Status Stamp(const Dataset& dataset, const std::set<std::string>& coordinates) {
  if (!coordinates.empty()) {
    RETURN_IF_ERROR(
        SetGlobals(dataset, {{kCoordinates, TextElements(absl::StrJoin(coordinates, "/"))}}));
  }
  ASSIGN_OR_RETURN(const std::string digest, DigestOf(dataset));
  return SetGlobals(dataset, {{kDigest, TextElements(digest)}});
}

}  // namespace stencild::cli::netcdf
