// Finds the neighbour tables in ICON's grid files and in UGRID files, and the conventions by which
// their entries are numbered.

#ifndef STENCILD_CLIENT_CLI_NETCDF_GRIDS_H_
#define STENCILD_CLIENT_CLI_NETCDF_GRIDS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/netcdf/dataset.h"

namespace stencild::cli::netcdf {

// Returns the variable that holds the table which ICON4Py calls `name`, such as "C2E", if the file
// has one.
absl::StatusOr<std::optional<Variable>> FindGridTable(const Dataset& dataset,
                                                      const std::string& name);

// How to interpret the entries and axes of one neighbour table.
struct TableConvention {
  // The entry that refers to the first element, which is 0 or 1. It is absent if the file does not
  // say.
  std::optional<int64_t> start_index;
  // Whether zero marks a missing neighbour in a table that counts from one.
  bool zero_is_missing = false;
  // The index of the axis that holds the rows, or kNone if that is unknown.
  int rows = kNone;
  // If `start_index` is 0 only because that is UGRID's default, this names another variable of the
  // file whose start index is 1. It is empty if there is none.
  std::string counts_from_one;
};

absl::StatusOr<TableConvention> ConventionOf(const Dataset& dataset, const Variable& table);

}  // namespace stencild::cli::netcdf

#endif  // STENCILD_CLIENT_CLI_NETCDF_GRIDS_H_
