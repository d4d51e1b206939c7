// A fake compile worker whose requests say how it should behave. Unless it is told to fail, it
// replies with its process id.

#include <unistd.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "absl/time/clock.h"
#include "base/status.h"
#include "server/process/worker_loop.h"

namespace {

absl::StatusOr<std::string> Obey(const std::string& request) {
  constexpr size_t kBlockBytes = 16 << 20;
  if (request == "refuse") return stencild::Invalid("no such stencil");
  if (request == "abort") std::abort();
  while (request == "hang") pause();
  std::vector<std::string> hoard;
  while (request == "exhaust new") hoard.emplace_back(kBlockBytes, 'x');
  while (request == "exhaust malloc") {
    const void* volatile block = std::malloc(kBlockBytes);
    if (block == nullptr) std::abort();
  }
  // If the request is a path, wait until that file exists.
  while (request.starts_with("/") && access(request.c_str(), F_OK) != 0) {
    absl::SleepFor(absl::Milliseconds(1));
  }
  return request.starts_with("echo") ? request : std::to_string(getpid());
}

}  // namespace

int main() { stencild::server::ServeRequests(Obey); }
