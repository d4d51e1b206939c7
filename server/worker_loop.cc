#include "server/worker_loop.h"

#include <malloc.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <new>
#include <utility>

#include "server/worker_protocol.h"

namespace stencild::server {
namespace {

// Returns false if the daemon has died already.
bool DieWithTheDaemon() {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  pollfd daemon = {.fd = kWorkerSocket, .events = POLLRDHUP};
  return poll(&daemon, 1, 0) == 0;
}

bool HasUsedHalfItsMemory() {
  rlimit limit{};
  if (getrlimit(RLIMIT_DATA, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return false;
  return mmap(nullptr, limit.rlim_cur / 2, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED;
}

void ExitWhenOutOfMemory() {
  std::set_new_handler([] { _exit(kOutOfMemory); });
  // LLVM also calls malloc() itself. If that fails it aborts, and leaves no trace in errno.
  std::signal(SIGABRT, [](int) {
    if (HasUsedHalfItsMemory()) _exit(kOutOfMemory);
  });
}

}  // namespace

void ServeRequests(absl::FunctionRef<absl::StatusOr<std::string>(const std::string&)> answer) {
  if (!DieWithTheDaemon()) return;
  // The process would otherwise be listed as "exe".
  prctl(PR_SET_NAME, "stencild-worker");
  ExitWhenOutOfMemory();
  const auto for_ever = [] { return absl::OkStatus(); };
  while (true) {
    const absl::StatusOr<Message> request = Receive(kWorkerSocket, for_ever);
    if (!request.ok()) return;
    absl::StatusOr<std::string> result = answer(request->bytes);
    const Message reply = {result.status().code(), result.ok()
                                                       ? *std::move(result)
                                                       : std::string(result.status().message())};
    if (!Send(kWorkerSocket, reply, for_ever).ok()) return;
    // One large program should not leave an idle worker large.
    malloc_trim(0);
  }
}

}  // namespace stencild::server
