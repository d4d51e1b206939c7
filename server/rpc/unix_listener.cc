#include "server/rpc/unix_listener.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "absl/time/clock.h"
#include "server/log.h"

namespace stencild::server {
namespace {

// Returns zero if the file does not exist.
ino_t InodeOf(const std::string& path) {
  struct stat file{};
  return lstat(path.c_str(), &file) == 0 ? file.st_ino : 0;
}

}  // namespace

absl::StatusOr<std::unique_ptr<UnixListener>> UnixListener::Open(const std::string& path,
                                                                 std::optional<mode_t> mode,
                                                                 Adopt adopt) {
  sockaddr_un name{.sun_family = AF_UNIX};
  path.copy(name.sun_path, sizeof(name.sun_path) - 1);
  FileDescriptor listening(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  unlink(path.c_str());
  if (bind(listening.get(), reinterpret_cast<const sockaddr*>(&name), sizeof(name)) != 0 ||
      (mode && chmod(path.c_str(), *mode) != 0) || listen(listening.get(), SOMAXCONN) != 0) {
    return absl::UnavailableError(
        absl::StrCat("its folder is missing or cannot be written (", std::strerror(errno), ")"));
  }
  return std::unique_ptr<UnixListener>(
      new UnixListener(path, std::move(listening), std::move(adopt)));
}

UnixListener::UnixListener(std::string path, FileDescriptor socket, Adopt adopt)
    : path_(std::move(path)),
      inode_(InodeOf(path_)),
      socket_(std::move(socket)),
      adopt_(std::move(adopt)),
      thread_([this](const std::stop_token& stop) { Accept(stop); }) {}

UnixListener::~UnixListener() {
  if (InodeOf(path_) == inode_) unlink(path_.c_str());
  thread_.request_stop();
  // This makes accept4() return.
  shutdown(socket_.get(), SHUT_RDWR);
}

void UnixListener::Accept(const std::stop_token& stop) {
  while (true) {
    FileDescriptor connection(
        TEMP_FAILURE_RETRY(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)));
    if (stop.stop_requested()) return;
    const absl::Status status = connection.valid()
                                    ? adopt_(std::move(connection))
                                    : absl::ErrnoToStatus(errno, "cannot accept a connection");
    if (status.ok()) continue;
    Log(Severity::kWarning, {"accept_failed"}, status.message());
    // The process is out of descriptors or memory, so pause before trying again.
    absl::SleepFor(absl::Milliseconds(100));
  }
}

}  // namespace stencild::server
