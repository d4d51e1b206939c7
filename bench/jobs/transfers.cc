// Times uploads and downloads of a field, alternating with a bare gRPC stream of as many bytes.
// __main__.py runs it as
//
//   stencild_transfers BYTES ROUNDS SOCKET
//
// where SOCKET is the path on which the bare server listens. It prints a line for each transfer,
// with "bare" or "stencild", "upload" or "download", and the seconds.

#include <grpcpp/grpcpp.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/numbers.h"
#include "base/status.h"
#include "rpc/chunk.h"
#include "stencild/client/jobs.h"
#include "stencild/v1/jobs.grpc.pb.h"

namespace stencild {
namespace {

// The baseline. It uses the daemon's messages and chunk size, but checks nothing and stores
// nothing.
class BareService final : public v1::Jobs::Service {
 public:
  explicit BareService(int64_t bytes) : bytes_(bytes) {}

  grpc::Status UploadBuffer(grpc::ServerContext* /*context*/,
                            grpc::ServerReader<v1::UploadBufferRequest>* reader,
                            v1::Buffer* buffer) override {
    for (v1::UploadBufferRequest request; reader->Read(&request);) {
      buffer->set_size_bytes(buffer->size_bytes() + std::ssize(request.chunk().data()));
    }
    return grpc::Status::OK;
  }

  grpc::Status DownloadBuffer(grpc::ServerContext* /*context*/,
                              const v1::DownloadBufferRequest* /*request*/,
                              grpc::ServerWriter<v1::Chunk>* writer) override {
    v1::Chunk chunk;
    for (int64_t sent = 0; sent < bytes_; sent += kChunkBytes) {
      chunk.mutable_data()->resize(std::min(kChunkBytes, bytes_ - sent));
      if (!writer->Write(chunk)) break;
    }
    return grpc::Status::OK;
  }

 private:
  int64_t bytes_;
};

absl::Status CheckWhole(const grpc::Status& status, int64_t moved, int64_t bytes) {
  if (status.ok() && moved == bytes) return absl::OkStatus();
  return absl::InternalError(absl::StrCat("the bare stream moved ", moved, " of ", bytes,
                                          " bytes: ", status.error_message()));
}

absl::Status BareUpload(v1::Jobs::Stub& stub, const std::vector<uint8_t>& field) {
  grpc::ClientContext context;
  v1::Buffer answer;
  const auto writer = stub.UploadBuffer(&context, &answer);
  v1::UploadBufferRequest request;
  for (int64_t sent = 0; sent < std::ssize(field); sent += kChunkBytes) {
    request.mutable_chunk()->mutable_data()->assign(
        reinterpret_cast<const char*>(&field[sent]),
        std::min(kChunkBytes, std::ssize(field) - sent));
    if (!writer->Write(request)) break;
  }
  writer->WritesDone();
  const grpc::Status status = writer->Finish();
  return CheckWhole(status, answer.size_bytes(), std::ssize(field));
}

absl::Status BareDownload(v1::Jobs::Stub& stub, std::vector<uint8_t>& field) {
  grpc::ClientContext context;
  const auto reader = stub.DownloadBuffer(&context, {});
  int64_t received = 0;
  for (v1::Chunk chunk; reader->Read(&chunk); received += std::ssize(chunk.data())) {
    std::copy_n(reinterpret_cast<const uint8_t*>(chunk.data().data()), chunk.data().size(),
                &field[received]);
  }
  return CheckWhole(reader->Finish(), received, std::ssize(field));
}

absl::Status Time(const char* what, absl::FunctionRef<absl::Status()> transfer) {
  const auto start = std::chrono::steady_clock::now();
  RETURN_IF_ERROR(transfer());
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  std::cout << what << ' ' << taken.count() << '\n';
  return absl::OkStatus();
}

absl::Status Measure(int64_t bytes, int rounds, const std::string& address) {
  BareService service(bytes);
  const std::unique_ptr<grpc::Server> server =
      grpc::ServerBuilder()
          .AddListeningPort(address, grpc::InsecureServerCredentials())
          .RegisterService(&service)
          .BuildAndStart();
  if (server == nullptr) return absl::UnavailableError(absl::StrCat("cannot listen on ", address));
  const auto stub =
      v1::Jobs::NewStub(grpc::CreateChannel(address, grpc::InsecureChannelCredentials()));

  ASSIGN_OR_RETURN(const auto connection, Connection::Open());
  JobClient client(connection);
  std::vector<uint8_t> field(bytes, 1);
  const Array array = DenseArray(field.data(), {{.size = bytes}});
  const BufferSpec spec = {
      .type = ScalarType::kU8, .axes = {{.name = "I", .size = bytes}}, .device_id = "cpu"};
  ASSIGN_OR_RETURN(const Buffer buffer, client.CreateBuffer(spec));
  for (int round = 0; round < rounds; ++round) {
    RETURN_IF_ERROR(Time("bare upload", [&] { return BareUpload(*stub, field); }));
    RETURN_IF_ERROR(Time("stencild upload", [&] { return client.Upload(buffer, array); }));
    RETURN_IF_ERROR(Time("bare download", [&] { return BareDownload(*stub, field); }));
    RETURN_IF_ERROR(Time("stencild download", [&] { return client.Download(buffer, array); }));
  }
  return client.DeleteBuffer(buffer.id);
}

}  // namespace
}  // namespace stencild

int main(int argc, char** argv) {
  int64_t bytes = 0;
  int rounds = 0;
  if (argc != 4 || !absl::SimpleAtoi(argv[1], &bytes) || bytes <= 0 ||
      !absl::SimpleAtoi(argv[2], &rounds)) {
    std::cerr << "usage: stencild_transfers BYTES ROUNDS SOCKET\n";
    return 2;
  }
  const absl::Status status = stencild::Measure(bytes, rounds, absl::StrCat("unix:", argv[3]));
  if (!status.ok()) std::cerr << "stencild_transfers: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
