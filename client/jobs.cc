#include "stencild/client/jobs.h"

#include <algorithm>
#include <chrono>

#include "absl/random/random.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "client/channel.h"
#include "client/elements.h"
#include "client/job_messages.h"
#include "client/tuning/job_trials.h"
#include "rpc/chunk.h"
#include "runtime/platform.h"
#include "stencild/v1/jobs.grpc.pb.h"

namespace stencild {
namespace {

using Stub = v1::Jobs::Stub;

constexpr std::chrono::milliseconds kObserverPeriod(100);
// How long a watch tries to reconnect to the daemon, and how long it pauses between tries.
constexpr absl::Duration kOutageTimeout = absl::Minutes(1);
constexpr absl::Duration kFirstPause = absl::Milliseconds(100);
constexpr absl::Duration kLongestPause = absl::Seconds(2);

absl::Status CheckUtf8(absl::string_view field, const std::string& text) {
  return IsUtf8(text) ? absl::OkStatus()
                      : Invalid("the ", field, " '", Printable(text), "' is not UTF-8");
}

std::string NewRequestId() {
  absl::BitGen random;
  return absl::StrFormat("%016x%016x", absl::Uniform<uint64_t>(random),
                         absl::Uniform<uint64_t>(random));
}

template <typename Message>
auto Decode(const absl::StatusOr<Message>& reply) -> decltype(FromProto(*reply)) {
  if (!reply.ok()) return reply.status();
  return FromProto(*reply);
}

// Describes a type and a shape, such as "f64[Cell: 320, K: 80]".
template <typename Dense>
std::string DescribeShape(const Dense& dense) {
  const auto append = [](std::string* out, const auto& axis) {
    absl::StrAppend(out, axis.name, axis.name.empty() ? "" : ": ", axis.size);
  };
  return absl::StrCat(Name(dense.type), "[", absl::StrJoin(dense.axes, ", ", append), "]");
}

// Returns `array` with its axes in the order of the buffer's.
absl::StatusOr<Array> InOrderOf(const BufferSpec& buffer, const Array& array) {
  const auto misfit = [&] {
    return Invalid("the buffer is ", DescribeShape(buffer), ", but the array is ",
                   DescribeShape(array));
  };
  if (array.type != buffer.type || array.axes.size() != buffer.axes.size()) return misfit();
  const bool has_names =
      std::ranges::any_of(array.axes, [](const Axis& axis) { return !axis.name.empty(); });
  Array ordered = array;
  for (size_t i = 0; i < buffer.axes.size(); ++i) {
    Axis* axis = &ordered.axes[i];
    if (has_names) {
      const absl::string_view name = buffer.axes[i].name;
      axis = std::ranges::find(axis, ordered.axes.end(), name, &Axis::name);
    }
    if (axis == ordered.axes.end() || axis->size != buffer.axes[i].size) return misfit();
    std::swap(ordered.axes[i], *axis);
  }
  if (array.data == nullptr && !array.empty()) return Invalid("the array has no data");
  return ordered;
}

// Cancels a streaming RPC because of an error on our side.
template <typename Stream>
absl::Status Abandon(grpc::ClientContext& context, Stream& stream, absl::Status reason) {
  context.TryCancel();
  stream.Finish();
  return reason;
}

absl::Status Interrupted() { return absl::CancelledError("the transfer was interrupted"); }

absl::Status Send(Stub stub, grpc::ClientContext& context, const std::string& id, const Array& from,
                  const TransferObserver& observer) {
  const int64_t size = SizeOf(from.type);
  const int64_t total = CountElements(from);
  v1::Buffer reply;
  const auto stream = stub.UploadBuffer(&context, &reply);
  v1::UploadBufferRequest request;
  request.set_buffer_id(id);
  std::string& data = *request.mutable_chunk()->mutable_data();
  int64_t sent = 0;
  do {
    const int64_t count = std::min(kChunkBytes / size, total - sent);
    data.resize(count * size);
    PackElements(from, sent, count, data.data());
    request.mutable_chunk()->set_crc32(Crc32(data));
    // If the daemon has ended the call, Finish() says why.
    if (!stream->Write(request)) break;
    sent += count;
    if (observer && !observer(sent * size)) return Abandon(context, *stream, Interrupted());
  } while (sent < total);
  stream->WritesDone();
  return FromGrpc(stream->Finish());
}

absl::Status Receive(Stub stub, grpc::ClientContext& context, const std::string& id,
                     const Array& to, const TransferObserver& observer) {
  const int64_t size = SizeOf(to.type);
  const int64_t total = CountElements(to) * size;
  const auto damaged = [&](absl::string_view how) {
    return absl::DataLossError(absl::StrCat("the download of buffer ", id, " ", how));
  };
  v1::DownloadBufferRequest request;
  request.set_buffer_id(id);
  const auto stream = stub.DownloadBuffer(&context, request);
  int64_t received = 0;
  // A chunk may end within an element.
  std::string partial;
  for (v1::Chunk chunk; stream->Read(&chunk);) {
    std::string& data = *chunk.mutable_data();
    if (Crc32(data) != chunk.crc32()) {
      return Abandon(context, *stream, damaged("has a chunk with a wrong checksum"));
    }
    const int64_t first = received / size;
    received += std::ssize(data);
    if (received > total) return Abandon(context, *stream, damaged("is too long"));
    data.insert(0, partial);
    UnpackElements(data.data(), first, received / size - first, to);
    partial = data.substr(data.size() - received % size);
    if (observer && !observer(received)) return Abandon(context, *stream, Interrupted());
  }
  RETURN_IF_ERROR(FromGrpc(stream->Finish()));
  return received == total ? absl::OkStatus() : damaged("is too short");
}

// Reads the updates of a job into `job`. The reads are asynchronous, so that the observer is still
// called while a job is queued or in a long step. `job` and `is_heard` stay unchanged until the
// first message arrives.
absl::Status Follow(Stub stub, grpc::ClientContext& context, const std::string& id,
                    const JobObserver& observer, Job& job, bool& is_heard) {
  grpc::CompletionQueue queue;
  bool has_left = false;
  const auto observe = [&] {
    if (has_left || !observer || job.id.empty() || observer(job)) return;
    has_left = true;
    context.TryCancel();
  };
  const auto await = [&] {
    void* tag = nullptr;
    bool ok = false;
    while (queue.AsyncNext(&tag, &ok, std::chrono::system_clock::now() + kObserverPeriod) ==
           grpc::CompletionQueue::TIMEOUT) {
      observe();
    }
    return ok;
  };

  v1::WatchJobRequest request;
  request.set_job_id(id);
  absl::Status decoded;
  const auto stream = stub.AsyncWatchJob(&context, request, &queue, &queue);
  for (bool open = await(), is_first = true; open; is_first = false) {
    v1::Job message;
    stream->Read(&message, &queue);
    open = await();
    if (!open) break;
    // Every watch begins with all the values and snapshots.
    if (is_first) job = {};
    is_heard = true;
    decoded.Update(Update(message, job));
    observe();
  }
  grpc::Status finish;
  stream->Finish(&finish, &queue);
  await();
  RETURN_IF_ERROR(decoded);
  if (has_left || (is_heard && job.has_ended())) return absl::OkStatus();
  RETURN_IF_ERROR(FromGrpc(finish));
  return absl::UnavailableError("the daemon ended the watch before the job");
}

// Returns false as soon as `observer` does.
bool Pause(absl::Duration pause, const JobObserver& observer, const Job& job) {
  for (const absl::Time end = absl::Now() + pause; absl::Now() < end;) {
    if (observer && !observer(job)) return false;
    absl::SleepFor(absl::FromChrono(kObserverPeriod));
  }
  return true;
}

// Watches a job, and reconnects after an outage. `job` is what is known so far. If it has no id,
// the daemon has never confirmed the job, and an outage is an error at once.
absl::StatusOr<Job> FollowThroughOutages(Caller& caller, const std::string& id,
                                         const JobObserver& observer, Job job) {
  absl::Time deadline = absl::Now() + kOutageTimeout;
  for (absl::Duration pause = kFirstPause;; pause = std::min(2 * pause, kLongestPause)) {
    bool is_heard = false;
    absl::Status status = caller.Repeat([&](const Channel& channel, grpc::ClientContext& context) {
      return Follow(Stub(channel), context, id, observer, job, is_heard);
    });
    if (status.ok()) return job;
    if (is_heard) {
      deadline = absl::Now() + kOutageTimeout;
      pause = kFirstPause;
    }
    if (!absl::IsUnavailable(status) || job.id.empty() || absl::Now() > deadline) return status;
    if (!Pause(pause, observer, job)) return job;
  }
}

}  // namespace

absl::StatusOr<DeviceListing> JobClient::ListDevices() {
  RETURN_IF_ERROR(caller().CheckSameGpus());
  ASSIGN_OR_RETURN(const v1::ListDevicesResponse reply, caller().Call(&Stub::ListDevices));
  return FromProto(reply);
}

absl::StatusOr<Buffer> JobClient::CreateBuffer(const BufferSpec& spec) {
  RETURN_IF_ERROR(CheckUtf8("label", spec.label));
  if (spec.device_id != runtime::kHost) RETURN_IF_ERROR(caller().CheckSameGpus());
  v1::CreateBufferRequest request;
  *request.mutable_buffer() = ToProto(spec);
  request.set_request_id(NewRequestId());
  return Decode(caller().Call(&Stub::CreateBuffer, request));
}

absl::StatusOr<Buffer> JobClient::CreateBuffer(const BufferSpec& spec, const Array& contents,
                                               const TransferObserver& observer) {
  RETURN_IF_ERROR(InOrderOf(spec, contents).status());
  ASSIGN_OR_RETURN(Buffer buffer, CreateBuffer(spec));
  absl::Status uploaded = Upload(buffer, contents, observer);
  if (uploaded.ok()) return buffer;
  // If deleting fails too, the daemon removes the buffer when it expires.
  DeleteBuffer(buffer.id).IgnoreError();
  return uploaded;
}

absl::Status JobClient::Upload(const Buffer& buffer, const Array& from,
                               const TransferObserver& observer) {
  ASSIGN_OR_RETURN(const Array ordered, InOrderOf(buffer, from));
  return caller().Repeat([&](const Channel& channel, grpc::ClientContext& context) {
    return Send(Stub(channel), context, buffer.id, ordered, observer);
  });
}

absl::Status JobClient::Download(const Buffer& buffer, const Array& to,
                                 const TransferObserver& observer) {
  ASSIGN_OR_RETURN(const Array ordered, InOrderOf(buffer, to));
  if (!to.writable) return Invalid("the array is read-only");
  const auto repeats = [](const Axis& axis) { return axis.stride == 0 && axis.size > 1; };
  if (!to.empty() && std::ranges::any_of(to.axes, repeats)) {
    return Invalid("the array is a broadcast view whose points share memory");
  }
  return caller().Repeat([&](const Channel& channel, grpc::ClientContext& context) {
    return Receive(Stub(channel), context, buffer.id, ordered, observer);
  });
}

absl::StatusOr<Buffer> JobClient::GetBuffer(const std::string& id) {
  v1::GetBufferRequest request;
  request.set_buffer_id(id);
  return Decode(caller().Call(&Stub::GetBuffer, request));
}

absl::StatusOr<std::vector<Buffer>> JobClient::ListBuffers() {
  std::vector<Buffer> buffers;
  v1::ListBuffersRequest request;
  do {
    ASSIGN_OR_RETURN(const auto page, caller().Call(&Stub::ListBuffers, request));
    for (const v1::Buffer& message : page.buffers()) {
      ASSIGN_OR_RETURN(buffers.emplace_back(), FromProto(message));
    }
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return buffers;
}

absl::Status JobClient::DeleteBuffer(const std::string& id) {
  v1::DeleteBufferRequest request;
  request.set_buffer_id(id);
  int attempts = 0;
  return caller().Repeat([&](const Channel& channel, grpc::ClientContext& context) {
    v1::DeleteBufferResponse reply;
    const absl::Status status = FromGrpc(Stub(channel).DeleteBuffer(&context, request, &reply));
    const bool reply_was_lost = ++attempts > 1 && absl::IsNotFound(status);
    return reply_was_lost ? absl::OkStatus() : status;
  });
}

absl::StatusOr<Job> JobClient::Submit(const JobRequest& request) {
  RETURN_IF_ERROR(CheckUtf8("label", request.label));
  RETURN_IF_ERROR(CheckUtf8("request_id", request.request_id));
  if (!request.until.empty() || !request.loops.empty() || request.stop_if_not_finite) {
    ASSIGN_OR_RETURN(const v1::ListDevicesResponse reply, caller().Call(&Stub::ListDevices));
    if (!reply.has_job_control()) {
      return absl::FailedPreconditionError(
          "the daemon is too old for a job with a condition or a loop; upgrade it");
    }
  }
  v1::SubmitJobRequest message = ToProto(request);
  for (int i = 0; i < request.calls.size(); ++i) {
    RETURN_IF_ERROR(tuning::CheckOptions(request.calls[i].options));
    if (request.calls[i].options.tune_seconds == 0) continue;
    ASSIGN_OR_RETURN(*message.mutable_calls(i)->mutable_options()->mutable_tuning(),
                     tuning::TuneIfUntuned(connection_, request.calls[i]));
  }
  if (request.request_id.empty()) message.set_request_id(NewRequestId());
  message.set_cached_only(caller().strict());
  if (const size_t size = message.ByteSizeLong(); size > kMaxRequestBytes) {
    return Invalid("the job takes ", size, " bytes, and the limit is ", kMaxRequestBytes);
  }
  return Decode(caller().Call(&Stub::SubmitJob, message));
}

absl::StatusOr<Job> JobClient::Watch(const std::string& id, const JobObserver& observer) {
  return FollowThroughOutages(caller(), id, observer, {});
}

absl::StatusOr<Job> JobClient::Run(const JobRequest& request, const JobObserver& observer) {
  ASSIGN_OR_RETURN(const Job submitted, Submit(request));
  bool is_cancelled = false;
  absl::Status cancellation;
  const auto cancel_on_demand = [&](const Job& job) {
    if (observer && !observer(job) && !std::exchange(is_cancelled, true)) {
      cancellation = Cancel(job.id).status();
    }
    return cancellation.ok();
  };
  ASSIGN_OR_RETURN(Job job,
                   FollowThroughOutages(caller(), submitted.id, cancel_on_demand, submitted));
  if (!job.has_ended()) return Annotate(cancellation, "cannot cancel job " + job.id);
  job.error = Diagnose(request, job);
  return job;
}

absl::StatusOr<Job> JobClient::Cancel(const std::string& id) {
  v1::CancelJobRequest request;
  request.set_job_id(id);
  return Decode(caller().Call(&Stub::CancelJob, request));
}

absl::StatusOr<Job> JobClient::GetJob(const std::string& id) {
  v1::GetJobRequest request;
  request.set_job_id(id);
  return Decode(caller().Call(&Stub::GetJob, request));
}

absl::StatusOr<std::vector<Job>> JobClient::ListJobs(Owners owners) {
  std::vector<Job> jobs;
  v1::ListJobsRequest request;
  request.set_all_owners(owners == Owners::kAll);
  do {
    ASSIGN_OR_RETURN(const auto page, caller().Call(&Stub::ListJobs, request));
    for (const v1::Job& message : page.jobs()) {
      ASSIGN_OR_RETURN(jobs.emplace_back(), FromProto(message));
    }
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  return jobs;
}

}  // namespace stencild
