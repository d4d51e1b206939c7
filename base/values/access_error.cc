#include "base/values/access_error.h"

#include <string>

#include "absl/strings/cord.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace stencild {
namespace {

constexpr absl::string_view kNodePayload = "stencild/node";
constexpr absl::string_view kStatementPayload = "stencild/statement";

absl::Status Outside(const Signature& signature, ParameterId parameter, DimensionId dimension,
                     absl::string_view verb, Interval wanted, Interval held,
                     absl::string_view advice) {
  return absl::OutOfRangeError(
      absl::StrCat("'", signature.parameters[parameter].name, "' is ", verb, " on ",
                   signature.dimensions[dimension].name, " in [", wanted.start, ", ", wanted.stop,
                   ") but holds [", held.start, ", ", held.stop, ")\n  ", advice));
}

}  // namespace

absl::Status ReadOutside(const Signature& signature, ParameterId parameter, DimensionId dimension,
                         Interval wanted, Interval held) {
  return Outside(signature, parameter, dimension, "read", wanted, held,
                 "narrow the domain, pass a larger array, or guard the read with concat_where");
}

absl::Status WriteOutside(const Signature& signature, ParameterId parameter, DimensionId dimension,
                          Interval wanted, Interval held) {
  absl::Status status = Outside(signature, parameter, dimension, "written", wanted, held,
                                "narrow the domain, or pass a larger array");
  status.SetPayload(kStatementPayload, absl::Cord());
  return status;
}

absl::Status UsedValueFromOutside(const Signature& signature, ParameterId parameter) {
  return absl::OutOfRangeError(absl::StrCat("a result depends on a read outside '",
                                            signature.parameters[parameter].name, "'"));
}

absl::Status UsedMissingNeighbour(const Signature& signature, ParameterId table) {
  return absl::OutOfRangeError(absl::StrCat("a result depends on a neighbour that is missing in '",
                                            signature.parameters[table].name, "'"));
}

absl::Status EndlessLoop() {
  return absl::OutOfRangeError(
      absl::StrCat("a 'while' has not ended after ", kMostTrips,
                   " trips at some point, counting those of the loops within it"));
}

absl::Status Blame(absl::Status status, int node) {
  status.SetPayload(kNodePayload, absl::Cord(absl::AlphaNum(node).Piece()));
  return status;
}

absl::Status Blame(absl::Status status, Culprit culprit) {
  if (culprit.whole_statement) status.SetPayload(kStatementPayload, absl::Cord());
  return Blame(std::move(status), culprit.node);
}

std::optional<Culprit> CulpritOf(const absl::Status& status) {
  const auto payload = status.GetPayload(kNodePayload);
  int node = 0;
  if (!payload || !absl::SimpleAtoi(std::string(*payload), &node)) return std::nullopt;
  return Culprit{node, status.GetPayload(kStatementPayload).has_value()};
}

}  // namespace stencild
