#include "tests/server/jobs/stock_client.h"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>
#include <zlib.h>

#include <chrono>
#include <future>
#include <stdexcept>

#include "base/status.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/create_channel_posix.h"
#include "rpc/protocol.h"
#include "stencild/v1/jobs.grpc.pb.h"
#include "stencild/v1/service.grpc.pb.h"

namespace stencild {
namespace {

using Stub = v1::Jobs::Stub;

struct Context : grpc::ClientContext {
  Context() { set_deadline(std::chrono::system_clock::now() + std::chrono::minutes(4)); }
};

template <typename AnyStub, typename Request, typename Response>
absl::StatusOr<Response> Call(const std::shared_ptr<grpc::Channel>& channel,
                              grpc::Status (AnyStub::*method)(grpc::ClientContext*, const Request&,
                                                              Response*),
                              const Request& request) {
  Context context;
  Response response;
  AnyStub stub(channel);
  RETURN_IF_ERROR(FromGrpc((stub.*method)(&context, request, &response)));
  return response;
}

template <typename Request>
Request About(const std::string& id) {
  Request request;
  if constexpr (requires { request.job_id(); }) {
    request.set_job_id(id);
  } else {
    request.set_buffer_id(id);
  }
  return request;
}

template <typename Request>
Request Page(int size, const std::string& token) {
  Request request;
  request.set_page_size(size);
  request.set_page_token(token);
  return request;
}

int ConnectAs(const std::string& path, uid_t user) {
  sockaddr_un name{.sun_family = AF_UNIX};
  path.copy(name.sun_path, sizeof(name.sun_path) - 1);
  const int connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  // Unlike glibc's function, the bare call changes the user of one thread, which then ends.
  std::future<bool> connected = std::async(std::launch::async, [&] {
    return syscall(SYS_setresuid, -1, user, -1) == 0 &&
           connect(connection, reinterpret_cast<const sockaddr*>(&name), sizeof(name)) == 0;
  });
  if (!connected.get()) throw std::runtime_error("cannot connect as another user");
  return connection;
}

}  // namespace

StockClient::StockClient(const std::string& address) {
  grpc::ChannelArguments arguments;
  // Or else a client of a restarted daemon would share the old one's connection and its back-off.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  channel_ = grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

StockClient::StockClient(const std::string& path, uid_t user)
    : channel_(grpc::CreateInsecureChannelFromFd("daemon", ConnectAs(path, user))) {}

absl::StatusOr<v1::ListDevicesResponse> StockClient::ListDevices() const {
  return Call(channel_, &Stub::ListDevices, v1::ListDevicesRequest());
}

absl::StatusOr<v1::Buffer> StockClient::CreateBuffer(const v1::Buffer& buffer,
                                                     const std::string& request_id) const {
  v1::CreateBufferRequest request;
  *request.mutable_buffer() = buffer;
  request.set_request_id(request_id);
  return Call(channel_, &Stub::CreateBuffer, request);
}

absl::StatusOr<v1::Buffer> StockClient::UploadBuffer(
    const std::string& id, const std::function<bool(v1::Chunk&)>& next,
    const std::function<void()>& before_cut) const {
  Context context;
  v1::Buffer buffer;
  const auto stream = Stub(channel_).UploadBuffer(&context, &buffer);
  auto message = About<v1::UploadBufferRequest>(id);
  while (stream->Write(message) && next(*message.mutable_chunk())) message.clear_buffer_id();
  if (before_cut) {
    before_cut();
    context.TryCancel();
  } else {
    stream->WritesDone();
  }
  RETURN_IF_ERROR(FromGrpc(stream->Finish()));
  return buffer;
}

absl::Status StockClient::DownloadBuffer(
    const std::string& id, const std::function<bool(const std::string&)>& take) const {
  Context context;
  const auto stream = Stub(channel_).DownloadBuffer(&context, About<v1::DownloadBufferRequest>(id));
  for (v1::Chunk chunk; stream->Read(&chunk);) {
    const std::string& data = chunk.data();
    if (crc32(0, reinterpret_cast<const Bytef*>(data.data()), data.size()) != chunk.crc32()) {
      throw std::runtime_error("a chunk's checksum is not zlib's");
    }
    if (!take(data)) context.TryCancel();
  }
  return FromGrpc(stream->Finish());
}

absl::StatusOr<v1::Buffer> StockClient::GetBuffer(const std::string& id) const {
  return Call(channel_, &Stub::GetBuffer, About<v1::GetBufferRequest>(id));
}

absl::StatusOr<v1::ListBuffersResponse> StockClient::ListBuffers(
    int page_size, const std::string& page_token) const {
  return Call(channel_, &Stub::ListBuffers, Page<v1::ListBuffersRequest>(page_size, page_token));
}

absl::Status StockClient::DeleteBuffer(const std::string& id) const {
  return Call(channel_, &Stub::DeleteBuffer, About<v1::DeleteBufferRequest>(id)).status();
}

absl::StatusOr<v1::Job> StockClient::SubmitJob(const v1::SubmitJobRequest& request) const {
  return Call(channel_, &Stub::SubmitJob, request);
}

absl::Status StockClient::WatchJob(const std::string& id,
                                   const std::function<void(const v1::Job&)>& take) const {
  Context context;
  const auto stream = Stub(channel_).WatchJob(&context, About<v1::WatchJobRequest>(id));
  for (v1::Job news; stream->Read(&news);) take(news);
  return FromGrpc(stream->Finish());
}

absl::StatusOr<v1::Job> StockClient::CancelJob(const std::string& id) const {
  return Call(channel_, &Stub::CancelJob, About<v1::CancelJobRequest>(id));
}

absl::StatusOr<v1::Job> StockClient::GetJob(const std::string& id) const {
  return Call(channel_, &Stub::GetJob, About<v1::GetJobRequest>(id));
}

absl::StatusOr<v1::ListJobsResponse> StockClient::ListJobs(int page_size,
                                                           const std::string& page_token) const {
  return Call(channel_, &Stub::ListJobs, Page<v1::ListJobsRequest>(page_size, page_token));
}

absl::StatusOr<v1::ListJobsResponse> StockClient::ListJobsOfAllOwners() const {
  v1::ListJobsRequest request;
  request.set_all_owners(true);
  return Call(channel_, &Stub::ListJobs, request);
}

absl::StatusOr<v1::IdentifyResponse> StockClient::Identify() const {
  return Call(channel_, &v1::Daemon::Stub::Identify, v1::IdentifyRequest());
}

absl::Status StockClient::Stop() const {
  return Call(channel_, &v1::Daemon::Stub::Stop, v1::StopRequest()).status();
}

}  // namespace stencild
