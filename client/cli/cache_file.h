// Writes and reads the files of `stencilctl cache export`. stencild/v1/cache_file.proto defines
// their format.

#ifndef STENCILD_CLIENT_CLI_CACHE_FILE_H_
#define STENCILD_CLIENT_CLI_CACHE_FILE_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/os/file.h"
#include "stencild/client/connection.h"
#include "stencild/v1/cache_file.pb.h"

namespace stencild::cli {

// Writes one export file. Call Begin(), then Add() for each entry, and then End().
class CacheFileWriter {
 public:
  // `file` must outlive the writer. `name` is used only in error messages.
  CacheFileWriter(const FileDescriptor& file, std::string name)
      : file_(file), name_(std::move(name)) {}

  // Writes `header`, after setting its format version, and then `records`.
  absl::Status Begin(v1::CacheFileRecord::Header header, std::vector<v1::FrontEndRecord> records);
  absl::Status Add(v1::CacheEntry entry);
  absl::Status End();

 private:
  absl::Status Write(const v1::CacheFileRecord& record, std::string before = "");

  const FileDescriptor& file_;
  const std::string name_;
  std::string checksum_;
};

// Calls `visit` for each entry of the file, and returns the file's header. Each artifact is checked
// against its digest before it is visited. Any other damage may be detected only at the end of the
// file, after all entries have been visited. Front-end records are added to `records`, unless that
// is null.
absl::StatusOr<v1::CacheFileRecord::Header> ReadCacheFile(
    const std::string& path, absl::FunctionRef<absl::Status(v1::CacheEntry&)> visit,
    std::vector<v1::FrontEndRecord>* records = nullptr);

// Calls `visit` for each entry that an export of the daemon's cache would hold. An entry that
// leaves the cache meanwhile is skipped with a warning.
absl::Status ReadDaemonsCache(Connection& connection,
                              absl::FunctionRef<absl::Status(v1::CacheEntry&)> visit);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_CACHE_FILE_H_
