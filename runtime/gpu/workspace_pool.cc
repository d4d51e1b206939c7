#include "runtime/gpu/workspace_pool.h"

#include <algorithm>

#include "base/status.h"

namespace stencild::runtime {

absl::Status WorkspacePool::Lend(int64_t bytes, Stream stream,
                                 absl::FunctionRef<absl::Status(char*)> enqueue) {
  absl::StatusOr<Blocks> taken = Take(bytes, stream);
  if (!taken.ok()) return Annotate(taken.status(), "no workspace for the temporaries");
  Block& block = taken->front();

  // Even an equal handle may be another stream: a new one, or another thread's default.
  absl::Status status = block.fence->Await(stream);
  if (status.ok()) {
    status = enqueue(block.memory.get());
    block.stream = stream;
    // A call that failed may have enqueued some of its work too.
    status.Update(block.fence->Record(stream));
  }
  const absl::MutexLock lock(&mutex_);
  blocks_.splice(FirstOfAtLeast(block.bytes), *taken);
  return status;
}

absl::Status WorkspacePool::Clear() {
  const absl::MutexLock lock(&mutex_);
  return FreeAll();
}

absl::StatusOr<WorkspacePool::Blocks> WorkspacePool::Take(int64_t bytes, Stream stream) {
  const absl::MutexLock lock(&mutex_);
  const auto large = FirstOfAtLeast(bytes);
  for (auto block = large; block != blocks_.end(); ++block) {
    if (block->stream == stream) return Remove(block);
  }
  for (auto block = large; block != blocks_.end(); ++block) {
    ASSIGN_OR_RETURN(const bool idle, block->fence->IsReached());
    if (idle) return Remove(block);
  }

  // The new block serves every call that a smaller one did. A stream that is always busy would
  // pile up its outgrown blocks, so this call, which has to allocate anyway, waits to free them.
  for (auto block = blocks_.begin(); block != large;) {
    ASSIGN_OR_RETURN(const bool idle, block->fence->IsReached());
    const auto smaller = block++;
    if (idle || smaller->stream == stream) RETURN_IF_ERROR(Free(smaller));
  }
  absl::StatusOr<Blocks> fresh = Allocate(bytes);
  if (!absl::IsResourceExhausted(fresh.status())) return fresh;

  // Waiting for another stream is better than failing.
  if (large != blocks_.end()) return Remove(large);
  RETURN_IF_ERROR(FreeAll());
  return Allocate(bytes);
}

absl::StatusOr<WorkspacePool::Blocks> WorkspacePool::Allocate(int64_t bytes) const {
  Blocks fresh(1);
  Block& block = fresh.front();
  ASSIGN_OR_RETURN(block.memory, device_.Allocate(bytes));
  block.bytes = bytes;
  ASSIGN_OR_RETURN(block.fence, make_fence_());
  return fresh;
}

WorkspacePool::Blocks WorkspacePool::Remove(Blocks::iterator block) {
  Blocks removed;
  removed.splice(removed.end(), blocks_, block);
  return removed;
}

WorkspacePool::Blocks::iterator WorkspacePool::FirstOfAtLeast(int64_t bytes) {
  return std::ranges::lower_bound(blocks_, bytes, {}, &Block::bytes);
}

absl::Status WorkspacePool::Free(Blocks::iterator block) {
  RETURN_IF_ERROR(block->fence->Synchronize());
  blocks_.erase(block);
  return absl::OkStatus();
}

absl::Status WorkspacePool::FreeAll() {
  while (!blocks_.empty()) RETURN_IF_ERROR(Free(blocks_.begin()));
  return absl::OkStatus();
}

}  // namespace stencild::runtime
