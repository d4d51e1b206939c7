#ifndef STENCILD_SERVER_ACCESS_ACCESS_FILE_H_
#define STENCILD_SERVER_ACCESS_ACCESS_FILE_H_

#include <memory>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "server/access/grants.h"

namespace stencild::server {

// The grants of a file that may change at any time. It is read again, since a change need not show
// in its times: Kubernetes swaps a link above it. Thread-safe.
class AccessFile {
 public:
  static absl::StatusOr<std::unique_ptr<AccessFile>> Open(std::string path);

  // What the file held at most a second ago. While it is missing or wrong, what it last held
  // before that.
  std::shared_ptr<const Grants> grants();

  // Why the file is not in force, if it is not.
  absl::Status trouble();

 private:
  explicit AccessFile(std::string path) : path_(std::move(path)) {}

  void Refresh() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Load() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string path_;
  absl::Mutex mutex_;
  std::string text_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const Grants> grants_ ABSL_GUARDED_BY(mutex_);
  absl::Status trouble_ ABSL_GUARDED_BY(mutex_);
  absl::Time last_read_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_ACCESS_ACCESS_FILE_H_
