#include "client/python/native/table_ids.h"

#include <utility>

#include "absl/container/flat_hash_map.h"

namespace stencild::python {
namespace {

namespace nb = nanobind;

struct Entry {
  // Its callback removes the entry before the owner's address can be used again.
  nb::object reference;
  uint64_t id = 0;
};

// Never destroyed: the interpreter is gone by the time that static objects are.
absl::flat_hash_map<PyObject*, Entry>& Entries() {
  static auto* const entries = new absl::flat_hash_map<PyObject*, Entry>;
  return *entries;
}

PyObject* Forget(PyObject* address, PyObject* /*reference*/) {
  Entries().erase(static_cast<PyObject*>(PyLong_AsVoidPtr(address)));
  Py_RETURN_NONE;
}

uint64_t NextId() {
  static uint64_t last = 0;
  return ++last;
}

}  // namespace

uint64_t TableId(nb::handle owner) {
  if (const auto found = Entries().find(owner.ptr()); found != Entries().end()) {
    return found->second.id;
  }
  if (PyType_SUPPORTS_WEAKREFS(Py_TYPE(owner.ptr())) == 0) return 0;

  // A nanobind function that outlived the module would be reported as a leak at exit.
  static PyMethodDef forget = {"forget_table", Forget, METH_O, nullptr};
  const nb::int_ address(reinterpret_cast<uintptr_t>(owner.ptr()));
  const nb::object callback = nb::steal(PyCFunction_New(&forget, address.ptr()));
  if (!callback.is_valid()) throw nb::python_error();
  Entry entry = {nb::weakref(owner, callback), NextId()};
  return Entries().insert_or_assign(owner.ptr(), std::move(entry)).first->second.id;
}

void InvalidateTables() {
  for (auto& [owner, entry] : Entries()) entry.id = NextId();
}

}  // namespace stencild::python
