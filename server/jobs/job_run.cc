#include "server/jobs/job_run.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "base/status.h"
#include "base/values/arithmetic.h"
#include "base/values/step_values.h"
#include "server/jobs/buffers/buffers.h"
#include "server/jobs/job_error.h"
#include "server/jobs/message_parts.h"

namespace stencild::server {
namespace {

using Interruption = absl::FunctionRef<absl::Status()>;

void Append(v1::Job::Series& series, Scalar value) {
  if (IsFloat(value.type())) {
    series.add_reals(ToDouble(value));
  } else if (IsSignedInteger(value.type())) {
    series.add_integers(ToIndex(value));
  } else {
    series.add_unsigned_integers(value.bits());
  }
}

// The daemon's side of a wire::Run. It sends the job to the worker and records the progress.
class Run {
 public:
  Run(const std::string& id, PreparedJob& prepared, JobRegistry& registry)
      : id_(id), prepared_(prepared), registry_(registry) {}

  // Runs the job, and returns the worker's last progress message. By then, the worker has stopped
  // using the buffers.
  absl::StatusOr<wire::Progress> Follow(Interruption interruption) {
    ASSIGN_OR_RETURN(const std::shared_ptr<JobWorker> worker, FillInStorages());
    wire::Request request;
    *request.mutable_run() = prepared_.run;
    ASSIGN_OR_RETURN(Conversation conversation, Conversation::Begin(worker, request));
    const auto pass_on_interruption = [&] {
      if (!interruption().ok()) conversation.AskToEnd();
    };
    wire::Progress progress;
    while (!progress.last()) {
      pass_on_interruption();
      ASSIGN_OR_RETURN(const std::string reply, conversation.Read(pass_on_interruption));
      if (!progress.ParseFromString(reply) || !IsPlausible(progress)) {
        worker->Kill(absl::InternalError("the worker's progress is garbled"));
        return worker->death();
      }
      Record(progress);
    }
    return progress;
  }

  const std::optional<v1::Job::NotFinite>& not_finite() const { return not_finite_; }

 private:
  // Fills in the storage numbers of the job's buffers, and returns their worker. Fails if a buffer
  // was lost since submission, through an earlier job or the death of the worker.
  absl::StatusOr<std::shared_ptr<JobWorker>> FillInStorages() {
    MemoryLocation location;
    for (int handle = 0; handle < prepared_.handles.size(); ++handle) {
      ASSIGN_OR_RETURN(location, prepared_.handles[handle].Locate());
      prepared_.run.mutable_handles(handle)->set_storage(location.storage);
    }
    for (const Lease& snapshot : prepared_.snapshots) {
      ASSIGN_OR_RETURN(location, snapshot.Locate());
      prepared_.run.add_snapshot_storages(location.storage);
    }
    return location.worker;
  }

  // Validates a progress message. A faulty kernel may have overwritten any memory in the worker.
  bool IsPlausible(const wire::Progress& progress) const {
    const int64_t steps = progress.completed_steps();
    if (steps < steps_ || steps > prepared_.run.steps() || progress.nanoseconds() < 0) return false;
    const int64_t interval = prepared_.run.series_interval();
    const auto is_handle = [&](int handle) {
      return handle >= 0 && handle < prepared_.handles.size();
    };
    return progress.series_size() ==
               (steps / interval - steps_ / interval) * prepared_.run.series_handles_size() &&
           std::ranges::all_of(progress.spoiled_handles(), is_handle);
  }

  std::vector<v1::Job::Snapshot> PublishSnapshots() {
    const int count = prepared_.run.snapshot_handles_size();
    const int64_t interval = prepared_.run.snapshot_interval();
    std::vector<v1::Job::Snapshot> snapshots;
    for (; snapshots_ < steps_ / interval * count; ++snapshots_) {
      v1::Job::Snapshot& snapshot = snapshots.emplace_back();
      snapshot.set_step((snapshots_ / count + 1) * interval);
      snapshot.set_source_buffer_id(
          prepared_.handles[prepared_.run.snapshot_handles(snapshots_ % count)].buffer().id());
      snapshot.set_buffer_id(prepared_.snapshots[snapshots_].buffer().id());
      prepared_.snapshots[snapshots_].Publish();
    }
    return snapshots;
  }

  void Record(const wire::Progress& progress) {
    const int64_t interval = prepared_.run.series_interval();
    const int64_t earlier_values = steps_ / interval;
    steps_ = progress.completed_steps();
    const std::vector<v1::Job::Snapshot> snapshots = PublishSnapshots();
    registry_.Update(id_, [&](v1::Job& job) {
      job.set_completed_steps(steps_);
      SetTime(*job.mutable_step_duration(), absl::Nanoseconds(progress.nanoseconds()));
      for (int i = 0; i < progress.series_size(); ++i) {
        v1::Job::Series& series = *job.mutable_series(i % job.series_size());
        const Scalar value =
            Scalar::FromBits(static_cast<ScalarType>(series.type()), progress.series(i));
        Append(series, value);
        if (not_finite_ || IsFinite(value)) continue;
        not_finite_.emplace().set_step((earlier_values + i / job.series_size() + 1) * interval);
        not_finite_->set_name(prepared_.series_names[i % job.series_size()]);
        *job.mutable_not_finite() = *not_finite_;
      }
      job.set_condition_met(progress.condition_met());
      job.mutable_snapshots()->Add(snapshots.begin(), snapshots.end());
    });
  }

  const std::string& id_;
  PreparedJob& prepared_;
  JobRegistry& registry_;
  // The numbers of steps and of snapshots that have been recorded so far.
  int64_t steps_ = 0;
  int64_t snapshots_ = 0;
  std::optional<v1::Job::NotFinite> not_finite_;
};

}  // namespace

absl::StatusOr<std::string> ObtainArtifact(Compiler compiler, const CompileTask& task,
                                           Interruption interruption) {
  while (true) {
    RETURN_IF_ERROR(interruption());
    const absl::StatusOr<CompileResult> result =
        compiler.queue.Obtain(task, [&] { return !interruption().ok(); });
    if (result.ok()) {
      if (const cache::SharedBlob artifact = compiler.cache.Read(result->digest)) return *artifact;
    } else if (!absl::IsResourceExhausted(result.status()) && interruption().ok()) {
      return result.status();
    }
    absl::SleepFor(absl::Milliseconds(50));
  }
}

std::optional<v1::Job::Error> RunJob(const std::string& id, PreparedJob& prepared,
                                     Compiler compiler, JobRegistry& registry,
                                     Interruption interruption) {
  for (int index = 0; index < prepared.compile_tasks.size(); ++index) {
    absl::StatusOr<std::string> artifact =
        ObtainArtifact(compiler, prepared.compile_tasks[index], interruption);
    if (const absl::Status status = interruption(); !status.ok()) return ToJobError(status);
    if (!artifact.ok()) {
      const auto& calls = prepared.run.calls();
      return ToJobError(
          artifact.status(),
          std::ranges::find(calls, index, &wire::Run::Call::artifact) - calls.begin());
    }
    prepared.run.add_artifacts(*std::move(artifact));
  }
  Run run(id, prepared, registry);
  const absl::StatusOr<wire::Progress> last = run.Follow(interruption);
  if (!last.ok()) return ToJobError(last.status());
  if (last->has_error()) {
    for (const int handle : last->spoiled_handles()) {
      DiscardContents(prepared.handles[handle], id + " failed in a step that may have written it");
    }
    return last->error();
  }
  if (const auto& found = run.not_finite(); found && prepared.run.stop_if_not_finite()) {
    return ToJobError(absl::OutOfRangeError(DescribeNotFinite(found->name(), found->step())));
  }
  if (last->completed_steps() == prepared.run.steps() || last->condition_met()) return std::nullopt;
  absl::Status cause = interruption();
  cause.Update(absl::InternalError("the worker ended the job unasked"));
  return ToJobError(cause);
}

}  // namespace stencild::server
