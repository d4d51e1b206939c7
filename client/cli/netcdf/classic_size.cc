#include "client/cli/netcdf/classic_size.h"

#include <array>
#include <cmath>
#include <cstring>

#include "base/status.h"
#include "client/cli/netcdf/library.h"

namespace stencild::cli::netcdf {
namespace {

// Computes the sizes of the parts of a header. A tag or a type takes one word, and each part is
// padded to a whole number of words.
class HeaderSize {
 public:
  static constexpr double kWord = 4;

  explicit HeaderSize(int format)
      : count_(format == NC_FORMAT_CDF5 ? 8 : 4), offset_(format == NC_FORMAT_CLASSIC ? 4 : 8) {}

  // Returns the size of the magic number, the record count, and the heads of the lists of
  // dimensions and of variables.
  double OfFrame() const { return kWord + count_ + 2 * (kWord + count_); }
  double OfDimension(const char* name) const { return OfName(name) + count_; }
  double OfVariable(const Variable& variable) const {
    const auto rank = static_cast<double>(variable.axes.size());
    return OfName(variable.name.c_str()) + (1 + rank) * count_ + kWord + count_ + offset_;
  }

  absl::StatusOr<double> OfAttributes(const Variable& owner) const {
    double bytes = kWord + count_;
    for (int i = 0; i < owner.attribute_count; ++i) {
      std::array<char, NC_MAX_NAME + 1> name = {};
      nc_type type = NC_NAT;
      size_t length = 0;
      size_t size = 0;
      RETURN_IF_ERROR(Checked(Nc().inq_attname(owner.group, owner.id, i, name.data())));
      RETURN_IF_ERROR(Checked(Nc().inq_att(owner.group, owner.id, name.data(), &type, &length)));
      RETURN_IF_ERROR(Checked(Nc().inq_type(owner.group, type, nullptr, &size)));
      bytes += OfName(name.data()) + kWord + count_ + Padded(length * size);
    }
    return bytes;
  }

 private:
  static double Padded(size_t bytes) {
    return kWord * std::ceil(static_cast<double>(bytes) / kWord);
  }
  double OfName(const char* name) const { return count_ + Padded(std::strlen(name)); }

  double count_;
  double offset_;
};

}  // namespace

absl::StatusOr<double> LeastClassicSize(const Dataset& dataset) {
  ASSIGN_OR_RETURN(const int format, dataset.Format());
  if (format == NC_FORMAT_NETCDF4 || format == NC_FORMAT_NETCDF4_CLASSIC) return 0;
  const HeaderSize header(format);
  ASSIGN_OR_RETURN(const Variable globals, dataset.Globals());
  ASSIGN_OR_RETURN(double bytes, header.OfAttributes(globals));
  bytes += header.OfFrame();

  int dimensions = 0;
  RETURN_IF_ERROR(Checked(Nc().inq_ndims(dataset.id(), &dimensions)));
  for (int id = 0; id < dimensions; ++id) {
    std::array<char, NC_MAX_NAME + 1> name = {};
    RETURN_IF_ERROR(Checked(Nc().inq_dimname(dataset.id(), id, name.data())));
    bytes += header.OfDimension(name.data());
  }
  ASSIGN_OR_RETURN(const std::vector<Variable> variables, dataset.Variables());
  for (const Variable& variable : variables) {
    ASSIGN_OR_RETURN(const double attributes, header.OfAttributes(variable));
    size_t size = 0;
    RETURN_IF_ERROR(Checked(Nc().inq_type(dataset.id(), variable.stored_type, nullptr, &size)));
    auto values = static_cast<double>(size);
    for (const FileAxis& axis : variable.axes) values *= static_cast<double>(axis.size);
    bytes += header.OfVariable(variable) + attributes + values;
  }
  return bytes;
}

}  // namespace stencild::cli::netcdf
