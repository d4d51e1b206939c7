// Has the daemon run many steps on one of its devices, on buffers that stay there.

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

// Is told after each chunk how many bytes have passed. False ends the transfer with CANCELLED.
using TransferObserver = std::function<bool(int64_t bytes)>;

// Is told all that is known of a job, whenever it changes and at least ten times a second.
using JobObserver = std::function<bool(const Job& job)>;

enum class Owners { kSelf, kAll };

// The caller's own buffers and jobs. Thread-safe, and observers may call it.
//
// A call that loses the daemon is repeated, and takes effect once. One that meets a quota or a full
// queue fails with RESOURCE_EXHAUSTED. After a fork, all fails as the connection does.
class JobClient {
 public:
  explicit JobClient(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

  // If this user's own daemon was started with another CUDA_VISIBLE_DEVICES, this fails with
  // FAILED_PRECONDITION, and so does creating a buffer anywhere but on "cpu".
  absl::StatusOr<DeviceListing> ListDevices();

  // The new buffer holds zeros.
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
  // The newest first.
  absl::StatusOr<std::vector<Buffer>> ListBuffers();
  absl::Status DeleteBuffer(const std::string& id);

  // Returns once the job is queued.
  absl::StatusOr<Job> Submit(const JobRequest& request);

  // Returns the job once it has ended, or as it is when `observer` returns false, which does not
  // cancel it. A job that has failed is a result too: see its `error`.
  //
  // A watch that has begun outlasts an outage of a minute, in which `observer` is still called.
  absl::StatusOr<Job> Watch(const std::string& id, const JobObserver& observer = {});

  // Submits a job and watches it to its end. Its `error` has the source line. Here, false from
  // `observer` cancels the job.
  absl::StatusOr<Job> Run(const JobRequest& request, const JobObserver& observer = {});

  // Returns at once. A running job ends after a whole step, and keeps its buffers.
  absl::StatusOr<Job> Cancel(const std::string& id);

  absl::StatusOr<Job> GetJob(const std::string& id);
  // The newest first. Only root and the daemon's own user may list those of all owners.
  absl::StatusOr<std::vector<Job>> ListJobs(Owners owners = Owners::kSelf);

 private:
  Caller& caller() { return *connection_->caller_; }

  std::shared_ptr<Connection> connection_;
};

}  // namespace stencild

#endif  // STENCILD_CLIENT_JOBS_H_
