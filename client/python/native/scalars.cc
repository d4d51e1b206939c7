#include "client/python/native/scalars.h"

#include <bit>
#include <cmath>

#include "absl/strings/match.h"
#include "base/status.h"
#include "base/values/arithmetic.h"
#include "client/python/native/hidden_state.h"

namespace stencild::python {
namespace {

namespace nb = nanobind;

// Returns `number` in its own type if it has a fixed one, and otherwise in the widest type of its
// kind.
absl::StatusOr<Scalar> ReadNumber(nb::handle number) {
  PyObject* const object = number.ptr();
  if (PyBool_Check(object)) return Scalar(object == Py_True);
  if (PyFloat_Check(object)) return Scalar(PyFloat_AsDouble(object));
  if (PyLong_Check(object)) {
    if (int64_t value = 0; nb::try_cast(number, value)) return Scalar(value);
    if (uint64_t value = 0; nb::try_cast(number, value)) return Scalar(value);
    return Invalid("the integer does not fit in 64 bits");
  }
  RETURN_IF_ERROR(RefuseHiddenState(number));
  // NumPy's scalars are buffers without dimensions.
  std::optional<Scalar> value;
  if (Py_buffer buffer; PyObject_GetBuffer(object, &buffer, PyBUF_RECORDS_RO) == 0) {
    const std::optional<ScalarType> type = ElementType(buffer);
    if (type && buffer.ndim == 0) value = Scalar::Load(*type, buffer.buf);
    PyBuffer_Release(&buffer);
  } else {
    PyErr_Clear();
  }
  if (!value) return Invalid("expected a number, not ", nb::inst_name(number).c_str());
  return *value;
}

// A long double holds every 64-bit integer exactly, on x86-64 and on AArch64.
long double Widen(Scalar value) {
  return VisitType(value.type(), [&]<typename T>(T) -> long double { return value.get<T>(); });
}

}  // namespace

absl::StatusOr<Scalar> ToScalar(nb::handle number, ScalarType type) {
  ASSIGN_OR_RETURN(const Scalar given, ReadNumber(number));
  if (given.type() == type) return given;

  const Scalar converted = Cast(given, type);
  if (IsInteger(given.type()) && type != ScalarType::kBool) {
    if (Widen(converted) == Widen(given)) return converted;
  } else if (IsFloat(given.type()) && IsFloat(type)) {
    if (std::isinf(Widen(converted)) == std::isinf(Widen(given))) return converted;
  } else {
    return Invalid("expected ", Name(type), ", not the ", nb::inst_name(number).c_str(), " ",
                   nb::str(number).c_str());
  }
  return Invalid(Name(type), " cannot hold ", nb::str(number).c_str());
}

nb::object FromScalar(Scalar value) {
  return VisitType(value.type(), [&]<typename T>(T) { return nb::cast(value.get<T>()); });
}

std::optional<ScalarType> ElementType(const Py_buffer& buffer) {
  static_assert(std::endian::native == std::endian::little);
  absl::string_view format = buffer.format != nullptr ? buffer.format : "B";
  if (format.size() == 2 && absl::StrContains("@=<", format[0])) format.remove_prefix(1);
  if (format.size() != 1) return std::nullopt;
  const char code = format[0];
  if (absl::StrContains("fd", code)) return ElementType('f', buffer.itemsize);
  if (absl::StrContains("bhilqn", code)) return ElementType('i', buffer.itemsize);
  if (absl::StrContains("BHILQN", code)) return ElementType('u', buffer.itemsize);
  return code == '?' ? ElementType('b', buffer.itemsize) : std::nullopt;
}

std::optional<ScalarType> ElementType(char kind, int bytes) {
  using enum ScalarType;
  for (const ScalarType type : {kF64, kI32, kF32, kBool, kI64, kI8, kI16, kU8, kU16, kU32, kU64}) {
    const char own = type == kBool ? 'b' : IsFloat(type) ? 'f' : IsSignedInteger(type) ? 'i' : 'u';
    if (own == kind && SizeOf(type) == bytes) return type;
  }
  return std::nullopt;
}

}  // namespace stencild::python
