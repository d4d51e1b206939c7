#include <algorithm>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <map>
#include <set>
#include <system_error>

#include "absl/strings/match.h"
#include "base/sha256.h"
#include "base/status.h"
#include "client/cli/netcdf/dataset.h"
#include "client/cli/netcdf/define.h"
#include "client/cli/netcdf/elements.h"
#include "client/cli/netcdf/inheritance.h"
#include "client/cli/netcdf/library.h"
#include "client/cli/netcdf/netcdf.h"
#include "client/cli/netcdf/record_axes.h"
#include "client/cli/netcdf/stamp.h"
#include "client/elements.h"

namespace stencild::cli::netcdf {
namespace {

namespace fs = std::filesystem;

absl::Status About(const std::string& variable, const absl::Status& status) {
  return status.ok() ? status : Annotate(status, absl::StrCat("variable '", variable, "'"));
}

absl::StatusOr<std::set<std::string>> NamesOf(const OutputSet& set) {
  std::set<std::string> names;
  for (const auto& [name, axis] : RecordAxesOf(set)) names.insert(name);
  for (const Output& output : set.outputs) {
    const std::string advice =
        absl::StrCat("\n  name another variable, as in ", set.path, ":VARIABLE");
    if (absl::StrContains(output.variable, '/')) {
      return Invalid("cannot write '", output.variable, "' into a group of ", set.path, advice);
    }
    if (!names.insert(output.variable).second) {
      return Invalid("two outputs are to be '", output.variable, "' in ", set.path, advice);
    }
  }
  return names;
}

// Returns whether replacing the file loses nothing but the variables `names`.
absl::StatusOr<bool> HoldsOnly(const Dataset& dataset, std::set<std::string> names) {
  ASSIGN_OR_RETURN(std::set<std::string> coordinates, CopiedCoordinates(dataset));
  names.merge(coordinates);
  ASSIGN_OR_RETURN(const std::vector<Variable> variables, dataset.Variables());
  const auto is_named = [&](const Variable& each) { return names.contains(each.name); };
  if (!std::ranges::all_of(variables, is_named)) return false;
  return IsUntouched(dataset);
}

// Fails if the variable's storage is known to change the values that are written to it. This can be
// checked before the program runs.
absl::Status CheckStorage(const Variable& variable, ScalarType type) {
  if (variable.IsPacked()) return Invalid("it is packed, and would lose digits");
  for (const char* attribute :
       {"_QuantizeBitGroomNumberOfSignificantDigits", "_QuantizeBitRoundNumberOfSignificantBits",
        "_QuantizeGranularBitRoundNumberOfSignificantDigits"}) {
    if (variable.Has(attribute)) return Invalid("it is quantized, and would lose digits");
  }
  // This query fails on a classic file, which has no choice of byte order. `order` then keeps its
  // initial value.
  int order = NC_ENDIAN_NATIVE;
  Nc().inq_var_endian(variable.group, variable.id, &order);
  if (order == NC_ENDIAN_BIG && SizeOf(type) > 1) {
    return Invalid(
        "it is big-endian, and netCDF-C 4.9.0 garbles what is written to such a variable");
  }
  return absl::OkStatus();
}

// Returns a view of the output's values with the axes of `variable`, which already exists in the
// file.
absl::StatusOr<Array> FitInto(const Variable& variable, const Output& output,
                              const DimensionAliases& aliases) {
  const Array& values = output.values;
  ASSIGN_OR_RETURN(const ScalarType type, variable.Type());
  RETURN_IF_ERROR(CheckStorage(variable, type));
  if (ToNetcdf(type) != ToNetcdf(values.type)) {
    return Invalid("it holds ", Name(type), ", and not ", Name(values.type));
  }
  Array fitted = {.data = values.data, .type = values.type};
  std::vector<FileAxis> axes = variable.axes;
  if (output.interval != 0) {
    if (axes.empty() || axes.front().name != values.axes.front().name) {
      return Invalid("it has no leading dimension '", values.axes.front().name, "'");
    }
    fitted.axes.push_back(values.axes.front());
    axes.erase(axes.begin());
  }
  const ArgumentSpec& spec = *output.spec;
  ASSIGN_OR_RETURN(const AxisMatch match, spec.has_axes ? aliases.MatchInOrder(spec.axes, axes)
                                                        : aliases.Match(*output.parameter, axes));
  const Axis* own_axes = values.axes.data() + fitted.axes.size();
  for (size_t i = 0; i < axes.size(); ++i) {
    const size_t own = std::ranges::find(spec.axes, match[i]) - spec.axes.begin();
    fitted.axes.push_back(match[i] == kNone ? Axis{.size = 1} : own_axes[own]);
    if (fitted.axes.back().size != axes[i].size) {
      return Invalid("it has ", axes[i].size, " entries along '", axes[i].name, "', and not ",
                     fitted.axes.back().size);
    }
  }
  return fitted;
}

absl::Status CheckSteps(const Dataset& dataset, const std::string& name,
                        const std::vector<double>& steps, bool are_known) {
  ASSIGN_OR_RETURN(const std::optional<Variable> variable, dataset.Find(name));
  if (int id = 0; !variable && Nc().inq_dimid(dataset.id(), name.c_str(), &id) != NC_NOERR) {
    return absl::OkStatus();
  }
  if (!are_known)
    return Invalid("it has a '", name, "' already, and this run's may turn out otherwise");
  if (variable && variable->axes.size() == 1 && variable->axes[0].name == name &&
      variable->axes[0].size == steps.size()) {
    std::vector<double> held(steps.size());
    RETURN_IF_ERROR(Checked(Nc().get_var_double(variable->group, variable->id, held.data())));
    if (held == steps) return absl::OkStatus();
  }
  return Invalid("its '", name, "' counts other steps than this run's");
}

absl::Status CheckJoinable(const Dataset& dataset, const OutputSet& set,
                           const DimensionAliases& aliases) {
  for (const auto& [name, axis] : RecordAxesOf(set)) {
    RETURN_IF_ERROR(CheckSteps(dataset, name, axis.values, set.are_records_known));
  }
  ASSIGN_OR_RETURN(const bool is_classic, HasClassicTypes(dataset));
  for (const Output& output : set.outputs) {
    ASSIGN_OR_RETURN(const std::optional<Variable> variable, dataset.Find(output.variable));
    if (variable) {
      for (const FileAxis& axis : variable->axes) {
        if (axis.size == 1 || !set.inputs->selection.contains(axis.name)) continue;
        return Invalid("'", output.variable, "' has ", axis.size, " entries along '", axis.name,
                       "', and --select applies only to inputs");
      }
      RETURN_IF_ERROR(About(output.variable, FitInto(*variable, output, aliases).status()));
    } else if (is_classic && ToNetcdf(output.values.type) > NC_DOUBLE) {
      return Invalid("a classic file cannot hold the ", Name(output.values.type), " of '",
                     output.variable, "'");
    }
  }
  return absl::OkStatus();
}

// Returns true if the outputs are to be added to the existing file, and false if they start a new
// one.
absl::StatusOr<bool> AppendsToFile(const OutputSet& set, const DimensionAliases& aliases) {
  RETURN_IF_ERROR(LoadLibrary());
  ASSIGN_OR_RETURN(const std::set<std::string> names, NamesOf(set));
  std::error_code absent;
  if (fs::is_other(set.path, absent)) {
    return Invalid(set.path, " is not a plain file, as NetCDF needs");
  }
  if (set.overwrite || fs::file_size(set.path, absent) == 0 || absent) return false;
  const auto refuse = [](const absl::Status& cause) {
    return Invalid(
        cause.message(),
        "\n  name another file or variable, or add --overwrite to drop all that the file holds");
  };
  const absl::StatusOr<Dataset> dataset = Dataset::Open(set.path);
  if (!dataset.ok()) return refuse(dataset.status());
  ASSIGN_OR_RETURN(const bool is_rewritten, HoldsOnly(*dataset, names));
  if (is_rewritten) return false;
  const absl::Status joinable = CheckJoinable(*dataset, set, aliases);
  if (joinable.ok()) return true;
  return refuse(Annotate(joinable, "cannot write into " + set.path));
}

absl::Status Put(const Dataset& dataset, int id, const Array& values) {
  if (values.empty()) return absl::OkStatus();
  if (IsInCOrder(values)) return Checked(Nc().put_var(dataset.id(), id, values.data));
  ASSIGN_OR_RETURN(const NpyArray dense, NpyArray::CopyOf(values));
  return Checked(Nc().put_var(dataset.id(), id, dense.bytes.data()));
}

// Maps the name of each overwritten variable to a digest of the bytes that were written to it.
using Digests = std::map<std::string, std::string>;

// Overwrites an existing variable. If the variable has a fill value, each NaN is written as that.
absl::Status Replace(const Variable& variable, const Array& values, Digests& written) {
  if (values.empty()) return absl::OkStatus();
  const char* mark = variable.Has("_FillValue") ? "_FillValue" : "missing_value";
  ASSIGN_OR_RETURN(const std::vector<Number> fills, variable.Numbers(mark));
  NpyArray dense;
  absl::string_view bytes(static_cast<const char*>(values.data),
                          CountElements(values) * SizeOf(values.type));
  if (!fills.empty() || !IsInCOrder(values)) {
    ASSIGN_OR_RETURN(dense, NpyArray::CopyOf(values));
    bytes = dense.bytes;
  }
  VisitType(values.type, [&]<typename T>(T value) {
    if (fills.empty() || !IsFloat(values.type)) return;
    for (size_t at = 0; at < dense.bytes.size(); at += sizeof(T)) {
      std::memcpy(&value, &dense.bytes[at], sizeof(T));
      if (std::isnan(value)) Scalar(static_cast<T>(fills[0])).Store(&dense.bytes[at]);
    }
  });
  written[variable.name] = Sha256(bytes);
  return Checked(Nc().put_var(variable.group, variable.id, bytes.data()));
}

// Reads the overwritten variables back, and fails if one differs from what was written. An HDF5
// variable can have any lossy filter, whose effect shows only after the file has been closed.
absl::Status CheckWritten(const FileDescriptor& draft, const Digests& written) {
  if (written.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Dataset dataset, Dataset::Open(draft.path()));
  for (const auto& [name, digest] : written) {
    ASSIGN_OR_RETURN(const std::optional<Variable> variable, dataset.Find(name));
    ASSIGN_OR_RETURN(const NpyArray stored, variable.value().Read());
    if (Sha256(stored.bytes) == digest) continue;
    return Invalid(
        "variable '", name, "' is stored in a way that changes its values\n",
        "  name another file or variable, or add --overwrite to drop all that the file holds");
  }
  return absl::OkStatus();
}

absl::Status WriteOutput(const Dataset& dataset, const Output& output,
                         const DimensionAliases& aliases, Inheritance& inheritance,
                         Digests& written) {
  ASSIGN_OR_RETURN(const std::optional<Variable> variable, dataset.Find(output.variable));
  if (variable) {
    ASSIGN_OR_RETURN(const Array fitted, FitInto(*variable, output, aliases));
    return Replace(*variable, fitted, written);
  }

  ASSIGN_OR_RETURN(Attributes attributes, inheritance.Prepare(output));
  // xarray uses this attribute to tell booleans from bytes.
  if (output.values.type == ScalarType::kBool)
    attributes.emplace_back("dtype", TextElements("bool"));
  ASSIGN_OR_RETURN(const int id, Define(dataset, output.variable, ToNetcdf(output.values.type),
                                        inheritance.AxesOf(output), std::move(attributes)));
  return Put(dataset, id, output.values);
}

absl::Status WriteRecordAxes(const Dataset& dataset, const OutputSet& set) {
  ASSIGN_OR_RETURN(const bool is_classic, HasClassicTypes(dataset));
  for (const auto& [name, axis] : RecordAxesOf(set)) {
    ASSIGN_OR_RETURN(const std::optional<Variable> variable, dataset.Find(name));
    if (variable) continue;
    const nc_type type = is_classic || name == kTimeAxis ? NC_DOUBLE : NC_INT64;
    ASSIGN_OR_RETURN(const int id, Define(dataset, name, type, {{name, std::ssize(axis.values)}},
                                          axis.attributes));
    if (axis.values.empty()) continue;
    RETURN_IF_ERROR(Checked(Nc().put_var_double(dataset.id(), id, axis.values.data())));
  }
  return absl::OkStatus();
}

absl::StatusOr<Dataset> StartFile(const OutputSet& set, const FileDescriptor& draft) {
  ASSIGN_OR_RETURN(Dataset dataset, Dataset::Create(draft));
  RETURN_IF_ERROR(WriteAttributes(dataset, NC_GLOBAL, Inheritance::Globals(set)));
  RETURN_IF_ERROR(Checked(Nc().enddef(dataset.id())));
  return dataset;
}

absl::StatusOr<Dataset> CopyFile(const std::string& path, const FileDescriptor& draft) {
  std::error_code error;
  fs::copy_file(path, draft.path(), fs::copy_options::overwrite_existing, error);
  RETURN_IF_ERROR(Checked(error.value()));
  return Dataset::Edit(draft);
}

absl::Status Fill(const OutputSet& set, bool joins, const DimensionAliases& aliases,
                  const FileDescriptor& draft) {
  ASSIGN_OR_RETURN(Dataset dataset, joins ? CopyFile(set.path, draft) : StartFile(set, draft));
  ASSIGN_OR_RETURN(const bool is_own, joins ? IsUntouched(dataset) : true);
  RETURN_IF_ERROR(WriteRecordAxes(dataset, set));
  ASSIGN_OR_RETURN(const std::set<std::string> names, NamesOf(set));
  Inheritance inheritance(dataset, set, aliases, /*is_new_file=*/!joins, names);
  Digests written;
  for (const Output& output : set.outputs) {
    RETURN_IF_ERROR(
        About(output.variable, WriteOutput(dataset, output, aliases, inheritance, written)));
  }
  // A copied coordinate that a run has overwritten holds results, and so the stamp must lapse.
  ASSIGN_OR_RETURN(const std::set<std::string> earlier, CopiedCoordinates(dataset));
  const auto is_written = [&](const std::string& name) { return names.contains(name); };
  if (is_own && std::ranges::none_of(earlier, is_written)) {
    RETURN_IF_ERROR(Stamp(dataset, inheritance.copied()));
  }
  RETURN_IF_ERROR(dataset.Close());
  return CheckWritten(draft, written);
}

}  // namespace

absl::Status Check(const OutputSet& set, const DimensionAliases& aliases) {
  return AppendsToFile(set, aliases).status();
}

absl::Status Write(const OutputSet& set, const DimensionAliases& aliases,
                   const FileDescriptor& draft) {
  ASSIGN_OR_RETURN(const bool joins, AppendsToFile(set, aliases));
  const absl::Status status = Fill(set, joins, aliases, draft);
  return status.ok() ? status : Annotate(status, "cannot write " + set.path);
}

}  // namespace stencild::cli::netcdf
