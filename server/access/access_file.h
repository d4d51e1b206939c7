// Keeps the grants of the daemon's access file up to date while the daemon runs.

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

// An access file that may change at any time. Changes are detected by reading the contents again,
// because the modification time is not reliable: Kubernetes updates the file by swapping a symbolic
// link in its path. Thread-safe.
class AccessFile {
 public:
  static absl::StatusOr<std::unique_ptr<AccessFile>> Open(std::string path);

  // Returns the grants as they were at most a second ago. While the file is missing or invalid,
  // returns the last valid grants.
  std::shared_ptr<const Grants> grants();

  // Returns the error that keeps the file's current contents from being used, or OK.
  absl::Status last_error();

 private:
  explicit AccessFile(std::string path) : path_(std::move(path)) {}

  // Calls Load() unless that ran within the last second, and logs any new error.
  void Refresh() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Load() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string path_;
  absl::Mutex mutex_;
  std::string text_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<const Grants> grants_ ABSL_GUARDED_BY(mutex_);
  absl::Status last_error_ ABSL_GUARDED_BY(mutex_);
  absl::Time last_read_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_ACCESS_ACCESS_FILE_H_
