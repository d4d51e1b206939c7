// A mutex that is safe to use on both sides of a fork().

#ifndef STENCILD_BASE_OS_FORK_SAFE_MUTEX_H_
#define STENCILD_BASE_OS_FORK_SAFE_MUTEX_H_

#include <mutex>

#include "absl/base/thread_annotations.h"

namespace stencild {

// The child of a fork() never finds this mutex locked, because fork() first waits to lock every
// ForkSafeMutex. Use it for short critical sections in calling a stencil, which a child may do too.
// A thread that holds one must not lock, create or destroy another.
class ABSL_LOCKABLE ForkSafeMutex {
 public:
  ForkSafeMutex();
  ForkSafeMutex(const ForkSafeMutex&) = delete;
  ForkSafeMutex& operator=(const ForkSafeMutex&) = delete;
  ~ForkSafeMutex();

 private:
  friend class ForkSafeLock;

  std::mutex mutex_;
};

class ABSL_SCOPED_LOCKABLE ForkSafeLock {
 public:
  explicit ForkSafeLock(ForkSafeMutex& mutex) ABSL_EXCLUSIVE_LOCK_FUNCTION(mutex)
      : lock_(mutex.mutex_) {}
  ~ForkSafeLock() ABSL_UNLOCK_FUNCTION() = default;

 private:
  const std::lock_guard<std::mutex> lock_;
};

}  // namespace stencild

#endif  // STENCILD_BASE_OS_FORK_SAFE_MUTEX_H_
