#include "rpc/dial.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "base/os/file.h"
#include "base/sha256.h"
#include "base/status.h"
#include "base/text.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "grpcpp/support/client_interceptor.h"
#include "rpc/backoff.h"
#include "rpc/pem.h"
#include "rpc/protocol.h"
#include "stencild/v1/service.grpc.pb.h"

namespace stencild {
namespace {

namespace hooks = grpc::experimental;

absl::StatusOr<std::string> ReadToken(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  std::string token(absl::StripAsciiWhitespace(NormalizeText(text)));
  if (token.empty() || token.size() > kMaxTokenBytes ||
      !std::ranges::all_of(token, absl::ascii_isgraph)) {
    return Invalid(path, " must hold a token and nothing else: one word in ASCII, of at most ",
                   kMaxTokenBytes, " characters");
  }
  return token;
}

// Adds the token to each call. gRPC's own call credentials require TLS, which loopback connections
// do not use.
class TokenSender final : public hooks::Interceptor {
 public:
  explicit TokenSender(std::string token) : token_(std::move(token)) {}

  void Intercept(hooks::InterceptorBatchMethods* batch) override {
    if (batch->QueryInterceptionHookPoint(
            hooks::InterceptionHookPoints::PRE_SEND_INITIAL_METADATA)) {
      batch->GetSendInitialMetadata()->emplace(kTokenHeader, kTokenPrefix + token_);
    }
    batch->Proceed();
  }

 private:
  const std::string token_;
};

class TokenSource final : public hooks::ClientInterceptorFactoryInterface {
 public:
  TokenSource(std::string path, std::string first)
      : path_(std::move(path)), first_(std::move(first)) {}

  hooks::Interceptor* CreateClientInterceptor(hooks::ClientRpcInfo* /*call*/) override {
    // Fall back to the first token if the file cannot be read, since it may be in the middle of
    // being rewritten.
    return new TokenSender(ReadToken(path_).value_or(first_));
  }

 private:
  const std::string path_;
  const std::string first_;
};

absl::StatusOr<grpc::SslCredentialsOptions> ReadTlsFiles(const Credentials& credentials) {
  grpc::SslCredentialsOptions options;
  if (!credentials.ca_file.empty()) {
    ASSIGN_OR_RETURN(options.pem_root_certs, ReadCertificates(credentials.ca_file));
  }
  if (credentials.cert_file.empty() != credentials.key_file.empty()) {
    return Invalid("STENCILD_CERT_FILE and STENCILD_KEY_FILE go together, and only one is given");
  }
  if (!credentials.cert_file.empty()) {
    ASSIGN_OR_RETURN(KeyPair pair, ReadKeyPair(credentials.cert_file, credentials.key_file));
    options.pem_cert_chain = std::move(pair.certificates);
    options.pem_private_key = std::move(pair.key);
  }
  return options;
}

grpc::ChannelArguments ArgumentsFor(const Address& address, absl::Duration silence) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  // With the shared pool, a new channel would inherit an old channel's reconnection backoff.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  // Compile has no deadline, because only the daemon knows how long a compilation may take.
  // Keepalive pings distinguish a slow compilation from a frozen daemon.
  const int third = std::max(1, static_cast<int>(absl::ToInt64Milliseconds(silence / 3)));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, third);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 2 * third);
  arguments.SetInt(kPingTimeoutArgument, 2 * third);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // A Job message includes all its series and snapshots, so it may be large.
  arguments.SetMaxReceiveMessageSize(kMaxRequestBytes);
  if (address.name != address.host) {
    arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, absl::StrCat(address.name, ":", address.port));
  }
  return arguments;
}

// Returns a hint about the likely cause of a connection error. gRPC says only that a handshake
// failed, or that the other end closed the connection.
std::string Advice(const Address& address, const std::string& error) {
  if (address.is_unix()) return "";
  if (address.UsesTls() && absl::StrContains(absl::AsciiStrToLower(error), "handshake")) {
    return "\n  does it serve TLS, with a certificate of an authority in STENCILD_CA_FILE?";
  }
  if (!absl::StrContains(error, "Socket closed") && !absl::StrContains(error, "reset by peer")) {
    return "";
  }
  return address.UsesTls() ? "\n  it may not trust the certificate in STENCILD_CERT_FILE"
                           : "\n  if it serves TLS, begin the address with tls://";
}

}  // namespace

absl::Status CheckCredentials(const Credentials& credentials) {
  if (!credentials.token_file.empty()) RETURN_IF_ERROR(ReadToken(credentials.token_file).status());
  return ReadTlsFiles(credentials).status();
}

absl::StatusOr<Channel> Dial(const Address& address, const Credentials& credentials,
                             absl::Duration silence) {
  std::shared_ptr<grpc::ChannelCredentials> transport = grpc::InsecureChannelCredentials();
  if (address.UsesTls()) {
    ASSIGN_OR_RETURN(const grpc::SslCredentialsOptions files, ReadTlsFiles(credentials));
    transport = grpc::SslCredentials(files);
  }
  std::vector<std::unique_ptr<hooks::ClientInterceptorFactoryInterface>> additions;
  if (!address.is_unix() && !credentials.token_file.empty()) {
    ASSIGN_OR_RETURN(std::string token, ReadToken(credentials.token_file));
    additions.push_back(std::make_unique<TokenSource>(credentials.token_file, std::move(token)));
  }
  return hooks::CreateCustomChannelWithInterceptors(
      address.ToUri(), transport, ArgumentsFor(address, silence), std::move(additions));
}

absl::StatusOr<v1::IdentifyResponse> Identify(const Channel& channel, const Address& address,
                                              absl::Duration patience) {
  const absl::Time deadline = absl::Now() + patience;
  auto identity = RetryWhileQueueFull(deadline, [&]() -> absl::StatusOr<v1::IdentifyResponse> {
    grpc::ClientContext context;
    context.set_deadline(absl::ToChronoTime(deadline));
    v1::IdentifyResponse response;
    RETURN_IF_ERROR(FromGrpc(v1::Daemon::Stub(channel).Identify(&context, {}, &response)));
    return response;
  });
  if (identity.ok()) return identity;
  const absl::Status& status = identity.status();
  if (absl::IsUnauthenticated(status) || absl::IsPermissionDenied(status)) {
    return Annotate(status, "refused by " + address.ToString());
  }
  const std::string error(status.message());
  return absl::UnavailableError(absl::StrCat("no stencild answers at ", address.ToString(), " (",
                                             error, ")", Advice(address, error)));
}

absl::StatusOr<std::string> FetchArtifact(const Channel& channel, grpc::ClientContext& context,
                                          const std::string& digest) {
  v1::FetchArtifactRequest request;
  request.set_digest(digest);
  v1::Daemon::Stub stub(channel);
  const auto stream = stub.FetchArtifact(&context, request);
  std::string artifact;
  for (v1::FetchArtifactResponse part; stream->Read(&part);) artifact += part.chunk();
  RETURN_IF_ERROR(FromGrpc(stream->Finish()));
  if (Sha256(artifact) != digest) {
    return absl::DataLossError(
        absl::StrCat("what the daemon sent as artifact ", digest, " has another digest"));
  }
  return artifact;
}

}  // namespace stencild
