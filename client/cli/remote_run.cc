#include "client/cli/remote_run.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "client/cli/interruption.h"
#include "client/cli/progress_bar.h"
#include "client/cli/results.h"

namespace stencild::cli {
namespace {

// Its id is empty where the daemon is to choose among several like it.
absl::StatusOr<Device> ChooseDevice(JobClient& client, const std::string& id,
                                    const std::string& backend) {
  ASSIGN_OR_RETURN(const DeviceListing listing, client.ListDevices());
  std::vector<std::string> ids;
  for (Device device : listing.devices) {
    if ((id.empty() || device.id == id) && (backend.empty() || device.backend == backend)) {
      if (id.empty() && ids.empty()) device.id.clear();
      return device;
    }
    ids.push_back(device.id);
  }
  return Invalid("the daemon has no device", id.empty() ? "" : " '" + id + "'",
                 backend.empty() ? "" : " with the backend '" + backend + "'", "; it has ",
                 absl::StrJoin(ids, ", "),
                 listing.no_gpu_reason.empty() ? "" : "\n  no GPU: " + listing.no_gpu_reason);
}

// One job, and the buffers that it takes.
class RemoteRun {
 public:
  RemoteRun(JobClient& client, Device device, Invocation& invocation)
      : client_(client), device_(std::move(device)), invocation_(invocation) {}
  RemoteRun(const RemoteRun&) = delete;
  RemoteRun& operator=(const RemoteRun&) = delete;

  ~RemoteRun() {
    absl::Status first_failure;
    for (const std::string& id : made_) {
      const absl::Status status = client_.DeleteBuffer(id);
      // They went with the daemon, or will expire.
      if (absl::IsUnavailable(status)) break;
      if (!absl::IsNotFound(status) && !absl::IsDataLoss(status)) first_failure.Update(status);
    }
    if (!first_failure.ok()) {
      absl::FPrintF(stderr, "stencilctl: a buffer is left: %s\n", first_failure.message());
    }
  }

  absl::StatusOr<Job> Run(const CompileOptions& compile, const RemoteOptions& options) {
    ProgressBar bar;
    for (ParameterId id = 0; id < invocation_.arguments.size(); ++id) {
      if (parameter(id).kind != ParameterKind::kScalar) RETURN_IF_ERROR(Upload(id, bar));
    }
    JobRequest request = Request(compile);
    request.label = options.label;
    request.timeout = options.timeout;
    size_t seen = 0;
    ASSIGN_OR_RETURN(Job job, client_.Run(request, [&](const Job& progress) {
      for (; seen < progress.snapshots.size(); ++seen) {
        made_.insert(progress.snapshots[seen].buffer_id);
      }
      bar.ShowJob(progress);
      return !IsInterrupted();
    }));
    RETURN_IF_ERROR(FailureOf(job));
    if (const absl::Status status = Save(job, bar); !status.ok()) return KeepResults(job, status);
    return job;
  }

 private:
  absl::Status Save(const Job& job, ProgressBar& bar) {
    for (const auto& [id, buffer] : buffers_) RETURN_IF_ERROR(Fetch(id, job, bar));
    return SaveResults(invocation_);
  }

  // A full disk must not cost the hours that a job took.
  absl::Status KeepResults(const Job& job, const absl::Status& cause) {
    std::string message = absl::StrCat(cause.message(), "\n  ", ShowOutcome(job),
                                       ", and its results are left in the daemon:");
    for (const auto& [id, buffer] : buffers_) {
      if (invocation_.arguments[id].spec.out.empty()) continue;
      made_.erase(buffer.id);
      absl::StrAppend(&message, "\n    stencilctl buffers save ", buffer.id, " ", buffer.label,
                      ".npy");
    }
    for (const Snapshot& snapshot : job.snapshots) made_.erase(snapshot.buffer_id);
    absl::StrAppend(&message, "\n    stencilctl jobs watch ", job.id, " --json");
    return {cause.code(), message};
  }

  const Parameter& parameter(ParameterId id) const {
    return invocation_.signature().parameters[id];
  }

  TransferObserver Observer(absl::string_view verb, const Buffer& buffer, ProgressBar& bar) {
    return [verb, &buffer, &bar](int64_t bytes) {
      bar.ShowTransfer(verb, buffer.label, bytes, buffer.size_bytes);
      return !IsInterrupted();
    };
  }

  absl::Status Upload(ParameterId id, ProgressBar& bar) {
    const Array view = invocation_.View(id);
    std::vector<BufferAxis> axes;
    for (const Axis& axis : view.axes)
      axes.push_back({std::string(axis.name), axis.start, axis.size});
    const std::string& name = parameter(id).name;
    const absl::StatusOr<Buffer> buffer = client_.CreateBuffer(
        {view.type, InFastestOrder(device_, invocation_.signature(), axes), device_.id, name});
    if (!buffer.ok()) return Annotate(buffer.status(), "cannot make a buffer for '" + name + "'");
    made_.insert(buffer->id);
    buffers_[id] = *buffer;
    device_.id = buffer->device_id;
    const bool is_zero =
        invocation_.arguments[id].array.bytes.find_first_not_of('\0') == std::string::npos;
    return is_zero ? absl::OkStatus()
                   : client_.Upload(*buffer, view, Observer("uploading", *buffer, bar));
  }

  JobRequest Request(const CompileOptions& compile) const {
    JobRequest request = {.calls = {{.program = invocation_.program, .options = compile}},
                          .steps = invocation_.steps};
    for (ParameterId id = 0; id < invocation_.arguments.size(); ++id) {
      const ArgumentSpec& spec = invocation_.arguments[id].spec;
      auto& argument = request.calls[0].arguments[parameter(id).name];
      if (parameter(id).kind == ParameterKind::kScalar) {
        argument = *spec.value;
        continue;
      }
      const std::string& buffer = buffers_.at(id).id;
      argument = buffer;
      if (spec.history_interval == 0) continue;
      const bool is_series = spec.axes.empty();
      (is_series ? request.series : request.snapshots).push_back(buffer);
      (is_series ? request.series_interval : request.snapshot_interval) = spec.history_interval;
    }
    for (const auto& [first, second] : invocation_.swaps) {
      request.swaps.emplace_back(buffers_.at(first).id, buffers_.at(second).id);
    }
    return request;
  }

  absl::Status Fetch(ParameterId id, const Job& job, ProgressBar& bar) {
    const ArgumentSpec& spec = invocation_.arguments[id].spec;
    Buffer buffer = buffers_.at(id);
    const std::string source = buffer.id;
    const TransferObserver observer = Observer("downloading", buffer, bar);
    if (!spec.out.empty())
      RETURN_IF_ERROR(client_.Download(buffer, invocation_.View(id), observer));
    if (spec.history_interval == 0) return absl::OkStatus();

    const auto series = std::ranges::find(job.series, source, &Series::buffer_id);
    auto snapshot = job.snapshots.begin();
    for (int64_t record = 0; record < job.steps / spec.history_interval; ++record) {
      const int64_t step = (record + 1) * spec.history_interval;
      const Array place = invocation_.ViewRecord(id, step);
      if (series != job.series.end() && record < series->values.size()) {
        series->values[record].Store(place.data);
        continue;
      }
      snapshot = std::find_if(snapshot, job.snapshots.end(), [&](const Snapshot& each) {
        return each.source_buffer_id == source && each.step == step;
      });
      if (snapshot == job.snapshots.end()) {
        return absl::DataLossError(
            absl::StrCat("job ", job.id, " has no record of '", buffer.label, "' at step ", step));
      }
      buffer.id = snapshot->buffer_id;
      RETURN_IF_ERROR(client_.Download(buffer, place, observer));
    }
    return absl::OkStatus();
  }

  JobClient& client_;
  Device device_;
  Invocation& invocation_;
  std::map<ParameterId, Buffer> buffers_;
  // The ids of those, and of the snapshots.
  std::set<std::string> made_;
};

}  // namespace

absl::StatusOr<Job> RunRemotely(JobClient& client, const CompileOptions& compile,
                                const RemoteOptions& options, Invocation& invocation) {
  ASSIGN_OR_RETURN(Device device, ChooseDevice(client, options.device_id, compile.backend));
  DeferInterruptions();
  return RemoteRun(client, std::move(device), invocation).Run(compile, options);
}

std::string ShowOutcome(const Job& job) {
  const bool is_passive = job.state == JobState::kCancelled || job.state == JobState::kInterrupted;
  return absl::StrCat("job ", job.id, is_passive ? " was " : " ", Name(job.state), " after ",
                      job.completed_steps, " of ", job.steps, " steps on ", job.device_id);
}

absl::Status FailureOf(const Job& job) {
  if (job.state == JobState::kSucceeded) return absl::OkStatus();
  if (job.state == JobState::kCancelled || job.error.ok())
    return absl::CancelledError(ShowOutcome(job));
  return {job.error.code(), absl::StrCat(ShowOutcome(job), ":\n", job.error.message())};
}

}  // namespace stencild::cli
