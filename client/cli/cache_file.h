// The file of `stencilctl cache export`. stencild/v1/cache_file.proto defines its format.

#ifndef STENCILD_CLIENT_CLI_CACHE_FILE_H_
#define STENCILD_CLIENT_CLI_CACHE_FILE_H_

#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/os/file.h"
#include "stencild/v1/cache_file.pb.h"

namespace stencild::cli {

// Call Begin(), then Add() for each entry, and then End().
class CacheFileWriter {
 public:
  // `name` is for errors.
  CacheFileWriter(const FileDescriptor& file, std::string name)
      : file_(file), name_(std::move(name)) {}

  // It fills in the format's version.
  absl::Status Begin(v1::CacheFileRecord::Header header);
  absl::Status Add(v1::CacheEntry entry);
  absl::Status End();

 private:
  absl::Status Write(const v1::CacheFileRecord& record, std::string before = "");

  const FileDescriptor& file_;
  const std::string name_;
  std::string checksum_;
};

// Shows `visit` each entry, whose artifact has its digest. Damage to anything else may come to
// light only at the end.
absl::StatusOr<v1::CacheFileRecord::Header> ReadCacheFile(
    const std::string& path, absl::FunctionRef<absl::Status(v1::CacheEntry&)> visit);

}  // namespace stencild::cli

#endif  // STENCILD_CLIENT_CLI_CACHE_FILE_H_
