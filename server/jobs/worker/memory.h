// The memory of a job worker's device, which is the host or a GPU.

#ifndef STENCILD_SERVER_JOBS_WORKER_MEMORY_H_
#define STENCILD_SERVER_JOBS_WORKER_MEMORY_H_

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "stencild/base/stream.h"

namespace stencild::server {

// All work, including kernels, runs in the order in which it was requested. Thread-safe.
class Memory {
 public:
  static absl::StatusOr<std::unique_ptr<Memory>> Open(const std::string& device_id);
  virtual ~Memory() = default;

  // Returns whether the host can access the memory directly.
  virtual bool is_host() const = 0;

  // Returns the stream on which kernels must be put.
  virtual Stream stream() const = 0;

  // Returns zeroed memory, or RESOURCE_EXHAUSTED. Requires: bytes > 0.
  virtual absl::StatusOr<std::shared_ptr<char>> Allocate(int64_t bytes) const = 0;

  // Copies within the device, and may return before the copy is done.
  virtual absl::Status Copy(char* to, const char* from, int64_t bytes) const = 0;

  // These return when they, and all work before them, are done.
  virtual absl::Status Upload(char* to, const void* from, int64_t bytes) const = 0;
  virtual absl::Status Download(void* to, const char* from, int64_t bytes) const = 0;
  // If this fails, the device is of no further use to the process.
  virtual absl::Status Synchronize() const = 0;
};

}  // namespace stencild::server

#endif  // STENCILD_SERVER_JOBS_WORKER_MEMORY_H_
