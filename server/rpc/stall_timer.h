// A timeout for streaming RPCs whose client has stalled.

#ifndef STENCILD_SERVER_RPC_STALL_TIMER_H_
#define STENCILD_SERVER_RPC_STALL_TIMER_H_

#include <functional>
#include <thread>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace stencild::server {

// Cancels an RPC whose client has stopped sending or receiving, so that the RPC releases what it
// holds. The limit applies to each call of During(), so only time spent waiting for the client
// counts.
class StallTimer {
 public:
  // When the limit passes, `cancel` is called on the timer's thread. It must make the pending
  // `wait` return.
  StallTimer(absl::Duration limit, std::function<void()> cancel)
      : limit_(limit), cancel_(std::move(cancel)), thread_([this] { Watch(); }) {}

  ~StallTimer() {
    const absl::MutexLock lock(&mutex_);
    is_finished_ = true;
  }

  // Returns the result of `wait`, which reads or writes one message.
  bool During(absl::FunctionRef<bool()> wait) {
    SetDeadline(absl::Now() + limit_);
    const bool result = wait();
    SetDeadline(absl::InfiniteFuture());
    return result;
  }

 private:
  void SetDeadline(absl::Time deadline) {
    const absl::MutexLock lock(&mutex_);
    deadline_ = deadline;
  }

  void Watch() {
    const absl::MutexLock lock(&mutex_);
    // Waking at least once per `limit_` is enough, because a deadline that is set during the wait
    // cannot fall before the wait ends.
    while (!mutex_.AwaitWithDeadline(absl::Condition(&is_finished_),
                                     std::min(deadline_, absl::Now() + limit_))) {
      if (absl::Now() >= deadline_) return cancel_();
    }
  }

  const absl::Duration limit_;
  const std::function<void()> cancel_;
  absl::Mutex mutex_;
  absl::Time deadline_ ABSL_GUARDED_BY(mutex_) = absl::InfiniteFuture();
  bool is_finished_ ABSL_GUARDED_BY(mutex_) = false;
  // Declared last, so that the thread is joined before the other members are destroyed.
  std::jthread thread_;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_RPC_STALL_TIMER_H_
