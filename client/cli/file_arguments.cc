#include "client/cli/file_arguments.h"

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "base/file.h"
#include "base/status.h"
#include "client/cli/output_files.h"

namespace stencild::cli {
namespace {

// The parameters that some statement reads before an earlier one has assigned to them.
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

absl::Status CheckComplete(const ir::Program& program, const std::vector<ArgumentSpec>& specs) {
  const std::vector<ParameterId> outputs = ir::Outputs(program);
  const std::set<ParameterId> read_first = ReadFirst(program);
  for (ParameterId id = 0; id < specs.size(); ++id) {
    const ArgumentSpec& spec = specs[id];
    const std::string& name = program.signature.parameters[id].name;
    const auto missing = [&](absl::string_view flag, absl::string_view value) {
      return Invalid("the argument '", name, "' is missing: add ", flag, " ", name, "=", value);
    };
    const bool is_output = std::ranges::binary_search(outputs, id);
    if (program.signature.parameters[id].kind == ParameterKind::kScalar) {
      if (!spec.value) return missing("--set", "VALUE");
    } else if (!is_output && !spec.out.empty()) {
      return Invalid("'", name, "' has an --out, but the program never writes it");
    } else if (spec.in.empty()) {
      if (!is_output || read_first.contains(id)) return missing("--in", "FILE");
      if (spec.out.empty()) return missing("--out", "FILE");
    }
  }
  if (!outputs.empty() &&
      std::ranges::all_of(specs, [](const ArgumentSpec& spec) { return spec.out.empty(); })) {
    return Invalid("no result would be kept: add --out ",
                   program.signature.parameters[outputs[0]].name, "=FILE");
  }
  return absl::OkStatus();
}

absl::StatusOr<NpyArray> ReadInput(const Signature& signature, const Parameter& parameter,
                                   const ArgumentSpec& spec) {
  ASSIGN_OR_RETURN(std::string file, ReadFile(spec.in));
  absl::StatusOr<NpyArray> array = ParseNpy(std::move(file));
  if (!array.ok()) return Annotate(array.status(), spec.in);
  if (array->type != parameter.type) {
    return Invalid(spec.in, " holds ", Name(array->type), ", but '", parameter.name, "' takes ",
                   Name(parameter.type));
  }
  if (array->shape.size() != spec.axes.size()) {
    return Invalid(spec.in, " has rank ", array->shape.size(), ", but '", parameter.name,
                   "' has the dimensions [", DimensionNames(signature, spec.axes), "]");
  }
  if (spec.shape && *spec.shape != array->shape) {
    return Invalid(spec.in, " does not have the --shape that is given for '", parameter.name, "'");
  }
  return array;
}

// The range that all the inputs have along `dimension`.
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
    const auto& [spec, array] = arguments[id];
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

}  // namespace

absl::StatusOr<std::vector<FileArgument>> LoadArguments(const ir::Program& program,
                                                        const ArgumentFlags& flags) {
  const Signature& signature = program.signature;
  ASSIGN_OR_RETURN(std::vector<ArgumentSpec> specs, ParseArgumentFlags(signature, flags));
  RETURN_IF_ERROR(CheckComplete(program, specs));
  std::vector<FileArgument> arguments(specs.size());
  for (ParameterId id = 0; id < specs.size(); ++id) {
    auto& [spec, array] = arguments[id];
    spec = std::move(specs[id]);
    if (!spec.start && (spec.shape || !spec.in.empty())) spec.start.emplace(spec.axes.size(), 0);
    if (spec.in.empty()) continue;
    ASSIGN_OR_RETURN(array, ReadInput(signature, signature.parameters[id], spec));
  }
  for (ParameterId id = 0; id < arguments.size(); ++id) {
    auto& [spec, array] = arguments[id];
    if (spec.value || !spec.in.empty()) continue;
    const Parameter& parameter = signature.parameters[id];
    if (!spec.shape) RETURN_IF_ERROR(InferExtent(signature, parameter.name, arguments, spec));
    ASSIGN_OR_RETURN(array, NpyArray::Zeros(parameter.type, *spec.shape));
  }
  return arguments;
}

std::vector<Argument> ViewArguments(const Signature& signature,
                                    std::vector<FileArgument>& arguments) {
  std::vector<Argument> views;
  for (ParameterId id = 0; id < arguments.size(); ++id) {
    auto& [spec, array] = arguments[id];
    if (spec.value) {
      views.emplace_back(*spec.value);
      continue;
    }
    const std::vector<int64_t> strides = array.Strides();
    Array view = {.data = array.bytes.data(), .type = array.type};
    for (const DimensionId dimension : signature.parameters[id].dimensions) {
      const size_t axis = std::ranges::find(spec.axes, dimension) - spec.axes.begin();
      view.axes.push_back(
          {.start = (*spec.start)[axis], .size = array.shape[axis], .stride = strides[axis]});
    }
    views.emplace_back(std::move(view));
  }
  return views;
}

absl::Status SaveOutputs(const std::vector<FileArgument>& arguments) {
  std::vector<OutputFile> files;
  for (const auto& [spec, array] : arguments) {
    if (!spec.out.empty()) files.push_back({spec.out, NpyHeader(array), array.bytes});
  }
  return WriteWhole(files);
}

}  // namespace stencild::cli
