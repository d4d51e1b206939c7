#include "server/jobs/devices/worker_pool.h"

#include <algorithm>

#include "absl/time/clock.h"
#include "base/status.h"
#include "server/drain_gate.h"

namespace stencild::server {
namespace {

// A spare worker is kept long enough to serve a script's next command, but no longer, because it
// occupies some GPU memory.
constexpr absl::Duration kSpareTime = absl::Seconds(10);

absl::Status NoLongerNeeded() { return absl::CancelledError("the worker is no longer needed"); }

}  // namespace

absl::StatusOr<std::shared_ptr<JobWorker>> WorkerPool::WorkerFor(Owner owner,
                                                                 const std::string& device_id) {
  if (abandoned_) return Stopping();
  for (Member& member : members_) {
    if (member.owner == owner && member.device_id == device_id && member.is_alive()) {
      member.last_need = absl::Now();
      return member.worker;
    }
  }
  if (std::ranges::count_if(members_, &Member::is_alive) >= capacity_) {
    const auto spare = std::ranges::find_if(members_, &Member::is_spare);
    if (spare == members_.end()) {
      return absl::ResourceExhaustedError(
          absl::StrCat("all ", capacity_,
                       " of the daemon's --job-workers hold buffers of other owners or devices"));
    }
    spare->worker->Kill(NoLongerNeeded());
  }
  ASSIGN_OR_RETURN(std::shared_ptr<JobWorker> worker, JobWorker::Start(options_, device_id));
  members_.push_back({owner, device_id, worker, absl::Now()});
  return worker;
}

void WorkerPool::RunMaintenance() {
  const absl::Time now = absl::Now();
  for (Member& member : members_) {
    if (!member.is_spare()) member.last_need = now;
    if (now - member.last_need > kSpareTime) member.worker->Kill(NoLongerNeeded());
  }
  std::erase_if(members_, [](const Member& member) { return member.worker->has_exited(); });
}

void WorkerPool::Abandon() {
  abandoned_ = true;
  for (const Member& member : members_) member.worker->Kill(Stopping());
}

}  // namespace stencild::server
