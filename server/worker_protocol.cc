#include "server/worker_protocol.h"

#include <sys/socket.h>

#include <cerrno>
#include <cstdint>
#include <limits>

#include "base/status.h"

namespace stencild::server {
namespace {

struct Header {
  int64_t code = 0;
  uint64_t size = 0;
};

// `move` is send() or recv().
template <typename Byte, typename Move>
absl::Status Transfer(Move move, int socket, Byte* bytes, size_t size, Patience patience) {
  while (size > 0) {
    const ssize_t count = move(socket, bytes, size, MSG_NOSIGNAL);
    if (count > 0) {
      bytes += count;
      size -= count;
    } else if (count < 0 && (errno == EAGAIN || errno == EINTR)) {
      RETURN_IF_ERROR(patience());
    } else {
      return absl::AbortedError("the other end has gone");
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status Send(int socket, const Message& message, Patience patience) {
  const Header header = {static_cast<int64_t>(message.code), message.bytes.size()};
  RETURN_IF_ERROR(
      Transfer(send, socket, reinterpret_cast<const char*>(&header), sizeof(header), patience));
  return Transfer(send, socket, message.bytes.data(), message.bytes.size(), patience);
}

absl::StatusOr<Message> Receive(int socket, Patience patience) {
  Header header;
  RETURN_IF_ERROR(
      Transfer(recv, socket, reinterpret_cast<char*>(&header), sizeof(header), patience));
  // No protobuf message is larger, so the sender's memory must be corrupt.
  if (header.size > std::numeric_limits<int32_t>::max()) {
    return absl::InternalError("a worker's message is garbled");
  }
  Message message = {static_cast<absl::StatusCode>(header.code), std::string(header.size, '\0')};
  RETURN_IF_ERROR(Transfer(recv, socket, message.bytes.data(), header.size, patience));
  return message;
}

}  // namespace stencild::server
