#include "client/cli/files/output_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <map>
#include <set>
#include <system_error>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/random/random.h"
#include "base/os/file.h"
#include "base/status.h"

namespace stencild::cli {
namespace {

namespace fs = std::filesystem;

absl::Status Failure(const OutputFile& file, int error = errno) {
  return absl::ErrnoToStatus(error, "cannot write " + file.path);
}

absl::Status Fill(const FileDescriptor& descriptor, const OutputFile& file) {
  if (!descriptor.valid()) return Failure(file);
  if (file.write) return file.write(descriptor);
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
  // A network file system may not report an exceeded quota before fsync().
  return fsync(descriptor.get()) == 0 ? absl::OkStatus() : Failure(file);
}

// Returns the path that the draft of `file` is renamed to. Symbolic links are resolved, because
// renaming would otherwise replace the link itself.
absl::StatusOr<fs::path> TargetOf(const OutputFile& file) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::path(".") / file.path, error);
  if (error) return Failure(file, error.value());
  return target;
}

bool IsStream(const OutputFile& file) {
  std::error_code ignored;
  return fs::is_other(file.path, ignored);
}

}  // namespace

absl::Status CheckWritable(absl::Span<const OutputFile> files) {
  std::set<fs::path> targets;
  for (const OutputFile& file : files) {
    if (std::error_code ignored; fs::is_directory(file.path, ignored)) return Failure(file, EISDIR);
    if (IsStream(file)) continue;
    ASSIGN_OR_RETURN(const fs::path target, TargetOf(file));
    if (access(target.parent_path().c_str(), W_OK | X_OK) != 0) return Failure(file);
    // An output with a `write` function may add to an existing file, so that file must be writable.
    if (file.write && access(target.c_str(), W_OK) != 0 && errno != ENOENT) return Failure(file);
    if (!targets.insert(target).second) {
      return Invalid("two outputs are to be written to ", file.path);
    }
  }
  return absl::OkStatus();
}

absl::Status WriteWhole(absl::Span<const OutputFile> files) {
  RETURN_IF_ERROR(CheckWritable(files));
  std::map<fs::path, fs::path> drafts_by_target;
  const absl::Cleanup discard = [&] {
    for (const auto& [target, draft] : drafts_by_target) std::remove(draft.c_str());
  };
  std::vector<const OutputFile*> streams;
  for (const OutputFile& file : files) {
    if (IsStream(file)) {
      streams.push_back(&file);
      continue;
    }
    ASSIGN_OR_RETURN(const fs::path target, TargetOf(file));
    const fs::path draft =
        target.parent_path() /
        absl::StrCat(".stencilctl-", absl::Hex(absl::Uniform<uint64_t>(absl::BitGen())));
    drafts_by_target.emplace(target, draft);
    const absl::Status status = WriteDraft(draft, file);
    if (absl::IsResourceExhausted(status)) {
      return absl::ResourceExhaustedError(
          absl::StrCat(status.message(),
                       "\n  no file has been changed; make room for a whole new copy, or write to "
                       "another disk"));
    }
    RETURN_IF_ERROR(status);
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
