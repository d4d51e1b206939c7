#include "client/cli/netcdf/read_metadata.h"

#include <algorithm>
#include <iterator>

#include "absl/strings/strip.h"
#include "base/status.h"
#include "client/cli/netcdf/elements.h"

namespace stencild::cli::netcdf {
namespace {

// Looks for `name` in the group of the variable that `file` names, and then in the groups around
// it. Returns null if it is in none.
absl::StatusOr<std::shared_ptr<const Coordinate>> FindCoordinate(const Dataset& dataset,
                                                                 const FileSpec& file,
                                                                 const std::string& name,
                                                                 Inputs& inputs) {
  std::optional<Variable> variable;
  std::string path;
  for (size_t end = file.variable.size(); !variable && end != std::string::npos;) {
    end = end == 0 ? std::string::npos : file.variable.rfind('/', end - 1);
    path = end == std::string::npos ? name : file.variable.substr(0, end + 1) + name;
    ASSIGN_OR_RETURN(variable, dataset.Find(path));
  }
  if (!variable) return nullptr;
  std::shared_ptr<const Coordinate>& known = inputs.coordinates[{file.path, path}];
  if (known != nullptr) return known;
  RETURN_IF_ERROR(variable->Select(inputs.selection));
  ASSIGN_OR_RETURN(std::optional<Elements> elements, ReadElements(*variable));
  if (!elements) return nullptr;
  ASSIGN_OR_RETURN(Attributes attributes, ReadAttributes(*variable));
  return known = std::make_shared<const Coordinate>(variable->name, variable->axes,
                                                    *std::move(elements), std::move(attributes));
}

}  // namespace

absl::Status ReadMetadata(const Dataset& dataset, const Variable& variable, const AxisMatch& match,
                          const Parameter& parameter, const ArgumentSpec& spec, Inputs& inputs) {
  Metadata metadata = {.parameter = parameter.name, .axes = variable.axes, .match = match};
  for (size_t i = 0; i < spec.axes.size(); ++i)
    metadata.starts[spec.axes[i]] = spec.start.value()[i];
  ASSIGN_OR_RETURN(metadata.attributes, ReadAttributes(variable));
  ASSIGN_OR_RETURN(const Variable globals, dataset.Globals());
  ASSIGN_OR_RETURN(metadata.globals, ReadAttributes(globals));

  std::vector<std::string> names;
  for (const FileAxis& axis : variable.axes) names.push_back(axis.name);
  for (const char* attribute : {"coordinates", "grid_mapping"}) {
    std::ranges::copy(WordsOf(metadata.attributes, attribute), std::back_inserter(names));
  }
  // A grid mapping may have the form "crs: x y".
  for (std::string& name : names) name = std::string(absl::StripSuffix(name, ":"));
  std::set<std::string> seen = {variable.name};
  for (size_t next = 0; next < names.size(); ++next) {
    if (!seen.insert(names[next]).second) continue;
    const auto found = FindCoordinate(dataset, spec.in, names[next], inputs);
    if (!found.ok()) {
      WarnOfOmission(absl::StrCat("'", names[next], "' of ", spec.in.path),
                     found.status().message());
    }
    std::shared_ptr<const Coordinate> coordinate = found.value_or(nullptr);
    if (coordinate == nullptr) continue;
    std::ranges::copy(WordsOf(coordinate->attributes, "bounds"), std::back_inserter(names));
    metadata.coordinates.push_back(std::move(coordinate));
  }
  inputs.fields.push_back(std::move(metadata));
  return absl::OkStatus();
}

}  // namespace stencild::cli::netcdf
