#include "client/cli/run/device_choice.h"

#include <algorithm>
#include <tuple>
#include <vector>

#include "absl/random/random.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "runtime/platform.h"

namespace stencild::cli {

absl::StatusOr<Device> ChooseDevice(JobClient& client, const std::string& id,
                                    const std::string& backend, int64_t bytes) {
  const auto is_allowed = [&](const Device& device) {
    return (id.empty() || device.id == id) && (backend.empty() || device.backend == backend);
  };
  // Every daemon has the CPU, even one that would refuse to list its GPUs for us.
  Device cpu = {.id = runtime::kHost, .backend = runtime::kHost};
  const bool has_chosen = !id.empty() || !backend.empty();
  if (has_chosen && is_allowed(cpu)) return cpu;

  ASSIGN_OR_RETURN(const DeviceListing listing, client.ListDevices());
  std::vector<std::string> ids;
  std::vector<Device> alike;
  // The best devices are listed first. A SYCL device that is not a GPU comes after the CPU.
  for (const Device& device : listing.devices) {
    if (!alike.empty() && device.backend != alike[0].backend) break;
    ids.push_back(device.id);
    if (is_allowed(device)) alike.push_back(device);
  }
  if (alike.empty()) {
    const bool wants_sycl =
        runtime::HasDriverInArtifact(backend) || runtime::HasDriverInArtifact(id);
    const std::string& reason = wants_sycl ? listing.no_sycl_reason : listing.no_gpu_reason;
    return Invalid(
        "the daemon has no device", id.empty() ? "" : " '" + id + "'",
        backend.empty() ? "" : " with the backend '" + backend + "'", "; it has ",
        absl::StrJoin(ids, ", "),
        reason.empty() ? "" : (wants_sycl ? "\n  no SYCL device: " : "\n  no GPU: ") + reason);
  }
  // Runs that start at the same moment get the same listing, and should not all choose alike.
  std::ranges::shuffle(alike, absl::BitGen());
  return std::ranges::min(alike, {}, [&](const Device& device) {
    const int64_t room = device.capacity_bytes - device.used_bytes;
    return std::tuple(room < bytes, device.queued_jobs + device.running_jobs, -room);
  });
}

}  // namespace stencild::cli
