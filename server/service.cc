#include "server/service.h"

#include <unistd.h>

#include <cstdlib>
#include <utility>
#include <vector>

#include "backends/compilation.h"
#include "base/status.h"
#include "proto/chunk.h"
#include "proto/rpc.h"
#include "server/calls.h"
#include "server/order.h"
#include "stencild/v1/service.grpc.pb.h"

namespace stencild::server {
namespace {

bool IsSha256(const std::string& text) {
  return text.size() == 64 && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

class Service final : public v1::Daemon::StreamedService {
 public:
  Service(cache::Cache& cache, CompileQueue& queue, Gate& gate, const Peers& peers,
          JobService& jobs)
      : cache_(cache), queue_(queue), gate_(gate), peers_(peers), jobs_(jobs) {}

  grpc::Status StreamedCompile(grpc::ServerContext* context,
                               Call<v1::CompileRequest, v1::CompileResponse>* call) override {
    return Serve(*call, [&](v1::CompileRequest& request, v1::CompileResponse& response) {
      ASSIGN_OR_RETURN(Order order,
                       MakeOrder(std::make_unique<v1::CompileRequest>(std::move(request))));
      response.set_key(order.key);
      ASSIGN_OR_RETURN(const Delivery delivery,
                       queue_.Obtain(std::move(order), [&] { return context->IsCancelled(); }));
      response.set_digest(delivery.digest);
      response.set_cache_hit(delivery.cache_hit);
      return absl::OkStatus();
    });
  }

  grpc::Status StreamedFetchArtifact(
      grpc::ServerContext* /*context*/,
      grpc::ServerSplitStreamer<v1::FetchArtifactRequest, v1::FetchArtifactResponse>* stream)
      override {
    return ToGrpc(gate_.Pass(Gate::Work::kFollowUp, [&] {
      ASSIGN_OR_RETURN(const auto request, ReadRequest<v1::FetchArtifactRequest>(*stream));
      if (!IsSha256(request.digest())) return Invalid("a digest is 64 of the digits 0-9 and a-f");
      const cache::SharedBlob blob = cache_.Read(request.digest());
      if (blob == nullptr) {
        return absl::NotFoundError("no artifact has the digest " + request.digest() +
                                   ": compile its program again");
      }
      v1::FetchArtifactResponse part;
      for (size_t start = 0; start < blob->size(); start += kChunkBytes) {
        part.set_chunk(blob->substr(start, kChunkBytes));
        if (!stream->Write(part)) return absl::CancelledError("the client has gone");
      }
      return absl::OkStatus();
    }));
  }

  grpc::Status StreamedListBackends(
      grpc::ServerContext* /*context*/,
      Call<v1::ListBackendsRequest, v1::ListBackendsResponse>* call) override {
    return Serve(*call, [](const v1::ListBackendsRequest&, v1::ListBackendsResponse& response) {
      for (const backends::BackendInfo& info : backends::ListBackends()) {
        auto& backend = *response.add_backends();
        backend.set_name(info.name);
        backend.set_version(info.version);
        backend.mutable_targets()->Add(info.targets.begin(), info.targets.end());
        backend.set_unavailable(info.unavailable);
      }
      return absl::OkStatus();
    });
  }

  grpc::Status StreamedIdentify(grpc::ServerContext* /*context*/,
                                Call<v1::IdentifyRequest, v1::IdentifyResponse>* call) override {
    return ToGrpc(Reply(*call, [&](const v1::IdentifyRequest&, v1::IdentifyResponse& response) {
      response.set_version(STENCILD_VERSION);
      response.set_process_id(getpid());
      response.set_stopping(gate_.closed());
      response.set_holds_buffers(jobs_.HoldsBuffers());
      if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
        response.set_cuda_visible_devices(visible);
      }
      return absl::OkStatus();
    }));
  }

  grpc::Status StreamedGetStatistics(
      grpc::ServerContext* /*context*/,
      Call<v1::GetStatisticsRequest, v1::Statistics>* call) override {
    return Serve(*call, [&](const v1::GetStatisticsRequest&, v1::Statistics& response) {
      const QueueCounts counts = queue_.counts();
      response.set_compilations(counts.compilations);
      response.set_failed_compilations(counts.failed_compilations);
      response.set_hits(counts.hits);
      response.set_misses(counts.misses);
      response.set_rejections(counts.rejections);
      response.set_queued(counts.queued);
      response.set_running(counts.running);
      const cache::Usage usage = cache_.Measure();
      response.set_cache_entries(usage.entries);
      response.set_cache_bytes(usage.bytes);
      response.set_cache_capacity_bytes(cache_.capacity());
      response.set_cache_faults(cache_.faults());
      return absl::OkStatus();
    });
  }

  grpc::Status StreamedListCacheEntries(
      grpc::ServerContext* /*context*/,
      Call<v1::ListCacheEntriesRequest, v1::ListCacheEntriesResponse>* call) override {
    return Serve(*call, [&](const v1::ListCacheEntriesRequest& request,
                            v1::ListCacheEntriesResponse& response) {
      ASSIGN_OR_RETURN(const int size, PageSize(request.page_size()));
      if (!request.page_token().empty() && !IsSha256(request.page_token())) {
        return Invalid("page_token did not come from an earlier page");
      }
      // One more tells whether this is the last page.
      ASSIGN_OR_RETURN(std::vector<cache::Entry> entries,
                       cache_.List(request.page_token(), size + 1));
      if (entries.size() > size) {
        entries.pop_back();
        response.set_next_page_token(entries.back().key);
      }
      for (const cache::Entry& entry : entries) {
        auto& listed = *response.add_entries();
        listed.set_key(entry.key);
        listed.set_digest(entry.digest);
        listed.set_size_bytes(entry.size);
        listed.set_label(entry.label);
        listed.set_last_use_micros(absl::ToUnixMicros(entry.last_use));
      }
      return absl::OkStatus();
    });
  }

  grpc::Status StreamedClearCache(
      grpc::ServerContext* /*context*/,
      Call<v1::ClearCacheRequest, v1::ClearCacheResponse>* call) override {
    return Serve(*call, [&](const v1::ClearCacheRequest&, v1::ClearCacheResponse& response) {
      ASSIGN_OR_RETURN(const int64_t removed, cache_.Clear());
      response.set_removed_entries(removed);
      return absl::OkStatus();
    });
  }

  grpc::Status StreamedStop(grpc::ServerContext* context,
                            Call<v1::StopRequest, v1::StopResponse>* call) override {
    return ToGrpc(Reply(*call, [&](const v1::StopRequest&, v1::StopResponse&) {
      ASSIGN_OR_RETURN(const Owner caller, peers_.OwnerOf(context->peer()));
      // An exit would take the buffers of all owners with it.
      if (caller != kAnyoneOnLoopback && !IsOperator(caller)) {
        return absl::PermissionDeniedError("only the daemon's own user or root may stop it");
      }
      gate_.Close();
      return absl::OkStatus();
    }));
  }

 private:
  // Reply(), for a call that is new work.
  template <typename Request, typename Response, typename Handler>
  grpc::Status Serve(Call<Request, Response>& call, const Handler& handler) {
    return ToGrpc(gate_.Pass(Gate::Work::kNew, [&] { return Reply(call, handler); }));
  }

  cache::Cache& cache_;
  CompileQueue& queue_;
  Gate& gate_;
  const Peers& peers_;
  JobService& jobs_;
};

}  // namespace

std::unique_ptr<grpc::Service> NewService(cache::Cache& cache, CompileQueue& queue, Gate& gate,
                                          const Peers& peers, JobService& jobs) {
  return std::make_unique<Service>(cache, queue, gate, peers, jobs);
}

}  // namespace stencild::server
