#include "server/jobs/service.h"

#include <atomic>
#include <utility>

#include "absl/base/call_once.h"
#include "server/compile/decoding_budget.h"
#include "server/jobs/buffers/buffers.h"
#include "server/jobs/job_host.h"
#include "server/log.h"
#include "server/rpc/calls.h"
#include "server/rpc/stall_timer.h"
#include "stencild/v1/jobs.grpc.pb.h"

namespace stencild::server {
namespace {

// While the daemon drains, clients may still follow their jobs and fetch the results.
constexpr DrainGate::Work kNew = DrainGate::Work::kNew;
constexpr DrainGate::Work kFollowUp = DrainGate::Work::kFollowUp;

using Context = grpc::ServerContext;

class Service final : public JobService, public v1::Jobs::StreamedService {
 public:
  Service(JobOptions options, std::string folder, Compiler compiler, DrainGate& gate, Guard& guard)
      : options_(std::move(options)),
        folder_(std::move(folder)),
        compiler_(compiler),
        gate_(gate),
        guard_(guard) {
    // SubmitJob receives its request as bytes, so that decoding can wait for the DecodingBudget.
    constexpr int kPlaceOfSubmitJob = 7;
    MarkMethodStreamed(kPlaceOfSubmitJob,
                       new RawHandler<v1::Job>([this](Context* context, RawCall<v1::Job>* call) {
                         return ServeSubmitJob(*context, *call);
                       }));
  }

  grpc::Service& calls() override { return *this; }

  bool HoldsBuffers() override { return is_open_ && (*host_)->inventory().HoldsContents(); }

  v1::ListDevicesResponse Devices() override {
    return Open().ok() ? (*host_)->ListDevices() : v1::ListDevicesResponse();
  }

  void Abandon() override {
    absl::call_once(opening_, [&] { host_ = Stopping(); });
    if (host_.ok()) (*host_)->Abandon();
  }

  grpc::Status StreamedListDevices(
      Context* context, Call<v1::ListDevicesRequest, v1::ListDevicesResponse>* call) override {
    return Serve(kFollowUp, *context, *call, [](JobHost& host, const Principal&, const auto&) {
      host.LookForDevices();
      return absl::StatusOr<v1::ListDevicesResponse>(host.ListDevices());
    });
  }

  grpc::Status StreamedCreateBuffer(Context* context,
                                    Call<v1::CreateBufferRequest, v1::Buffer>* call) override {
    return Serve(kNew, *context, *call,
                 [](JobHost& host, const Principal& caller, const auto& request) {
                   return host.CreateBuffer(caller.owner, request);
                 });
  }

  grpc::Status UploadBuffer(Context* context, grpc::ServerReader<v1::UploadBufferRequest>* stream,
                            v1::Buffer* response) override {
    return Enter(kNew, *context, [&](JobHost& host, const Principal& caller) {
      StallTimer timer = TimerFor(*context);
      const auto read = [&](v1::UploadBufferRequest& message) {
        return timer.During([&] { return stream->Read(&message); });
      };
      ASSIGN_OR_RETURN(*response, server::UploadBuffer(host.inventory(), caller.owner, read));
      return absl::OkStatus();
    });
  }

  grpc::Status StreamedDownloadBuffer(
      Context* context,
      grpc::ServerSplitStreamer<v1::DownloadBufferRequest, v1::Chunk>* stream) override {
    return Enter(kFollowUp, *context, [&](JobHost& host, const Principal& caller) {
      ASSIGN_OR_RETURN(const auto request, ReadRequest<v1::DownloadBufferRequest>(*stream));
      StallTimer timer = TimerFor(*context);
      const auto write = [&](const v1::Chunk& chunk) {
        return timer.During([&] { return stream->Write(chunk); });
      };
      return server::DownloadBuffer(host.inventory(), caller.owner, request.buffer_id(), write);
    });
  }

  grpc::Status StreamedGetBuffer(Context* context,
                                 Call<v1::GetBufferRequest, v1::Buffer>* call) override {
    return Serve(kFollowUp, *context, *call,
                 [](JobHost& host, const Principal& caller, const auto& request) {
                   return host.inventory().Get(caller.owner, request.buffer_id());
                 });
  }

  grpc::Status StreamedListBuffers(
      Context* context, Call<v1::ListBuffersRequest, v1::ListBuffersResponse>* call) override {
    return Serve(kFollowUp, *context, *call,
                 [](JobHost& host, const Principal& caller,
                    const auto& request) -> absl::StatusOr<v1::ListBuffersResponse> {
                   ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
                   return host.inventory().List(caller.owner, request.page_token(), size);
                 });
  }

  grpc::Status StreamedDeleteBuffer(
      Context* context, Call<v1::DeleteBufferRequest, v1::DeleteBufferResponse>* call) override {
    return Serve(kFollowUp, *context, *call,
                 [](JobHost& host, const Principal& caller,
                    const auto& request) -> absl::StatusOr<v1::DeleteBufferResponse> {
                   ASSIGN_OR_RETURN(
                       Lease lease,
                       host.inventory().Borrow(caller.owner, request.buffer_id(), Use::kExclusive));
                   RETURN_IF_ERROR(server::DeleteBuffer(std::move(lease)));
                   return v1::DeleteBufferResponse();
                 });
  }

  grpc::Status StreamedSubmitJob(Context* /*context*/,
                                 Call<v1::SubmitJobRequest, v1::Job>* /*call*/) override {
    return {grpc::INTERNAL, "the constructor has replaced this"};
  }

  grpc::Status StreamedWatchJob(
      Context* context, grpc::ServerSplitStreamer<v1::WatchJobRequest, v1::Job>* stream) override {
    return Enter(kFollowUp, *context, [&](JobHost& host, const Principal& caller) {
      ASSIGN_OR_RETURN(const auto request, ReadRequest<v1::WatchJobRequest>(*stream));
      return host.registry().Watch(
          caller.owner, request.job_id(), [&](const v1::Job& news) { return stream->Write(news); },
          [&] { return context->IsCancelled(); });
    });
  }

  grpc::Status StreamedCancelJob(Context* context,
                                 Call<v1::CancelJobRequest, v1::Job>* call) override {
    return Serve(kFollowUp, *context, *call,
                 [](JobHost& host, const Principal& caller, const auto& request) {
                   return host.CancelJob(caller, request.job_id());
                 });
  }

  grpc::Status StreamedGetJob(Context* context, Call<v1::GetJobRequest, v1::Job>* call) override {
    return Serve(kFollowUp, *context, *call,
                 [](JobHost& host, const Principal& caller, const auto& request) {
                   return host.registry().Get(caller.owner, request.job_id());
                 });
  }

  grpc::Status StreamedListJobs(Context* context,
                                Call<v1::ListJobsRequest, v1::ListJobsResponse>* call) override {
    return Serve(
        kFollowUp, *context, *call,
        [&](JobHost& host, const Principal& caller,
            const auto& request) -> absl::StatusOr<v1::ListJobsResponse> {
          if (request.all_owners()) {
            RETURN_IF_ERROR(
                guard_.Admit(*context, v1::ROLE_ADMIN, "listing the jobs of all owners").status());
          }
          ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
          return host.registry().List(caller, request.all_owners(), request.page_token(), size);
        });
  }

 private:
  StallTimer TimerFor(Context& context) const {
    return {options_.transfer_timeout, [this, &context] {
              Log(Severity::kWarning, {"transfer_stalled"},
                  "ending a transfer whose client has been silent for the --client-timeout of ",
                  absl::FormatDuration(options_.transfer_timeout));
              context.TryCancel();
            }};
  }

  grpc::Status ServeSubmitJob(const Context& context, RawCall<v1::Job>& call) {
    return Enter(kNew, context, [&](JobHost& host, const Principal& caller) {
      ASSIGN_OR_RETURN(const std::string bytes, ReadBytes<v1::SubmitJobRequest>(call));
      v1::Job job;
      RETURN_IF_ERROR(decoding_.Admit(bytes.size(), [&] {
        ASSIGN_OR_RETURN(auto request, Decode<v1::SubmitJobRequest>(bytes));
        ASSIGN_OR_RETURN(job, host.SubmitJob(caller, std::move(request)));
        return absl::OkStatus();
      }));
      call.WriteLast(job, {});
      return absl::OkStatus();
    });
  }

  absl::Status Open() {
    absl::call_once(opening_, [&] {
      host_ = JobHost::Open(options_, folder_, compiler_, gate_);
      is_open_ = host_.ok();
    });
    return host_.status();
  }

  // Checks the caller's role, and runs `handler` inside the drain gate.
  grpc::Status Enter(DrainGate::Work work, const Context& context,
                     absl::FunctionRef<absl::Status(JobHost&, const Principal&)> handler) {
    const absl::StatusOr<Principal> caller = guard_.Admit(context, v1::ROLE_JOBS, "using devices");
    if (!caller.ok()) return ToGrpc(caller.status());
    return ToGrpc(gate_.Pass(work, [&] {
      RETURN_IF_ERROR(Open());
      return handler(**host_, *caller);
    }));
  }

  // Like Enter(), for an RPC with one request and one response.
  template <typename Request, typename Response, typename Handler>
  grpc::Status Serve(DrainGate::Work work, const Context& context, Call<Request, Response>& call,
                     const Handler& handler) {
    return Enter(work, context, [&](JobHost& host, const Principal& caller) {
      return Reply(call, [&](Request& request, Response& response) {
        ASSIGN_OR_RETURN(response, handler(host, caller, request));
        return absl::OkStatus();
      });
    });
  }

  const JobOptions options_;
  const std::string folder_;
  const Compiler compiler_;
  DrainGate& gate_;
  Guard& guard_;
  DecodingBudget decoding_;

  // `host_` is written once, under `opening_`, before `is_open_` is set.
  absl::once_flag opening_;
  absl::StatusOr<std::unique_ptr<JobHost>> host_;
  std::atomic<bool> is_open_ = false;
};

}  // namespace

std::unique_ptr<JobService> JobService::New(JobOptions options, std::string folder,
                                            cache::Cache& cache, CompileQueue& queue,
                                            Tunings& tunings, DrainGate& gate, Guard& guard) {
  return std::make_unique<Service>(std::move(options), std::move(folder),
                                   Compiler{queue, cache, tunings}, gate, guard);
}

}  // namespace stencild::server
