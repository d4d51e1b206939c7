#include "tests/stand_in/traffic.h"

#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "tests/stand_in/call.h"
#include "tests/stand_in/memory.h"

namespace stencild::stand_in {
namespace {

constexpr int64_t kSectorBytes = 32;

auto& loaded = *new absl::flat_hash_set<uintptr_t>;
auto& stored = *new absl::flat_hash_set<uintptr_t>;

void Finish(const char* name, absl::flat_hash_set<uintptr_t>& sectors) {
  for (const uintptr_t sector : sectors) {
    if (IsDeviceAddress(sector * kSectorBytes)) Count(name, kSectorBytes);
  }
  sectors.clear();
}

}  // namespace

void NoteAccess(unsigned long address, bool is_store) {
  (is_store ? stored : loaded).insert(address / kSectorBytes);
}

void FinishCounting() {
  Finish("loaded_bytes", loaded);
  Finish("stored_bytes", stored);
}

}  // namespace stencild::stand_in
