#include "server/rpc/service.h"

#include <atomic>
#include <optional>
#include <utility>

#include "absl/time/clock.h"
#include "base/sha256.h"
#include "base/status.h"
#include "rpc/chunk.h"
#include "rpc/protocol.h"
#include "server/compile/compile_task.h"
#include "server/compile/decoding_budget.h"
#include "server/compile/known_requests.h"
#include "server/log.h"
#include "server/rpc/cache_calls.h"
#include "server/rpc/calls.h"
#include "server/rpc/reports.h"
#include "stencild/v1/service.grpc.pb.h"

namespace stencild::server {
namespace {

using Context = grpc::ServerContext;

class Service final : public v1::Daemon::StreamedService {
 public:
  Service(const DaemonState& state, WorkerOptions verifier)
      : state_(state), verifier_(std::move(verifier)) {
    // Compile, which is method 0, receives its request as bytes, so that a known request needs no
    // decoding.
    MarkMethodStreamed(
        0, new RawHandler<v1::CompileResponse>([this](Context* context, RawCompile* call) {
          return ServeCompile(*context, *call);
        }));
  }

  grpc::Status StreamedCompile(Context* /*context*/,
                               Call<v1::CompileRequest, v1::CompileResponse>* /*call*/) override {
    return {grpc::INTERNAL, "the constructor has replaced this"};
  }

  grpc::Status StreamedFetchArtifact(
      Context* context,
      grpc::ServerSplitStreamer<v1::FetchArtifactRequest, v1::FetchArtifactResponse>* stream)
      override {
    return Enter(*context, kReading, DrainGate::Work::kFollowUp, [&](const Principal&) {
      ASSIGN_OR_RETURN(const auto request, ReadRequest<v1::FetchArtifactRequest>(*stream));
      if (!IsSha256(request.digest())) return Invalid("a digest is 64 of the digits 0-9 and a-f");
      const cache::SharedBlob blob = state_.cache.Read(request.digest());
      if (blob == nullptr) {
        return absl::NotFoundError("no artifact has the digest " + request.digest() +
                                   ": compile its program again");
      }
      v1::FetchArtifactResponse part;
      for (size_t start = 0; start < blob->size(); start += kChunkBytes) {
        part.set_chunk(blob->substr(start, kChunkBytes));
        if (start + kChunkBytes >= blob->size()) {
          stream->WriteLast(part, {});
        } else if (!stream->Write(part)) {
          return absl::CancelledError("the client has gone");
        }
      }
      return absl::OkStatus();
    });
  }

  grpc::Status StreamedListBackends(
      Context* context, Call<v1::ListBackendsRequest, v1::ListBackendsResponse>* call) override {
    return Serve(*context, kReading, *call, [](const auto&) { return DescribeBackends(); });
  }

  grpc::Status StreamedGetTuning(Context* context,
                                 Call<v1::GetTuningRequest, v1::TuningRecord>* call) override {
    return Serve(*context, kReading, *call,
                 [&](const auto& request) -> absl::StatusOr<v1::TuningRecord> {
                   RETURN_IF_ERROR(CheckKey(request.key()));
                   return state_.tunings.Find(request.key());
                 });
  }

  grpc::Status StreamedRecordTuning(
      Context* context, Call<v1::RecordTuningRequest, v1::RecordTuningResponse>* call) override {
    return Serve(*context, {v1::ROLE_ADMIN, "recording a winner of tuning"}, *call,
                 [&](const auto& request) -> absl::StatusOr<v1::RecordTuningResponse> {
                   RETURN_IF_ERROR(CheckKey(request.key()));
                   return state_.tunings.Record(request);
                 });
  }

  grpc::Status StreamedIdentify(Context* context,
                                Call<v1::IdentifyRequest, v1::IdentifyResponse>* call) override {
    return Enter(*context, kReading, std::nullopt, [&](const Principal& caller) {
      return Answer(*call, [&](const auto&) { return DescribeDaemon(state_, caller); });
    });
  }

  grpc::Status StreamedGetStatistics(
      Context* context, Call<v1::GetStatisticsRequest, v1::Statistics>* call) override {
    return Serve(*context, kReading, *call, [&](const auto&) { return CollectStatistics(state_); });
  }

  grpc::Status StreamedListCacheEntries(
      Context* context,
      Call<v1::ListCacheEntriesRequest, v1::ListCacheEntriesResponse>* call) override {
    return Serve(*context, kReading, *call,
                 [&](const auto& request) { return ListEntries(state_.cache, request); });
  }

  grpc::Status StreamedDiagnose(Context* context,
                                Call<v1::DiagnoseRequest, v1::DiagnoseResponse>* call) override {
    return Serve(*context, kReading, *call, [&](const auto&) { return server::Diagnose(state_); });
  }

  grpc::Status StreamedClearCache(
      Context* context, Call<v1::ClearCacheRequest, v1::ClearCacheResponse>* call) override {
    return Serve(*context, {v1::ROLE_ADMIN, "clearing the cache"}, *call,
                 [&](const auto&) { return Clear(state_.cache); });
  }

  grpc::Status StreamedVerifyCache(
      Context* context, Call<v1::VerifyCacheRequest, v1::VerifyCacheResponse>* call) override {
    return Serve(*context, {v1::ROLE_ADMIN, "verifying the cache"}, *call,
                 [&](const auto&) { return Verify(state_.cache); });
  }

  grpc::Status StreamedTrimCache(Context* context,
                                 Call<v1::TrimCacheRequest, v1::TrimCacheResponse>* call) override {
    return Serve(*context, {v1::ROLE_ADMIN, "trimming the cache"}, *call,
                 [&](const auto& request) { return Trim(state_.cache, request); });
  }

  grpc::Status StreamedImportCacheEntries(
      Context* context,
      Call<v1::ImportCacheEntriesRequest, v1::ImportCacheEntriesResponse>* call) override {
    return Serve(*context, {v1::ROLE_ADMIN, "importing into the cache"}, *call,
                 [&](const auto& request) {
                   return Import(state_.cache, state_.tunings.records(), request);
                 });
  }

  grpc::Status StreamedStop(Context* context,
                            Call<v1::StopRequest, v1::StopResponse>* call) override {
    const Need need = {v1::ROLE_ADMIN, "stopping the daemon"};
    return Enter(*context, need, std::nullopt, [&](const Principal&) {
      return Answer(*call, [&](const auto&) {
        state_.gate.Close();
        return v1::StopResponse();
      });
    });
  }

 private:
  using RawCompile = RawCall<v1::CompileResponse>;

  struct Need {
    v1::Role role;
    const char* action;
  };
  static constexpr Need kReading = {v1::ROLE_READ, "reading the cache"};

  // Checks the caller's role, and runs `handler`. If `work` is nullopt, the call bypasses the drain
  // gate: it is served while draining, and does not keep the daemon from being idle.
  grpc::Status Enter(const Context& context, Need need, std::optional<DrainGate::Work> work,
                     absl::FunctionRef<absl::Status(const Principal&)> handler) {
    const absl::StatusOr<Principal> caller = state_.guard.Admit(context, need.role, need.action);
    if (!caller.ok()) return ToGrpc(caller.status());
    const auto handle = [&] { return handler(*caller); };
    return ToGrpc(work ? state_.gate.Pass(*work, handle) : handle());
  }

  // Like Reply(), with a handler that returns the response or an error.
  template <typename Request, typename Response, typename Handler>
  static absl::Status Answer(Call<Request, Response>& call, const Handler& handler) {
    return Reply(call, [&](const Request& request, Response& response) {
      ASSIGN_OR_RETURN(response, absl::StatusOr<Response>(handler(request)));
      return absl::OkStatus();
    });
  }

  // Serves an RPC that counts as new work and has one request and one response.
  template <typename Request, typename Response, typename Handler>
  grpc::Status Serve(const Context& context, Need need, Call<Request, Response>& call,
                     const Handler& handler) {
    return Enter(context, need, DrainGate::Work::kNew,
                 [&](const Principal&) { return Answer(call, handler); });
  }

  grpc::Status ServeCompile(const Context& context, RawCompile& call) {
    return Enter(context, kReading, DrainGate::Work::kNew, [&](const Principal& caller) {
      v1::CompileResponse response;
      RETURN_IF_ERROR(Obtain(context, caller, call, response));
      call.WriteLast(response, {});
      return absl::OkStatus();
    });
  }

  // Reads the request and returns its task. If the request is known and its artifact is cached,
  // fills in `response` and returns nullopt instead.
  absl::StatusOr<std::optional<CompileTask>> ReadTask(RawCompile& call,
                                                      v1::CompileResponse& response) {
    ASSIGN_OR_RETURN(std::string bytes, ReadBytes<v1::CompileRequest>(call));
    if (const std::optional<std::string> key = known_.KeyOf(bytes)) {
      if (const std::optional<std::string> digest = state_.queue.Find(*key)) {
        response.set_key(*key);
        response.set_digest(*digest);
        response.set_cache_hit(true);
        return std::nullopt;
      }
    }
    CompileTask task;
    RETURN_IF_ERROR(decoding_.Admit(bytes.size(), [&] {
      const bool is_large = bytes.size() > kLargeRequestBytes;
      ASSIGN_OR_RETURN(task,
                       DecodeCompileTask(is_large ? std::exchange(bytes, {}) : bytes, verifier_));
      if (!is_large) known_.Remember(bytes, task.key);
      return absl::OkStatus();
    }));
    return task;
  }

  // Tells the operator of a client or a node that has another build or toolchain. Such a node sends
  // every one of its programs, so this logs at most one line a minute.
  void LogMismatch(const Context& context, const absl::Status& cause) {
    const int64_t minute = absl::ToUnixSeconds(absl::Now()) / 60;
    if (last_mismatch_minute_.exchange(minute) == minute) return;
    Log(Severity::kWarning, {"mismatch", {{"peer", context.peer()}}}, "cannot serve ",
        context.peer(), ": ", cause.message());
  }

  absl::Status Obtain(const Context& context, const Principal& caller, RawCompile& call,
                      v1::CompileResponse& response) {
    absl::StatusOr<std::optional<CompileTask>> read = ReadTask(call, response);
    if (absl::IsFailedPrecondition(read.status())) LogMismatch(context, read.status());
    ASSIGN_OR_RETURN(std::optional<CompileTask> task, std::move(read));
    if (task) response.set_key(task->key);
    *response.mutable_winners() = state_.tunings.Find(response.key()).winners();
    if (!task) return absl::OkStatus();
    const absl::Status may_compile =
        task->cached_only
            ? absl::OkStatus()
            : caller.Needs(v1::ROLE_COMPILE, task->label + " is not in the cache; compiling it");
    task->cached_only |= !may_compile.ok();
    const absl::StatusOr<CompileResult> result =
        state_.queue.Obtain(*std::move(task), [&] { return context.IsCancelled(); });
    if (absl::IsNotFound(result.status()) && !may_compile.ok()) {
      return state_.guard.Refuse(context, may_compile);
    }
    RETURN_IF_ERROR(result.status());
    response.set_digest(result->digest);
    response.set_cache_hit(result->cache_hit);
    response.set_notice(Abridged(result->notice));
    return absl::OkStatus();
  }

  const DaemonState state_;
  const WorkerOptions verifier_;
  KnownRequests known_;
  DecodingBudget decoding_;
  std::atomic<int64_t> last_mismatch_minute_ = 0;
};

}  // namespace

std::unique_ptr<grpc::Service> NewService(const DaemonState& state, WorkerOptions verifier) {
  return std::make_unique<Service>(state, std::move(verifier));
}

}  // namespace stencild::server
