#include "client/tuning/tuning_client.h"

#include "base/sha256.h"
#include "base/status.h"
#include "client/channel.h"
#include "ir/proto.h"
#include "runtime/executable.h"
#include "stencild/v1/service.grpc.pb.h"

namespace stencild {

absl::StatusOr<v1::CompileResponse> TuningClient::Compile() {
  return connection_.Request(ir::ToProto(program_), variant_, "");
}

absl::StatusOr<v1::Artifact> TuningClient::Fetch(const std::string& digest) {
  ASSIGN_OR_RETURN(const std::string bytes, connection_.Fetch(digest));
  return runtime::ParseArtifact(bytes);
}

absl::StatusOr<TuningClient::Scheduled> TuningClient::CompileWith(const std::string& tuning) {
  v1::Variant tuned = variant_;
  tuned.set_tuning(tuning);
  ASSIGN_OR_RETURN(const CompileReceipt receipt, connection_.Compile(ir::ToProto(program_), tuned));
  ASSIGN_OR_RETURN(v1::Artifact artifact, Fetch(receipt.digest));
  return Scheduled{receipt.digest, std::move(artifact)};
}

absl::StatusOr<std::string> TuningClient::Record(const std::string& key,
                                                 const v1::TuningWinner& winner) {
  v1::RecordTuningRequest request;
  request.set_key(key);
  request.set_name(program_.name);
  *request.mutable_winner() = winner;
  ASSIGN_OR_RETURN(const v1::RecordTuningResponse response,
                   connection_.caller_->Call(&v1::Daemon::Stub::RecordTuning, request));
  return response.notice();
}

std::string FingerprintOf(const v1::Artifact& artifact) {
  return Sha256(artifact.code() + artifact.cuda().ptx() + artifact.plan().SerializeAsString());
}

}  // namespace stencild
