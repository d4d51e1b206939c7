#include "client/cli/run/remote_run.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/values/arithmetic.h"
#include "client/cli/files/results.h"
#include "client/cli/interruption.h"
#include "client/cli/run/device_choice.h"
#include "client/cli/run/progress_bar.h"
#include "client/cli/run/recovery.h"
#include "client/tuning/job_trials.h"

namespace stencild::cli {
namespace {

// Returns the device memory that the run's buffers and snapshots need. A series needs none.
int64_t CountBytes(const Invocation& invocation) {
  int64_t bytes = 0;
  for (ParameterId id = 0; id < invocation.arguments.size(); ++id) {
    const FileArgument& argument = invocation.arguments[id];
    bytes += std::ssize(invocation.Bytes(id));
    if (!argument.spec.axes.empty()) bytes += std::ssize(argument.history.bytes);
  }
  return bytes;
}

// Runs one job, and owns the buffers that it uses.
class RemoteRun {
 public:
  RemoteRun(JobClient& client, std::string address, Device device, Invocation& invocation)
      : client_(client),
        address_(std::move(address)),
        device_(std::move(device)),
        invocation_(invocation) {}
  RemoteRun(const RemoteRun&) = delete;
  RemoteRun& operator=(const RemoteRun&) = delete;

  ~RemoteRun() {
    absl::Status first_failure;
    for (const std::string& id : made_) {
      const absl::Status status = client_.DeleteBuffer(id);
      // If the daemon is gone, the buffers have gone with it, or will expire.
      if (absl::IsUnavailable(status)) break;
      if (!absl::IsNotFound(status) && !absl::IsDataLoss(status)) first_failure.Update(status);
    }
    if (!first_failure.ok()) {
      absl::FPrintF(stderr, "stencilctl: a buffer is left: %s\n", first_failure.message());
    }
  }

  // Returns the request for the job on the new buffers.
  absl::StatusOr<JobRequest> UploadAll(const CompileOptions& compile) {
    ProgressBar bar;
    for (ParameterId id = 0; id < invocation_.arguments.size(); ++id) {
      if (parameter(id).kind != ParameterKind::kScalar) RETURN_IF_ERROR(Upload(id, bar));
    }
    return Request(compile);
  }

  absl::StatusOr<Job> Run(const CompileOptions& compile, const RemoteOptions& options) {
    ASSIGN_OR_RETURN(JobRequest request, UploadAll(compile));
    ProgressBar bar;
    request.label = options.label;
    request.timeout = options.timeout;
    absl::StatusOr<Job> job = client_.Run(request, [&](const Job& progress) {
      Note(progress);
      bar.ShowJob(progress);
      return !IsInterrupted();
    });
    if (!job.ok()) {
      const bool may_run_on = !job_id_.empty() && absl::IsUnavailable(job.status());
      return may_run_on ? LeaveJob(job.status()) : job.status();
    }
    // The caller reports a stop at a value that is not finite, once the results are saved.
    const bool has_stopped = request.stop_if_not_finite && job->not_finite;
    if (absl::Status failure = FailureOf(*job); !failure.ok() && !has_stopped) {
      if (job->completed_steps == 0 || IsInterrupted()) return failure;
      return KeepResults(*job, failure, "what those steps gave is");
    }
    if (const absl::Status status = Save(*job, bar); !status.ok()) {
      return KeepResults(*job, status, ShowOutcome(*job) + ", and its results are");
    }
    return job;
  }

 private:
  absl::Status Save(const Job& job, ProgressBar& bar) {
    invocation_.EndAfter(job.completed_steps);
    invocation_.condition_met = job.condition_met;
    for (const auto& [id, buffer] : buffers_) RETURN_IF_ERROR(Fetch(id, job, bar));
    if (!invocation_.times.empty()) RETURN_IF_ERROR(FetchTimes(job));
    return SaveResults(invocation_);
  }

  void Note(const Job& job) {
    job_id_ = job.id;
    for (size_t i = snapshots_.size(); i < job.snapshots.size(); ++i) {
      const auto& [step, source, copy] = job.snapshots[i];
      made_.insert(copy);
      snapshots_.push_back({copy, absl::StrCat(names_[source], "-", step)});
    }
  }

  // Keeps the results in the daemon, so that a deadline or a full disk does not waste the hours
  // that a job took.
  absl::Status KeepResults(const Job& job, const absl::Status& cause, absl::string_view subject) {
    // If the daemon cannot be asked, assume that all the buffers still exist.
    if (const absl::StatusOr<std::vector<Buffer>> listed = client_.ListBuffers(); listed.ok()) {
      std::set<std::string> ready;
      for (const Buffer& buffer : *listed) {
        if (!buffer.loss) ready.insert(buffer.id);
      }
      const auto is_lost = [&](const LeftResult& each) { return !ready.contains(each.buffer_id); };
      std::erase_if(outputs_, is_lost);
      std::erase_if(snapshots_, is_lost);
    }
    const bool has_values = !job.series.empty() && !job.series[0].values.empty();
    if (outputs_.empty() && snapshots_.empty() && !has_values) return cause;
    for (const LeftResult& output : outputs_) made_.erase(output.buffer_id);
    for (const LeftResult& snapshot : snapshots_) made_.erase(snapshot.buffer_id);
    return WithCommands(cause, absl::StrCat(subject, " left in the daemon"));
  }

  absl::Status LeaveJob(const absl::Status& cause) {
    made_.clear();
    return WithCommands(cause, absl::StrCat("job ", job_id_,
                                            " may be running still"
                                            " on its buffers. Once the daemon answers"));
  }

  absl::Status WithCommands(const absl::Status& cause, absl::string_view lead) const {
    return {cause.code(), absl::StrCat(cause.message(), "\n  ", lead, ":",
                                       RecoveryCommands(address_, job_id_, outputs_, snapshots_))};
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
    std::vector<std::string> order;
    for (const Axis& axis : view.axes) {
      axes.push_back({std::string(axis.name), axis.start, axis.size});
      order.emplace_back(axis.name);
    }
    const std::string& name = parameter(id).name;
    const absl::StatusOr<Buffer> buffer =
        client_.CreateBuffer({view.type, InFastestOrder(device_, invocation_.signature(), axes),
                              device_.id, name, order});
    if (!buffer.ok()) return Annotate(buffer.status(), "cannot make a buffer for '" + name + "'");
    made_.insert(buffer->id);
    buffers_[id] = *buffer;
    names_[buffer->id] = name;
    if (!invocation_.arguments[id].spec.out.empty()) outputs_.push_back({buffer->id, name});
    const bool is_zero = invocation_.Bytes(id).find_first_not_of('\0') == std::string::npos;
    return is_zero ? absl::OkStatus()
                   : client_.Upload(*buffer, view, Observer("uploading", *buffer, bar));
  }

  JobRequest Request(const CompileOptions& compile) const {
    JobRequest request = {.calls = {{.program = invocation_.program, .options = compile}},
                          .steps = invocation_.steps,
                          .stop_if_not_finite = invocation_.control.stop_if_not_finite};
    if (invocation_.control.until != kNone)
      request.until = buffers_.at(invocation_.control.until).id;
    if (!invocation_.times.empty()) request.snapshots = {buffers_.at(invocation_.control.time).id};
    for (ParameterId id = 0; id < invocation_.arguments.size(); ++id) {
      const ArgumentSpec& spec = invocation_.arguments[id].spec;
      if (spec.counts_steps) {
        request.calls[0].step_numbers[parameter(id).name] =
            Cast(*spec.value, ScalarType::kI64).get<int64_t>();
        continue;
      }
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
    for (int64_t record = 0; record < job.completed_steps / spec.history_interval; ++record) {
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

  absl::Status FetchTimes(const Job& job) {
    const Buffer& source = buffers_.at(invocation_.control.time);
    for (const Snapshot& snapshot : job.snapshots) {
      if (snapshot.source_buffer_id != source.id) continue;
      Buffer copy = source;
      copy.id = snapshot.buffer_id;
      uint64_t bytes = 0;
      RETURN_IF_ERROR(client_.Download(copy, {.data = &bytes, .type = copy.type}));
      invocation_.times.push_back(Scalar::Load(copy.type, &bytes));
    }
    return absl::OkStatus();
  }

  JobClient& client_;
  const std::string address_;
  const Device device_;
  Invocation& invocation_;
  std::map<ParameterId, Buffer> buffers_;
  // Maps the id of each buffer to the name of its parameter.
  std::map<std::string, std::string> names_;
  // The ids of the buffers and snapshots that are to be deleted.
  std::set<std::string> made_;

  // This is empty until the daemon has confirmed the job.
  std::string job_id_;
  std::vector<LeftResult> outputs_;
  std::vector<LeftResult> snapshots_;
};

}  // namespace

absl::StatusOr<Job> RunRemotely(const std::shared_ptr<Connection>& connection,
                                const CompileOptions& compile, const RemoteOptions& options,
                                Invocation& invocation) {
  JobClient client(connection);
  ASSIGN_OR_RETURN(Device device, ChooseDevice(client, options.device_id, compile.backend,
                                               CountBytes(invocation)));
  DeferInterruptions();
  return RemoteRun(client, connection->address(), std::move(device), invocation)
      .Run(compile, options);
}

absl::StatusOr<tuning::Report> TuneRemotely(const std::shared_ptr<Connection>& connection,
                                            const CompileOptions& compile,
                                            const std::string& device_id, Invocation& invocation,
                                            absl::Duration limit, tuning::Observer observe) {
  JobClient client(connection);
  ASSIGN_OR_RETURN(Device device,
                   ChooseDevice(client, device_id, compile.backend, CountBytes(invocation)));
  RemoteRun run(client, connection->address(), std::move(device), invocation);
  ASSIGN_OR_RETURN(const JobRequest request, run.UploadAll(compile));
  return tuning::TuneAsJobs(connection, request.calls[0], limit, observe);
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
