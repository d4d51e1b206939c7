#include "server/drain_gate.h"

namespace stencild::server {

DrainGate::Ticket::Ticket(DrainGate& gate) : gate_(gate) {
  const absl::MutexLock lock(&gate_.mutex_);
  ++gate_.inside_;
}

DrainGate::Ticket::~Ticket() {
  const absl::MutexLock lock(&gate_.mutex_);
  --gate_.inside_;
  gate_.last_exit_ = absl::Now();
}

absl::Status DrainGate::Pass(Work work, absl::FunctionRef<absl::Status()> call) {
  if (work == Work::kNew && closed()) return Stopping();
  const Ticket ticket(*this);
  return call();
}

void DrainGate::Close() {
  const absl::MutexLock lock(&mutex_);
  closed_ = true;
}

bool DrainGate::closed() const {
  const absl::MutexLock lock(&mutex_);
  return closed_;
}

absl::Duration DrainGate::IdleTime() const {
  const absl::MutexLock lock(&mutex_);
  return inside_ > 0 ? absl::ZeroDuration() : absl::Now() - last_exit_;
}

}  // namespace stencild::server
