// A daemon of another version, whose artifacts are all empty. It listens on its one argument.

#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "grpcpp/server_builder.h"
#include "stencild/v1/service.grpc.pb.h"

namespace stencild::v1 {
namespace {

struct OutdatedDaemon : Daemon::Service {
  grpc::Status Identify(grpc::ServerContext*, const IdentifyRequest*,
                        IdentifyResponse* response) override {
    response->set_version("0.0.1");
    return grpc::Status::OK;
  }
  grpc::Status FetchArtifact(grpc::ServerContext*, const FetchArtifactRequest*,
                             grpc::ServerWriter<FetchArtifactResponse>*) override {
    return grpc::Status::OK;
  }
  grpc::Status Stop(grpc::ServerContext*, const StopRequest*, StopResponse*) override {
    stop.Notify();
    return grpc::Status::OK;
  }

  absl::Notification stop;
};

}  // namespace
}  // namespace stencild::v1

int main(int /*argc*/, char** argv) {
  stencild::v1::OutdatedDaemon daemon;
  const auto server = grpc::ServerBuilder()
                          .AddListeningPort(argv[1], grpc::InsecureServerCredentials())
                          .RegisterService(&daemon)
                          .BuildAndStart();
  daemon.stop.WaitForNotification();
  server->Shutdown(absl::ToChronoTime(absl::Now() + absl::Milliseconds(100)));
}
