#include "client/cli/files/npy.h"

#include <algorithm>
#include <exception>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "client/elements.h"

namespace stencild::cli {
namespace {

constexpr absl::string_view kMagic = "\x93NUMPY";
constexpr size_t kHeaderAlignment = 64;

// Returns NumPy's code for `type` without the byte order, such as "f8".
std::string TypeCode(ScalarType type) {
  return absl::StrCat(Name(type).substr(0, 1), SizeOf(type));
}

std::string ShapeText(const std::vector<int64_t>& shape) {
  return absl::StrCat("(", absl::StrJoin(shape, ", "), shape.size() == 1 ? ",)" : ")");
}

absl::StatusOr<int64_t> ByteCount(ScalarType type, const std::vector<int64_t>& shape) {
  int64_t bytes = SizeOf(type);
  for (const int64_t size : shape) {
    // An empty axis counts as size one here, because the strides of an empty array must not
    // overflow either.
    if (size < 0 || __builtin_mul_overflow(bytes, std::max<int64_t>(size, 1), &bytes)) {
      return Invalid("no array can have the shape ", ShapeText(shape));
    }
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes;
}

// Removes the header, which is a Python dictionary, from the front of `file`. Returns it without
// its spaces.
absl::StatusOr<std::string> ConsumeHeader(absl::string_view& file) {
  if (absl::StartsWith(file, "PK")) return Invalid("it is a .npz archive, and not a .npy file");
  if (!absl::ConsumePrefix(&file, kMagic)) return Invalid("it is not a .npy file");
  const auto cut_short = [] { return Invalid("its header is cut short"); };
  if (file.empty()) return cut_short();
  const int version = static_cast<unsigned char>(file[0]);
  if (version < 1 || version > 3) return Invalid("its .npy version, ", version, ", is unknown");
  const ScalarType length_type = version == 1 ? ScalarType::kU16 : ScalarType::kU32;
  const size_t start = 2 + SizeOf(length_type);
  if (file.size() < start) return cut_short();
  const size_t length = Scalar::Load(length_type, file.data() + 2).bits();
  if (file.size() < start + length) return cut_short();
  const absl::string_view header = file.substr(start, length);
  file.remove_prefix(start + length);
  return absl::StrReplaceAll(header, {{" ", ""}, {"\"", "'"}});
}

std::optional<absl::string_view> Between(absl::string_view header, absl::string_view before,
                                         char after) {
  const size_t found = header.find(before);
  if (found == absl::string_view::npos) return std::nullopt;
  header.remove_prefix(found + before.size());
  const size_t end = header.find(after);
  if (end == absl::string_view::npos) return std::nullopt;
  return header.substr(0, end);
}

absl::StatusOr<ScalarType> ParseType(absl::string_view dtype) {
  const bool has_order = !dtype.empty() && absl::StrContains("<>|=", dtype[0]);
  for (int id = static_cast<int>(ScalarType::kBool); id <= static_cast<int>(ScalarType::kF64);
       ++id) {
    const auto type = static_cast<ScalarType>(id);
    if (dtype.substr(has_order ? 1 : 0) == TypeCode(type)) return type;
  }
  return Invalid("its dtype is '", absl::CHexEscape(dtype),
                 "', and only bool, integers, float32 and float64 are supported");
}

void MakeNative(NpyArray& array, bool big_endian) {
  const int size = SizeOf(array.type);
  if (big_endian) {
    for (auto element = array.bytes.begin(); element != array.bytes.end(); element += size) {
      std::reverse(element, element + size);
    }
  }
  if (array.type == ScalarType::kBool) {
    for (char& element : array.bytes) element = element != 0 ? 1 : 0;
  }
}

}  // namespace

absl::StatusOr<NpyArray> NpyArray::Zeros(ScalarType type, std::vector<int64_t> shape) {
  ASSIGN_OR_RETURN(const int64_t count, ByteCount(type, shape));
  NpyArray array = {.type = type, .shape = std::move(shape)};
  try {
    array.bytes.resize(count);
  } catch (const std::exception&) {
    return absl::ResourceExhaustedError("no memory for the shape " + ShapeText(array.shape));
  }
  return array;
}

absl::StatusOr<NpyArray> NpyArray::CopyOf(const Array& view) {
  std::vector<int64_t> shape;
  for (const Axis& axis : view.axes) shape.push_back(axis.size);
  ASSIGN_OR_RETURN(NpyArray copy, Zeros(view.type, std::move(shape)));
  PackElements(view, 0, CountElements(view), copy.bytes.data());
  return copy;
}

Array NpyArray::View() {
  Array view = {.data = bytes.data(), .type = type};
  const std::vector<int64_t> strides = Strides();
  for (size_t i = 0; i < shape.size(); ++i) {
    view.axes.push_back({.size = shape[i], .stride = strides[i]});
  }
  return view;
}

std::vector<int64_t> NpyArray::Strides() const {
  std::vector<int64_t> strides(shape.size());
  int64_t stride = 1;
  for (size_t step = 0; step < shape.size(); ++step) {
    const size_t axis = fortran_order ? step : shape.size() - 1 - step;
    strides[axis] = stride;
    stride *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

bool IsInCOrder(const Array& view) {
  int64_t stride = 1;
  for (size_t i = view.axes.size(); i-- > 0;) {
    const Axis& axis = view.axes[i];
    if (axis.size > 1 && axis.stride != stride) return false;
    stride *= axis.size;
  }
  return true;
}

absl::StatusOr<NpyArray> ParseNpy(std::string file) {
  absl::string_view data = file;
  ASSIGN_OR_RETURN(const std::string header, ConsumeHeader(data));
  if (absl::StrContains(header, "'descr':[")) return Invalid("it holds records, and not numbers");
  const std::optional<absl::string_view> dtype = Between(header, "'descr':'", '\'');
  const std::optional<absl::string_view> shape = Between(header, "'shape':(", ')');
  NpyArray array = {.fortran_order = absl::StrContains(header, "'fortran_order':True")};
  if (!dtype || !shape ||
      (!array.fortran_order && !absl::StrContains(header, "'fortran_order':False"))) {
    return Invalid("its header lacks a descr, a fortran_order or a shape");
  }
  ASSIGN_OR_RETURN(array.type, ParseType(*dtype));
  for (const absl::string_view size : absl::StrSplit(*shape, ',', absl::SkipEmpty())) {
    // Python 2 wrote a long integer with a suffix, as in 3L.
    if (!absl::SimpleAtoi(absl::StripSuffix(size, "L"), &array.shape.emplace_back())) {
      return Invalid("its shape is not a tuple of integers");
    }
  }
  ASSIGN_OR_RETURN(const int64_t count, ByteCount(array.type, array.shape));
  if (data.size() != count) {
    return Invalid("it has ", data.size(), " bytes of data, but ", Name(array.type), " of shape ",
                   ShapeText(array.shape), " takes ", count);
  }
  array.bytes = std::move(file.erase(0, file.size() - count));
  MakeNative(array, absl::StartsWith(*dtype, ">"));
  return array;
}

std::string NpyHeader(const NpyArray& array) {
  std::string header =
      absl::StrCat("{'descr': '", SizeOf(array.type) == 1 ? "|" : "<", TypeCode(array.type),
                   "', 'fortran_order': ", array.fortran_order ? "True" : "False",
                   ", 'shape': ", ShapeText(array.shape), ", }");
  // The version and the length take four bytes, and the final newline one.
  while ((kMagic.size() + 4 + header.size() + 1) % kHeaderAlignment != 0) header += ' ';
  header += '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(header.size() % 256),
                                          static_cast<char>(header.size() / 256)};
  return absl::StrCat(kMagic, version_and_length, header);
}

}  // namespace stencild::cli
