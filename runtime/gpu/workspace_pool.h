// Device memory for the temporaries of calls, which all programs on a device share.

#ifndef STENCILD_RUNTIME_GPU_WORKSPACE_POOL_H_
#define STENCILD_RUNTIME_GPU_WORKSPACE_POOL_H_

#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "runtime/gpu/device.h"

namespace stencild::runtime {

// Marks the end of the work that last used a block of memory, like a CUDA event.
class Fence {
 public:
  virtual ~Fence() = default;

  // Moves the mark behind the work that is on `stream` now. If that fails, it waits for the work.
  virtual absl::Status Record(Stream stream) = 0;
  // Makes later work on `stream` wait for the mark. The host does not wait.
  virtual absl::Status Await(Stream stream) const = 0;
  // Returns whether Await() would delay no stream.
  virtual absl::StatusOr<bool> IsReached() const = 0;
  // Blocks the calling thread until the memory may be freed.
  virtual absl::Status Synchronize() const = 0;
};

// A call returns before its kernels have run, so its workspace cannot simply be freed. The pool
// keeps each block with a fence, and lends it again: to the same stream at once, and to another
// stream once the fence is reached. A call like an earlier one therefore neither allocates nor
// waits. Thread-safe.
class WorkspacePool {
 public:
  using FenceFactory = std::function<absl::StatusOr<std::unique_ptr<Fence>>()>;

  WorkspacePool(const GpuDevice& device, FenceFactory make_fence)
      : device_(device), make_fence_(std::move(make_fence)) {}

  // Calls `enqueue` with at least `bytes` of memory, for the work that it puts on `stream`.
  // Requires: bytes > 0.
  absl::Status Lend(int64_t bytes, Stream stream, absl::FunctionRef<absl::Status(char*)> enqueue);

  // Waits for the work that uses the pool's blocks, and frees them. Blocks that are lent stay.
  absl::Status Clear();

 private:
  struct Block {
    DeviceMemory memory;
    int64_t bytes = 0;
    // The stream that used the block last.
    Stream stream;
    std::unique_ptr<Fence> fence;
  };
  // A block moves between lists by splicing, so lending it does not allocate on the host either.
  using Blocks = std::list<Block>;

  // These three return a list of one block.
  absl::StatusOr<Blocks> Take(int64_t bytes, Stream stream);
  absl::StatusOr<Blocks> Allocate(int64_t bytes) const;
  Blocks Remove(Blocks::iterator block) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Blocks::iterator FirstOfAtLeast(int64_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Free(Blocks::iterator block) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status FreeAll() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const GpuDevice& device_;
  const FenceFactory make_fence_;
  absl::Mutex mutex_;
  // The blocks that are not lent, from the smallest. Earlier work may still be using them.
  Blocks blocks_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_GPU_WORKSPACE_POOL_H_
