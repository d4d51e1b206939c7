#include "server/process/worker_loop.h"

#include <malloc.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <new>

#include "server/process/worker_protocol.h"

namespace stencild::server {
namespace {

bool HasUsedHalfItsMemory() {
  rlimit limit{};
  if (getrlimit(RLIMIT_DATA, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return false;
  return mmap(nullptr, limit.rlim_cur / 2, PROT_READ | PROT_WRITE,
              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED;
}

// LLVM calls malloc() directly and aborts if that fails, without a trace in errno. So an abort
// counts as running out of memory if over half of the limit is in use.
void ExitWhenMallocFails() {
  std::signal(SIGABRT, [](int) {
    if (HasUsedHalfItsMemory()) _exit(kOutOfMemory);
  });
}

}  // namespace

bool BecomeWorker(const char* name) {
  // The daemon's libraries may have opened something without O_CLOEXEC.
  for (const int descriptor : OpenDescriptors()) close(descriptor);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  pollfd daemon = {.fd = kWorkerSocket, .events = POLLRDHUP};
  if (poll(&daemon, 1, 0) != 0) return false;
  // The process would otherwise be listed as "exe".
  prctl(PR_SET_NAME, name);
  std::set_new_handler([] { _exit(kOutOfMemory); });
  return true;
}

void ServeRequests(absl::FunctionRef<absl::StatusOr<std::string>(const std::string&)> answer) {
  if (!BecomeWorker("stencild-worker")) return;
  ExitWhenMallocFails();
  while (true) {
    const absl::StatusOr<Message> request = Receive(kWorkerSocket, WaitForever);
    if (!request.ok()) return;
    {
      const absl::StatusOr<std::string> result = answer(request->bytes);
      const absl::string_view reply = result.ok() ? *result : result.status().message();
      if (!Send(kWorkerSocket, result.status().code(), reply, WaitForever).ok()) return;
    }
    // Return freed memory, so that an idle worker does not stay large after one large program.
    malloc_trim(0);
  }
}

}  // namespace stencild::server
