#include "server/process/worker_protocol.h"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <limits>

#include "base/status.h"

namespace stencild::server {
namespace {

struct Header {
  int64_t code = 0;
  uint64_t size = 0;
};

// The header of sendmsg() and recvmsg(), with room for one descriptor.
class Envelope {
 public:
  msghdr* Around(char* bytes, size_t size) {
    contents_ = {bytes, size};
    header_ = {.msg_iov = &contents_,
               .msg_iovlen = 1,
               .msg_control = control_.data(),
               .msg_controllen = control_.size()};
    return &header_;
  }
  cmsghdr* enclosure() { return CMSG_FIRSTHDR(&header_); }

 private:
  iovec contents_{};
  msghdr header_{};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control_{};
};

// Transfers exactly `size` bytes. `move` is send(), recv(), or a function with their signature.
template <typename Byte, typename Move>
absl::Status Transfer(Move move, int socket, Byte* bytes, size_t size, TimeoutCallback patience) {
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

absl::Status Send(int socket, absl::StatusCode code, absl::string_view bytes,
                  TimeoutCallback patience) {
  const Header header = {static_cast<int64_t>(code), bytes.size()};
  RETURN_IF_ERROR(
      Transfer(send, socket, reinterpret_cast<const char*>(&header), sizeof(header), patience));
  return SendBytes(socket, bytes, patience);
}

absl::StatusOr<Message> Receive(int socket, TimeoutCallback patience) {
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

absl::Status SendBytes(int socket, absl::string_view bytes, TimeoutCallback patience) {
  return Transfer(send, socket, bytes.data(), bytes.size(), patience);
}

absl::Status ReceiveBytes(int socket, absl::Span<char> bytes, TimeoutCallback patience) {
  return Transfer(recv, socket, bytes.data(), bytes.size(), patience);
}

absl::Status SendDescriptor(int socket, int descriptor, TimeoutCallback patience) {
  const auto send_enclosed = [&](int to, char* bytes, size_t size, int flags) {
    Envelope envelope;
    const msghdr* header = envelope.Around(bytes, size);
    cmsghdr* enclosure = envelope.enclosure();
    enclosure->cmsg_len = CMSG_LEN(sizeof(int));
    enclosure->cmsg_level = SOL_SOCKET;
    enclosure->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(enclosure), &descriptor, sizeof(int));
    return sendmsg(to, header, flags);
  };
  char carrier = 0;
  return Transfer(send_enclosed, socket, &carrier, 1, patience);
}

absl::StatusOr<FileDescriptor> ReceiveDescriptor(int socket, TimeoutCallback patience) {
  Envelope envelope;
  const auto receive_enclosed = [&](int from, char* bytes, size_t size, int flags) {
    return recvmsg(from, envelope.Around(bytes, size), flags);
  };
  char carrier = 0;
  RETURN_IF_ERROR(Transfer(receive_enclosed, socket, &carrier, 1, patience));
  if (envelope.enclosure() == nullptr) return absl::InternalError("no descriptor has arrived");
  int descriptor = -1;
  std::memcpy(&descriptor, CMSG_DATA(envelope.enclosure()), sizeof(int));
  return FileDescriptor(descriptor);
}

}  // namespace stencild::server
