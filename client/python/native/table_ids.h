// Array::contents_id for the neighbour tables that Python passes. Both functions need the GIL.

#ifndef STENCILD_CLIENT_PYTHON_NATIVE_TABLE_IDS_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_TABLE_IDS_H_

#include <nanobind/nanobind.h>

#include <cstdint>

namespace stencild::python {

// Returns an id that stays the same for as long as `owner` lives, and that no other object gets,
// even at the same address. Returns zero, which disables caching, if `owner` does not support weak
// references.
uint64_t TableId(nanobind::handle owner);

// Gives every table a new id. Tables may be views of one another, so an edit to one cannot be
// attributed to a single owner.
void InvalidateTables();

// Returns how often InvalidateTables() has been called.
uint64_t TableInvalidations();

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_TABLE_IDS_H_
