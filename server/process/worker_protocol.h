// How the daemon and a worker talk: a request and a reply in turn, over a socket.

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

// A worker finds its end of the socket here.
inline constexpr int kWorkerSocket = STDIN_FILENO;

// The exit status of a worker that has run out of memory.
inline constexpr int kOutOfMemory = 77;

struct Message {
  // With any other code, `bytes` says what went wrong.
  absl::StatusCode code = absl::StatusCode::kOk;
  std::string bytes;
};

// Is asked each time that a socket's timeout passes. An error ends the transfer.
using Patience = absl::FunctionRef<absl::Status()>;

// A worker's Patience: it dies with the daemon.
inline absl::Status ForEver() { return absl::OkStatus(); }

// All of these fail with ABORTED if the other end has gone.
absl::Status Send(int socket, absl::StatusCode code, absl::string_view bytes, Patience patience);
absl::StatusOr<Message> Receive(int socket, Patience patience);

// Bare bytes, whose number both ends know.
absl::Status SendBytes(int socket, absl::string_view bytes, Patience patience);
absl::Status ReceiveBytes(int socket, absl::Span<char> bytes, Patience patience);

// Gives the other end a copy of a descriptor.
absl::Status SendDescriptor(int socket, int descriptor, Patience patience);
absl::StatusOr<FileDescriptor> ReceiveDescriptor(int socket, Patience patience);

}  // namespace stencild::server

#endif  // STENCILD_SERVER_PROCESS_WORKER_PROTOCOL_H_
