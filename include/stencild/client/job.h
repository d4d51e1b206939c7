// What a job is asked to do, and what it has done.

#ifndef STENCILD_CLIENT_JOB_H_
#define STENCILD_CLIENT_JOB_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "../base/scalar.h"
#include "../client/stencil.h"
#include "../ir/program.h"
#include "absl/status/status.h"
#include "absl/time/time.h"

namespace stencild {

// One run of a program in each step.
struct JobCall {
  ir::Program program;
  // By the names of the parameters: a number, or the id of a buffer.
  std::map<std::string, std::variant<Scalar, std::string>> arguments;
  // The buffers decide the backend, the target and the layout, so those members are not read.
  CompileOptions options;
};

// A step makes the calls, then the swaps, and then records series and snapshots. The last step
// swaps too: if a call reads `now` and writes `next`, the latest state is always in `now`.
struct JobRequest {
  std::vector<JobCall> calls;
  int64_t steps = 1;
  // The ids of buffers of equal type and axes, which exchange their contents without a copy.
  std::vector<std::pair<std::string, std::string>> swaps;

  // The ids of buffers without axes, whose values are recorded after every so many steps.
  std::vector<std::string> series;
  int64_t series_interval = 1;
  // The ids of buffers that are copied to new ones after every so many steps.
  std::vector<std::string> snapshots;
  int64_t snapshot_interval = 1;

  // So long after its submission, the job fails with DEADLINE_EXCEEDED.
  std::optional<absl::Duration> timeout;
  // By default, the name of the first program.
  std::string label;
  // An equal request with the same id gets the same job. If empty, each submission draws one, which
  // makes its own retries safe. Set it to be safe across a restart of this process too.
  std::string request_id;
};

// The numbers are those of stencild.v1.Job.State.
enum class JobState { kQueued = 1, kRunning, kSucceeded, kFailed, kCancelled, kInterrupted };

// "queued", "running" and so on.
absl::string_view Name(JobState state);

struct Series {
  std::string buffer_id;
  // The buffer's.
  std::string label;
  ScalarType type = ScalarType::kF64;
  // After the steps n, 2n and so on, where n is the job's `series_interval`.
  std::vector<Scalar> values;
};

struct Snapshot {
  int64_t step = 0;
  std::string source_buffer_id;
  // A new buffer, which is the owner's to delete. It does not expire while the job runs.
  std::string buffer_id;
};

struct Job {
  std::string id;
  std::string label;
  std::string device_id;
  // The owner: a user of a Unix socket, or the name of a token or a certificate. An anonymous owner
  // has neither.
  std::optional<uint32_t> user_id;
  std::string user_name;
  JobState state = JobState::kQueued;
  // Why it has ended without success, and the place in the request of the call at fault.
  absl::Status error;
  std::optional<int> failed_call;

  int64_t steps = 0;
  int64_t completed_steps = 0;

  absl::Time create_time;
  std::optional<absl::Time> start_time;
  std::optional<absl::Time> end_time;
  // What the completed steps took, without queueing and compiling.
  absl::Duration step_duration;

  // In the order of the request. A listing has no values and no snapshots.
  std::vector<Series> series;
  int64_t series_interval = 1;
  std::vector<Snapshot> snapshots;

  bool has_ended() const { return state != JobState::kQueued && state != JobState::kRunning; }
};

// `job.error` with the source line at fault, which only the request that made the job knows.
absl::Status Diagnose(const JobRequest& request, const Job& job);

}  // namespace stencild

#endif  // STENCILD_CLIENT_JOB_H_
