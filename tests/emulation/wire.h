// How a test has the guest, a program of another architecture, call a kernel. Both ends are 64-bit
// and little-endian, so structures travel as their bytes.
//
// A call is these messages, in order:
//   the target, and the shared object, which is empty if it is that of the last call;
//   the kernel's symbol, and the four arrays of a KernelFunction;
//   the blocks of memory that the kernel may touch.
// The reply is empty. The blocks' contents travel both ways in a file that both ends map.

#ifndef STENCILD_TESTS_EMULATION_WIRE_H_
#define STENCILD_TESTS_EMULATION_WIRE_H_

#include <sys/socket.h>

#include <cstdint>
#include <iterator>
#include <stdexcept>
#include <vector>

namespace stencild::emulation {

// The guest's descriptor of the shared file.
inline constexpr int kSharedFile = 3;

// Memory of the test's process. No two blocks of a call overlap.
struct Block {
  char* start;
  char* stop;
  // Of its copy in the shared file, on pages of its own. It keeps its place within a page, so an
  // array that touches a guard page in the test touches one in the guest.
  int64_t offset = 0;

  int64_t size() const { return stop - start; }
};

// Its calls throw if the other end is gone.
class Wire {
 public:
  explicit Wire(int socket) : socket_(socket) {}

  template <typename Range>
  void Send(const Range& elements) const {
    const uint64_t count = std::size(elements);
    Write(&count, sizeof(count));
    Write(std::data(elements), count * sizeof(*std::data(elements)));
  }

  template <typename Container>
  Container Receive() const {
    uint64_t count = 0;
    Read(&count, sizeof(count));
    Container elements;
    elements.resize(count);
    Read(elements.data(), count * sizeof(elements[0]));
    return elements;
  }

  // Waits for a message, and returns false if the other end has hung up instead.
  bool HasMore() const {
    char byte = 0;
    return recv(socket_, &byte, 1, MSG_PEEK) > 0;
  }

 private:
  void Write(const void* data, int64_t bytes) const {
    if (bytes != 0 && send(socket_, data, bytes, MSG_NOSIGNAL) != bytes) Fail();
  }
  void Read(void* data, int64_t bytes) const {
    if (bytes != 0 && recv(socket_, data, bytes, MSG_WAITALL) != bytes) Fail();
  }
  [[noreturn]] static void Fail() {
    throw std::runtime_error("the connection between the test and its guest broke");
  }

  int socket_;
};

}  // namespace stencild::emulation

#endif  // STENCILD_TESTS_EMULATION_WIRE_H_
