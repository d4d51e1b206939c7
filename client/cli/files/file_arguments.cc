#include "client/cli/files/file_arguments.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "base/os/file.h"
#include "base/status.h"
#include "client/cli/netcdf/netcdf.h"

namespace stencild::cli {
namespace {

// Returns the parameters that a statement reads before any earlier statement has assigned to them.
std::set<ParameterId> ReadFirst(const ir::Program& program) {
  std::set<ParameterId> read;
  std::set<ParameterId> assigned;
  for (const ir::Statement& statement : program.statements) {
    for (ir::NodeId id = statement.first_node; id < statement.end_node; ++id) {
      const ir::Node& node = program.nodes[id];
      if (node.kind == ir::NodeKind::kParameter && !assigned.contains(node.parameter)) {
        read.insert(node.parameter);
      }
    }
    for (const ir::Assignment& assignment : statement.assignments)
      assigned.insert(assignment.target);
  }
  return read;
}

bool HasContents(const ArgumentSpec& spec) { return spec.value || !spec.in.empty(); }
bool IsSaved(const ArgumentSpec& spec) { return !spec.out.empty() || spec.history_interval > 0; }

// Returns, for each parameter, the parameter that supplies its initial contents. That is the
// parameter itself if it has a file or a value, or else one that a chain of swaps connects it to,
// or else kNone.
std::vector<ParameterId> FindOrigins(const std::vector<ArgumentSpec>& specs,
                                     const std::vector<Swap>& swaps) {
  std::vector<ParameterId> origins(specs.size(), kNone);
  for (ParameterId id = 0; id < specs.size(); ++id) {
    if (HasContents(specs[id])) origins[id] = id;
  }
  for (size_t round = 0; round < swaps.size(); ++round) {
    for (const auto& [first, second] : swaps) {
      if (origins[first] == kNone) origins[first] = origins[second];
      if (origins[second] == kNone) origins[second] = origins[first];
    }
  }
  return origins;
}

// Returns a parameter that `id` is swapped with, or kNone.
ParameterId PartnerOf(ParameterId id, const std::vector<Swap>& swaps) {
  for (const auto& [first, second] : swaps) {
    if (first == id || second == id) return first == id ? second : first;
  }
  return kNone;
}

absl::Status CheckComplete(const ir::Program& program, const std::vector<ArgumentSpec>& specs,
                           const std::vector<Swap>& swaps, bool keeps_results) {
  const std::vector<Parameter>& parameters = program.signature.parameters;
  const std::vector<ParameterId> outputs = ir::Outputs(program);
  const std::set<ParameterId> read_first = ReadFirst(program);
  const std::vector<ParameterId> origins = FindOrigins(specs, swaps);
  for (ParameterId id = 0; id < specs.size(); ++id) {
    const ArgumentSpec& spec = specs[id];
    const std::string& name = parameters[id].name;
    const auto missing = [&](absl::string_view flag, absl::string_view value) {
      return Invalid("the argument '", name, "' is missing: add ", flag, " ", name, "=", value);
    };
    const bool is_output = std::ranges::binary_search(outputs, id);
    const bool is_input = !is_output || read_first.contains(id);
    const ParameterId partner = PartnerOf(id, swaps);
    if (IsSaved(spec) && !is_output && partner == kNone) {
      return Invalid("'", name, "' is to be saved, but the program never writes it");
    }
    if (IsSaved(spec) && !is_input && partner != kNone && read_first.contains(partner)) {
      return Invalid("every step ends with a swap, so '", name, "' holds an old state: save '",
                     parameters[partner].name, "' instead");
    }
    if (origins[id] != kNone) continue;
    if (is_input) {
      return spec.axes.empty() ? missing("--set", "VALUE") : missing("--in", "FILE");
    }
    if (keeps_results && !IsSaved(spec) && partner == kNone && !spec.axes.empty())
      return missing("--out", "FILE");
  }
  if (keeps_results && !outputs.empty() && std::ranges::none_of(specs, IsSaved)) {
    const ParameterId partner = PartnerOf(outputs[0], swaps);
    return Invalid("no result would be kept: add --out ",
                   parameters[partner == kNone ? outputs[0] : partner].name, "=FILE");
  }
  return absl::OkStatus();
}

absl::Status CheckWritten(const ir::Program& program, ParameterId id, absl::string_view flag) {
  if (id == kNone || std::ranges::binary_search(ir::Outputs(program), id)) return absl::OkStatus();
  return Invalid(flag, " ", program.signature.parameters[id].name, ": the program never writes it");
}

absl::Status CheckControl(const Invocation& invocation) {
  const auto [until, time, stops] = invocation.control;
  RETURN_IF_ERROR(CheckWritten(invocation.program, until, "--until"));
  if (time == kNone) return absl::OkStatus();
  const auto is_labelled = [](const FileArgument& argument) {
    return !argument.spec.axes.empty() && argument.spec.history.is_netcdf;
  };
  if (std::ranges::none_of(invocation.arguments, is_labelled)) {
    return Invalid("--time labels the snapshots in a NetCDF file, and there are none");
  }
  if (invocation.arguments[time].spec.counts_steps) {
    return Invalid("--time takes the length of a step, and not the step's number");
  }
  const bool is_swapped = PartnerOf(time, invocation.swaps) != kNone;
  const bool is_scalar = invocation.signature().parameters[time].kind == ParameterKind::kScalar;
  return is_scalar || is_swapped ? absl::OkStatus()
                                 : CheckWritten(invocation.program, time, "--time");
}

absl::StatusOr<NpyArray> ReadNpy(const Signature& signature, const Parameter& parameter,
                                 const ArgumentSpec& spec) {
  const std::string& path = spec.in.path;
  ASSIGN_OR_RETURN(std::string file, ReadFile(path));
  absl::StatusOr<NpyArray> array = ParseNpy(std::move(file));
  if (!array.ok()) return Annotate(array.status(), path);
  if (array->type != parameter.type) {
    return Invalid(path, " holds ", Name(array->type), ", but '", parameter.name, "' takes ",
                   Name(parameter.type));
  }
  if (array->shape.size() != spec.axes.size()) {
    return Invalid(path, " has rank ", array->shape.size(), ", but '", parameter.name,
                   "' has the dimensions [", DimensionNames(signature, spec.axes), "]");
  }
  return array;
}

absl::Status ReadInputs(Invocation& invocation) {
  const Signature& signature = invocation.signature();
  // Tables are read first. A table reveals its file's name for the dimension of its rows, and
  // matching the axes of the fields may need that alias.
  for (const ParameterKind kind : {ParameterKind::kTable, ParameterKind::kField}) {
    for (ParameterId id = 0; id < invocation.arguments.size(); ++id) {
      const Parameter& parameter = signature.parameters[id];
      auto& [spec, array, history] = invocation.arguments[id];
      if (parameter.kind != kind || spec.in.empty()) continue;
      ASSIGN_OR_RETURN(array, spec.in.is_netcdf ? netcdf::Read(parameter, spec, invocation.aliases,
                                                               invocation.netcdf_inputs)
                                                : ReadNpy(signature, parameter, spec));
      if (spec.shape && *spec.shape != array.shape) {
        return Invalid(spec.in.path, " does not have the --shape that is given for '",
                       parameter.name, "'");
      }
    }
  }
  for (const auto& [name, entry] : invocation.netcdf_inputs.selection) {
    if (invocation.netcdf_inputs.selected.contains(name)) continue;
    return Invalid("--select ", name, "=", entry, ": no variable that is read has that dimension");
  }
  return absl::OkStatus();
}

// Returns the range that the inputs have along `dimension`. Fails if they disagree.
absl::StatusOr<Axis> CommonRange(const Signature& signature, DimensionId dimension,
                                 const std::vector<FileArgument>& arguments) {
  const Dimension& declared = signature.dimensions[dimension];
  if (declared.size > 0) return Axis{.size = declared.size};
  std::optional<Axis> common;
  ParameterId first = kNone;
  const auto describe = [&](ParameterId id, const Axis& range) {
    return absl::StrCat("[", range.start, ", ", range.stop(), ") in '",
                        signature.parameters[id].name, "'");
  };
  for (ParameterId id = 0; id < arguments.size(); ++id) {
    const auto& [spec, array, history] = arguments[id];
    const size_t axis = std::ranges::find(spec.axes, dimension) - spec.axes.begin();
    if (spec.in.empty() || axis == spec.axes.size()) continue;
    const Axis range = {.start = (*spec.start)[axis], .size = array.shape[axis]};
    if (!common) {
      common = range;
      first = id;
    } else if (range.start != common->start || range.size != common->size) {
      return Invalid(declared.name, " is ", describe(first, *common), " but ", describe(id, range));
    }
  }
  if (!common) return Invalid("no input has the dimension ", declared.name);
  return *common;
}

absl::Status InferExtent(const Signature& signature, const std::string& name,
                         const std::vector<FileArgument>& arguments, ArgumentSpec& spec) {
  if (spec.start) return Invalid("'", name, "' has a --start, so it needs a --shape too");
  spec.start.emplace();
  spec.shape.emplace();
  for (const DimensionId dimension : spec.axes) {
    const absl::StatusOr<Axis> range = CommonRange(signature, dimension, arguments);
    if (!range.ok()) {
      return Invalid("cannot tell the shape of '", name, "', since ", range.status().message(),
                     ": add --shape ", name, "=", DimensionNames(signature, spec.axes),
                     " with the sizes");
    }
    spec.start->push_back(range->start);
    spec.shape->push_back(range->size);
  }
  return absl::OkStatus();
}

// Creates a field that has no input file. It gets the contents of `origin`, or its --set value, or
// zeros.
absl::Status MakeField(Invocation& invocation, ParameterId id, ParameterId origin, Place place) {
  const Signature& signature = invocation.signature();
  const Parameter& parameter = signature.parameters[id];
  auto& [spec, array, history] = invocation.arguments[id];
  if (origin != kNone && origin != id) {
    if (spec.start || spec.shape) {
      return Invalid("'", parameter.name, "' starts as a copy of '",
                     signature.parameters[origin].name, "', so it takes no --start or --shape");
    }
    // If both fields of a swap have the same layout, one binary serves before and after the swap.
    const FileArgument& source = invocation.arguments[origin];
    if (!spec.has_axes && !IsSaved(spec)) spec.axes = source.spec.axes;
    const Array contents = Transposed(invocation.View(origin), signature, spec.axes);
    spec.start.emplace();
    for (const Axis& axis : contents.axes) spec.start->push_back(axis.start);
    if (place == Place::kDaemon && !IsSaved(spec)) {
      invocation.shares_array_with[id] = origin;
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(array,
                     spec.axes == source.spec.axes ? source.array : NpyArray::CopyOf(contents));
    return absl::OkStatus();
  }
  if (!spec.shape) {
    RETURN_IF_ERROR(InferExtent(signature, parameter.name, invocation.arguments, spec));
  }
  ASSIGN_OR_RETURN(array, NpyArray::Zeros(parameter.type, *spec.shape));
  if (spec.value) spec.value->Store(array.bytes.data());
  return absl::OkStatus();
}

absl::Status CheckSwap(Invocation& invocation, const Swap& swap) {
  const Signature& signature = invocation.signature();
  const Array first = invocation.View(swap.first);
  const Array second = Transposed(invocation.View(swap.second), signature,
                                  invocation.arguments[swap.first].spec.axes);
  for (size_t i = 0; i < first.axes.size(); ++i) {
    const Axis& a = first.axes[i];
    const Axis& b = second.axes[i];
    if (a.interval() == b.interval()) continue;
    return Invalid("cannot swap '", signature.parameters[swap.first].name, "' and '",
                   signature.parameters[swap.second].name, "': they hold [", a.start, ", ",
                   a.stop(), ") and [", b.start, ", ", b.stop(), ") along ", a.name);
  }
  return absl::OkStatus();
}

// Returns a view of `array` whose last axes have the names and starts that `spec` gives.
Array ViewOf(const Signature& signature, const ArgumentSpec& spec, NpyArray& array) {
  Array view = array.View();
  Axis* axes = view.axes.end() - spec.axes.size();
  for (size_t i = 0; i < spec.axes.size(); ++i) {
    axes[i].name = signature.dimensions[spec.axes[i]].name;
    axes[i].start = (*spec.start)[i];
  }
  return view;
}

}  // namespace

Array Transposed(Array array, const Signature& signature, const std::vector<DimensionId>& order) {
  std::ranges::sort(array.axes, {}, [&](const Axis& axis) {
    return std::ranges::find(order, signature.FindDimension(axis.name));
  });
  return array;
}

const std::string& Invocation::Bytes(ParameterId id) const {
  return arguments[shares_array_with.contains(id) ? shares_array_with.at(id) : id].array.bytes;
}

Array Invocation::View(ParameterId id) {
  if (shares_array_with.contains(id)) {
    return Transposed(View(shares_array_with.at(id)), signature(), arguments[id].spec.axes);
  }
  return ViewOf(signature(), arguments[id].spec, arguments[id].array);
}

Array Invocation::ViewHistory(ParameterId id) {
  Array view = ViewOf(signature(), arguments[id].spec, arguments[id].history);
  view.axes.front().name = view.axes.size() == 1   ? netcdf::kStepAxis
                           : control.time == kNone ? netcdf::kSnapshotAxis
                                                   : netcdf::kTimeAxis;
  return view;
}

Array Invocation::ViewRecord(ParameterId id, int64_t step) {
  Array view = ViewHistory(id);
  const int64_t record = step / arguments[id].spec.history_interval - 1;
  if (!view.empty()) {
    view.data = static_cast<char*>(view.data) + record * view.axes[0].stride * SizeOf(view.type);
  }
  view.axes.erase(view.axes.begin());
  return view;
}

std::vector<Scalar> Invocation::Values(ParameterId id) const {
  const NpyArray& history = arguments[id].history;
  std::vector<Scalar> values;
  for (size_t at = 0; at < history.bytes.size(); at += SizeOf(history.type)) {
    values.push_back(Scalar::Load(history.type, &history.bytes[at]));
  }
  return values;
}

void Invocation::EndAfter(int64_t completed) {
  steps = completed;
  for (auto& [spec, array, history] : arguments) {
    if (spec.history_interval == 0) continue;
    const size_t record_bytes = history.bytes.size() / history.shape[0];
    history.shape[0] = completed / spec.history_interval;
    history.bytes.resize(record_bytes * history.shape[0]);
  }
}

int64_t Invocation::SnapshotInterval() const {
  for (const FileArgument& argument : arguments) {
    const ArgumentSpec& spec = argument.spec;
    if (!spec.axes.empty() && spec.history_interval != 0) return spec.history_interval;
  }
  return 0;
}

std::vector<Argument> Invocation::Arguments() {
  std::vector<Argument> views;
  for (ParameterId id = 0; id < arguments.size(); ++id) {
    const Parameter& parameter = signature().parameters[id];
    if (parameter.kind == ParameterKind::kScalar) {
      views.emplace_back(*arguments[id].spec.value);
    } else {
      views.emplace_back(Transposed(View(id), signature(), parameter.dimensions));
    }
  }
  return views;
}

absl::StatusOr<Invocation> LoadArguments(const ir::Program& program, const ArgumentFlags& flags,
                                         Place place) {
  const Signature& signature = program.signature;
  ASSIGN_OR_RETURN(const std::vector<ArgumentSpec> specs, ParseArgumentFlags(signature, flags));
  ASSIGN_OR_RETURN(const std::vector<Swap> swaps, ParseSwaps(signature, flags));
  ASSIGN_OR_RETURN(DimensionAliases aliases, ParseAliases(signature, flags));
  RETURN_IF_ERROR(CheckComplete(program, specs, swaps, place != Place::kTrials));
  Invocation invocation = {program, {}, flags.steps, swaps, std::move(aliases), flags.overwrite};
  for (ArgumentSpec spec : specs) {
    if (!spec.start && (spec.shape || !spec.in.empty())) spec.start.emplace(spec.axes.size(), 0);
    invocation.netcdf_inputs.keeps_metadata |= spec.out.is_netcdf || spec.history.is_netcdf;
    invocation.arguments.push_back({std::move(spec)});
  }
  ASSIGN_OR_RETURN(invocation.control, ParseStepControl(signature, flags));
  RETURN_IF_ERROR(CheckControl(invocation));
  ASSIGN_OR_RETURN(invocation.netcdf_inputs.selection, ParseSelection(flags));
  RETURN_IF_ERROR(ReadInputs(invocation));

  const std::vector<ParameterId>& origins = invocation.origins = FindOrigins(specs, swaps);
  for (const bool copies : {false, true}) {
    for (ParameterId id = 0; id < specs.size(); ++id) {
      const bool is_copy = origins[id] != kNone && origins[id] != id;
      if (signature.parameters[id].kind == ParameterKind::kField && specs[id].in.empty() &&
          is_copy == copies) {
        RETURN_IF_ERROR(MakeField(invocation, id, origins[id], place));
      }
    }
  }
  for (const Swap& swap : swaps) RETURN_IF_ERROR(CheckSwap(invocation, swap));
  for (auto& [spec, array, history] : invocation.arguments) {
    if (spec.history_interval == 0) continue;
    std::vector<int64_t> shape = array.shape;
    shape.insert(shape.begin(), flags.steps / spec.history_interval);
    ASSIGN_OR_RETURN(history, NpyArray::Zeros(array.type, shape));
  }
  if (const ParameterId time = invocation.control.time;
      time != kNone && signature.parameters[time].kind == ParameterKind::kField) {
    invocation.times = {
        Scalar::Load(signature.parameters[time].type, invocation.Bytes(time).data())};
  }
  return invocation;
}

}  // namespace stencild::cli
