#include "base/os/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <filesystem>

#include "base/status.h"

namespace stencild {

FileDescriptor::~FileDescriptor() {
  if (valid()) close(fd_);
}

std::string FileDescriptor::path() const { return absl::StrCat("/proc/self/fd/", fd_); }

absl::StatusOr<std::string> ReadAll(int fd, size_t limit) try {
  const auto too_large = [&] { return Invalid("it may have at most ", limit >> 20, " MiB"); };
  std::string contents;
  if (struct stat file{}; fstat(fd, &file) == 0 && S_ISREG(file.st_mode)) {
    if (file.st_size > limit) return too_large();
    contents.reserve(file.st_size);
  }
  std::array<char, 1 << 16> block;
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, block.data(), block.size()));
    if (count < 0) return absl::ErrnoToStatus(errno, "cannot read");
    if (count == 0) return contents;
    if (contents.size() + count > limit) return too_large();
    contents.append(block.data(), count);
  }
} catch (const std::bad_alloc&) {
  return absl::ResourceExhaustedError("there is not enough memory to read it");
}

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t limit) {
  const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.valid()) return absl::ErrnoToStatus(errno, "cannot read " + path);
  absl::StatusOr<std::string> contents = ReadAll(file.get(), limit);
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

std::vector<int> OpenDescriptors() {
  std::vector<int> descriptors;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc/self/fd", error), end; entry != end;
       entry.increment(error)) {
    const int descriptor = std::stoi(entry->path().filename());
    if (descriptor > STDERR_FILENO) descriptors.push_back(descriptor);
  }
  return descriptors;
}

}  // namespace stencild
