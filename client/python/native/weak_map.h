// Facts about Python's objects, each kept for as long as its object lives.

#ifndef STENCILD_CLIENT_PYTHON_NATIVE_WEAK_MAP_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_WEAK_MAP_H_

#include <nanobind/nanobind.h>

#include <cstdint>
#include <utility>

#include "absl/container/node_hash_map.h"

namespace stencild::python {

// There is one map for each type of fact. Every function requires the GIL.
template <typename Fact>
class WeakMap {
 public:
  static bool CanHold(nanobind::handle object) {
    // Python's stable ABI has no way to ask, other than to try.
    const bool can = nanobind::steal(PyWeakref_NewRef(object.ptr(), nullptr)).is_valid();
    if (!can) PyErr_Clear();
    return can;
  }

  // Returns null if `object` has no entry.
  static const Fact* Find(nanobind::handle object) {
    const auto found = Entries().find(object.ptr());
    return found == Entries().end() ? nullptr : &found->second.fact;
  }

  // Stores `fact`, unless `object` has an entry already, and returns the entry. Requires:
  // CanHold(object).
  static const Fact& Insert(nanobind::handle object, Fact fact) {
    // A nanobind function that outlived the module would be reported as a leak at exit.
    static PyMethodDef forget = {"forget", Forget, METH_O, nullptr};
    const nanobind::int_ address(reinterpret_cast<uintptr_t>(object.ptr()));
    const nanobind::object callback = nanobind::steal(PyCFunction_New(&forget, address.ptr()));
    if (!callback.is_valid()) throw nanobind::python_error();
    Entry entry = {nanobind::weakref(object, callback), std::move(fact)};
    return Entries().try_emplace(object.ptr(), std::move(entry)).first->second.fact;
  }

  template <typename Function>
  static void ForEach(Function function) {
    for (auto& [object, entry] : Entries()) function(entry.fact);
  }

 private:
  struct Entry {
    // Its callback removes the entry before the object's address can be used again.
    nanobind::object reference;
    Fact fact;
  };

  // Never destroyed: the interpreter is gone by the time that static objects are.
  static absl::node_hash_map<PyObject*, Entry>& Entries() {
    static auto* const entries = new absl::node_hash_map<PyObject*, Entry>;
    return *entries;
  }

  static PyObject* Forget(PyObject* address, PyObject* /*reference*/) {
    // A fact may own other keys, so it must not die while the map is being changed.
    const auto taken = Entries().extract(static_cast<PyObject*>(PyLong_AsVoidPtr(address)));
    Py_RETURN_NONE;
  }
};

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_WEAK_MAP_H_
