#include "server/jobs/job_host.h"

#include <optional>
#include <tuple>
#include <utility>

#include "absl/time/clock.h"
#include "base/sha256.h"
#include "base/status.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"
#include "runtime/platform.h"
#include "server/jobs/buffers/buffers.h"
#include "server/jobs/devices/devices.h"
#include "server/jobs/devices/sycl_discovery.h"
#include "server/log.h"

namespace stencild::server {
namespace {

constexpr absl::Duration kMaintenanceInterval = absl::Milliseconds(200);
constexpr absl::Duration kSearchInterval = absl::Minutes(1);

// Protobuf's serialisation may differ between its versions. At worst a retry is then refused after
// an upgrade, when the job's buffers are gone anyway.
// The tunings are left out, since a client that tunes may name one only in its first attempt. The
// request is unchanged afterwards.
std::string DigestOf(v1::SubmitJobRequest& request) {
  std::vector<std::string> tunings(request.calls_size());
  const auto swap_tunings = [&] {
    for (int i = 0; i < tunings.size(); ++i) {
      v1::Call& call = *request.mutable_calls(i);
      if (call.has_options()) call.mutable_options()->mutable_tuning()->swap(tunings[i]);
    }
  };
  swap_tunings();
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coder(&stream);
    coder.SetSerializationDeterministic(true);
    std::ignore = request.SerializeToCodedStream(&coder);
  }
  swap_tunings();
  return Sha256(bytes);
}

void DeleteExpired(Inventory& inventory) {
  for (Lease& lease : inventory.RunMaintenance()) {
    const std::string id = lease.buffer().id();
    const absl::Status status = DeleteBuffer(std::move(lease));
    Log(Severity::kInfo, {"buffer_expired", {{"buffer", id}}}, id, " has expired",
        status.ok() ? "" : ", but stays: ", status.message());
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<JobHost>> JobHost::Open(JobOptions options,
                                                       const std::string& folder, Compiler compiler,
                                                       DrainGate& gate) {
  ASSIGN_OR_RETURN(std::unique_ptr<JobRegistry> registry,
                   JobRegistry::Open(folder, options.history_bytes));
  return std::unique_ptr<JobHost>(
      new JobHost(std::move(options), std::move(registry), compiler, gate));
}

JobHost::JobHost(JobOptions options, std::unique_ptr<JobRegistry> registry, Compiler compiler,
                 DrainGate& gate)
    : options_(std::move(options)),
      compiler_(compiler),
      gate_(gate),
      registry_(std::move(registry)),
      inventory_(FindDevices(options_.gpu_discovery, options_.cpu_capacity), options_.inventory),
      devices_but_sycl_(inventory_.ListDevices()) {
  AddQueues(devices_but_sycl_);
  // Deleting may wait for a worker, which must not hold up the timeouts of other jobs.
  Repeat([this] { DeleteExpired(inventory_); });
  Repeat([this] {
    for (JobQueue* queue : Queues()) queue->RunMaintenance();
  });
}

JobHost::~JobHost() {
  Abandon();
  closing_.Notify();
}

void JobHost::LookForDevices() {
  const int earlier_searches = searches_;
  const absl::MutexLock lock(&search_mutex_);
  if (searches_ != earlier_searches) return;
  if (!devices_but_sycl_.no_gpu_reason().empty()) {
    devices_but_sycl_ = FindDevices(options_.gpu_discovery, options_.cpu_capacity);
  }
  if (!sycl_.ok()) {
    sycl_ = DiscoverSyclDevices(options_.sycl_discovery, compiler_,
                                [&] { return gate_.closed() ? Stopping() : absl::OkStatus(); });
  }
  v1::ListDevicesResponse list = WithSycl(devices_but_sycl_, sycl_);
  AddQueues(list);
  inventory_.SetDevices(std::move(list), sycl_.ok() ? sycl_->code() : "");
  last_search_ = absl::ToUnixSeconds(absl::Now());
  ++searches_;
}

bool JobHost::ShouldLookFor(const std::string& device_id) {
  const v1::ListDevicesResponse list = inventory_.ListDevices();
  if (!device_id.empty())
    return runtime::DeviceId::Parse(device_id) && !DeviceNamed(list, device_id).ok();
  // Any device will do, so a host without a GPU is not searched for every buffer.
  const absl::Duration age = absl::Now() - absl::FromUnixSeconds(last_search_);
  return searches_ == 0 || (!list.no_gpu_reason().empty() && age > kSearchInterval);
}

v1::ListDevicesResponse JobHost::ListDevices() {
  v1::ListDevicesResponse list = inventory_.ListDevices();
  for (v1::Device& device : *list.mutable_devices()) QueueOf(device.id()).Count(device);
  return list;
}

absl::StatusOr<v1::Buffer> JobHost::CreateBuffer(Owner owner,
                                                 const v1::CreateBufferRequest& request) {
  if (ShouldLookFor(request.buffer().device_id())) LookForDevices();
  v1::Buffer buffer;
  RETURN_IF_ERROR(request_id_lock_.Take(owner, request.request_id(), [&] {
    ASSIGN_OR_RETURN(buffer, server::CreateBuffer(inventory_, owner, request));
    return absl::OkStatus();
  }));
  return buffer;
}

absl::StatusOr<v1::Job> JobHost::SubmitJob(const Principal& caller, v1::SubmitJobRequest request) {
  const Owner owner = caller.owner;
  wire::JobRecord record;
  record.set_owner(owner);
  const std::string request_id = request.request_id();
  record.set_request_id(request_id);
  if (!request_id.empty()) record.set_request_digest(DigestOf(request));
  std::optional<v1::Job> job;
  const auto submit = [&] {
    ASSIGN_OR_RETURN(job, registry_->FindRequest(owner, request_id, record.request_digest()));
    if (job) return absl::OkStatus();
    const bool cached_only = request.cached_only();
    ASSIGN_OR_RETURN(PreparedJob prepared,
                     PrepareJob(inventory_, compiler_.tunings, owner, std::move(request)));
    for (CompileTask& task : prepared.compile_tasks) task.cached_only = cached_only;
    if (owner >= 0) prepared.job.set_user_id(static_cast<uint32_t>(owner));
    if (owner < kAnonymous) prepared.job.set_user_name(caller.name);
    JobQueue& queue = QueueOf(prepared.job.device_id());
    ASSIGN_OR_RETURN(job, queue.Submit(std::move(record), std::move(prepared)));
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(request_id_lock_.Take(owner, request_id, submit));
  return *std::move(job);
}

absl::StatusOr<v1::Job> JobHost::CancelJob(const Principal& caller, const std::string& id) {
  ASSIGN_OR_RETURN(v1::Job job, registry_->Summary(caller, id));
  if (HasEnded(job)) return job;
  if (!registry_->Get(caller.owner, id).ok())
    caller.LogAdministration("cancelling another's " + id);
  QueueOf(job.device_id()).Cancel(id, caller.owner);
  return registry_->Summary(caller, id);
}

void JobHost::Abandon() {
  for (JobQueue* queue : Queues()) queue->Abandon();
  inventory_.Abandon();
}

void JobHost::AddQueues(const v1::ListDevicesResponse& list) {
  const absl::MutexLock lock(&queues_mutex_);
  for (const v1::Device& device : list.devices()) {
    queues_.try_emplace(device.id(), compiler_, *registry_, gate_, options_.queue_size);
  }
}

JobQueue& JobHost::QueueOf(const std::string& device_id) {
  const absl::MutexLock lock(&queues_mutex_);
  return queues_.at(device_id);
}

std::vector<JobQueue*> JobHost::Queues() {
  const absl::MutexLock lock(&queues_mutex_);
  std::vector<JobQueue*> all;
  for (auto& [id, queue] : queues_) all.push_back(&queue);
  return all;
}

void JobHost::Repeat(std::function<void()> task) {
  maintenance_threads_.emplace_back([this, task = std::move(task)] {
    while (!closing_.WaitForNotificationWithTimeout(kMaintenanceInterval)) task();
  });
}

}  // namespace stencild::server
