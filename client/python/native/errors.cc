#include "client/python/native/errors.h"

#include <nanobind/nanobind.h>

namespace stencild::python {
namespace {

namespace nb = nanobind;

const char* ExceptionName(absl::StatusCode code, Input input) {
  switch (code) {
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kOutOfRange:
      return input == Input::kProgram ? "ProgramError" : "ArgumentError";
    case absl::StatusCode::kAlreadyExists:
      return "ArgumentError";
    case absl::StatusCode::kUnavailable:
    case absl::StatusCode::kDeadlineExceeded:
      return "DaemonError";
    case absl::StatusCode::kResourceExhausted:
      return "ResourceError";
    case absl::StatusCode::kNotFound:
      return "NotFoundError";
    case absl::StatusCode::kDataLoss:
      return "DataLossError";
    default:
      return "Error";
  }
}

}  // namespace

void Check(const absl::Status& status, Input input) {
  if (status.ok()) return;
  // If an exception is pending, a signal handler has raised it and so ended the call.
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  const nb::object type =
      nb::module_::import_("stencild._errors").attr(ExceptionName(status.code(), input));
  // A message may quote source text in any encoding.
  const nb::object message =
      nb::steal(PyUnicode_DecodeUTF8(status.message().data(), status.message().size(), "replace"));
  if (message.is_valid()) PyErr_SetObject(type.ptr(), message.ptr());
  throw nb::python_error();
}

}  // namespace stencild::python
