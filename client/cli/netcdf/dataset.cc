#include "client/cli/netcdf/dataset.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "base/status.h"
#include "client/cli/netcdf/classic_size.h"
#include "client/cli/netcdf/library.h"

namespace stencild::cli::netcdf {
namespace {

constexpr std::array<std::pair<ScalarType, nc_type>, 10> kTypes = {{
    {ScalarType::kI8, NC_BYTE},
    {ScalarType::kI16, NC_SHORT},
    {ScalarType::kI32, NC_INT},
    {ScalarType::kI64, NC_INT64},
    {ScalarType::kU8, NC_UBYTE},
    {ScalarType::kU16, NC_USHORT},
    {ScalarType::kU32, NC_UINT},
    {ScalarType::kU64, NC_UINT64},
    {ScalarType::kF32, NC_FLOAT},
    {ScalarType::kF64, NC_DOUBLE},
}};

absl::StatusOr<Variable> Inquire(int group, int id) {
  Variable variable = {.group = group, .id = id};
  std::array<char, NC_MAX_NAME + 1> name = {};
  int rank = 0;
  RETURN_IF_ERROR(Checked(Nc().inq_var(group, id, name.data(), &variable.stored_type, &rank,
                                       nullptr, &variable.attribute_count)));
  variable.name = name.data();
  variable.corner.resize(rank);
  std::vector<int> dimensions(rank);
  RETURN_IF_ERROR(Checked(Nc().inq_vardimid(group, id, dimensions.data())));
  for (const int dimension : dimensions) {
    size_t size = 0;
    RETURN_IF_ERROR(Checked(Nc().inq_dim(group, dimension, name.data(), &size)));
    variable.axes.push_back({name.data(), static_cast<int64_t>(size)});
  }
  return variable;
}

}  // namespace

void Widen(ScalarType type, const char* from, absl::Span<Number> to) {
  VisitType(type, [&]<typename T>(T value) {
    for (Number& number : to) {
      std::memcpy(&value, from, sizeof(T));
      number = value;
      from += sizeof(T);
    }
  });
}

absl::Status Checked(int code) {
  if (code == NC_NOERR) return absl::OkStatus();
  // netCDF-C reports every failure of HDF5 with the same code, so errno must reveal a lack of
  // space.
  if (code == NC_EHDFERR && (errno == ENOSPC || errno == EDQUOT || errno == EFBIG)) code = errno;
  // A positive code is an errno value.
  return {code > 0 ? absl::ErrnoToStatusCode(code) : absl::StatusCode::kInvalidArgument,
          Nc().strerror(code)};
}

std::optional<ScalarType> FromNetcdf(nc_type stored, bool is_unsigned) {
  constexpr int kToUnsigned = static_cast<int>(ScalarType::kU8) - static_cast<int>(ScalarType::kI8);
  for (const auto& [type, code] : kTypes) {
    if (code != stored) continue;
    if (!is_unsigned || !IsSignedInteger(type)) return type;
    return static_cast<ScalarType>(static_cast<int>(type) + kToUnsigned);
  }
  return std::nullopt;
}

nc_type ToNetcdf(ScalarType type) {
  for (const auto& [candidate, code] : kTypes) {
    if (candidate == type) return code;
  }
  return NC_BYTE;
}

absl::StatusOr<ScalarType> Variable::Type() const {
  const bool is_unsigned = absl::EqualsIgnoreCase(Text("_Unsigned"), "true");
  if (const std::optional<ScalarType> type = FromNetcdf(stored_type, is_unsigned)) return *type;
  const bool is_text = stored_type == NC_CHAR || stored_type == NC_STRING;
  return Invalid("it holds ", is_text ? "text" : "a type of the file's own", ", and not numbers");
}

bool Variable::Has(const char* attribute) const {
  return Nc().inq_att(group, id, attribute, nullptr, nullptr) == NC_NOERR;
}

std::string Variable::Text(const char* attribute) const {
  nc_type type = NC_NAT;
  size_t length = 0;
  if (Nc().inq_att(group, id, attribute, &type, &length) != NC_NOERR) return "";
  std::string text;
  if (type == NC_CHAR) {
    text.resize(length);
    if (Nc().get_att_text(group, id, attribute, text.data()) != NC_NOERR) return "";
  } else if (char* only = nullptr; type == NC_STRING && length == 1 &&
                                   Nc().get_att_string(group, id, attribute, &only) == NC_NOERR) {
    if (only != nullptr) text = only;
    Nc().free_string(1, &only);
  }
  // Programs in C may end the text with a null character, and those in Fortran pad it with spaces.
  return std::string(absl::StripAsciiWhitespace(text.substr(0, text.find('\0'))));
}

absl::StatusOr<std::vector<Number>> Variable::Numbers(const char* attribute) const {
  nc_type stored = NC_NAT;
  size_t length = 0;
  if (Nc().inq_att(group, id, attribute, &stored, &length) != NC_NOERR)
    return std::vector<Number>();
  const bool is_unsigned =
      stored == stored_type && absl::EqualsIgnoreCase(Text("_Unsigned"), "true");
  const std::optional<ScalarType> type = FromNetcdf(stored, is_unsigned);
  if (!type) {
    if (double value = 0; absl::SimpleAtod(Text(attribute), &value)) {
      return std::vector<Number>{value};
    }
    return Invalid("its ", attribute, " is not a number");
  }
  std::vector<char> bytes(length * SizeOf(*type));
  RETURN_IF_ERROR(Checked(Nc().get_att(group, id, attribute, bytes.data())));
  std::vector<Number> numbers(length);
  Widen(*type, bytes.data(), absl::MakeSpan(numbers));
  return numbers;
}

absl::StatusOr<std::optional<Number>> Variable::OneNumber(const char* attribute) const {
  ASSIGN_OR_RETURN(const std::vector<Number> numbers, Numbers(attribute));
  if (numbers.size() > 1) return Invalid("its ", attribute, " has ", numbers.size(), " values");
  return numbers.empty() ? std::nullopt : std::optional(numbers[0]);
}

absl::Status Variable::Select(const Selection& selection) {
  for (size_t i = 0; i < axes.size(); ++i) {
    const auto found = selection.find(axes[i].name);
    if (found == selection.end()) continue;
    const int64_t entry = found->second < 0 ? found->second + axes[i].size : found->second;
    if (entry < 0 || entry >= axes[i].size) {
      return Invalid("it has ", axes[i].size, " entries along '", axes[i].name, "', and no entry ",
                     found->second);
    }
    corner[i] = entry;
    axes[i].size = 1;
  }
  return absl::OkStatus();
}

absl::Status Variable::Get(void* to) const {
  std::vector<size_t> counts;
  for (const FileAxis& axis : axes) counts.push_back(axis.size);
  return Checked(Nc().get_vara(group, id, corner.data(), counts.data(), to));
}

absl::StatusOr<NpyArray> Variable::Read() const {
  ASSIGN_OR_RETURN(const ScalarType type, Type());
  std::vector<int64_t> shape;
  for (const FileAxis& axis : axes) shape.push_back(axis.size);
  ASSIGN_OR_RETURN(NpyArray stored, NpyArray::Zeros(type, shape));
  if (!stored.bytes.empty()) RETURN_IF_ERROR(Get(stored.bytes.data()));
  return stored;
}

absl::StatusOr<Dataset> Dataset::Open(const std::string& path) {
  Dataset dataset;
  dataset.file_ = FileDescriptor(open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  struct stat file{};
  if (!dataset.file_.valid() || fstat(dataset.file_.get(), &file) != 0) {
    const int error = errno;
    if (absl::StrContains(path, "://")) return Invalid(path, " is a URL: download the file first");
    return absl::ErrnoToStatus(error, "cannot read " + path);
  }
  if (!S_ISREG(file.st_mode)) return Invalid(path, " is not a plain file, as NetCDF needs");
  int id = kNone;
  const int code = Nc().open(dataset.file_.path().c_str(), NC_NOWRITE, &id);
  if (code == NC_ENOTNC) return Invalid(path, " is not a NetCDF file");
  if (code != NC_NOERR) {
    return Invalid(path, " is damaged, cut short, or being written (", Nc().strerror(code), ")");
  }
  dataset.id_ = id;
  ASSIGN_OR_RETURN(const double least, LeastClassicSize(dataset));
  if (static_cast<double>(file.st_size) < least) {
    return Invalid(path, " is cut short: its ", file.st_size, " bytes cannot hold its variables");
  }
  return dataset;
}

absl::StatusOr<Dataset> Dataset::Edit(const FileDescriptor& file) {
  int id = kNone;
  RETURN_IF_ERROR(Checked(Nc().open(file.path().c_str(), NC_WRITE, &id)));
  Dataset dataset;
  dataset.id_ = id;
  return dataset;
}

absl::StatusOr<Dataset> Dataset::Create(const FileDescriptor& file) {
  int id = kNone;
  errno = 0;
  // netCDF-C reports EACCES for every failure to create a file. That cannot be the real cause here,
  // because the file is already open for writing.
  const int code = Nc().create(file.path().c_str(), NC_NETCDF4, &id);
  RETURN_IF_ERROR(Checked(code == EACCES ? NC_EHDFERR : code));
  Dataset dataset;
  dataset.id_ = id;
  return dataset;
}

absl::Status Dataset::Close() {
  return id_ == kNone ? absl::OkStatus() : Checked(Nc().close(std::exchange(id_, kNone)));
}

absl::StatusOr<int> Dataset::Format() const {
  int format = 0;
  RETURN_IF_ERROR(Checked(Nc().inq_format(id_, &format)));
  return format;
}

absl::StatusOr<Variable> Dataset::Globals() const {
  Variable globals = {.group = id_};
  RETURN_IF_ERROR(Checked(Nc().inq_natts(id_, &globals.attribute_count)));
  return globals;
}

absl::StatusOr<std::vector<Variable>> Dataset::Variables() const {
  int count = 0;
  RETURN_IF_ERROR(Checked(Nc().inq_nvars(id_, &count)));
  std::vector<Variable> variables(count);
  for (int id = 0; id < count; ++id) {
    ASSIGN_OR_RETURN(variables[id], Inquire(id_, id));
  }
  return variables;
}

absl::StatusOr<std::optional<Variable>> Dataset::Find(const std::string& name) const {
  const size_t slash = name.rfind('/');
  const bool has_group = slash != std::string::npos;
  int group = id_;
  int id = 0;
  if (has_group && slash > 0 &&
      Nc().inq_grp_full_ncid(id_, name.substr(0, slash).c_str(), &group) != NC_NOERR) {
    return std::nullopt;
  }
  if (Nc().inq_varid(group, name.substr(has_group ? slash + 1 : 0).c_str(), &id) != NC_NOERR) {
    return std::nullopt;
  }
  ASSIGN_OR_RETURN(Variable variable, Inquire(group, id));
  return variable;
}

}  // namespace stencild::cli::netcdf
