#include "server/compile/compile_task.h"

#include "absl/strings/str_split.h"
#include "backends/compilation.h"
#include "base/sha256.h"
#include "base/status.h"
#include "rpc/labels.h"
#include "server/compile/decoding_budget.h"
#include "server/rpc/decode.h"

namespace stencild::server {

namespace {

absl::StatusOr<CompileTask> DecodeHere(const std::string& bytes) {
  ASSIGN_OR_RETURN(v1::CompileRequest request, Decode<v1::CompileRequest>(bytes));
  return MakeCompileTask(std::make_unique<v1::CompileRequest>(std::move(request)));
}

}  // namespace

absl::StatusOr<CompileTask> MakeCompileTask(std::unique_ptr<v1::CompileRequest> request) {
  if (!request->has_program()) return Invalid("the request has no program");
  ASSIGN_OR_RETURN(const backends::Compilation compilation,
                   backends::Prepare(request->program(), request->variant()));
  const std::string& name = request->program().name();
  CompileTask task{.key = compilation.key,
                   .label = MakeLabel(name, compilation.variant, request->stage()),
                   .cached_only = request->cached_only()};
  if (const std::string& stage = request->stage(); !stage.empty()) {
    if (stage.size() > kMaxNameBytes)
      return Invalid("a stage's name has at most ", kMaxNameBytes, " bytes");
    task.key = Sha256(absl::StrCat(task.key, Sha256(name), stage));
  }
  if (!request->expected_key().empty() && request->expected_key() != task.key) {
    return absl::FailedPreconditionError(
        "it has another build of stencild or of the backend's toolchain, and so other keys");
  }
  request->set_expected_key(task.key);
  task.request = request->SerializeAsString();
  return task;
}

absl::StatusOr<CompileTask> WithTuning(const CompileTask& task, const std::string& tuning) {
  auto request = std::make_unique<v1::CompileRequest>();
  if (!request->ParseFromString(task.request)) return absl::InternalError("an order is garbled");
  request->mutable_variant()->set_tuning(tuning);
  request->clear_expected_key();
  return MakeCompileTask(std::move(request));
}

absl::StatusOr<CompileTask> DecodeCompileTask(std::string request, const WorkerOptions& verifier) {
  if (request.size() <= kLargeRequestBytes) return DecodeHere(request);
  ASSIGN_OR_RETURN(const std::unique_ptr<Worker> worker, Worker::Start(verifier));
  ASSIGN_OR_RETURN(const std::string answer, worker->Ask(request, {}));
  const std::vector<std::string> parts = absl::StrSplit(answer, absl::MaxSplits(' ', 2));
  if (parts.size() != 3) return absl::InternalError("a worker's answer is garbled");

  // Appending one serialised message to another merges the two.
  v1::CompileRequest addition;
  addition.set_expected_key(parts[0]);
  request += addition.SerializeAsString();
  return CompileTask{.key = parts[0],
                     .label = parts[2],
                     .request = std::move(request),
                     .cached_only = parts[1] == "1"};
}

absl::StatusOr<std::string> DescribeCompileTask(const std::string& request) {
  ASSIGN_OR_RETURN(const CompileTask task, DecodeHere(request));
  return absl::StrCat(task.key, " ", task.cached_only, " ", task.label);
}

absl::StatusOr<std::string> RunCompileTask(const std::string& request) {
  v1::CompileRequest message;
  if (!message.ParseFromString(request)) return absl::InternalError("a worker's order is garbled");
  ASSIGN_OR_RETURN(const backends::Compilation compilation,
                   backends::Prepare(message.program(), message.variant()));
  if (!message.stage().empty()) return backends::PrintStage(compilation, message.stage());
  if (compilation.key != message.expected_key()) {
    return absl::FailedPreconditionError(
        "the toolchain has changed since the daemon started: restart it");
  }
  return backends::Compile(compilation);
}

}  // namespace stencild::server
