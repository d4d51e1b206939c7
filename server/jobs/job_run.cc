#include "server/jobs/job_run.h"

#include <algorithm>
#include <memory>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "base/status.h"
#include "base/values/arithmetic.h"
#include "server/jobs/buffers/buffers.h"
#include "server/jobs/job_error.h"
#include "server/jobs/message_parts.h"

namespace stencild::server {
namespace {

using Interruption = absl::FunctionRef<absl::Status()>;

void Append(v1::Job::Series& series, uint64_t bits) {
  const Scalar value = Scalar::FromBits(static_cast<ScalarType>(series.type()), bits);
  if (IsFloat(value.type())) {
    series.add_reals(Cast(value, ScalarType::kF64).get<double>());
  } else if (IsSignedInteger(value.type())) {
    series.add_integers(ToIndex(value));
  } else {
    series.add_unsigned_integers(value.bits());
  }
}

// The daemon's half of a wire::Run.
class Run {
 public:
  Run(const std::string& id, PreparedJob& plan, JobRegistry& book)
      : id_(id), plan_(plan), book_(book) {}

  // Returns the last progress, and by then the worker has let go of all buffers.
  absl::StatusOr<wire::Progress> Follow(Interruption interruption) {
    ASSIGN_OR_RETURN(const std::shared_ptr<JobWorker> worker, FillInStorages());
    wire::Request request;
    *request.mutable_run() = plan_.run;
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

 private:
  // An earlier job in the queue, or the death of a worker, may have lost a buffer.
  absl::StatusOr<std::shared_ptr<JobWorker>> FillInStorages() {
    Place place;
    for (int slot = 0; slot < plan_.slots.size(); ++slot) {
      ASSIGN_OR_RETURN(place, plan_.slots[slot].Locate());
      plan_.run.mutable_slots(slot)->set_storage(place.storage);
    }
    for (const Lease& snapshot : plan_.snapshots) {
      ASSIGN_OR_RETURN(place, snapshot.Locate());
      plan_.run.add_snapshot_storages(place.storage);
    }
    return place.worker;
  }

  // A kernel that went astray may have overwritten anything in its worker.
  bool IsPlausible(const wire::Progress& progress) const {
    const int64_t steps = progress.completed_steps();
    if (steps < steps_ || steps > plan_.run.steps() || progress.nanoseconds() < 0) return false;
    const int64_t interval = plan_.run.series_interval();
    const auto is_slot = [&](int slot) { return slot >= 0 && slot < plan_.slots.size(); };
    return progress.series_size() ==
               (steps / interval - steps_ / interval) * plan_.run.series_slots_size() &&
           std::ranges::all_of(progress.spoiled_slots(), is_slot);
  }

  std::vector<v1::Job::Snapshot> PublishSnapshots() {
    const int count = plan_.run.snapshot_slots_size();
    const int64_t interval = plan_.run.snapshot_interval();
    std::vector<v1::Job::Snapshot> snapshots;
    for (; snapshots_ < steps_ / interval * count; ++snapshots_) {
      v1::Job::Snapshot& snapshot = snapshots.emplace_back();
      snapshot.set_step((snapshots_ / count + 1) * interval);
      snapshot.set_source_buffer_id(
          plan_.slots[plan_.run.snapshot_slots(snapshots_ % count)].buffer().id());
      snapshot.set_buffer_id(plan_.snapshots[snapshots_].buffer().id());
      plan_.snapshots[snapshots_].Publish();
    }
    return snapshots;
  }

  void Record(const wire::Progress& progress) {
    steps_ = progress.completed_steps();
    const std::vector<v1::Job::Snapshot> snapshots = PublishSnapshots();
    book_.Update(id_, [&](v1::Job& job) {
      job.set_completed_steps(steps_);
      SetTime(*job.mutable_step_duration(), absl::Nanoseconds(progress.nanoseconds()));
      for (int i = 0; i < progress.series_size(); ++i) {
        Append(*job.mutable_series(i % job.series_size()), progress.series(i));
      }
      job.mutable_snapshots()->Add(snapshots.begin(), snapshots.end());
    });
  }

  const std::string& id_;
  PreparedJob& plan_;
  JobRegistry& book_;
  // Those that have been recorded.
  int64_t steps_ = 0;
  int64_t snapshots_ = 0;
};

}  // namespace

absl::StatusOr<std::string> ObtainArtifact(Compiler compiler, const CompileTask& order,
                                           Interruption interruption) {
  while (true) {
    RETURN_IF_ERROR(interruption());
    const absl::StatusOr<Delivery> delivery =
        compiler.queue.Obtain(order, [&] { return !interruption().ok(); });
    if (delivery.ok()) {
      if (const cache::SharedBlob artifact = compiler.cache.Read(delivery->digest))
        return *artifact;
    } else if (!absl::IsResourceExhausted(delivery.status()) && interruption().ok()) {
      return delivery.status();
    }
    absl::SleepFor(absl::Milliseconds(50));
  }
}

std::optional<v1::Job::Error> RunJob(const std::string& id, PreparedJob& plan, Compiler compiler,
                                     JobRegistry& book, Interruption interruption) {
  for (int index = 0; index < plan.orders.size(); ++index) {
    absl::StatusOr<std::string> artifact =
        ObtainArtifact(compiler, plan.orders[index], interruption);
    if (const absl::Status status = interruption(); !status.ok()) return ToJobError(status);
    if (!artifact.ok()) {
      const auto& calls = plan.run.calls();
      return ToJobError(
          artifact.status(),
          std::ranges::find(calls, index, &wire::Run::Call::artifact) - calls.begin());
    }
    plan.run.add_artifacts(*std::move(artifact));
  }
  const absl::StatusOr<wire::Progress> last = Run(id, plan, book).Follow(interruption);
  if (!last.ok()) return ToJobError(last.status());
  if (last->has_error()) {
    for (const int slot : last->spoiled_slots()) {
      DiscardContents(plan.slots[slot], id + " failed in a step that may have written it");
    }
    return last->error();
  }
  if (last->completed_steps() == plan.run.steps()) return std::nullopt;
  absl::Status cause = interruption();
  cause.Update(absl::InternalError("the worker ended the job unasked"));
  return ToJobError(cause);
}

}  // namespace stencild::server
