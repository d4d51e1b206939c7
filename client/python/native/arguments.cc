#include "client/python/native/arguments.h"

#include <algorithm>
#include <utility>

#include "base/status.h"
#include "client/python/native/hidden_state.h"
#include "client/python/native/scalars.h"
#include "client/python/native/table_ids.h"
#include "client/python/native/weak_map.h"

namespace stencild::python {
namespace {

namespace nb = nanobind;

// The attributes of a GT4Py field and of an xarray.DataArray. Making the strings on each call would
// be slow.
struct Attributes {
  nb::handle ndarray = PyUnicode_InternFromString("ndarray");
  nb::handle domain = PyUnicode_InternFromString("domain");
  nb::handle buffer_info = PyUnicode_InternFromString("__gt_buffer_info__");
  nb::handle dims = PyUnicode_InternFromString("dims");
  nb::handle ranges = PyUnicode_InternFromString("ranges");
  nb::handle value = PyUnicode_InternFromString("value");
  nb::handle start = PyUnicode_InternFromString("start");
  nb::handle stop = PyUnicode_InternFromString("stop");
  nb::handle load = PyUnicode_InternFromString("load");
  nb::handle data = PyUnicode_InternFromString("data");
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

// One dimension of a GT4Py domain.
struct NamedRange {
  std::string name;
  Interval range;
};

using Domain = std::vector<NamedRange>;

// Reading a domain costs more than all the other work for a field, and GT4Py's domains are
// immutable, so the result is cached. It lives as long as `object`.
absl::StatusOr<const Domain*> ReadDomain(nb::handle object) {
  if (const Domain* known = WeakMap<Domain>::Find(object)) return known;
  const nb::tuple dimensions(nb::getattr(object, Attribute().dims));
  const nb::tuple ranges(nb::getattr(object, Attribute().ranges));
  if (dimensions.size() != ranges.size() || !WeakMap<Domain>::CanHold(object)) {
    return Invalid("its domain, a ", nb::inst_name(object).c_str(), ", is not one of GT4Py's");
  }
  Domain domain(dimensions.size());
  for (size_t i = 0; i < domain.size(); ++i) {
    auto& [name, range] = domain[i];
    name = nb::str(nb::getattr(dimensions[i], Attribute().value)).c_str();
    if (!nb::try_cast(nb::getattr(ranges[i], Attribute().start), range.start) ||
        !nb::try_cast(nb::getattr(ranges[i], Attribute().stop), range.stop)) {
      return Invalid("its range along ", name, " is not finite");
    }
  }
  return &WeakMap<Domain>::Insert(object, std::move(domain));
}

absl::Status Label(const Domain& domain, Array& array) {
  if (domain.size() != array.axes.size()) {
    return Invalid("the array has ", array.axes.size(), " axes, but its domain has ",
                   domain.size());
  }
  for (size_t i = 0; i < array.axes.size(); ++i) {
    Axis& axis = array.axes[i];
    axis.name = domain[i].name;
    axis.start = domain[i].range.start;
    const int64_t size = domain[i].range.stop - axis.start;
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

// An array, and what labels its axes: a Field, a GT4Py domain, or neither.
struct Parts {
  nb::object owner;
  const Field* field = nullptr;
  nb::object domain;
  // The Python object of `field`, if it was made for this call.
  nb::object made;
};

bool IsDataArray(nb::handle object) {
  return PyObject_CheckBuffer(object.ptr()) == 0 && nb::hasattr(object.type(), Attribute().load) &&
         nb::hasattr(object.type(), Attribute().dims) &&
         nb::hasattr(object.type(), Attribute().data);
}

// Requires: the array of `field` is a DataArray. Loading makes it keep its values in memory.
// Otherwise a result could be written to a temporary copy of what its file holds.
Parts PartsOfDataArray(Field field) {
  const nb::object labelled = field.array;
  labelled.attr(Attribute().load)();
  field.array = nb::getattr(labelled, Attribute().data);
  if (!field.dimensions) {
    std::vector<std::string>& names = field.dimensions.emplace();
    for (const nb::handle name : nb::getattr(labelled, Attribute().dims)) {
      names.emplace_back(nb::str(name).c_str());
    }
  }
  const nb::object made = nb::cast(field);
  return {.owner = field.array, .field = nb::inst_ptr<Field>(made), .made = made};
}

// GT4Py's fields cache this property unless their array can be replaced.
bool KeepsItsArray(nb::handle field) {
  const nb::object property = nb::getattr(field.type(), Attribute().buffer_info, nb::none());
  const nb::object name = nb::steal(PyType_GetName(Py_TYPE(property.ptr())));
  return PyUnicode_CompareWithASCIIString(name.ptr(), "cached_property") == 0;
}

Parts PartsOf(nb::handle object) {
  if (const Parts* known = WeakMap<Parts>::Find(object)) return *known;
  if (PyObject_CheckBuffer(object.ptr()) != 0) return {.owner = nb::borrow(object)};
  if (nb::isinstance<Field>(object)) {
    const Field* field = nb::inst_ptr<Field>(object);
    if (IsDataArray(field->array)) return PartsOfDataArray(*field);
    return {.owner = field->array, .field = field};
  }
  Parts parts = {.owner = nb::getattr(object, Attribute().ndarray, object)};
  if (parts.owner.is(object)) return IsDataArray(object) ? PartsOfDataArray({parts.owner}) : parts;
  parts.domain = nb::getattr(object, Attribute().domain);
  if (KeepsItsArray(object) && WeakMap<Parts>::CanHold(object))
    WeakMap<Parts>::Insert(object, parts);
  return parts;
}

absl::Status About(const Parameter& parameter, const absl::Status& status) {
  return Annotate(status, absl::StrCat("argument '", parameter.name, "'"));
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
  kept_.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    const Parameter& parameter = signature.parameters[i];
    const GpuOffer* offer = i < offers_.size() && offers_[i] ? &*offers_[i] : nullptr;
    if (const absl::Status status = Append(parameter, objects[i], offer); !status.ok()) {
      return About(parameter, status);
    }
  }
  return absl::OkStatus();
}

absl::Status Arguments::ConvertForGpu(const Signature& signature, const nb::tuple& objects,
                                      std::optional<uintptr_t> stream) {
  // DLPack must be told the stream, so that is settled before any array is borrowed.
  if (stream) stream_ = ToStream(*stream);
  offers_.resize(std::min(signature.parameters.size(), objects.size()));
  for (size_t i = 0; i < offers_.size(); ++i) {
    const Parameter& parameter = signature.parameters[i];
    if (parameter.kind == ParameterKind::kScalar) continue;
    absl::StatusOr<std::optional<GpuOffer>> offer = FindGpuOffer(PartsOf(objects[i]).owner);
    if (!offer.ok()) return About(parameter, offer.status());
    const std::optional<GpuOffer>& found = offers_[i] = *std::move(offer);
    if (!found || !found->stream) continue;
    if (!stream_) stream_ = found->stream;
    if (stream_ != found->stream && std::ranges::count(other_streams_, *found->stream) == 0) {
      other_streams_.push_back(*found->stream);
    }
  }
  return Convert(signature, objects);
}

absl::StatusOr<bool> Arguments::ConvertArray(nb::handle object) {
  ASSIGN_OR_RETURN(const std::optional<GpuOffer> offer, FindGpuOffer(PartsOf(object).owner));
  if (offer) stream_ = offer->stream;
  RETURN_IF_ERROR(Append({.kind = ParameterKind::kField}, object, offer ? &*offer : nullptr));
  return offer.has_value();
}

std::shared_ptr<const Arguments> Arguments::HandOverMemory() {
  const auto heir = std::make_shared<Arguments>();
  heir->buffers_.swap(buffers_);
  heir->tensors_.swap(tensors_);
  heir->kept_.swap(kept_);
  return heir;
}

void Arguments::NoteWrites(absl::Span<const ParameterId> outputs, const nb::tuple& objects) const {
  if (tensors_.empty()) return;
  for (const ParameterId id : outputs) NoteWrite(PartsOf(objects[id]).owner);
}

absl::Status Arguments::Append(const Parameter& parameter, nb::handle object,
                               const GpuOffer* offer) {
  if (parameter.kind == ParameterKind::kScalar) {
    ASSIGN_OR_RETURN(const Scalar scalar, ToScalar(object, parameter.type));
    arguments_.emplace_back(scalar);
    return absl::OkStatus();
  }

  const auto [owner, field, domain, made] = PartsOf(object);
  if (made.is_valid()) kept_.push_back(made);
  ASSIGN_OR_RETURN(Array array,
                   offer != nullptr ? BorrowFromGpu(owner, *offer) : BorrowFromHost(owner));
  if (parameter.kind == ParameterKind::kTable) array.contents_id = TableId(owner);
  if (field != nullptr) RETURN_IF_ERROR(Label(*field, array));
  if (domain.is_valid()) {
    kept_.push_back(domain);
    ASSIGN_OR_RETURN(const Domain* ranges, ReadDomain(domain));
    RETURN_IF_ERROR(Label(*ranges, array));
  }
  arguments_.emplace_back(std::move(array));
  return absl::OkStatus();
}

absl::StatusOr<Array> Arguments::BorrowFromHost(nb::handle owner) {
  RETURN_IF_ERROR(RefuseHiddenState(owner));
  // The buffer protocol is several times faster than DLPack, and NumPy has both.
  const bool has_buffer = PyObject_CheckBuffer(owner.ptr()) != 0;
  absl::StatusOr<Array> array = has_buffer ? BorrowBuffer(owner) : BorrowTensor(owner);
  const int device =
      array.ok() && !has_buffer ? tensors_.back().device_type() : nb::device::cpu::value;
  if (array.ok() && device == nb::device::cpu::value) return array;

  if (FindGpuOffer(owner).value_or(std::nullopt)) {
    return Invalid("it is in a GPU's memory; copy it to the host, or use the backend 'cuda'");
  }
  RETURN_IF_ERROR(array.status());
  return Invalid("it is not in the CPU's memory, but on DLPack device type ", device);
}

absl::StatusOr<Array> Arguments::BorrowFromGpu(nb::handle owner, const GpuOffer& offer) {
  RETURN_IF_ERROR(RefuseHiddenState(owner));
  kept_.push_back(nb::borrow(owner));
  if (offer.interface) return ReadInterface(*offer.interface);
  // A stream that is known is ordered once for all of its arrays.
  const std::optional<Stream> consumer = offer.stream ? std::nullopt : std::optional(stream());
  ASSIGN_OR_RETURN(const nb::object capsule, ExportCapsule(owner, consumer));
  return BorrowTensor(capsule);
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
