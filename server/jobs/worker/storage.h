// The contents of a worker's buffers.

#ifndef STENCILD_SERVER_JOBS_WORKER_STORAGE_H_
#define STENCILD_SERVER_JOBS_WORKER_STORAGE_H_

#include <cstdint>
#include <memory>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "server/jobs/worker/memory.h"

namespace stencild::server {

// The memory of one buffer. It needs no lock, because the daemon's leases let no thread read a
// storage that another is writing.
struct Storage {
  static absl::StatusOr<std::shared_ptr<Storage>> Allocate(const Memory& memory, int64_t bytes);

  // Changes `contents_id`. Call it after every write, since any buffer may serve as a neighbour
  // table.
  void NoteWrite();

  // Null if `bytes` is zero.
  std::shared_ptr<char> block;
  int64_t bytes = 0;
  // See Array::contents_id.
  uint64_t contents_id = 0;
};

// A worker's storages, by the numbers that the daemon has given them. Thread-safe.
class Storages {
 public:
  void Add(int64_t number, std::shared_ptr<Storage> storage);
  absl::StatusOr<std::shared_ptr<Storage>> Find(int64_t number) const;
  void Remove(int64_t number);

 private:
  mutable absl::Mutex mutex_;
  absl::flat_hash_map<int64_t, std::shared_ptr<Storage>> by_number_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_WORKER_STORAGE_H_
