// Tracks the daemon's work in progress, for idle exit and graceful shutdown.

#ifndef STENCILD_SERVER_DRAIN_GATE_H_
#define STENCILD_SERVER_DRAIN_GATE_H_

#include "absl/base/thread_annotations.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace stencild::server {

inline absl::Status Stopping() { return absl::UnavailableError("the daemon is stopping"); }

// Counts the calls in progress, so that the daemon can tell when it is idle and when it has
// drained. Every RPC that counts as work runs through Pass(). Thread-safe.
class DrainGate {
 public:
  enum class Work {
    kNew,
    // Completes work that was accepted earlier, such as fetching the artifact of a compilation. It
    // is allowed after the gate is closed.
    kFollowUp,
  };

  // Counts as one call in progress for as long as it exists.
  class Ticket {
   public:
    explicit Ticket(DrainGate& gate);
    Ticket(const Ticket&) = delete;
    Ticket& operator=(const Ticket&) = delete;
    ~Ticket();

   private:
    DrainGate& gate_;
  };

  // Runs `call`. Once the gate is closed, new work fails with UNAVAILABLE instead.
  absl::Status Pass(Work work, absl::FunctionRef<absl::Status()> call);

  void Close();
  bool closed() const;

  // Returns the time since the last call ended, or zero while any call is in progress.
  absl::Duration IdleTime() const;

 private:
  mutable absl::Mutex mutex_;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  int inside_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Time last_exit_ ABSL_GUARDED_BY(mutex_) = absl::Now();
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_DRAIN_GATE_H_
