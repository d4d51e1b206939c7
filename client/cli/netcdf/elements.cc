#include "client/cli/netcdf/elements.h"

#include <algorithm>
#include <array>

#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/netcdf/library.h"

namespace stencild::cli::netcdf {
namespace {

// `get` fills the memory that it is given, as nc_get_att() does.
absl::StatusOr<Elements> Get(int group, nc_type type, size_t count,
                             absl::FunctionRef<absl::Status(void*)> get) {
  Elements elements = {type, count};
  if (count == 0) return elements;
  if (type == NC_STRING) {
    std::vector<char*> strings(count);
    RETURN_IF_ERROR(get(static_cast<void*>(strings.data())));
    for (const char* each : strings) elements.strings.emplace_back(each != nullptr ? each : "");
    Nc().free_string(count, strings.data());
    return elements;
  }
  size_t size = 0;
  RETURN_IF_ERROR(Checked(Nc().inq_type(group, type, nullptr, &size)));
  elements.bytes.resize(count * size);
  RETURN_IF_ERROR(get(elements.bytes.data()));
  return elements;
}

// Returns the elements as netCDF-C takes them. The result may point into `pointers`.
const void* DataOf(const Elements& elements, std::vector<const char*>& pointers) {
  if (elements.type != NC_STRING) return elements.bytes.data();
  for (const std::string& each : elements.strings) pointers.push_back(each.c_str());
  return static_cast<const void*>(pointers.data());
}

}  // namespace

absl::StatusOr<Attributes> ReadAttributes(const Variable& variable) {
  const int group = variable.group;
  Attributes attributes;
  for (int number = 0; number < variable.attribute_count; ++number) {
    std::array<char, NC_MAX_NAME + 1> name = {};
    nc_type type = NC_NAT;
    size_t count = 0;
    RETURN_IF_ERROR(Checked(Nc().inq_attname(group, variable.id, number, name.data())));
    RETURN_IF_ERROR(Checked(Nc().inq_att(group, variable.id, name.data(), &type, &count)));
    if (type > NC_MAX_ATOMIC_TYPE) continue;
    ASSIGN_OR_RETURN(Elements elements, Get(group, type, count, [&](void* to) {
                       return Checked(Nc().get_att(group, variable.id, name.data(), to));
                     }));
    attributes.emplace_back(name.data(), std::move(elements));
  }
  return attributes;
}

absl::StatusOr<std::optional<Elements>> ReadElements(const Variable& variable) {
  if (variable.stored_type > NC_MAX_ATOMIC_TYPE) return std::nullopt;
  size_t count = 1;
  for (const FileAxis& axis : variable.axes) {
    if (__builtin_mul_overflow(count, axis.size, &count) || count > kUnbounded / sizeof(double)) {
      return Invalid("the variable '", variable.name, "' is too large");
    }
  }
  return Get(variable.group, variable.stored_type, count,
             [&](void* to) { return variable.Get(to); });
}

void WarnOfOmission(const std::string& what, absl::string_view reason) {
  absl::FPrintF(stderr, "stencilctl: warning: %s is not copied: %s\n", Printable(what),
                Printable(reason));
}

absl::Status WriteAttributes(const Dataset& dataset, int id, const Attributes& attributes) {
  for (const auto& [name, elements] : attributes) {
    std::vector<const char*> pointers;
    const int code = Nc().put_att(dataset.id(), id, name.c_str(), elements.type, elements.count,
                                  DataOf(elements, pointers));
    if (code == NC_ENAMEINUSE || code == NC_EBADNAME) {
      WarnOfOmission(absl::StrCat("the attribute '", name, "'"),
                     "NetCDF-4 does not allow its name");
    } else {
      RETURN_IF_ERROR(Checked(code));
    }
  }
  return absl::OkStatus();
}

absl::Status WriteElements(const Dataset& dataset, int id, const Elements& elements) {
  if (elements.count == 0) return absl::OkStatus();
  std::vector<const char*> pointers;
  return Checked(Nc().put_var(dataset.id(), id, DataOf(elements, pointers)));
}

Elements TextElements(absl::string_view text) { return {NC_CHAR, text.size(), std::string(text)}; }

std::string TextOf(const Attributes& attributes, absl::string_view name) {
  const auto found = std::ranges::find(attributes, name, &Attributes::value_type::first);
  if (found == attributes.end()) return "";
  const auto& [type, count, bytes, strings] = found->second;
  const std::string text = type == NC_CHAR ? bytes : strings.size() == 1 ? strings[0] : "";
  return std::string(absl::StripAsciiWhitespace(text.substr(0, text.find('\0'))));
}

std::vector<std::string> WordsOf(const Attributes& attributes, absl::string_view name) {
  return absl::StrSplit(TextOf(attributes, name), ' ', absl::SkipEmpty());
}

}  // namespace stencild::cli::netcdf
