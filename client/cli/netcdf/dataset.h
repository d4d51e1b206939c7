// An open NetCDF file, and what it says about its variables. All here needs LoadLibrary() first.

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
#include "client/cli/files/dimension_aliases.h"
#include "client/cli/files/npy.h"
#include "stencild/base/scalar.h"

namespace stencild::cli::netcdf {

// The attribute `source` of the files that we create.
inline constexpr absl::string_view kSource = "stencilctl";

// Holds any value of any ScalarType exactly.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

// Fills `to` from elements of `type`.
void Widen(ScalarType type, const char* from, absl::Span<Number> to);

// Turns a code of netCDF-C into a status.
absl::Status Checked(int code);

nc_type ToNetcdf(ScalarType type);

// Valid while its dataset is open.
struct Variable {
  // That of the stored elements, which heeds `_Unsigned`. Fails if they are no numbers.
  absl::StatusOr<ScalarType> Type() const;

  bool Has(const char* attribute) const;
  // Each is empty if there is no such attribute.
  std::string Text(const char* attribute) const;
  absl::StatusOr<std::vector<Number>> Numbers(const char* attribute) const;
  absl::StatusOr<std::optional<Number>> OneNumber(const char* attribute) const;

  // All its elements, as they are stored.
  absl::StatusOr<NpyArray> Read() const;

  bool IsPacked() const { return Has("scale_factor") || Has("add_offset"); }

  int group = 0;
  int id = NC_GLOBAL;
  std::string name;
  nc_type stored_type = NC_NAT;
  std::vector<FileAxis> axes;
  int attribute_count = 0;
};

class Dataset {
 public:
  // Only a local file can be opened: netCDF-C never sees the path, which it might take for a URL.
  static absl::StatusOr<Dataset> Open(const std::string& path);
  // `file` must outlive the result. Create() makes it an empty NetCDF-4 file.
  static absl::StatusOr<Dataset> Edit(const FileDescriptor& file);
  static absl::StatusOr<Dataset> Create(const FileDescriptor& file);

  Dataset(Dataset&& other) noexcept
      : id_(std::exchange(other.id_, kNone)), file_(std::move(other.file_)) {}
  ~Dataset() { Close().IgnoreError(); }

  // Says whether all was written.
  absl::Status Close();

  int id() const { return id_; }
  absl::StatusOr<int> Format() const;

  // Has the file's own attributes.
  absl::StatusOr<Variable> Globals() const;
  // Those outside any group.
  absl::StatusOr<std::vector<Variable>> Variables() const;
  // `name` may be GROUP/NAME.
  absl::StatusOr<std::optional<Variable>> Find(const std::string& name) const;

 private:
  Dataset() = default;

  int id_ = kNone;
  FileDescriptor file_;
};

}  // namespace stencild::cli::netcdf

#endif  // STENCILD_CLIENT_CLI_NETCDF_DATASET_H_
