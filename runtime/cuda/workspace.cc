#include "runtime/cuda/workspace.h"

#include <algorithm>
#include <list>
#include <map>

#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "runtime/cuda/driver.h"

namespace stencild::runtime::cuda {
namespace {

struct Block {
  DeviceMemory memory;
  int64_t bytes = 0;
  // Where the block was last used, and an event that follows that work.
  Stream stream;
  void* event = nullptr;
};

// A block moves between lists by splicing, so that lending it does not allocate on the host either.
using Blocks = std::list<Block>;

absl::StatusOr<bool> IsIdle(const Driver& driver, const Block& block) {
  const Result result = driver.query_event.Try(block.event);
  if (result == kNotReady) return false;
  RETURN_IF_ERROR(driver.query_event.Check(result));
  return true;
}

// A graph would keep a block's address, and use it whenever it is replayed.
absl::Status CheckNotCapturing(const Driver& driver, Stream stream) {
  int status = kNotCapturing;
  RETURN_IF_ERROR(driver.get_capture_status(stream.handle, &status));
  if (status == kNotCapturing) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the stream is being captured into a CUDA graph, but this call needs a workspace, which "
      "other calls share; make the call outside the graph");
}

// The blocks of one device that no thread is enqueueing work on. Earlier work may still use them.
// Its callers are in the device's context. Thread-safe.
class Pool {
 public:
  static Pool& Of(const Device& device, const Driver& driver) {
    // Never destroyed, since the driver may be gone at exit.
    static auto& mutex = *new absl::Mutex;
    static auto& pools = *new std::map<const Device*, Pool>;
    const absl::MutexLock lock(&mutex);
    return pools.try_emplace(&device, device, driver).first->second;
  }

  Pool(const Device& device, const Driver& driver) : device_(device), driver_(driver) {}

  // Returns one block.
  absl::StatusOr<Blocks> Take(int64_t bytes, Stream stream) {
    const absl::MutexLock lock(&mutex_);
    const auto large = FirstOfAtLeast(bytes);
    for (auto block = large; block != blocks_.end(); ++block) {
      if (block->stream == stream) return Remove(block);
    }
    for (auto block = large; block != blocks_.end(); ++block) {
      ASSIGN_OR_RETURN(const bool idle, IsIdle(driver_, *block));
      if (idle) return Remove(block);
    }

    // The new block serves every call that a smaller one did. A stream that is always busy would
    // pile up its outgrown blocks, so this call, which is cold anyway, waits for those.
    for (auto block = blocks_.begin(); block != large;) {
      ASSIGN_OR_RETURN(const bool idle, IsIdle(driver_, *block));
      const auto smaller = block++;
      if (idle || smaller->stream == stream) RETURN_IF_ERROR(Free(smaller));
    }
    absl::StatusOr<Blocks> fresh = Allocate(bytes);
    if (!absl::IsResourceExhausted(fresh.status())) return fresh;

    // Waiting for another stream is better than failing.
    if (large != blocks_.end()) return Remove(large);
    while (!blocks_.empty()) RETURN_IF_ERROR(Free(blocks_.begin()));
    return Allocate(bytes);
  }

  void Return(Blocks taken) {
    const absl::MutexLock lock(&mutex_);
    blocks_.splice(FirstOfAtLeast(taken.front().bytes), taken);
  }

 private:
  Blocks::iterator FirstOfAtLeast(int64_t bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return std::ranges::lower_bound(blocks_, bytes, {}, &Block::bytes);
  }

  Blocks Remove(Blocks::iterator block) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    Blocks removed;
    removed.splice(removed.end(), blocks_, block);
    return removed;
  }

  absl::Status Free(Blocks::iterator block) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    RETURN_IF_ERROR(driver_.synchronize_event(block->event));
    return driver_.destroy_event(Remove(block).front().event);
  }

  absl::StatusOr<Blocks> Allocate(int64_t bytes) const {
    Blocks fresh(1);
    Block& block = fresh.front();
    ASSIGN_OR_RETURN(block.memory, device_.Allocate(bytes));
    block.bytes = bytes;
    RETURN_IF_ERROR(driver_.create_event(&block.event, kEventDisableTiming));
    return fresh;
  }

  const Device& device_;
  const Driver& driver_;
  absl::Mutex mutex_;
  // From the smallest.
  Blocks blocks_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace

absl::Status WithWorkspace(const Device& device, int64_t bytes, Stream stream,
                           absl::FunctionRef<absl::Status(char*)> enqueue) {
  return device.Call([&](const Driver& driver) -> absl::Status {
    RETURN_IF_ERROR(CheckNotCapturing(driver, stream));
    Pool& pool = Pool::Of(device, driver);
    absl::StatusOr<Blocks> taken = pool.Take(bytes, stream);
    if (!taken.ok()) return Annotate(taken.status(), "no workspace for the temporaries");
    Block& block = taken->front();

    // Even an equal handle may be another stream: a new one, or another thread's default.
    absl::Status status = driver.await_event(stream.handle, block.event, 0);
    if (status.ok()) {
      status = enqueue(block.memory.get());
      block.stream = stream;
      // A call that failed may have enqueued some of its work too.
      if (const absl::Status recorded = driver.record_event(block.event, stream.handle);
          !recorded.ok()) {
        status.Update(recorded);
        status.Update(driver.synchronize_context());
      }
    }
    pool.Return(*std::move(taken));
    return status;
  });
}

}  // namespace stencild::runtime::cuda
