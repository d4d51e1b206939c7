// Array::contents_id for the neighbour tables that Python passes. Both functions need the GIL.

#ifndef STENCILD_CLIENT_PYTHON_NATIVE_TABLE_IDS_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_TABLE_IDS_H_

#include <nanobind/nanobind.h>

#include <cstdint>

namespace stencild::python {

// The same id for as long as `owner` lives, and never that of another object, even one at the same
// address. Zero, which promises nothing, if `owner` takes no weak references.
uint64_t TableId(nanobind::handle owner);

// Gives every table a new id. Tables may be views of one another, so an edit to one cannot be
// pinned on a single owner.
void InvalidateTables();

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_TABLE_IDS_H_
