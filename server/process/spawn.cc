#include "server/process/spawn.h"

#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "absl/base/config.h"
#include "absl/strings/str_cat.h"
#include "server/process/worker_protocol.h"

namespace stencild::server {

absl::StatusOr<SocketPair> SocketPair::Make() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return absl::InternalError(absl::StrCat("cannot create a socket: ", std::strerror(errno)));
  }
  const timeval interval = absl::ToTimeval(kSocketTimeout);
  for (const int timeout : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    setsockopt(ends[0], SOL_SOCKET, timeout, &interval, sizeof(interval));
  }
  // A buffer that holds a whole chunk lets both ends work at the same time. The system may cap it.
  constexpr int kBufferBytes = 1 << 20;
  for (const int end : ends) {
    setsockopt(end, SOL_SOCKET, SO_SNDBUF, &kBufferBytes, sizeof(kBufferBytes));
  }
  return SocketPair{FileDescriptor(ends[0]), FileDescriptor(ends[1])};
}

absl::StatusOr<pid_t> Spawn(std::vector<std::string> command, int socket) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, socket, kWorkerSocket);
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  pid_t child = 0;
  const int error = posix_spawn(&child, words[0], &files, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return absl::InternalError(absl::StrCat(command[0], ": ", std::strerror(error)));
  return child;
}

// RLIMIT_DATA, unlike RLIMIT_AS, excludes LLVM's code and address space that malloc only reserves.
absl::Status LimitMemory(pid_t process, int64_t bytes) {
#if defined(ABSL_HAVE_ADDRESS_SANITIZER) || defined(ABSL_HAVE_THREAD_SANITIZER)
  // A sanitizer reserves terabytes for its own records, and those would count.
  bytes = 0;
#endif
  if (bytes == 0) return absl::OkStatus();
  rlimit limit{};
  getrlimit(RLIMIT_DATA, &limit);
  limit.rlim_cur = std::min<rlim_t>(limit.rlim_cur, bytes);
  if (prlimit(process, RLIMIT_DATA, &limit, nullptr) == 0) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("cannot limit its memory: ", std::strerror(errno)));
}

int KillAndReap(pid_t process) {
  int status = 0;
  kill(process, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(process, &status, 0));
  return status;
}

std::string DescribeEnd(int wait_status) {
  return WIFSIGNALED(wait_status) ? strsignal(WTERMSIG(wait_status))
                                  : absl::StrCat("exit status ", WEXITSTATUS(wait_status));
}

}  // namespace stencild::server
