#include "client/cli/files/argument_flags.h"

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
#include "base/values/step_values.h"

namespace stencild::cli {
namespace {

// One occurrence of a flag, with the parameter that it names and the spec that it fills in.
struct Use {
  const Signature& signature;
  const ArgumentFlags& flags;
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

absl::Status ParseStepNumber(const Use& use) {
  if (use.spec.value) return Invalid("'", use.parameter.name, "' has a --set too");
  int64_t first = 0;
  if (!use.value.empty() && !absl::SimpleAtoi(use.value, &first)) {
    return Invalid("'", use.value, "' is not an integer");
  }
  use.spec.counts_steps = true;
  ASSIGN_OR_RETURN(use.spec.value, FirstStepNumber(use.parameter, first, use.flags.steps));
  return absl::OkStatus();
}

absl::Status ParsePath(const Use& use, FileSpec& file) {
  file = FileSpec::Parse(std::string(use.value));
  return file.empty() ? Invalid("the file's name is missing") : absl::OkStatus();
}

absl::Status ParseInput(const Use& use) {
  if (use.spec.value) return Invalid("'", use.parameter.name, "' has a --set too");
  return ParsePath(use, use.spec.in);
}

absl::Status ParseStartIndex(const Use& use) {
  if (use.parameter.kind != ParameterKind::kTable || !use.spec.in.is_netcdf) {
    return Invalid("this is for a neighbour table that comes from a NetCDF file");
  }
  if (use.value != "0" && use.value != "1") return Invalid("give 0 or 1");
  use.spec.start_index = use.value == "1" ? 1 : 0;
  return absl::OkStatus();
}

absl::Status SetInterval(const Use& use, int64_t interval) {
  use.spec.history_interval = interval;
  if (interval >= 1 && interval <= use.flags.steps) return absl::OkStatus();
  return Invalid("nothing would be recorded every ", interval, " steps in a run of ",
                 use.flags.steps);
}

absl::Status ParseSeries(const Use& use) {
  if (!use.parameter.dimensions.empty()) {
    return Invalid("'", use.parameter.name, "' has dimensions: use --snapshots");
  }
  use.spec.history = FileSpec::Parse(std::string(use.value));
  return SetInterval(use, use.flags.series_every);
}

absl::Status ParseSnapshots(const Use& use) {
  if (use.parameter.dimensions.empty()) {
    return Invalid("'", use.parameter.name, "' has no dimensions: use --series");
  }
  RETURN_IF_ERROR(ParsePath(use, use.spec.history));
  return SetInterval(use, use.flags.snapshots_every);
}

absl::Status ParseAxes(const Use& use) {
  use.spec.has_axes = true;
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
  const Parameter& parameter = signature.parameters[id];
  if (as_scalar ? parameter.dimensions.empty() : parameter.kind != ParameterKind::kScalar)
    return id;
  return Invalid("'", name,
                 as_scalar ? "' is an array: use --in or --out" : "' is a scalar: use --set");
}

// Splits each of `uses` at its first '=', and calls `parse` with the two parts.
template <typename Parse>
absl::Status ForEachUse(absl::string_view flag, const std::vector<std::string>& uses,
                        const Parse& parse) {
  for (const std::string& text : uses) {
    const std::pair<absl::string_view, absl::string_view> sides =
        absl::StrSplit(text, absl::MaxSplits('=', 1));
    const absl::Status status =
        absl::StrContains(text, '=') || flag == "--series" || flag == "--step-number"
            ? parse(sides.first, sides.second)
            : Invalid("begin with a name and '='");
    if (!status.ok()) return Annotate(status, absl::StrCat(flag, " ", text));
  }
  return absl::OkStatus();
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
      {"--step-number", flags.step_number, ParseStepNumber},
      {"--in", flags.in, ParseInput},
      {"--out", flags.out, [](const Use& use) { return ParsePath(use, use.spec.out); }},
      {"--axes", flags.axes, ParseAxes},
      {"--start", flags.start, [](const Use& use) { return ParseIndices(use, use.spec.start); }},
      {"--shape", flags.shape, [](const Use& use) { return ParseIndices(use, use.spec.shape); }},
      {"--start-index", flags.start_index, ParseStartIndex},
      {"--series", flags.series, ParseSeries},
      {"--snapshots", flags.snapshots, ParseSnapshots},
  };
  for (const Flag& flag : table) {
    std::set<ParameterId> seen;
    const auto parse = [&](absl::string_view name, absl::string_view value) -> absl::Status {
      const bool as_scalar = flag.name == "--set" || flag.name == "--step-number";
      ASSIGN_OR_RETURN(const ParameterId id, FindParameter(signature, name, as_scalar));
      if (!seen.insert(id).second) return Invalid("'", name, "' is given twice");
      return flag.parse({signature, flags, signature.parameters[id], value, specs[id]});
    };
    RETURN_IF_ERROR(ForEachUse(flag.name, flag.uses, parse));
  }
  return specs;
}

absl::StatusOr<std::vector<Swap>> ParseSwaps(const Signature& signature,
                                             const ArgumentFlags& flags) {
  std::vector<Swap> swaps;
  const auto parse = [&](absl::string_view one, absl::string_view other) -> absl::Status {
    ASSIGN_OR_RETURN(const ParameterId first, FindParameter(signature, one, false));
    ASSIGN_OR_RETURN(const ParameterId second, FindParameter(signature, other, false));
    const Parameter& a = signature.parameters[first];
    const Parameter& b = signature.parameters[second];
    if (first == second || a.kind != ParameterKind::kField || b.kind != ParameterKind::kField ||
        a.type != b.type || !std::ranges::is_permutation(a.dimensions, b.dimensions)) {
      return Invalid("give two fields of the same type and dimensions");
    }
    if (std::ranges::count(swaps, Swap(first, second)) +
            std::ranges::count(swaps, Swap(second, first)) >
        0) {
      return Invalid("these two are swapped already");
    }
    swaps.emplace_back(first, second);
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ForEachUse("--swap", flags.swap, parse));
  return swaps;
}

absl::StatusOr<StepControl> ParseStepControl(const Signature& signature,
                                             const ArgumentFlags& flags) {
  StepControl control = {.until = signature.FindParameter(flags.until),
                         .time = signature.FindParameter(flags.time),
                         .stop_if_not_finite = flags.stop_if_not_finite};
  const auto is_single = [&](ParameterId id, bool is_bool) {
    return id != kNone && signature.parameters[id].dimensions.empty() &&
           (signature.parameters[id].type == ScalarType::kBool) == is_bool;
  };
  if (!flags.until.empty() && !is_single(control.until, /*is_bool=*/true)) {
    return Invalid("--until ", flags.until, ": name a parameter of the type bool[]");
  }
  if (!flags.time.empty() && !is_single(control.time, /*is_bool=*/false)) {
    return Invalid("--time ", flags.time, ": name a parameter that holds a single number");
  }
  return control;
}

absl::StatusOr<Selection> ParseSelection(const ArgumentFlags& flags) {
  Selection selection;
  const auto parse = [&](absl::string_view name, absl::string_view text) {
    int64_t entry = 0;
    if (!absl::SimpleAtoi(text, &entry))
      return Invalid("'", text, "' is not the index of an entry");
    if (selection.emplace(name, entry).second) return absl::OkStatus();
    return Invalid("'", name, "' is given twice");
  };
  RETURN_IF_ERROR(ForEachUse("--select", flags.select, parse));
  return selection;
}

absl::StatusOr<DimensionAliases> ParseAliases(const Signature& signature,
                                              const ArgumentFlags& flags) {
  DimensionAliases aliases(signature);
  const auto parse = [&](absl::string_view name, absl::string_view others) {
    const DimensionId id = signature.FindDimension(name);
    if (id == kNone) {
      const auto append_name = [](std::string* out, const Dimension& each) { *out += each.name; };
      return Invalid("the program has no dimension '", name, "'; it has ",
                     absl::StrJoin(signature.dimensions, ", ", append_name));
    }
    for (const absl::string_view other : absl::StrSplit(others, ',')) {
      if (other.empty()) return Invalid("the name in the files is missing");
      aliases.Add(id, std::string(other));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ForEachUse("--dim", flags.dim, parse));
  return aliases;
}

std::string DimensionNames(const Signature& signature, const std::vector<DimensionId>& dimensions) {
  return absl::StrJoin(dimensions, ",", [&](std::string* out, DimensionId id) {
    *out += signature.dimensions[id].name;
  });
}

}  // namespace stencild::cli
