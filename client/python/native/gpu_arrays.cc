#include "client/python/native/gpu_arrays.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <bit>

#include "absl/strings/numbers.h"
#include "base/status.h"
#include "client/python/native/hidden_state.h"
#include "client/python/native/scalars.h"

namespace stencild::python {
namespace {

namespace nb = nanobind;

// These strings are made once, since a call looks each of them up for every array.
struct Names {
  nb::handle interface = PyUnicode_InternFromString("__cuda_array_interface__");
  nb::handle data = PyUnicode_InternFromString("data");
  nb::handle mask = PyUnicode_InternFromString("mask");
  nb::handle shape = PyUnicode_InternFromString("shape");
  nb::handle stream = PyUnicode_InternFromString("stream");
  nb::handle strides = PyUnicode_InternFromString("strides");
  nb::handle typestr = PyUnicode_InternFromString("typestr");
};

const Names& Name() {
  static const Names names;
  return names;
}

// Runs `read`, which calls into an array's library, and blames the array for what that raises.
template <typename Function>
auto Guarded(const Function& read) -> decltype(read()) {
  try {
    return read();
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    return Invalid(nb::inst_name(error.value()).c_str(), ": ", nb::str(error.value()).c_str());
  } catch (const nb::cast_error&) {
    return Invalid("its __cuda_array_interface__ or its DLPack device is malformed");
  }
}

// PyTorch reports its current stream through neither protocol.
std::optional<Stream> StreamOfTorchTensor(nb::handle owner) {
  if (!IsTorchTensor(owner) || !nb::cast<bool>(owner.attr("is_cuda"))) return std::nullopt;
  const nb::module_ torch = nb::module_::import_("torch");
  const nb::object stream = torch.attr("cuda").attr("current_stream")(owner.attr("device"));
  return ToStream(nb::cast<uintptr_t>(stream.attr("cuda_stream")));
}

// Unlike hasattr(), this does not hide the reason why a library refuses an array.
std::optional<nb::dict> InterfaceOf(nb::handle owner) {
  const nb::object interface = nb::steal(PyObject_GetAttr(owner.ptr(), Name().interface.ptr()));
  if (interface.is_valid()) return nb::cast<nb::dict>(interface);
  if (PyErr_ExceptionMatches(PyExc_AttributeError) == 0) throw nb::python_error();
  PyErr_Clear();
  return std::nullopt;
}

bool HasDlpackOnGpu(nb::handle owner) {
  if (!nb::hasattr(owner, "__dlpack_device__")) return false;
  const int device = nb::cast<int>(owner.attr("__dlpack_device__")()[0]);
  return device == nb::device::cuda::value || device == nb::device::cuda_managed::value;
}

// A type string is a byte order, a kind and a size in bytes, such as "<f8".
absl::StatusOr<ScalarType> ParseTypeString(absl::string_view text) {
  constexpr char kForeignOrder = std::endian::native == std::endian::little ? '>' : '<';
  int bytes = 0;
  if (text.size() > 2 && text[0] != kForeignOrder && absl::SimpleAtoi(text.substr(2), &bytes)) {
    if (const std::optional<ScalarType> type = ElementType(text[1], bytes)) return *type;
  }
  return Invalid("its elements (type string '", text,
                 "') are not bools, integers, f32 or f64 in this machine's byte order");
}

absl::Status ReadAxes(const nb::dict& interface, Array& array) {
  const nb::tuple shape(interface[Name().shape]);
  const nb::object given = interface.get(Name().strides, nb::none());
  const nb::tuple strides = given.is_none() ? nb::tuple() : nb::tuple(given);
  if (!given.is_none() && strides.size() != shape.size()) {
    return Invalid("it has ", shape.size(), " axes, but ", strides.size(), " strides");
  }
  const int64_t element = SizeOf(array.type);
  array.axes.resize(shape.size());
  int64_t dense = element;
  for (size_t i = shape.size(); i-- > 0;) {
    const auto size = nb::cast<int64_t>(shape[i]);
    const int64_t bytes = given.is_none() ? dense : nb::cast<int64_t>(strides[i]);
    if (size < 0 || __builtin_mul_overflow(dense, size, &dense)) {
      return Invalid("its shape, ", nb::str(nb::handle(shape)).c_str(), ", is impossible");
    }
    if (bytes % element != 0 && size > 1) {
      return Invalid("its stride of ", bytes, " bytes is not a whole number of elements");
    }
    array.axes[i] = {.size = size, .stride = bytes / element};
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<GpuOffer>> FindGpuOffer(nb::handle owner) {
  return Guarded([&]() -> absl::StatusOr<std::optional<GpuOffer>> {
    if (const std::optional<Stream> stream = StreamOfTorchTensor(owner)) {
      return GpuOffer{.stream = stream};
    }
    // An interface that names a stream gives more information than DLPack does. CuPy's arrays must
    // also be read this way, because their DLPack capsules have wrong negative strides.
    const std::optional<nb::dict> interface = InterfaceOf(owner);
    const nb::object stream = interface ? interface->get(Name().stream, nb::none()) : nb::none();
    if (!stream.is_none()) return GpuOffer{interface, ToStream(nb::cast<uintptr_t>(stream))};
    if (HasDlpackOnGpu(owner)) return GpuOffer{};
    if (interface) return GpuOffer{.interface = interface};
    return std::optional<GpuOffer>();
  });
}

absl::StatusOr<Array> ReadInterface(const nb::dict& interface) {
  return Guarded([&]() -> absl::StatusOr<Array> {
    if (!interface.get(Name().mask, nb::none()).is_none()) {
      return Invalid("it has a mask, which a stencil would ignore");
    }
    const nb::str type_string(interface[Name().typestr]);
    ASSIGN_OR_RETURN(const ScalarType type, ParseTypeString(type_string.c_str()));
    const nb::object data = interface[Name().data];
    Array array = {.data = std::bit_cast<void*>(nb::cast<uintptr_t>(data[0])),
                   .type = type,
                   .writable = !nb::bool_(data[1])};
    RETURN_IF_ERROR(ReadAxes(interface, array));
    return array;
  });
}

absl::StatusOr<nb::object> ExportCapsule(nb::handle owner, std::optional<Stream> consumer) {
  return Guarded([&]() -> absl::StatusOr<nb::object> {
    const nb::object method = owner.attr("__dlpack__");
    const nb::int_ stream =
        consumer ? nb::int_(std::max<uintptr_t>(consumer->handle, 1)) : nb::int_(-1);
    try {
      // Only a capsule with a version can say that it is read-only.
      return method(nb::arg("stream") = stream, nb::arg("max_version") = nb::make_tuple(1, 0));
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_TypeError)) throw;
    }
    return method(nb::arg("stream") = stream);
  });
}

}  // namespace stencild::python
