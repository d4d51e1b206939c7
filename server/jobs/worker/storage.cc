#include "server/jobs/worker/storage.h"

#include <atomic>
#include <utility>

#include "base/status.h"

namespace stencild::server {

absl::StatusOr<std::shared_ptr<Storage>> Storage::Allocate(const Memory& memory, int64_t bytes) {
  auto storage = std::make_shared<Storage>();
  if (bytes > 0) {
    ASSIGN_OR_RETURN(storage->block, memory.Allocate(bytes));
  }
  storage->bytes = bytes;
  storage->NoteWrite();
  return storage;
}

void Storage::NoteWrite() {
  static std::atomic<uint64_t> last_id = 0;
  contents_id = ++last_id;
}

void Storages::Add(int64_t number, std::shared_ptr<Storage> storage) {
  const absl::MutexLock lock(&mutex_);
  by_number_[number] = std::move(storage);
}

absl::StatusOr<std::shared_ptr<Storage>> Storages::Find(int64_t number) const {
  const absl::MutexLock lock(&mutex_);
  const auto found = by_number_.find(number);
  if (found == by_number_.end()) return absl::InternalError("a buffer's memory is missing");
  return found->second;
}

void Storages::Remove(int64_t number) {
  // Freeing GPU memory waits for running kernels, so it must happen after the lock is released.
  std::shared_ptr<Storage> removed;
  const absl::MutexLock lock(&mutex_);
  if (auto node = by_number_.extract(number)) removed = std::move(node.mapped());
}

}  // namespace stencild::server
