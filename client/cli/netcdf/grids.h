// How ICON's grid files and UGRID files keep their neighbour tables.

#ifndef STENCILD_CLIENT_CLI_NETCDF_GRIDS_H_
#define STENCILD_CLIENT_CLI_NETCDF_GRIDS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "client/cli/netcdf/dataset.h"

namespace stencild::cli::netcdf {

// The variable that holds the table which ICON4Py calls `name`, such as "C2E".
absl::StatusOr<std::optional<Variable>> FindGridTable(const Dataset& dataset,
                                                      const std::string& name);

struct TableConvention {
  // The entry that means the first element. Absent if the file does not say.
  std::optional<int64_t> start_index;
  // Whether zero marks a missing neighbour in a table that counts from one.
  bool zero_is_missing = false;
  // The axis of the rows, or kNone.
  int rows = kNone;
  // If `start_index` is only UGRID's default, a variable of the file that says 1 instead.
  std::string counts_from_one;
};

absl::StatusOr<TableConvention> ConventionOf(const Dataset& dataset, const Variable& table);

}  // namespace stencild::cli::netcdf

#endif  // STENCILD_CLIENT_CLI_NETCDF_GRIDS_H_
