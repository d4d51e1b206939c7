// The request for a job, and the record of what the job has done.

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

// A box within a buffer, which a call sees as an array with indices and dimensions of its own.
struct BufferView {
  struct Axis {
    // The axis of the buffer that this one runs along. Without one, its points share their
    // elements.
    std::optional<int> source;
    int64_t start = 0;
    int64_t size = 0;
  };
  std::string buffer_id;
  // For each axis of the buffer, the position of the view's first element, counted from zero.
  std::vector<int64_t> corner;
  // One for each dimension of the parameter, in the declared order.
  std::vector<Axis> axes;
};

// A program that runs once in each step of a job.
struct JobCall {
  ir::Program program;
  // For the name of each parameter, a number or the id of a buffer.
  std::map<std::string, std::variant<Scalar, std::string>> arguments;
  // The buffers decide the backend, the target and the layout, so those members are not read.
  CompileOptions options;
  // The arguments that are parts of buffers, by the names of their parameters.
  std::map<std::string, BufferView> views = {};
  // The scalars that count the steps, by the names of their parameters. Each has the given value in
  // the first step, and is greater by one in each later step.
  std::map<std::string, int64_t> step_numbers = {};
};

// Consecutive calls that are repeated within each step. Each trip makes the calls, then the swaps,
// and then tests the condition.
struct JobLoop {
  // The position of the first call in the request, and the number of calls.
  int first_call = 0;
  int calls = 1;
  // With a condition, this is the most that the loop may need. If they do not meet it, the job
  // completes the step, and then fails with OUT_OF_RANGE.
  int64_t trips = 1;
  std::vector<std::pair<std::string, std::string>> swaps = {};
  // If not empty, the id of a bool buffer without axes. The loop ends once it is true.
  std::string until = {};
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

  // The job fails with DEADLINE_EXCEEDED if it has not ended this long after its submission.
  std::optional<absl::Duration> timeout;
  // Free text that listings show. By default it is the name of the first program.
  std::string label;
  // Makes a submission safe to repeat: an equal request with the same id returns the same job. If
  // it is empty, each submission generates one for its own retries. Set it to be safe across a
  // restart of this process too.
  std::string request_id;

  // If not empty, the id of a bool buffer without axes. If it is true after a step, the job
  // succeeds there.
  std::string until = {};
  // In the order of their calls. They must not overlap.
  std::vector<JobLoop> loops = {};
  // If true, the job fails with OUT_OF_RANGE after the first step that records a NaN or an infinity
  // in a series. Its buffers keep what that step left in them.
  bool stop_if_not_finite = false;
};

// The numbers are those of stencild.v1.Job.State.
enum class JobState { kQueued = 1, kRunning, kSucceeded, kFailed, kCancelled, kInterrupted };

// Returns "queued", "running" and so on.
absl::string_view Name(JobState state);

struct Series {
  std::string buffer_id;
  // The label and the type of the buffer.
  std::string label;
  ScalarType type = ScalarType::kF64;
  // The buffer's value after steps n, 2n and so on, where n is the job's `series_interval`.
  std::vector<Scalar> values;
};

struct Snapshot {
  int64_t step = 0;
  std::string source_buffer_id;
  // The id of the copy, which its owner should delete. It does not expire while the job runs.
  std::string buffer_id;
};

// A value of a series that is NaN or infinite.
struct NotFinite {
  int64_t step = 0;
  // The label of the series' buffer, or else the name of a parameter that takes it.
  std::string name;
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
  // If the job has ended without success, the reason, and the position in the request of the call
  // that failed.
  absl::Status error;
  std::optional<int> failed_call;

  int64_t steps = 0;
  int64_t completed_steps = 0;

  absl::Time create_time;
  std::optional<absl::Time> start_time;
  std::optional<absl::Time> end_time;
  // The time that the completed steps took, without queueing and compiling.
  absl::Duration step_duration;

  // The series are in the order of the request. ListJobs() leaves out their values and the
  // snapshots.
  std::vector<Series> series;
  int64_t series_interval = 1;
  std::vector<Snapshot> snapshots;

  // Whether the job has ended because the request's `until` became true.
  bool condition_met = false;
  // The first such value, if there is one.
  std::optional<NotFinite> not_finite = {};

  bool has_ended() const { return state != JobState::kQueued && state != JobState::kRunning; }
};

// Returns `job.error` with the source line that caused it. The daemon keeps no sources, so this
// needs the job's request.
absl::Status Diagnose(const JobRequest& request, const Job& job);

}  // namespace stencild

#endif  // STENCILD_CLIENT_JOB_H_
