// The subcommands that act on the daemon's devices, buffers and jobs.

#include <unistd.h>

#include <vector>

#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/os/file.h"
#include "base/status.h"
#include "base/text.h"
#include "base/values/step_values.h"
#include "client/cli/commands.h"
#include "client/cli/files/file_spec.h"
#include "client/cli/files/npy.h"
#include "client/cli/files/output_files.h"
#include "client/cli/report.h"
#include "client/cli/run/progress_bar.h"
#include "stencild/client/jobs.h"

namespace stencild::cli {
namespace {

using Rows = std::vector<std::vector<std::string>>;

absl::StatusOr<JobClient> Connect(const Flags& flags) {
  ASSIGN_OR_RETURN(auto connection, Connection::Open(flags.address));
  return JobClient(std::move(connection));
}

Json ToJson(const Buffer& buffer) {
  Json json = {{"id", buffer.id},
               {"label", buffer.label},
               {"device", buffer.device_id},
               {"state", buffer.loss ? "lost" : "ready"},
               {"type", std::string(Name(buffer.type))},
               {"axes", Json::array()},
               {"array_order", Json::array()},
               {"size_bytes", buffer.size_bytes}};
  for (const auto& [name, start, size] : buffer.axes) {
    json["axes"].push_back({{"name", name}, {"start", start}, {"size", size}});
  }
  for (const BufferAxis& axis : InArrayOrder(buffer)) json["array_order"].push_back(axis.name);
  if (buffer.loss) json["loss"] = *buffer.loss;
  if (buffer.expire_time) json["expire_time"] = ShowTime(*buffer.expire_time);
  return json;
}

// Formats a type and its axes like "f64[Cell = 0:320, K = 0:80]".
std::string ShowShape(ScalarType type, const std::vector<BufferAxis>& axes) {
  const auto append = [](std::string* out, const BufferAxis& axis) {
    absl::StrAppend(out, axis.name, " = ", axis.start, ":", axis.start + axis.size);
  };
  return absl::StrCat(Name(type), "[", absl::StrJoin(axes, ", ", append), "]");
}

absl::StatusOr<Job> AwaitEnd(JobClient& client, const std::string& id) {
  ProgressBar bar;
  return client.Watch(id, [&](const Job& job) {
    if (!job.has_ended()) bar.ShowJob(job);
    return true;
  });
}

// Cancels a job and waits until it has ended. An administrator may cancel another user's job but
// not watch it, so this polls by repeating the cancellation.
absl::StatusOr<Job> CancelAndWait(JobClient& client, const std::string& id) {
  ProgressBar bar;
  while (true) {
    ASSIGN_OR_RETURN(Job job, client.Cancel(id));
    if (job.has_ended()) return job;
    bar.ShowJob(job);
    absl::SleepFor(absl::Milliseconds(50));
  }
}

}  // namespace

absl::StatusOr<std::string> ListDevices(const Flags& flags) {
  ASSIGN_OR_RETURN(JobClient client, Connect(flags));
  ASSIGN_OR_RETURN(const DeviceListing listing, client.ListDevices());
  Json json = {{"devices", Json::array()}};
  Rows rows = {{"ID", "TARGET", "USED", "CAPACITY", "RUNNING", "QUEUED", "DESCRIPTION"}};
  for (const Device& device : listing.devices) {
    json["devices"].push_back({{"id", device.id},
                               {"description", device.description},
                               {"backend", device.backend},
                               {"target", device.target},
                               {"capacity_bytes", device.capacity_bytes},
                               {"used_bytes", device.used_bytes},
                               {"running_jobs", device.running_jobs},
                               {"queued_jobs", device.queued_jobs}});
    rows.push_back({device.id, device.target, DescribeBytes(device.used_bytes),
                    DescribeBytes(device.capacity_bytes), absl::StrCat(device.running_jobs),
                    absl::StrCat(device.queued_jobs), device.description});
  }
  std::string text = ShowTable(rows);
  if (!listing.no_gpu_reason.empty()) {
    json["no_gpu_reason"] = listing.no_gpu_reason;
    absl::StrAppend(&text, "no GPU: ", listing.no_gpu_reason, "\n");
  }
  if (!listing.no_sycl_reason.empty()) {
    json["no_sycl_reason"] = listing.no_sycl_reason;
    absl::StrAppend(&text, "no SYCL device: ", listing.no_sycl_reason, "\n");
  }
  return flags.json ? Dump(json) : text;
}

absl::StatusOr<std::string> ListBuffers(const Flags& flags) {
  ASSIGN_OR_RETURN(JobClient client, Connect(flags));
  ASSIGN_OR_RETURN(const std::vector<Buffer> buffers, client.ListBuffers());
  Json list = Json::array();
  Rows rows = {{"ID", "LABEL", "DEVICE", "SHAPE", "SIZE", "STATE"}};
  for (const Buffer& buffer : buffers) {
    list.push_back(ToJson(buffer));
    rows.push_back({buffer.id, buffer.label, buffer.device_id, ShowShape(buffer.type, buffer.axes),
                    DescribeBytes(buffer.size_bytes),
                    buffer.loss ? "lost: " + *buffer.loss : "ready"});
  }
  return flags.json ? Dump({{"buffers", list}}) : ShowTable(rows);
}

absl::StatusOr<std::string> SaveBuffer(const Flags& flags) {
  if (FileSpec::Parse(flags.file).is_netcdf)
    return Invalid("a buffer is saved as a .npy file, not as NetCDF");
  ASSIGN_OR_RETURN(JobClient client, Connect(flags));
  ASSIGN_OR_RETURN(const Buffer buffer, client.GetBuffer(flags.ids.front()));
  std::vector<int64_t> shape;
  const std::vector<BufferAxis> axes = InArrayOrder(buffer);
  for (const BufferAxis& axis : axes) shape.push_back(axis.size);
  ASSIGN_OR_RETURN(NpyArray array, NpyArray::Zeros(buffer.type, shape));
  Array view = array.View();
  for (size_t i = 0; i < axes.size(); ++i) view.axes[i].name = axes[i].name;
  RETURN_IF_ERROR(client.Download(buffer, view));
  RETURN_IF_ERROR(WriteWhole({{flags.file, NpyHeader(array), array.bytes}}));
  return flags.json ? Dump(ToJson(buffer))
                    : Printable(ShowShape(buffer.type, axes) + " in " + flags.file) + "\n";
}

absl::StatusOr<std::string> DeleteBuffers(const Flags& flags) {
  ASSIGN_OR_RETURN(JobClient client, Connect(flags));
  absl::Status first_failure;
  size_t deleted = 0;
  for (const std::string& id : flags.ids) {
    const absl::Status status = client.DeleteBuffer(id);
    first_failure.Update(status);
    if (status.ok()) ++deleted;
  }
  if (flags.ids.size() == 1) RETURN_IF_ERROR(first_failure);
  const std::string outcome = absl::StrCat("deleted ", deleted, " of ", flags.ids.size());
  if (!first_failure.ok()) return Annotate(first_failure, outcome);
  return flags.json ? Dump({{"deleted", flags.ids}}) : outcome + "\n";
}

absl::StatusOr<std::string> ListJobs(const Flags& flags) {
  ASSIGN_OR_RETURN(JobClient client, Connect(flags));
  ASSIGN_OR_RETURN(const std::vector<Job> jobs,
                   client.ListJobs(flags.all_owners ? Owners::kAll : Owners::kSelf));
  Json list = Json::array();
  Rows rows = {{"ID", "LABEL", "DEVICE", "STATE", "STEPS", "SUBMITTED"}};
  if (flags.all_owners) rows[0].emplace_back("USER");
  for (const Job& job : jobs) {
    list.push_back(ToJson(job));
    rows.push_back({job.id, job.label, job.device_id, std::string(Name(job.state)),
                    absl::StrCat(job.completed_steps, "/", job.steps), ShowTime(job.create_time)});
    if (!flags.all_owners) continue;
    if (job.user_id) list.back()["user_id"] = *job.user_id;
    if (!job.user_name.empty()) list.back()["user_name"] = job.user_name;
    const std::string name = job.user_name.empty() ? "anonymous" : job.user_name;
    rows.back().push_back(job.user_id ? absl::StrCat(*job.user_id) : name);
  }
  return flags.json ? Dump({{"jobs", list}}) : ShowTable(rows);
}

absl::StatusOr<std::string> WatchJob(const Flags& flags) {
  ASSIGN_OR_RETURN(JobClient client, Connect(flags));
  ASSIGN_OR_RETURN(const Job job, AwaitEnd(client, flags.ids.front()));
  Json json = ToJson(job);
  json["series"] = Json::array();
  json["snapshots"] = Json::array();
  std::string text = job.state == JobState::kSucceeded ? ShowOutcome(job) + "\n" : "";
  for (const Series& series : job.series) {
    json["series"].push_back({{"label", series.label}, {"buffer", series.buffer_id}});
    json["series"].back().update(ToJson(series, job.series_interval));
    text += ShowSeries(series);
  }
  for (const auto& [step, source, buffer] : job.snapshots) {
    json["snapshots"].push_back({{"step", step}, {"source", source}, {"buffer", buffer}});
  }
  if (job.condition_met) text += "its condition was met\n";
  if (job.not_finite) {
    text += DescribeNotFinite(Printable(job.not_finite->name), job.not_finite->step) + "\n";
  }
  // The job's record is printed first, because it is useful even if the job has failed.
  RETURN_IF_ERROR(WriteAll(STDOUT_FILENO, flags.json ? Dump(json) : text));
  RETURN_IF_ERROR(FailureOf(job));
  return "";
}

absl::StatusOr<std::string> CancelJob(const Flags& flags) {
  ASSIGN_OR_RETURN(JobClient client, Connect(flags));
  ASSIGN_OR_RETURN(const Job job, CancelAndWait(client, flags.ids.front()));
  return flags.json ? Dump(ToJson(job)) : ShowOutcome(job) + "\n";
}

}  // namespace stencild::cli
