#include "client/cli/argument_flags.h"

#include <algorithm>
#include <charconv>
#include <set>
#include <system_error>
#include <type_traits>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"

namespace stencild::cli {
namespace {

// One use of a flag.
struct Use {
  const Signature& signature;
  const Parameter& parameter;
  absl::string_view value;
  ArgumentSpec& spec;
};

absl::Status ParseValue(const Use& use) {
  const absl::string_view text =
      absl::StartsWith(use.value, "+-") ? use.value : absl::StripPrefix(use.value, "+");
  use.spec.value = VisitType(use.parameter.type, [&]<typename T>(T value) -> std::optional<Scalar> {
    if constexpr (std::is_same_v<T, bool>) {
      if (!absl::SimpleAtob(text, &value)) return std::nullopt;
    } else {
      const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
      if (error != std::errc() || end != text.end()) return std::nullopt;
    }
    return value;
  });
  if (use.spec.value) return absl::OkStatus();
  return Invalid("'", use.value, "' is not a value of type ", Name(use.parameter.type));
}

absl::Status ParsePath(const Use& use, std::string& path) {
  path = std::string(use.value);
  return path.empty() ? Invalid("the file's name is missing") : absl::OkStatus();
}

absl::Status ParseAxes(const Use& use) {
  use.spec.axes.clear();
  for (const absl::string_view name : absl::StrSplit(use.value, ',', absl::SkipEmpty())) {
    use.spec.axes.push_back(use.signature.FindDimension(absl::StripAsciiWhitespace(name)));
  }
  if (std::ranges::is_permutation(use.spec.axes, use.parameter.dimensions)) return absl::OkStatus();
  return Invalid("give ", DimensionNames(use.signature, use.parameter.dimensions), " in any order");
}

absl::Status ParseIndices(const Use& use, std::optional<std::vector<int64_t>>& list) {
  std::vector<int64_t>& indices = list.emplace();
  for (const absl::string_view text : absl::StrSplit(use.value, ',', absl::SkipEmpty())) {
    int64_t& index = indices.emplace_back();
    if (!absl::SimpleAtoi(text, &index) || index <= -kUnbounded || index >= kUnbounded) {
      return Invalid("'", text, "' is not an integer between -2^60 and 2^60");
    }
  }
  if (indices.size() == use.spec.axes.size()) return absl::OkStatus();
  return Invalid("give an integer for each of ", DimensionNames(use.signature, use.spec.axes));
}

absl::StatusOr<ParameterId> FindParameter(const Signature& signature, absl::string_view name,
                                          bool as_scalar) {
  const ParameterId id = signature.FindParameter(name);
  if (id == kNone) {
    const auto append_name = [](std::string* out, const Parameter& each) { *out += each.name; };
    return Invalid("the program has no parameter '", name, "'; it has ",
                   absl::StrJoin(signature.parameters, ", ", append_name));
  }
  if ((signature.parameters[id].kind == ParameterKind::kScalar) == as_scalar) return id;
  return Invalid("'", name,
                 as_scalar ? "' is an array: use --in or --out" : "' is a scalar: use --set");
}

}  // namespace

absl::StatusOr<std::vector<ArgumentSpec>> ParseArgumentFlags(const Signature& signature,
                                                             const ArgumentFlags& flags) {
  std::vector<ArgumentSpec> specs;
  for (const Parameter& parameter : signature.parameters) {
    specs.push_back({.axes = parameter.dimensions});
  }
  struct Flag {
    absl::string_view name;
    const std::vector<std::string>& uses;
    absl::Status (*parse)(const Use&);
  };
  const std::vector<Flag> table = {
      {"--set", flags.set, ParseValue},
      {"--in", flags.in, [](const Use& use) { return ParsePath(use, use.spec.in); }},
      {"--out", flags.out, [](const Use& use) { return ParsePath(use, use.spec.out); }},
      {"--axes", flags.axes, ParseAxes},
      {"--start", flags.start, [](const Use& use) { return ParseIndices(use, use.spec.start); }},
      {"--shape", flags.shape, [](const Use& use) { return ParseIndices(use, use.spec.shape); }},
  };
  for (const Flag& flag : table) {
    std::set<ParameterId> seen;
    const auto apply = [&](absl::string_view text) {
      const size_t equals = text.find('=');
      if (equals == absl::string_view::npos)
        return Invalid("begin with a parameter's name and '='");
      const absl::string_view name = text.substr(0, equals);
      ASSIGN_OR_RETURN(const ParameterId id, FindParameter(signature, name, flag.name == "--set"));
      if (!seen.insert(id).second) return Invalid("'", name, "' is given twice");
      return flag.parse({signature, signature.parameters[id], text.substr(equals + 1), specs[id]});
    };
    for (const std::string& text : flag.uses) {
      const absl::Status status = apply(text);
      if (!status.ok()) return Annotate(status, absl::StrCat(flag.name, " ", text));
    }
  }
  return specs;
}

std::string DimensionNames(const Signature& signature, const std::vector<DimensionId>& dimensions) {
  return absl::StrJoin(dimensions, ",", [&](std::string* out, DimensionId id) {
    *out += signature.dimensions[id].name;
  });
}

}  // namespace stencild::cli
