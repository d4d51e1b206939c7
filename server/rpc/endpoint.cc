#include "server/rpc/endpoint.h"

#include <algorithm>
#include <climits>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/strings/str_join.h"
#include "base/status.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/resource_quota.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/security/tls_certificate_provider.h"
#include "grpcpp/security/tls_credentials_options.h"
#include "grpcpp/server_builder.h"
#include "grpcpp/server_posix.h"
#include "rpc/dial.h"
#include "rpc/pem.h"
#include "rpc/protocol.h"

namespace stencild::server {
namespace {

namespace fs = std::filesystem;
namespace tls = grpc::experimental;

// Each RPC occupies a thread. Above this limit, gRPC answers RESOURCE_EXHAUSTED.
constexpr int kMaxThreads = 2048;
constexpr int kSecondsBetweenReadingCertificates = 5;

absl::Status CheckTlsFiles(const AccessOptions& access) {
  if (access.server_cert.empty() != access.server_key.empty()) {
    return Invalid("--server-cert and --server-key go together");
  }
  if (!access.server_cert.empty()) {
    if (access.without_tls) return Invalid("--without-tls contradicts --server-cert");
    RETURN_IF_ERROR(ReadKeyPair(access.server_cert, access.server_key).status());
  }
  if (access.client_ca.empty()) return absl::OkStatus();
  if (access.server_cert.empty() || access.access_file.empty()) {
    return Invalid("--client-ca needs --server-cert, and an --access-file that gives the roles");
  }
  return ReadCertificates(access.client_ca).status();
}

absl::Status CheckPort(const Address& address, const AccessOptions& access) {
  if (address.tls) return Invalid("write HOST:PORT alone; with --server-cert, all ports use TLS");
  if (access.is_private) return Invalid("a --private daemon cannot tell who calls a port");
  if (address.IsLoopback()) return absl::OkStatus();
  std::vector<std::string> lacks;
  if (access.server_cert.empty() && !access.without_tls) {
    lacks.emplace_back("no TLS (give --server-cert and --server-key, or --without-tls)");
  }
  if (access.access_file.empty() && !access.without_authentication) {
    lacks.emplace_back("no authentication (give --access-file, or --without-authentication)");
  }
  if (lacks.empty()) return absl::OkStatus();
  return Invalid("it lies beyond loopback, and there is ", absl::StrJoin(lacks, " and "));
}

absl::Status CheckSocket(const Address& address) {
  std::error_code ignored;
  if (fs::exists(fs::symlink_status(address.path, ignored)) &&
      !fs::is_socket(address.path, ignored)) {
    return Invalid("a file that is not a socket is in the way");
  }
  // UnixListener replaces any existing socket, so check first that this one is not in use.
  if (Listener(address)) return absl::AlreadyExistsError("another process listens there");
  return absl::OkStatus();
}

std::shared_ptr<grpc::ServerCredentials> CredentialsOfPorts(const AccessOptions& access) {
  if (access.server_cert.empty()) return grpc::InsecureServerCredentials();
  tls::TlsServerCredentialsOptions options(std::make_shared<tls::FileWatcherCertificateProvider>(
      access.server_key, access.server_cert, access.client_ca, kSecondsBetweenReadingCertificates));
  options.watch_identity_key_cert_pairs();
  if (!access.client_ca.empty()) {
    options.watch_root_certs();
    // A certificate is optional, since a client may send a token instead, but it must be valid.
    options.set_cert_request_type(GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  }
  return tls::TlsServerCredentials(options);
}

}  // namespace

absl::StatusOr<std::vector<Address>> CheckListenable(const std::vector<std::string>& texts,
                                                     const AccessOptions& access) {
  RETURN_IF_ERROR(CheckTlsFiles(access));
  std::vector<Address> addresses;
  for (const std::string& text : texts) {
    ASSIGN_OR_RETURN(Address address, Address::Parse(text));
    const absl::Status status =
        address.is_unix() ? CheckSocket(address) : CheckPort(address, access);
    if (!status.ok()) return Annotate(status, "cannot listen on " + address.ToString());
    if (!address.is_unix() && access.server_cert.empty() == address.UsesTls()) {
      // Make the scheme explicit, so that the log shows the address as a client must write it.
      address.tls = !access.server_cert.empty();
    }
    addresses.push_back(std::move(address));
  }
  return addresses;
}

absl::StatusOr<Endpoint> Listen(std::vector<Address>& addresses, std::optional<mode_t> socket_mode,
                                absl::Duration client_timeout,
                                absl::Span<grpc::Service* const> services, Guard& guard) {
  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  std::vector<std::string> ports;
  const std::shared_ptr<grpc::ServerCredentials> credentials = CredentialsOfPorts(guard.options());
  for (Address& address : addresses) {
    if (address.is_unix()) continue;
    ports.push_back(address.ToUri());
    builder.AddListeningPort(address.ToUri(), credentials, &address.port);
  }
  for (grpc::Service* service : services) builder.RegisterService(service);
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  builder.SetResourceQuota(grpc::ResourceQuota().SetMaxThreads(kMaxThreads));
  // With SO_REUSEPORT, two daemons could bind the same port and split its clients.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // Clients ping while they wait for a compilation.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  // The daemon's pings detect a client whose node has died. gRPC treats INT_MAX as "never".
  const auto half = static_cast<int>(
      std::clamp<int64_t>(absl::ToInt64Milliseconds(client_timeout / 2), 1, INT_MAX));
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, half);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, half);
  builder.AddChannelArgument(kPingTimeoutArgument, half);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  Endpoint endpoint = {.server = builder.BuildAndStart()};
  grpc::Server* server = endpoint.server.get();
  if (server == nullptr) {
    return absl::UnavailableError("cannot listen on " + absl::StrJoin(ports, " and ") +
                                  ": the port is taken or not allowed");
  }
  for (const char* name : {"stencild.v1.Daemon", "stencild.v1.Jobs"}) {
    server->GetHealthCheckService()->SetServingStatus(name, true);
  }

  const auto adopt = [server, &guard](FileDescriptor connection) {
    ASSIGN_OR_RETURN(const int descriptor, guard.peers().Admit(std::move(connection)));
    grpc::AddInsecureChannelFromFd(server, descriptor);
    return absl::OkStatus();
  };
  for (const Address& address : addresses) {
    if (!address.is_unix()) continue;
    auto listener = UnixListener::Open(address.path, socket_mode, adopt);
    if (!listener.ok())
      return Annotate(listener.status(), "cannot listen on " + address.ToString());
    endpoint.listeners.push_back(*std::move(listener));
  }
  return endpoint;
}

}  // namespace stencild::server
