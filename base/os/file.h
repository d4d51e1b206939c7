// An owning file descriptor, and functions that read and write whole files.

#ifndef STENCILD_BASE_OS_FILE_H_
#define STENCILD_BASE_OS_FILE_H_

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"

namespace stencild {

// Owns a descriptor, and closes it when destroyed.
class FileDescriptor {
 public:
  FileDescriptor() = default;
  explicit FileDescriptor(int fd) : fd_(fd) {}
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor();

  int get() const { return fd_; }
  bool valid() const { return fd_ >= 0; }

  // Returns a path by which this process can open the file again.
  std::string path() const;

 private:
  int fd_ = -1;
};

// Reads until the end of the file. For a regular file, it allocates no more than the file's size.
// Fails with INVALID_ARGUMENT if the file has more than `limit` bytes, and with RESOURCE_EXHAUSTED
// if it does not fit in memory.
absl::StatusOr<std::string> ReadAll(int fd, size_t limit = SIZE_MAX);
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t limit = SIZE_MAX);

// Writes every byte, however many calls that takes.
absl::Status WriteAll(int fd, absl::string_view bytes);

// Creates an anonymous in-memory file that holds `contents`.
absl::StatusOr<FileDescriptor> MemoryFile(absl::string_view contents);

// Returns this process's open descriptors, except the three standard streams. It serves instead of
// closefrom(), which needs glibc 2.34. The list may include some that have just been closed.
std::vector<int> OpenDescriptors();

}  // namespace stencild

#endif  // STENCILD_BASE_OS_FILE_H_
