#include "client/cli/front_end_records.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

#include "base/os/file.h"
#include "base/sha256.h"
#include "base/status.h"
#include "client/cli/files/output_files.h"
#include "client/locations.h"

namespace stencild::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::array<absl::string_view, 2> kKinds = {"gtir", "gtscript"};

bool IsOwnFile(const fs::path& path) {
  struct stat status{};
  return lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid();
}

absl::StatusOr<std::vector<fs::path>> ListRecords() {
  ASSIGN_OR_RETURN(const fs::path cache, UserCacheFolder());
  std::vector<fs::path> paths;
  for (const absl::string_view kind : kKinds) {
    std::error_code error;
    for (fs::directory_iterator entry(cache / std::string(kind), error), end; entry != end;
         entry.increment(error)) {
      const fs::path& path = entry->path();
      if (IsSha256(path.filename().string()) && IsOwnFile(path)) paths.push_back(path);
    }
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

absl::StatusOr<std::vector<v1::FrontEndRecord>> ReadFrontEndRecords() {
  ASSIGN_OR_RETURN(const std::vector<fs::path> paths, ListRecords());
  std::vector<v1::FrontEndRecord> records;
  for (const fs::path& path : paths) {
    v1::FrontEndRecord& record = records.emplace_back();
    record.set_kind(path.parent_path().filename().string());
    record.set_name(path.filename().string());
    ASSIGN_OR_RETURN(*record.mutable_contents(), ReadFile(path));
  }
  return records;
}

bool IsWellNamed(const v1::FrontEndRecord& record) {
  return std::ranges::count(kKinds, record.kind()) > 0 && IsSha256(record.name());
}

absl::Status WriteFrontEndRecord(const v1::FrontEndRecord& record) {
  ASSIGN_OR_RETURN(const fs::path cache, UserCacheFolder());
  std::error_code ignored;
  fs::create_directories(cache.parent_path(), ignored);
  for (const fs::path& folder : {cache, cache / record.kind()}) {
    if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
      return absl::ErrnoToStatus(errno, "cannot create " + folder.string());
    }
  }
  return WriteWhole({{.path = cache / record.kind() / record.name(), .body = record.contents()}});
}

absl::StatusOr<int64_t> RemoveFrontEndRecords() {
  ASSIGN_OR_RETURN(const std::vector<fs::path> paths, ListRecords());
  for (const fs::path& path : paths) {
    if (unlink(path.c_str()) != 0 && errno != ENOENT) {
      return absl::ErrnoToStatus(errno, "cannot remove " + path.string());
    }
  }
  return std::ssize(paths);
}

}  // namespace stencild::cli
