#include "client/cli/output_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <map>
#include <system_error>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/random/random.h"
#include "base/file.h"
#include "base/status.h"

namespace stencild::cli {
namespace {

namespace fs = std::filesystem;

absl::Status Failure(const OutputFile& file, int error = errno) {
  return absl::ErrnoToStatus(error, "cannot write " + file.path);
}

absl::Status Fill(const FileDescriptor& descriptor, const OutputFile& file) {
  if (!descriptor.valid()) return Failure(file);
  absl::Status status = WriteAll(descriptor.get(), file.header);
  if (status.ok()) status = WriteAll(descriptor.get(), file.body);
  return status.ok() ? status : Annotate(status, file.path);
}

absl::Status WriteDraft(const fs::path& draft, const OutputFile& file) {
  const FileDescriptor descriptor(
      open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE));
  RETURN_IF_ERROR(Fill(descriptor, file));
  if (struct stat old{}; stat(file.path.c_str(), &old) == 0) {
    fchmod(descriptor.get(), old.st_mode & ACCESSPERMS);
  }
  // A network file system reports a full quota no sooner than this.
  return fsync(descriptor.get()) == 0 ? absl::OkStatus() : Failure(file);
}

}  // namespace

absl::Status WriteWhole(absl::Span<const OutputFile> files) {
  std::map<fs::path, fs::path> drafts_by_target;
  const absl::Cleanup discard = [&] {
    for (const auto& [target, draft] : drafts_by_target) std::remove(draft.c_str());
  };
  std::vector<const OutputFile*> streams;
  for (const OutputFile& file : files) {
    std::error_code error;
    if (fs::is_directory(file.path, error)) return Failure(file, EISDIR);
    if (fs::is_other(file.path, error)) {
      streams.push_back(&file);
      continue;
    }
    // This follows a link, which renaming would replace.
    const fs::path target = fs::weakly_canonical(fs::path(".") / file.path, error);
    if (error) return Failure(file, error.value());
    const fs::path draft =
        target.parent_path() /
        absl::StrCat(".stencilctl-", absl::Hex(absl::Uniform<uint64_t>(absl::BitGen())));
    if (!drafts_by_target.emplace(target, draft).second) {
      return Invalid("two outputs are to be written to ", file.path);
    }
    RETURN_IF_ERROR(WriteDraft(draft, file));
  }
  for (const OutputFile* file : streams) {
    RETURN_IF_ERROR(Fill(FileDescriptor(open(file->path.c_str(), O_WRONLY | O_CLOEXEC)), *file));
  }
  for (const auto& [target, draft] : drafts_by_target) {
    if (std::rename(draft.c_str(), target.c_str()) != 0) {
      return absl::ErrnoToStatus(errno, "cannot write " + target.string());
    }
  }
  return absl::OkStatus();
}

}  // namespace stencild::cli
