// A C++ wrapper for an open NetCDF file and its variables. Call LoadLibrary() before using anything
// in this header.

#ifndef STENCILD_CLIENT_CLI_NETCDF_DATASET_H_
#define STENCILD_CLIENT_CLI_NETCDF_DATASET_H_

#include <netcdf.h>

#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/os/file.h"
#include "client/cli/files/argument_flags.h"
#include "client/cli/files/dimension_aliases.h"
#include "client/cli/files/npy.h"
#include "stencild/base/scalar.h"

namespace stencild::cli::netcdf {

// The value of the global attribute `source` in the files that stencilctl creates.
inline constexpr absl::string_view kSource = "stencilctl";

// A type that holds every value of every ScalarType exactly.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

// Converts the elements at `from`, which have the given type, and stores them in `to`.
void Widen(ScalarType type, const char* from, absl::Span<Number> to);

// Converts a return code of netCDF-C to a status.
absl::Status Checked(int code);

nc_type ToNetcdf(ScalarType type);
// Returns nothing unless `stored` is a type of numbers.
std::optional<ScalarType> FromNetcdf(nc_type stored, bool is_unsigned);

// A variable of a NetCDF file. It is valid only while its Dataset is open.
struct Variable {
  // Returns the type of the stored elements, taking the attribute `_Unsigned` into account. Fails
  // if the elements are not numbers.
  absl::StatusOr<ScalarType> Type() const;

  bool Has(const char* attribute) const;
  // These read an attribute. Each returns an empty result if the attribute does not exist.
  std::string Text(const char* attribute) const;
  absl::StatusOr<std::vector<Number>> Numbers(const char* attribute) const;
  absl::StatusOr<std::optional<Number>> OneNumber(const char* attribute) const;

  // Shortens each axis that `selection` names to its one entry.
  absl::Status Select(const Selection& selection);

  // Copies the selected elements to `to`, in the type in which they are stored.
  absl::Status Get(void* to) const;
  // Returns the selected elements as they are stored, without unpacking them or replacing fill
  // values.
  absl::StatusOr<NpyArray> Read() const;

  bool IsPacked() const { return Has("scale_factor") || Has("add_offset"); }

  int group = 0;
  int id = NC_GLOBAL;
  std::string name;
  nc_type stored_type = NC_NAT;
  std::vector<FileAxis> axes;
  // For each axis, the index of its first selected entry.
  std::vector<size_t> corner;
  int attribute_count = 0;
};

// An open NetCDF file.
class Dataset {
 public:
  // Opens a local file for reading. netCDF-C is never given `path` itself, because it might take
  // the path for a URL.
  static absl::StatusOr<Dataset> Open(const std::string& path);
  // These open `file` for writing, and `file` must outlive the result. Edit() keeps its contents,
  // and Create() makes it an empty NetCDF-4 file.
  static absl::StatusOr<Dataset> Edit(const FileDescriptor& file);
  static absl::StatusOr<Dataset> Create(const FileDescriptor& file);

  Dataset(Dataset&& other) noexcept
      : id_(std::exchange(other.id_, kNone)), file_(std::move(other.file_)) {}
  ~Dataset() { Close().IgnoreError(); }

  // Closes the file. Returns an error if some of the data could not be written.
  absl::Status Close();

  int id() const { return id_; }
  absl::StatusOr<int> Format() const;

  // Returns a pseudo-variable that has the file's global attributes.
  absl::StatusOr<Variable> Globals() const;
  // Returns the variables that are not inside a NetCDF group.
  absl::StatusOr<std::vector<Variable>> Variables() const;
  // Returns the variable with this name, if there is one. The name may have the form GROUP/NAME.
  absl::StatusOr<std::optional<Variable>> Find(const std::string& name) const;

 private:
  Dataset() = default;

  int id_ = kNone;
  FileDescriptor file_;
};

}  // namespace stencild::cli::netcdf

#endif  // STENCILD_CLIENT_CLI_NETCDF_DATASET_H_
