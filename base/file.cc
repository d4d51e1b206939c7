#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/status.h"

namespace stencild {

FileDescriptor::~FileDescriptor() {
  if (valid()) close(fd_);
}

std::string FileDescriptor::path() const { return absl::StrCat("/proc/self/fd/", fd_); }

absl::StatusOr<std::string> ReadAll(int fd) {
  std::string contents;
  std::array<char, 1 << 16> block;
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, block.data(), block.size()));
    if (count < 0) return absl::ErrnoToStatus(errno, "cannot read");
    if (count == 0) return contents;
    contents.append(block.data(), count);
  }
}

absl::StatusOr<std::string> ReadFile(const std::string& path) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return absl::ErrnoToStatus(errno, "cannot read " + path);
  absl::StatusOr<std::string> contents = ReadAll(file.get());
  if (!contents.ok()) return Annotate(contents.status(), path);
  return contents;
}

absl::Status WriteAll(int fd, absl::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    if (count < 0) return absl::ErrnoToStatus(errno, "cannot write");
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::StatusOr<FileDescriptor> MemoryFile(absl::string_view contents) {
  FileDescriptor file(memfd_create("stencild", MFD_CLOEXEC));
  if (!file.valid()) return absl::ErrnoToStatus(errno, "cannot create a file in memory");
  RETURN_IF_ERROR(WriteAll(file.get(), contents));
  return file;
}

}  // namespace stencild
