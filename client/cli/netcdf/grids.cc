#include "client/cli/netcdf/grids.h"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "base/status.h"

namespace stencild::cli::netcdf {
namespace {

struct GridTable {
  absl::string_view name;
  // The name of the table's variable in ICON's files, and the name of its role in UGRID.
  const char* icon;
  const char* ugrid;
};

// UGRID defines no tables whose rows are nodes, but some tools write them with names of the same
// pattern.
constexpr std::array<GridTable, 8> kGridTables = {{
    {"C2E", "edge_of_cell", "face_edge_connectivity"},
    {"C2V", "vertex_of_cell", "face_node_connectivity"},
    {"C2E2C", "neighbor_cell_index", "face_face_connectivity"},
    {"E2C", "adjacent_cell_of_edge", "edge_face_connectivity"},
    {"E2V", "edge_vertices", "edge_node_connectivity"},
    {"V2C", "cells_of_vertex", "node_face_connectivity"},
    {"V2E", "edges_of_vertex", "node_edge_connectivity"},
    {"V2E2V", "vertices_of_vertex", "node_node_connectivity"},
}};

bool IsMesh(const Variable& variable) { return variable.Text("cf_role") == "mesh_topology"; }

absl::StatusOr<std::vector<Variable>> Meshes(const Dataset& dataset) {
  ASSIGN_OR_RETURN(std::vector<Variable> variables, dataset.Variables());
  std::erase_if(variables, [](const Variable& each) { return !IsMesh(each); });
  return variables;
}

// Returns the names of the variables that have a UGRID role. Normally a mesh variable names its
// tables. Some tools write no mesh variable, and instead name each table after its role or mark it
// with `cf_role`.
absl::StatusOr<std::set<std::string>> VariablesInRole(const Dataset& dataset, const char* role) {
  ASSIGN_OR_RETURN(const std::vector<Variable> variables, dataset.Variables());
  std::set<std::string> names;
  for (const Variable& variable : variables) {
    if (IsMesh(variable)) names.insert(variable.Text(role));
    if (variable.name == role || variable.Text("cf_role") == role) names.insert(variable.name);
  }
  names.erase("");
  return names;
}

// Returns the axis that holds the rows of a UGRID table. That is the first of its two axes, unless
// the mesh names another in an attribute such as `face_dimension`.
int UgridRows(const Variable& mesh, absl::string_view role, const Variable& table) {
  const std::string attribute = absl::StrCat(role.substr(0, role.find('_')), "_dimension");
  const auto named = std::ranges::find(table.axes, mesh.Text(attribute.c_str()), &FileAxis::name);
  return static_cast<int>(named == table.axes.end() ? table.axes.size() - 2
                                                    : named - table.axes.begin());
}

}  // namespace

absl::StatusOr<std::optional<Variable>> FindGridTable(const Dataset& dataset,
                                                      const std::string& name) {
  const auto* table = std::ranges::find_if(
      kGridTables, [&](const GridTable& each) { return absl::EqualsIgnoreCase(each.name, name); });
  if (table == kGridTables.end()) return std::nullopt;
  ASSIGN_OR_RETURN(const std::set<std::string> found, VariablesInRole(dataset, table->ugrid));
  if (found.size() > 1) {
    return Invalid("each of ", absl::StrJoin(found, ", "), " could be ", name,
                   "\n  name one, as in FILE:", *found.begin());
  }
  return dataset.Find(found.empty() ? table->icon : *found.begin());
}

absl::StatusOr<TableConvention> ConventionOf(const Dataset& dataset, const Variable& table) {
  TableConvention convention;
  if (table.axes.size() < 2) return convention;
  if (absl::EndsWith(table.Text("cf_role"), "_connectivity")) {
    convention = {.start_index = 0, .rows = static_cast<int>(table.axes.size()) - 2};
  }
  ASSIGN_OR_RETURN(const std::vector<Variable> meshes, Meshes(dataset));
  for (const GridTable& known : kGridTables) {
    // An ICON grid counts from one even if a UGRID mesh has been added to it, so ICON's names take
    // precedence.
    if (table.name == known.icon) {
      convention = {1, true, static_cast<int>(table.axes.size()) - 1};
      break;
    }
    for (const Variable& mesh : meshes) {
      if (mesh.Text(known.ugrid) != table.name) continue;
      convention = {.start_index = 0, .rows = UgridRows(mesh, known.ugrid, table)};
    }
  }
  ASSIGN_OR_RETURN(const std::optional<Number> start, table.OneNumber("start_index"));
  if (!start && convention.start_index == 0) {
    ASSIGN_OR_RETURN(const std::vector<Variable> variables, dataset.Variables());
    for (const Variable& other : variables) {
      if (other.OneNumber("start_index").value_or(0) == 1) convention.counts_from_one = other.name;
    }
  }
  if (!start) return convention;
  if (*start != 0 && *start != 1) return Invalid("its start_index is neither 0 nor 1");
  convention.start_index = static_cast<int64_t>(*start);
  return convention;
}

}  // namespace stencild::cli::netcdf
