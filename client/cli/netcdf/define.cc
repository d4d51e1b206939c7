#include "client/cli/netcdf/define.h"

#include "base/status.h"
#include "client/cli/netcdf/elements.h"
#include "client/cli/netcdf/library.h"

namespace stencild::cli::netcdf {

absl::StatusOr<std::string> FreeNameFor(const Dataset& dataset, const FileAxis& axis) {
  for (int number = 1;; ++number) {
    std::string name = number == 1 ? axis.name : absl::StrCat(axis.name, "_", number);
    int id = 0;
    if (Nc().inq_dimid(dataset.id(), name.c_str(), &id) != NC_NOERR) return name;
    size_t held = 0;
    RETURN_IF_ERROR(Checked(Nc().inq_dimlen(dataset.id(), id, &held)));
    if (held == axis.size) return name;
  }
}

absl::StatusOr<int> Define(const Dataset& dataset, const std::string& name, nc_type type,
                           const std::vector<FileAxis>& axes, Attributes attributes) {
  const int file = dataset.id();
  RETURN_IF_ERROR(Checked(Nc().redef(file)));
  std::vector<int> dimensions(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    ASSIGN_OR_RETURN(const std::string free, FreeNameFor(dataset, axes[i]));
    if (Nc().inq_dimid(file, free.c_str(), &dimensions[i]) == NC_NOERR) continue;
    RETURN_IF_ERROR(Checked(Nc().def_dim(file, free.c_str(), axes[i].size, &dimensions[i])));
  }
  int id = 0;
  RETURN_IF_ERROR(Checked(Nc().def_var(file, name.c_str(), type, static_cast<int>(axes.size()),
                                       dimensions.data(), &id)));
  // netCDF-C insists on filling strings.
  if (type != NC_STRING) RETURN_IF_ERROR(Checked(Nc().def_var_fill(file, id, NC_NOFILL, nullptr)));
  ASSIGN_OR_RETURN(const bool is_classic, HasClassicTypes(dataset));
  for (auto& [key, elements] : attributes) {
    if (is_classic && elements.strings.size() == 1) elements = TextElements(elements.strings[0]);
  }
  std::erase_if(attributes,
                [&](const auto& each) { return is_classic && each.second.type > NC_DOUBLE; });
  RETURN_IF_ERROR(WriteAttributes(dataset, id, attributes));
  RETURN_IF_ERROR(Checked(Nc().enddef(file)));
  return id;
}

absl::Status SetGlobals(const Dataset& dataset, const Attributes& attributes) {
  RETURN_IF_ERROR(Checked(Nc().redef(dataset.id())));
  RETURN_IF_ERROR(WriteAttributes(dataset, NC_GLOBAL, attributes));
  return Checked(Nc().enddef(dataset.id()));
}

absl::StatusOr<bool> HasClassicTypes(const Dataset& dataset) {
  ASSIGN_OR_RETURN(const int format, dataset.Format());
  return format != NC_FORMAT_NETCDF4 && format != NC_FORMAT_CDF5;
}

}  // namespace stencild::cli::netcdf
