#include "client/python/native/hidden_state.h"

#include "base/status.h"

namespace stencild::python {
namespace {

namespace nb = nanobind;

// Whether `object` is of the class `name` of `module`, if that module has been imported.
bool IsInstance(nb::handle object, const char* module, const char* name) {
  const nb::handle imported = PyDict_GetItemString(PyImport_GetModuleDict(), module);
  if (!imported.is_valid()) return false;
  const nb::object type = nb::getattr(imported, name, nb::none());
  return type.is_type() && nb::isinstance(object, type);
}

// Both libraries define their classes in Python. This spares plain arrays the lookups.
bool HasPythonClass(nb::handle object) {
  return PyType_HasFeature(Py_TYPE(object.ptr()), Py_TPFLAGS_HEAPTYPE) != 0;
}

}  // namespace

bool IsTorchTensor(nb::handle array) {
  return HasPythonClass(array) && IsInstance(array, "torch", "Tensor");
}

absl::Status RefuseHiddenState(nb::handle array) {
  if (!HasPythonClass(array)) return absl::OkStatus();
  if (IsInstance(array, "numpy.ma", "MaskedArray") &&
      nb::bool_(nb::module_::import_("numpy.ma").attr("is_masked")(array))) {
    return Invalid(
        "it has masked elements, which a stencil would take for data; pass array.filled(...)");
  }
  if (!IsTorchTensor(array)) return absl::OkStatus();
  if (nb::bool_(array.attr("requires_grad"))) {
    return Invalid(
        "it requires a gradient, which a stencil does not compute; pass tensor.detach()");
  }
  if (nb::bool_(array.attr("is_neg")())) {
    return Invalid("its memory holds the negatives of its values; pass tensor.resolve_neg()");
  }
  return absl::OkStatus();
}

void NoteWrite(nb::handle array) {
  // A tensor that was made in inference mode has no version.
  if (!IsTorchTensor(array) || nb::bool_(array.attr("is_inference")())) return;
  nb::module_::import_("torch").attr("autograd").attr("graph").attr("increment_version")(array);
}

}  // namespace stencild::python
