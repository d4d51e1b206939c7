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

// Every call that is work passes here, so that the daemon knows when it is idle and when it has
// drained. Thread-safe.
class DrainGate {
 public:
  enum class Work {
    kNew,
    // Completes work that was accepted earlier, as a fetch does a compilation.
    kFollowUp,
  };

  // Counts as a call inside for as long as it lives.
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

  // How long no call has been inside.
  absl::Duration IdleTime() const;

 private:
  mutable absl::Mutex mutex_;
  bool closed_ ABSL_GUARDED_BY(mutex_) = false;
  int inside_ ABSL_GUARDED_BY(mutex_) = 0;
  absl::Time last_exit_ ABSL_GUARDED_BY(mutex_) = absl::Now();
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_DRAIN_GATE_H_
