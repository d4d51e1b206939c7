#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "client/cli/netcdf/dataset.h"
#include "client/cli/netcdf/grids.h"
#include "client/cli/netcdf/library.h"
#include "client/cli/netcdf/netcdf.h"
#include "client/cli/netcdf/read_metadata.h"
#include "client/elements.h"

namespace stencild::cli::netcdf {
namespace {

// Converts stored values in place to the values that they represent.
using Decoder = absl::FunctionRef<absl::Status(absl::Span<Number>)>;

std::string ToString(Number number) { return absl::StrFormat("%.19Lg", number); }

absl::StatusOr<Variable> FindVariable(const Dataset& dataset, const Parameter& parameter,
                                      const FileSpec& file, const Signature& signature) {
  const std::string& name = file.variable.empty() ? parameter.name : file.variable;
  ASSIGN_OR_RETURN(std::optional<Variable> found, dataset.Find(name));
  if (file.variable.empty() && parameter.kind == ParameterKind::kTable) {
    for (const std::string& alias : {name, signature.dimensions[parameter.slots()].name}) {
      if (found) break;
      ASSIGN_OR_RETURN(found, FindGridTable(dataset, alias));
    }
  }
  if (found) return *std::move(found);

  constexpr size_t kMostNamed = 12;
  ASSIGN_OR_RETURN(const std::vector<Variable> variables, dataset.Variables());
  std::vector<std::string> others;
  for (const Variable& variable : variables) {
    if (variable.axes.size() >= parameter.dimensions.size()) others.push_back(variable.name);
  }
  if (others.size() > kMostNamed) {
    others.resize(kMostNamed);
    others.emplace_back("and more");
  }
  return Invalid("there is no variable '", name, "'\n  name one, as in --in ", parameter.name, "=",
                 file.path, ":VARIABLE", others.empty() ? "" : "; it has ",
                 absl::StrJoin(others, ", "));
}

// Returns the value that marks missing data in a variable without a _FillValue. As in Python's
// netCDF4 package, that is the default fill value of its type, even if filling was turned off.
// Types of one byte have none.
absl::StatusOr<std::optional<Number>> DefaultFill(const Dataset& dataset,
                                                  const Variable& variable) {
  ASSIGN_OR_RETURN(const ScalarType type, variable.Type());
  ASSIGN_OR_RETURN(const Variable globals, dataset.Globals());
  int is_unfilled = 0;
  RETURN_IF_ERROR(Checked(Nc().inq_var_fill(variable.group, variable.id, &is_unfilled, nullptr)));
  // The files that stencilctl writes have no missing values, and may hold any number.
  if (SizeOf(type) == 1 || (is_unfilled != 0 && globals.Text("source") == kSource))
    return std::nullopt;

  static const auto& defaults = *new std::map<nc_type, Number>{
      {NC_SHORT, NC_FILL_SHORT}, {NC_USHORT, NC_FILL_USHORT}, {NC_INT, NC_FILL_INT},
      {NC_UINT, NC_FILL_UINT},   {NC_INT64, NC_FILL_INT64},   {NC_UINT64, NC_FILL_UINT64},
      {NC_FLOAT, NC_FILL_FLOAT}, {NC_DOUBLE, NC_FILL_DOUBLE}};
  const Number fill = defaults.at(variable.stored_type);
  if (fill > 0 || IsSignedInteger(type)) return fill;
  // With _Unsigned, the default fill value of a short lies in the middle of the valid range, so it
  // is not used.
  if (SizeOf(type) == 2) return std::nullopt;
  return fill + std::ldexp(Number{1}, 8 * SizeOf(type));
}

// Returns the stored values that mark missing data.
absl::StatusOr<std::vector<Number>> FillValues(const Dataset& dataset, const Variable& variable) {
  ASSIGN_OR_RETURN(const ScalarType type, variable.Type());
  ASSIGN_OR_RETURN(std::vector<Number> fills, variable.Numbers("_FillValue"));
  if (fills.empty()) {
    ASSIGN_OR_RETURN(const std::optional<Number> fill, DefaultFill(dataset, variable));
    if (fill) fills.push_back(*fill);
  }
  ASSIGN_OR_RETURN(const std::vector<Number> missing, variable.Numbers("missing_value"));
  for (const Number value : missing) {
    // `missing_value` is often a double although the variable holds floats, so it is rounded.
    fills.push_back(type == ScalarType::kF32 ? static_cast<float>(value) : value);
  }
  return fills;
}

bool IsMissing(Number value, const std::vector<Number>& fills) {
  return std::isnan(value) || std::ranges::find(fills, value) != fills.end();
}

// Converts `from` to the parameter's type, and stores it at `to`. A floating-point type may round a
// value. Fails if a value is out of range, or if an integer type cannot hold it exactly.
absl::Status Narrow(absl::Span<const Number> from, const Parameter& parameter, char* to) {
  return VisitType(parameter.type, [&]<typename T>(T) {
    using Limits = std::numeric_limits<T>;
    for (const Number number : from) {
      const bool in_range = number >= Limits::lowest() && number <= Limits::max();
      if (Limits::is_integer ? !in_range || static_cast<T>(number) != number
                             : !in_range && std::isfinite(number)) {
        return Invalid("it holds ", ToString(number), ", but '", parameter.name, "' takes ",
                       Name(parameter.type));
      }
      const auto value = static_cast<T>(number);
      std::memcpy(to, &value, sizeof(T));
      to += sizeof(T);
    }
    return absl::OkStatus();
  });
}

absl::StatusOr<NpyArray> ReadValues(const Variable& variable, const AxisMatch& match,
                                    const Parameter& parameter, const ArgumentSpec& spec,
                                    Decoder decode) {
  ASSIGN_OR_RETURN(NpyArray stored, variable.Read());
  const ScalarType type = stored.type;

  Array view = {.data = stored.bytes.data(), .type = type};
  const std::vector<int64_t> strides = stored.Strides();
  std::vector<int64_t> shape;
  for (const DimensionId dimension : spec.axes) {
    const size_t axis = std::ranges::find(match, dimension) - match.begin();
    view.axes.push_back({.size = stored.shape[axis], .stride = strides[axis]});
    shape.push_back(stored.shape[axis]);
  }
  const bool is_in_place = SizeOf(type) == SizeOf(parameter.type) && IsInCOrder(view);
  NpyArray result = {.type = parameter.type, .shape = shape};
  if (!is_in_place) {
    ASSIGN_OR_RETURN(result, NpyArray::Zeros(parameter.type, shape));
  }
  char* const to = (is_in_place ? stored : result).bytes.data();

  constexpr int64_t kBlock = 2048;
  std::vector<char> packed(kBlock * SizeOf(type));
  std::vector<Number> block;
  for (int64_t first = 0, total = CountElements(view); first < total; first += kBlock) {
    block.resize(std::min(kBlock, total - first));
    PackElements(view, first, std::ssize(block), packed.data());
    Widen(type, packed.data(), absl::MakeSpan(block));
    RETURN_IF_ERROR(decode(absl::MakeSpan(block)));
    RETURN_IF_ERROR(Narrow(block, parameter, to + first * SizeOf(parameter.type)));
  }
  if (is_in_place) result.bytes = std::move(stored.bytes);
  return result;
}

absl::StatusOr<AxisMatch> MatchAxes(const Variable& variable, const Parameter& parameter,
                                    const ArgumentSpec& spec, int usual_rows,
                                    DimensionAliases& aliases) {
  if (spec.has_axes) return aliases.MatchInOrder(spec.axes, variable.axes);
  ASSIGN_OR_RETURN(AxisMatch match, aliases.Match(parameter, variable.axes, usual_rows));
  aliases.Learn(variable.axes, match);
  return match;
}

absl::StatusOr<NpyArray> ReadField(const Dataset& dataset, const Variable& variable,
                                   const Parameter& parameter, const ArgumentSpec& spec,
                                   DimensionAliases& aliases, Inputs& inputs) {
  ASSIGN_OR_RETURN(const std::vector<Number> fills, FillValues(dataset, variable));
  ASSIGN_OR_RETURN(const std::optional<Number> scale, variable.OneNumber("scale_factor"));
  ASSIGN_OR_RETURN(const std::optional<Number> offset, variable.OneNumber("add_offset"));
  ASSIGN_OR_RETURN(const AxisMatch match, MatchAxes(variable, parameter, spec, kNone, aliases));
  if (inputs.keeps_metadata) {
    RETURN_IF_ERROR(ReadMetadata(dataset, variable, match, parameter, spec, inputs));
  }
  return ReadValues(variable, match, parameter, spec, [&](absl::Span<Number> values) {
    for (Number& value : values) {
      if (IsMissing(value, fills)) {
        if (!IsFloat(parameter.type)) {
          return Invalid("it has missing values, marked ", ToString(value), ", but '",
                         parameter.name, "' takes ", Name(parameter.type), ", which has no NaN",
                         variable.Has("_FillValue")
                             ? ""
                             : "\n  if those are data, give the variable another _FillValue");
        }
        value = std::numeric_limits<Number>::quiet_NaN();
      } else if (scale || offset) {
        value = static_cast<double>(value) * static_cast<double>(scale.value_or(1)) +
                static_cast<double>(offset.value_or(0));
      }
    }
    return absl::OkStatus();
  });
}

// Returns whether the variable's axes have the program's own dimension names. Such a table was
// written for this program, and so already holds the indices that the program expects.
bool HasTheProgramsNames(const Variable& variable, const Parameter& table,
                         const Signature& signature) {
  return std::ranges::all_of(table.dimensions, [&](DimensionId id) {
    return std::ranges::count(variable.axes, signature.dimensions[id].name, &FileAxis::name) > 0;
  });
}

// Converts a table's entry to a zero-based index, or to the program's skip value if the neighbour
// is missing.
absl::Status DecodeEntry(Number& entry, const TableConvention& convention,
                         const std::vector<Number>& fills, const Parameter& table) {
  const std::optional<int64_t>& start = convention.start_index;
  const bool is_marked = start && (entry < 0 || (entry == 0 && convention.zero_is_missing));
  if (is_marked || IsMissing(entry, fills)) {
    if (!table.skip_value) {
      return Invalid("it has missing neighbours, marked ", ToString(entry), ", but '", table.name,
                     "' expects none\n  add 'skip -1' to its declaration");
    }
    entry = *table.skip_value;
  } else if (start) {
    if (entry < *start) {
      return Invalid("it holds ", ToString(entry), ", which is below its start_index of ", *start,
                     " and is not its _FillValue");
    }
    entry -= *start;
    if (entry == table.skip_value) {
      return Invalid("it has the neighbour ", ToString(entry), ", which '", table.name,
                     "' would skip\n  declare it with 'skip -1'");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<NpyArray> ReadTable(const Dataset& dataset, const Variable& variable,
                                   const Parameter& table, const ArgumentSpec& spec,
                                   DimensionAliases& aliases) {
  if (variable.IsPacked()) return Invalid("it is packed, which a table cannot be");
  ASSIGN_OR_RETURN(const std::vector<Number> fills, FillValues(dataset, variable));
  ASSIGN_OR_RETURN(TableConvention convention, ConventionOf(dataset, variable));
  ASSIGN_OR_RETURN(const AxisMatch match,
                   MatchAxes(variable, table, spec, convention.rows, aliases));
  if (spec.start_index) convention = {spec.start_index, true};
  if (convention.start_index == 0) convention.zero_is_missing = false;
  const std::string advice =
      absl::StrCat("\n  add --start-index ", table.name, "=0 or --start-index ", table.name, "=1");
  if (!convention.start_index && !HasTheProgramsNames(variable, table, aliases.signature())) {
    return Invalid("it has no start_index, so its entries may count from 0 or from 1", advice);
  }
  bool has_zero = false;
  ASSIGN_OR_RETURN(NpyArray array,
                   ReadValues(variable, match, table, spec, [&](absl::Span<Number> entries) {
                     for (Number& entry : entries) {
                       has_zero |= entry == 0 && !IsMissing(entry, fills);
                       RETURN_IF_ERROR(DecodeEntry(entry, convention, fills, table));
                     }
                     return absl::OkStatus();
                   }));
  if (!has_zero && !array.bytes.empty() && !convention.counts_from_one.empty()) {
    return Invalid("it has no start_index, which means 0, but it holds no 0, and '",
                   convention.counts_from_one, "' in the same file counts from 1", advice);
  }
  return array;
}

}  // namespace

absl::StatusOr<NpyArray> Read(const Parameter& parameter, const ArgumentSpec& spec,
                              DimensionAliases& aliases, Inputs& inputs) {
  RETURN_IF_ERROR(LoadLibrary());
  ASSIGN_OR_RETURN(const Dataset dataset, Dataset::Open(spec.in.path));
  absl::StatusOr<Variable> variable =
      FindVariable(dataset, parameter, spec.in, aliases.signature());
  if (!variable.ok()) return Annotate(variable.status(), spec.in.path);
  for (const FileAxis& axis : variable->axes) {
    if (inputs.selection.contains(axis.name)) inputs.selected.insert(axis.name);
  }
  const auto read = [&]() -> absl::StatusOr<NpyArray> {
    RETURN_IF_ERROR(variable->Select(inputs.selection));
    return parameter.kind == ParameterKind::kTable
               ? ReadTable(dataset, *variable, parameter, spec, aliases)
               : ReadField(dataset, *variable, parameter, spec, aliases, inputs);
  };
  absl::StatusOr<NpyArray> array = read();
  if (array.ok()) return array;
  return Annotate(array.status(), absl::StrCat(spec.in.path, ": variable '", variable->name, "'"));
}

}  // namespace stencild::cli::netcdf
