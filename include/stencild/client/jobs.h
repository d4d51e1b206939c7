// Jobs: the daemon runs many time steps on one of its devices, on buffers that stay there.

#ifndef STENCILD_CLIENT_JOBS_H_
#define STENCILD_CLIENT_JOBS_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "../base/array.h"
#include "../client/buffer.h"
#include "../client/connection.h"
#include "../client/job.h"
#include "absl/status/statusor.h"

namespace stencild {

// Is called after each chunk with the number of bytes transferred so far. Returning false ends the
// transfer with CANCELLED.
using TransferObserver = std::function<bool(int64_t bytes)>;

// Is called with the state of a job whenever that changes, and at least ten times a second.
using JobObserver = std::function<bool(const Job& job)>;

enum class Owners { kSelf, kAll };

// Manages the caller's own buffers and jobs. It is thread-safe, and observers may call it.
//
// A call that loses its connection is repeated, and takes effect once. A call that exceeds a quota
// or finds the queue full fails with RESOURCE_EXHAUSTED. After a fork, every call fails, as with
// Connection.
class JobClient {
 public:
  explicit JobClient(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

  // If this user's own daemon was started with another CUDA_VISIBLE_DEVICES, this fails with
  // FAILED_PRECONDITION, and so does creating a buffer anywhere but on "cpu".
  absl::StatusOr<DeviceListing> ListDevices();

  // Creates a buffer that holds zeros.
  absl::StatusOr<Buffer> CreateBuffer(const BufferSpec& spec);
  // Creates a buffer and uploads to it. If that fails, no buffer is left.
  absl::StatusOr<Buffer> CreateBuffer(const BufferSpec& spec, const Array& contents,
                                      const TransferObserver& observer = {});

  // These copy all of a buffer from or to host memory with any strides, a chunk at a time. The
  // array has the buffer's type and sizes; its starts are not read. Its axes are matched by name,
  // or without names are taken in the buffer's order.
  //
  // A failure may leave the buffer lost after an upload, and the array partly written after a
  // download.
  absl::Status Upload(const Buffer& buffer, const Array& from,
                      const TransferObserver& observer = {});
  absl::Status Download(const Buffer& buffer, const Array& to,
                        const TransferObserver& observer = {});

  absl::StatusOr<Buffer> GetBuffer(const std::string& id);
  // Returns the buffers, newest first.
  absl::StatusOr<std::vector<Buffer>> ListBuffers();
  absl::Status DeleteBuffer(const std::string& id);

  // Returns once the job is queued.
  absl::StatusOr<Job> Submit(const JobRequest& request);

  // Returns the job once it has ended, or as it is when `observer` returns false, which does not
  // cancel it. A job that has failed is a result too: see its `error`.
  //
  // Once a watch has begun, it survives an outage of up to a minute, during which `observer` is
  // still called.
  absl::StatusOr<Job> Watch(const std::string& id, const JobObserver& observer = {});

  // Submits a job and watches it until it ends. Its `error` includes the source line. Unlike with
  // Watch(), the job is cancelled if `observer` returns false.
  absl::StatusOr<Job> Run(const JobRequest& request, const JobObserver& observer = {});

  // Asks a job to end, and returns at once. A running job finishes its current step, and keeps its
  // buffers.
  absl::StatusOr<Job> Cancel(const std::string& id);

  absl::StatusOr<Job> GetJob(const std::string& id);
  // Returns the jobs, newest first. Only root and the daemon's own user may list those of all
  // owners.
  absl::StatusOr<std::vector<Job>> ListJobs(Owners owners = Owners::kSelf);

 private:
  Caller& caller() { return *connection_->caller_; }

  std::shared_ptr<Connection> connection_;
};

}  // namespace stencild

#endif  // STENCILD_CLIENT_JOBS_H_
