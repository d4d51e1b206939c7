#include "server/gate.h"

namespace stencild::server {

absl::Status Gate::Pass(Work work, absl::FunctionRef<absl::Status()> call) {
  {
    const absl::MutexLock lock(&mutex_);
    if (closed_ && work == Work::kNew) return absl::UnavailableError("the daemon is stopping");
    ++inside_;
  }
  absl::Status status = call();
  const absl::MutexLock lock(&mutex_);
  --inside_;
  last_exit_ = absl::Now();
  return status;
}

void Gate::Close() {
  const absl::MutexLock lock(&mutex_);
  closed_ = true;
}

bool Gate::closed() const {
  const absl::MutexLock lock(&mutex_);
  return closed_;
}

absl::Duration Gate::IdleTime() const {
  const absl::MutexLock lock(&mutex_);
  return inside_ > 0 ? absl::ZeroDuration() : absl::Now() - last_exit_;
}

}  // namespace stencild::server
