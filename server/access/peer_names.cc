// Makes gRPC name the peer of a Unix socket after the socket's descriptor, which Peers relies on.
//
// gRPC gives a service no way to reach the socket of a call, and so none to ask who has connected.
// Older versions, such as Debian 12's, name a connection that they are handed "fd:7". Later ones
// use getpeername(), which gives whatever name the client has chosen, and usually none. So the
// daemon replaces that function for its whole process, and those versions then say "unix:7".

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstring>
#include <iterator>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved.
extern "C" int getpeername(int socket, sockaddr* address, socklen_t* size) noexcept {
  const socklen_t room = *size;
  if (syscall(SYS_getpeername, socket, address, size) != 0) return -1;
  if (room < sizeof(sa_family_t) || address->sa_family != AF_UNIX) return 0;

  sockaddr_un name{.sun_family = AF_UNIX};
  std::to_chars(std::begin(name.sun_path), std::end(name.sun_path), socket);
  *size = offsetof(sockaddr_un, sun_path) + std::strlen(name.sun_path) + 1;
  std::memcpy(address, &name, std::min<size_t>(room, sizeof(name)));
  return 0;
}
