// The protocol between the daemon and a worker: requests and replies alternate on a Unix socket.

#ifndef STENCILD_SERVER_PROCESS_WORKER_PROTOCOL_H_
#define STENCILD_SERVER_PROCESS_WORKER_PROTOCOL_H_

#include <unistd.h>

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "base/os/file.h"

namespace stencild::server {

// The descriptor of a worker's end of the socket.
inline constexpr int kWorkerSocket = STDIN_FILENO;

// The exit status of a worker that has run out of memory.
inline constexpr int kOutOfMemory = 77;

struct Message {
  // If the code is not kOk, `bytes` is the error message.
  absl::StatusCode code = absl::StatusCode::kOk;
  std::string bytes;
};

// A callback that decides whether to keep waiting. It is called each time that a socket operation
// times out. If it returns an error, the transfer fails with that error.
using TimeoutCallback = absl::FunctionRef<absl::Status()>;

// The TimeoutCallback that workers use. They need no timeout, because they die with the daemon.
inline absl::Status WaitForever() { return absl::OkStatus(); }

// All functions below fail with ABORTED if the other end has closed the socket.
absl::Status Send(int socket, absl::StatusCode code, absl::string_view bytes,
                  TimeoutCallback patience);
absl::StatusOr<Message> Receive(int socket, TimeoutCallback patience);

// These transfer raw bytes without a header, so both ends must know the size.
absl::Status SendBytes(int socket, absl::string_view bytes, TimeoutCallback patience);
absl::Status ReceiveBytes(int socket, absl::Span<char> bytes, TimeoutCallback patience);

// Gives the other end a copy of a descriptor.
absl::Status SendDescriptor(int socket, int descriptor, TimeoutCallback patience);
absl::StatusOr<FileDescriptor> ReceiveDescriptor(int socket, TimeoutCallback patience);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_PROCESS_WORKER_PROTOCOL_H_
