#include "client/python/native/arguments.h"

#include <utility>

#include "base/status.h"
#include "client/python/native/scalars.h"
#include "client/python/native/table_ids.h"

namespace stencild::python {
namespace {

namespace nb = nanobind;

// The attributes of a GT4Py field. Making the strings on each call would double its cost.
struct Attributes {
  nb::handle ndarray = PyUnicode_InternFromString("ndarray");
  nb::handle domain = PyUnicode_InternFromString("domain");
  nb::handle dims = PyUnicode_InternFromString("dims");
  nb::handle ranges = PyUnicode_InternFromString("ranges");
  nb::handle value = PyUnicode_InternFromString("value");
  nb::handle start = PyUnicode_InternFromString("start");
  nb::handle stop = PyUnicode_InternFromString("stop");
};

const Attributes& Attribute() {
  static const Attributes attributes;
  return attributes;
}

absl::Status Label(const Field& field, Array& array) {
  const size_t rank = array.axes.size();
  if (field.dimensions && field.dimensions->size() != rank) {
    return Invalid("the array has ", rank, " axes, but 'dimensions' names ",
                   field.dimensions->size());
  }
  if (field.start && field.start->size() != rank) {
    return Invalid("the array has ", rank, " axes, but 'start' gives ", field.start->size());
  }
  for (size_t i = 0; i < rank; ++i) {
    if (field.dimensions) array.axes[i].name = (*field.dimensions)[i];
    if (field.start) array.axes[i].start = (*field.start)[i];
  }
  return absl::OkStatus();
}

// Takes the names and ranges of the axes from a GT4Py domain.
absl::Status Label(nb::handle domain, Array& array, std::vector<nb::object>& names) {
  const nb::tuple dimensions(nb::getattr(domain, Attribute().dims));
  const nb::tuple ranges(nb::getattr(domain, Attribute().ranges));
  if (dimensions.size() != array.axes.size() || ranges.size() != array.axes.size()) {
    return Invalid("the array has ", array.axes.size(), " axes, but its domain has ",
                   dimensions.size());
  }
  for (size_t i = 0; i < array.axes.size(); ++i) {
    Axis& axis = array.axes[i];
    names.push_back(nb::getattr(dimensions[i], Attribute().value));
    axis.name = nb::cast<const char*>(names.back());
    int64_t stop = 0;
    if (!nb::try_cast(nb::getattr(ranges[i], Attribute().start), axis.start) ||
        !nb::try_cast(nb::getattr(ranges[i], Attribute().stop), stop)) {
      return Invalid("its range along ", axis.name, " is not finite");
    }
    const int64_t size = stop - axis.start;
    if (size == axis.size) continue;
    if (axis.size != 1) {
      return Invalid("its domain has ", size, " points along ", axis.name, ", but its array has ",
                     axis.size);
    }
    // GT4Py stores a field that is constant along a dimension with one element there.
    axis.size = size;
    axis.stride = 0;
  }
  return absl::OkStatus();
}

char KindOf(nb::dlpack::dtype dtype) {
  if (dtype.lanes != 1) return '?';
  switch (static_cast<nb::dlpack::dtype_code>(dtype.code)) {
    case nb::dlpack::dtype_code::Bool:
      return 'b';
    case nb::dlpack::dtype_code::Int:
      return 'i';
    case nb::dlpack::dtype_code::UInt:
      return 'u';
    case nb::dlpack::dtype_code::Float:
      return 'f';
    default:
      return '?';
  }
}

}  // namespace

Arguments::~Arguments() {
  for (Py_buffer& buffer : buffers_) PyBuffer_Release(&buffer);
}

absl::Status Arguments::Convert(const Signature& signature, const nb::tuple& objects) {
  const size_t count = signature.parameters.size();
  if (objects.size() != count)
    return Invalid("expected ", count, " arguments, not ", objects.size());
  arguments_.reserve(count);
  buffers_.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    const Parameter& parameter = signature.parameters[i];
    if (const absl::Status status = Append(parameter, objects[i]); !status.ok()) {
      return Annotate(status, absl::StrCat("argument '", parameter.name, "'"));
    }
  }
  return absl::OkStatus();
}

absl::Status Arguments::Append(const Parameter& parameter, nb::handle object) {
  if (parameter.kind == ParameterKind::kScalar) {
    ASSIGN_OR_RETURN(const Scalar scalar, ToScalar(object, parameter.type));
    arguments_.emplace_back(scalar);
    return absl::OkStatus();
  }

  const Field* field = nb::isinstance<Field>(object) ? nb::inst_ptr<Field>(object) : nullptr;
  nb::object owner = field != nullptr ? field->array : nb::borrow(object);
  nb::object domain = nb::none();
  if (field == nullptr && PyObject_CheckBuffer(object.ptr()) == 0) {
    owner = nb::getattr(object, Attribute().ndarray, object);
    if (!owner.is(object)) domain = nb::getattr(object, Attribute().domain);
  }
  ASSIGN_OR_RETURN(Array array, Borrow(owner, parameter.kind));
  if (field != nullptr) RETURN_IF_ERROR(Label(*field, array));
  if (!domain.is_none()) RETURN_IF_ERROR(Label(domain, array, names_));
  arguments_.emplace_back(std::move(array));
  return absl::OkStatus();
}

absl::StatusOr<Array> Arguments::Borrow(nb::handle owner, ParameterKind kind) {
  // The buffer protocol is several times faster than DLPack, and NumPy has both.
  absl::StatusOr<Array> array =
      PyObject_CheckBuffer(owner.ptr()) != 0 ? BorrowBuffer(owner) : BorrowTensor(owner);
  if (array.ok() && kind == ParameterKind::kTable) array->contents_id = TableId(owner);
  return array;
}

absl::StatusOr<Array> Arguments::BorrowBuffer(nb::handle owner) {
  Py_buffer& buffer = buffers_.emplace_back();
  if (PyObject_GetBuffer(owner.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) {
    buffers_.pop_back();
    const nb::python_error error;
    return Invalid(nb::str(error.value()).c_str());
  }
  const std::optional<ScalarType> type = ElementType(buffer);
  if (!type) {
    return Invalid("its elements (buffer format '", buffer.format,
                   "') are not bools, integers, f32 or f64 in this machine's byte order");
  }
  Array array = {.data = buffer.buf, .type = *type, .writable = buffer.readonly == 0};
  array.axes.resize(buffer.ndim);
  // ctypes leaves out the strides of its arrays, which are in C order.
  int64_t dense = buffer.itemsize;
  for (int i = buffer.ndim - 1; i >= 0; --i) {
    const int64_t bytes = buffer.strides != nullptr ? buffer.strides[i] : dense;
    if (bytes % buffer.itemsize != 0 && buffer.shape[i] > 1) {
      return Invalid("its stride of ", bytes, " bytes is not a whole number of elements");
    }
    array.axes[i] = {.size = buffer.shape[i], .stride = bytes / buffer.itemsize};
    dense *= buffer.shape[i];
  }
  return array;
}

absl::StatusOr<Array> Arguments::BorrowTensor(nb::handle owner) {
  nb::ndarray<nb::ro> tensor;
  nb::ndarray<> mutable_tensor;
  const bool writable = nb::try_cast(owner, mutable_tensor, /*convert=*/false);
  if (writable) {
    tensor = nb::ndarray<nb::ro>(mutable_tensor);
  } else if (!nb::try_cast(owner, tensor, /*convert=*/false)) {
    return Invalid("expected a NumPy or DLPack array, not ", nb::inst_name(owner).c_str());
  }
  if (!tensor.is_valid()) return Invalid("expected a NumPy or DLPack array, not None");
  if (tensor.device_type() != nb::device::cpu::value) {
    return Invalid("it is not in the CPU's memory, but on DLPack device type ",
                   tensor.device_type());
  }
  const std::optional<ScalarType> type = ElementType(KindOf(tensor.dtype()), tensor.itemsize());
  if (!type) return Invalid("its elements are not bools, integers, f32 or f64");

  Array array = {.data = const_cast<void*>(tensor.data()), .type = *type, .writable = writable};
  for (size_t i = 0; i < tensor.ndim(); ++i) {
    array.axes.push_back({.size = tensor.shape_ptr()[i], .stride = tensor.stride(i)});
  }
  tensors_.push_back(std::move(tensor));
  return array;
}

}  // namespace stencild::python
