#include "client/python/native/table_ids.h"

#include "client/python/native/weak_map.h"

namespace stencild::python {
namespace {

struct Contents {
  uint64_t id = 0;
};

using Tables = WeakMap<Contents>;

uint64_t invalidations = 0;

Contents NewContents() {
  static uint64_t last = 0;
  return {++last};
}

}  // namespace

uint64_t TableId(nanobind::handle owner) {
  if (const Contents* known = Tables::Find(owner)) return known->id;
  return Tables::CanHold(owner) ? Tables::Insert(owner, NewContents()).id : 0;
}

uint64_t TableInvalidations() { return invalidations; }

void InvalidateTables() {
  ++invalidations;
  Tables::ForEach([](Contents& contents) { contents = NewContents(); });
}

}  // namespace stencild::python
