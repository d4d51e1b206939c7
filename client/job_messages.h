// Converts the client's buffers and jobs to and from their protobuf messages.

#ifndef STENCILD_CLIENT_JOB_MESSAGES_H_
#define STENCILD_CLIENT_JOB_MESSAGES_H_

#include "absl/status/statusor.h"
#include "stencild/client/buffer.h"
#include "stencild/client/job.h"
#include "stencild/v1/jobs.pb.h"

namespace stencild {

v1::Buffer ToProto(const BufferSpec& spec);
v1::SubmitJobRequest ToProto(const JobRequest& request);

DeviceListing FromProto(const v1::ListDevicesResponse& message);
absl::StatusOr<Buffer> FromProto(const v1::Buffer& message);
absl::StatusOr<Job> FromProto(const v1::Job& message);

// Brings `job` up to date with the next message of a watch, which has only the values and the
// snapshots that are new.
absl::Status Update(const v1::Job& message, Job& job);

}  // namespace stencild

#endif  // STENCILD_CLIENT_JOB_MESSAGES_H_
