#include "client/cli/netcdf/inheritance.h"

#include <algorithm>
#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "client/cli/netcdf/define.h"
#include "client/cli/netcdf/elements.h"
#include "client/cli/netcdf/record_axes.h"

namespace stencild::cli::netcdf {
namespace {

// These attributes describe how the input was stored, its values, or other variables of its file.
constexpr auto kNotInherited = std::to_array<absl::string_view>(
    {"add_offset", "scale_factor", "missing_value", "dtype", "least_significant_digit", "valid_min",
     "valid_max", "valid_range", "actual_range", "ancillary_variables", "bounds", "cell_measures",
     "coordinates", "grid_mapping", "location", "mesh"});

// Returns the indices that `output` has along `dimension`, if it has that dimension.
std::optional<Interval> RangeOf(const Output& output, DimensionId dimension) {
  const std::vector<DimensionId>& axes = output.spec->axes;
  const auto found = std::ranges::find(axes, dimension);
  if (found == axes.end()) return std::nullopt;
  return (output.values.axes.end() - (axes.end() - found))->interval();
}

// Returns the elements of `coordinate` that have these entries along its axes.
Elements Cut(const Coordinate& coordinate, const std::vector<Interval>& entries) {
  const Elements& all = coordinate.elements;
  Elements part = {.type = all.type, .count = 1};
  for (const Interval along : entries) part.count *= along.size();
  if (part.count == all.count) return all;
  const size_t size = all.bytes.size() / all.count;
  for (size_t number = 0; number < part.count; ++number) {
    size_t source = 0;
    size_t stride = 1;
    for (size_t axis = entries.size(), rest = number; axis-- > 0; rest /= entries[axis].size()) {
      source += (entries[axis].start + rest % entries[axis].size()) * stride;
      stride *= coordinate.axes[axis].size;
    }
    part.bytes.append(all.bytes, source * size, size);
    if (!all.strings.empty()) part.strings.push_back(all.strings[source]);
  }
  return part;
}

}  // namespace

Attributes Inheritance::Globals(const OutputSet& set) {
  Attributes globals;
  if (!set.inputs->fields.empty()) globals = set.inputs->fields[0].globals;
  std::erase_if(globals, [](const auto& each) {
    return each.first == "source" || each.first == "coordinates" ||
           absl::StartsWith(each.first, "_") || absl::StartsWith(each.first, "stencilctl_");
  });
  globals.emplace_back("source", TextElements(kSource));
  return globals;
}

const Metadata* Inheritance::OriginOf(const Output& output) const {
  const auto found = std::ranges::find(set_.inputs->fields, output.origin, &Metadata::parameter);
  return found == set_.inputs->fields.end() ? nullptr : &*found;
}

// Returns the name of `dimension` for an output whose origin is `field`, which may be null.
const std::string& Inheritance::NameOf(DimensionId dimension, const Metadata* field) const {
  if (field == nullptr) return aliases_.NameInFiles(dimension);
  const auto axis = std::ranges::find(field->match, dimension) - field->match.begin();
  return aliases_.NameInFiles(dimension, field->axes[axis].name);
}

std::vector<FileAxis> Inheritance::AxesOf(const Output& output) const {
  const auto& own = output.values.axes;
  std::vector<FileAxis> axes;
  if (output.interval != 0) axes.push_back({std::string(own[0].name), own[0].size});
  for (const DimensionId dimension : output.spec->axes) {
    axes.push_back({NameOf(dimension, OriginOf(output)), own[axes.size()].size});
  }
  return axes;
}

// Whether another output shares the file's dimension, but has other indices along it.
bool Inheritance::IsAmbiguous(const Output& output, DimensionId dimension) const {
  const Interval own = RangeOf(output, dimension).value_or(Interval());
  return std::ranges::any_of(set_.outputs, [&](const Output& other) {
    const std::optional<Interval> range = RangeOf(other, dimension);
    return range && range->size() == own.size() && *range != own &&
           NameOf(dimension, OriginOf(other)) == NameOf(dimension, OriginOf(output));
  });
}

// Whether the file may get a dimension of this name, now or from a later run.
bool Inheritance::IsNameOfAxis(const std::string& name, const Metadata& field) const {
  const auto is_among = [&](const std::vector<FileAxis>& axes) {
    return std::ranges::count(axes, name, &FileAxis::name) != 0;
  };
  // An input's axis with a single entry becomes no dimension, but those of bounds and texts do.
  const auto is_own_axis = [&](const auto& each) {
    return is_among(each->axes) && !is_among(field.axes);
  };
  return name == kStepAxis || name == kSnapshotAxis ||
         std::ranges::any_of(set_.outputs,
                             [&](const Output& each) { return is_among(AxesOf(each)); }) ||
         std::ranges::any_of(field.coordinates, is_own_axis);
}

absl::StatusOr<std::optional<Inheritance::Part>> Inheritance::PartOf(const Coordinate& coordinate,
                                                                     const Metadata& field,
                                                                     const Output& output) const {
  Part part;
  for (const FileAxis& axis : coordinate.axes) {
    const auto found = std::ranges::find(field.axes, axis.name, &FileAxis::name);
    Interval& entries = part.entries.emplace_back(Interval{0, axis.size});
    if (found == field.axes.end()) {
      part.axes.push_back(axis);
      part.has_own_axes = true;
      continue;
    }
    // An axis without a dimension has one entry, and the output lacks it.
    const DimensionId dimension = field.match[found - field.axes.begin()];
    if (dimension == kNone) continue;
    const std::optional<Interval> range = RangeOf(output, dimension);
    if (!range || NameOf(dimension, &field) != NameOf(dimension, OriginOf(output)) ||
        IsAmbiguous(output, dimension)) {
      return std::nullopt;
    }
    const Interval wanted = range->Shifted(-field.starts.at(dimension));
    if (wanted.empty() || !entries.Contains(wanted)) return std::nullopt;
    entries = wanted;
    part.axes.push_back({NameOf(dimension, &field), wanted.size()});
  }
  for (FileAxis& axis : part.axes) {
    ASSIGN_OR_RETURN(axis.name, FreeNameFor(dataset_, axis));
  }
  return part;
}

absl::StatusOr<std::optional<std::string>> Inheritance::Copy(const Coordinate& coordinate,
                                                             const Part& part,
                                                             const Metadata& field) {
  // A dimension's own coordinate has the name of that dimension.
  const bool labels_axis = part.axes.size() == 1 && coordinate.axes[0].name == coordinate.name;
  std::string name = labels_axis ? part.axes[0].name : coordinate.name;
  std::vector<std::string> dimensions;
  for (const FileAxis& axis : part.axes) dimensions.push_back(axis.name);
  if (const auto known = copies_.find(name); known != copies_.end()) {
    return known->second == dimensions ? std::optional(name) : std::nullopt;
  }
  if (reserved_.contains(name)) return std::nullopt;
  if (!labels_axis && IsNameOfAxis(name, field)) {
    WarnOfOmission("the coordinate '" + name + "'", "its name is needed for a dimension");
    return std::nullopt;
  }
  const Elements elements = Cut(coordinate, part.entries);
  if (!is_new_file_) {
    ASSIGN_OR_RETURN(const std::optional<Variable> held, dataset_.Find(name));
    if (!held) return std::nullopt;
    if (std::ranges::equal(held->axes, dimensions, {}, &FileAxis::name) &&
        held->Text("units") == TextOf(coordinate.attributes, "units") &&
        ReadElements(*held).value_or(std::nullopt) == elements) {
      return name;
    }
    WarnOfOmission("the coordinate '" + name + "'", set_.path + " has another one of that name");
    return std::nullopt;
  }

  const std::string bounds = TextOf(coordinate.attributes, "bounds");
  const bool has_bounds = !reserved_.contains(bounds) && !copies_.contains(bounds) &&
                          std::ranges::any_of(field.coordinates, [&](const auto& each) {
                            return each->name == bounds;
                          });
  Attributes attributes = coordinate.attributes;
  std::erase_if(attributes, [&](const auto& each) {
    const std::string& key = each.first;
    return key == "actual_range" || key == "coordinates" || key == "formula_terms" ||
           key == "climatology" || (key == "bounds" && !has_bounds) ||
           (key == "_FillValue"
                ? each.second.type != coordinate.elements.type
                : absl::StartsWith(key, "_") && key != "_Unsigned" && key != "_Encoding");
  });
  ASSIGN_OR_RETURN(const int id,
                   Define(dataset_, name, coordinate.elements.type, part.axes, attributes));
  RETURN_IF_ERROR(WriteElements(dataset_, id, elements));
  copies_[name] = std::move(dimensions);
  return name;
}

absl::StatusOr<Attributes> Inheritance::Prepare(const Output& output) {
  const Metadata* origin = OriginOf(output);
  std::vector<const Metadata*> fields;
  if (origin != nullptr) fields.push_back(origin);
  for (const Metadata& field : set_.inputs->fields) {
    if (&field != origin && !output.spec->axes.empty()) fields.push_back(&field);
  }

  std::set<std::string> auxiliary;
  std::string mapping;
  for (const Metadata* field : fields) {
    // The bounds that are wanted, and those that any coordinate has.
    std::set<std::string> wanted_bounds;
    std::set<std::string> all_bounds;
    const std::string mappings = TextOf(field->attributes, "grid_mapping");
    for (const auto& coordinate : field->coordinates) {
      const std::string bounds = TextOf(coordinate->attributes, "bounds");
      const bool is_bounds = all_bounds.contains(coordinate->name);
      const bool is_mapping = coordinate->name == mappings.substr(0, mappings.find(':'));
      all_bounds.insert(bounds);
      ASSIGN_OR_RETURN(const std::optional<Part> part, PartOf(*coordinate, *field, output));
      if (!part || (is_bounds && !wanted_bounds.contains(coordinate->name))) continue;
      if (!is_bounds && part->has_own_axes && coordinate->elements.type != NC_CHAR) continue;
      // A single value, such as a height, describes only its own variable. A time or a mapping
      // describes all that is derived from it, but a time goes stale.
      if (part->axes.empty() && !is_mapping &&
          (IsTime(*coordinate) ? set_.advances : field != origin)) {
        continue;
      }
      ASSIGN_OR_RETURN(const std::optional<std::string> name, Copy(*coordinate, *part, *field));
      if (!name) continue;
      wanted_bounds.insert(bounds);
      if (is_mapping && mapping.empty()) mapping = *name;
      const bool labels_axis = part->axes.size() == 1 && part->axes[0].name == *name;
      if (!is_bounds && !is_mapping && !labels_axis) auxiliary.insert(*name);
    }
  }

  Attributes attributes = origin != nullptr ? origin->attributes : Attributes();
  std::erase_if(attributes, [](const auto& each) {
    return absl::StartsWith(each.first, "_") || std::ranges::count(kNotInherited, each.first) != 0;
  });
  if (!auxiliary.empty()) {
    attributes.emplace_back("coordinates", TextElements(absl::StrJoin(auxiliary, " ")));
  }
  if (!mapping.empty()) attributes.emplace_back("grid_mapping", TextElements(mapping));
  return attributes;
}

std::set<std::string> Inheritance::copied() const {
  std::set<std::string> names;
  for (const auto& [name, dimensions] : copies_) names.insert(name);
  return names;
}

}  // namespace stencild::cli::netcdf
