// The calls of stencild.v1.Jobs, message for message, without the help of our client.

#ifndef STENCILD_TESTS_SERVER_JOBS_STOCK_CLIENT_H_
#define STENCILD_TESTS_SERVER_JOBS_STOCK_CLIENT_H_

#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "stencild/v1/jobs.pb.h"
#include "stencild/v1/service.pb.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace stencild {

class StockClient {
 public:
  explicit StockClient(const std::string& address);
  // Connects to a test's own socket as `user`. Requires: this process is root's.
  StockClient(const std::string& path, uid_t user);

  absl::StatusOr<v1::ListDevicesResponse> ListDevices() const;

  absl::StatusOr<v1::Buffer> CreateBuffer(const v1::Buffer& buffer,
                                          const std::string& request_id = "") const;
  // `next` fills in a chunk, or returns false after the last. `before_cut`, if given, is called
  // then, and the call is cancelled instead of finished.
  absl::StatusOr<v1::Buffer> UploadBuffer(const std::string& id,
                                          const std::function<bool(v1::Chunk&)>& next,
                                          const std::function<void()>& before_cut = {}) const;
  // It checks each chunk. False from `take` cancels the call.
  absl::Status DownloadBuffer(const std::string& id,
                              const std::function<bool(const std::string&)>& take) const;
  absl::StatusOr<v1::Buffer> GetBuffer(const std::string& id) const;
  absl::StatusOr<v1::ListBuffersResponse> ListBuffers(int page_size = 0,
                                                      const std::string& page_token = "") const;
  absl::Status DeleteBuffer(const std::string& id) const;

  absl::StatusOr<v1::Job> SubmitJob(const v1::SubmitJobRequest& request) const;
  absl::Status WatchJob(const std::string& id,
                        const std::function<void(const v1::Job&)>& take) const;
  absl::StatusOr<v1::Job> CancelJob(const std::string& id) const;
  absl::StatusOr<v1::Job> GetJob(const std::string& id) const;
  absl::StatusOr<v1::ListJobsResponse> ListJobs(int page_size = 0,
                                                const std::string& page_token = "") const;
  absl::StatusOr<v1::ListJobsResponse> ListJobsOfAllOwners() const;

  // Of stencild.v1.Daemon.
  absl::StatusOr<v1::IdentifyResponse> Identify() const;
  absl::Status Stop() const;

 private:
  std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace stencild

#endif  // STENCILD_TESTS_SERVER_JOBS_STOCK_CLIENT_H_
