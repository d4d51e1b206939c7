// Gives the new variables of a file the attributes and the coordinates of the run's inputs.
//
// An output takes the attributes of the variable that its first values came from. It takes the
// coordinates of that variable too, and of any other input with the same axes, as far as they cover
// its index ranges.

#ifndef STENCILD_CLIENT_CLI_NETCDF_INHERITANCE_H_
#define STENCILD_CLIENT_CLI_NETCDF_INHERITANCE_H_

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "client/cli/netcdf/dataset.h"
#include "client/cli/netcdf/netcdf.h"
#include "stencild/base/interval.h"

namespace stencild::cli::netcdf {

class Inheritance {
 public:
  // Coordinates are copied only if `is_new_file`, because they would describe the file's other
  // variables too. `reserved` has the names of the variables that the run writes.
  Inheritance(const Dataset& dataset, const OutputSet& set, const DimensionAliases& aliases,
              bool is_new_file, std::set<std::string> reserved)
      : dataset_(dataset),
        set_(set),
        aliases_(aliases),
        is_new_file_(is_new_file),
        reserved_(std::move(reserved)) {}

  // Returns the global attributes for a new file.
  static Attributes Globals(const OutputSet& set);

  // Returns the axes of the variable for `output`.
  std::vector<FileAxis> AxesOf(const Output& output) const;

  // Copies the coordinates of `output` that the file lacks, and returns the attributes for it.
  absl::StatusOr<Attributes> Prepare(const Output& output);

  // The names of the coordinates that have been copied.
  std::set<std::string> copied() const;

 private:
  // The part of a coordinate that describes an output.
  struct Part {
    std::vector<FileAxis> axes;
    // For each of the coordinate's own axes, the entries that the part has.
    std::vector<Interval> entries;
    // Whether it has an axis that the output lacks, as bounds do.
    bool has_own_axes = false;
  };

  const Metadata* OriginOf(const Output& output) const;
  const std::string& NameOf(DimensionId dimension, const Metadata* field) const;
  bool IsNameOfAxis(const std::string& name, const Metadata& field) const;
  bool IsAmbiguous(const Output& output, DimensionId dimension) const;
  absl::StatusOr<std::optional<Part>> PartOf(const Coordinate& coordinate, const Metadata& field,
                                             const Output& output) const;
  // Returns the name that the copy has in the file, or nothing if the file cannot have one.
  absl::StatusOr<std::optional<std::string>> Copy(const Coordinate& coordinate, const Part& part,
                                                  const Metadata& field);

  const Dataset& dataset_;
  const OutputSet& set_;
  const DimensionAliases& aliases_;
  const bool is_new_file_;
  const std::set<std::string> reserved_;
  // The dimensions of each coordinate that has been copied.
  std::map<std::string, std::vector<std::string>> copies_;
};

}  // namespace stencild::cli::netcdf

#endif  // STENCILD_CLIENT_CLI_NETCDF_INHERITANCE_H_
