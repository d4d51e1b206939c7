#include "server/jobs/devices/sycl_discovery.h"

#include <memory>
#include <utility>

#include "base/status.h"
#include "ir/proto.h"
#include "runtime/executable.h"
#include "runtime/sycl/platform.h"
#include "server/compile/compile_task.h"
#include "server/jobs/devices/devices.h"
#include "server/jobs/worker/serve.h"
#include "server/process/worker.h"
#include "stencild/ir/parser.h"

namespace stencild::server {
namespace {

constexpr const char* kTrivialProgram = "stencil find_devices(x: i32[]) { x = 0; }";

constexpr const char* kConfinementHint =
    " If so, add its driver's folders to the daemon's LD_LIBRARY_PATH and OCL_ICD_VENDORS, since a "
    "job's worker can read few others; or try --confine-workers no";

}  // namespace

absl::StatusOr<wire::SyclDiscovery> DiscoverSyclDevices(
    const std::vector<std::string>& command, Compiler compiler,
    absl::FunctionRef<absl::Status()> interruption) {
  ASSIGN_OR_RETURN(const ir::Program program, ir::Parse(kTrivialProgram));
  auto request = std::make_unique<v1::CompileRequest>();
  *request->mutable_program() = ir::ToProto(program);
  request->mutable_variant()->set_backend(std::string(runtime::sycl::SyclPlatform().name));
  ASSIGN_OR_RETURN(const CompileTask task, MakeCompileTask(std::move(request)));
  ASSIGN_OR_RETURN(const std::string bytes, ObtainArtifact(compiler, task, interruption));
  ASSIGN_OR_RETURN(const v1::Artifact artifact, runtime::ParseArtifact(bytes));

  ASSIGN_OR_RETURN(
      const auto worker,
      Worker::Start({.command = command, .time_limit = kTimeToLook, .memory_limit = 0}));
  const absl::StatusOr<std::string> answer = worker->Ask(artifact.code(), {});
  // The messages of these two errors would blame the compiler.
  if (absl::IsDeadlineExceeded(answer.status()) || absl::IsInternal(answer.status())) {
    return absl::FailedPreconditionError(
        "SYCL's runtime has crashed or hung while it listed its devices");
  }
  RETURN_IF_ERROR(answer.status());
  wire::SyclDiscovery discovery;
  if (!discovery.ParseFromString(*answer))
    return absl::InternalError("the list of devices is garbled");
  discovery.set_code(artifact.code());
  return discovery;
}

absl::StatusOr<std::string> DescribeSyclDevices(const std::string& code,
                                                const std::vector<std::string>& hidden) {
  const runtime::Platform sycl = runtime::sycl::SyclPlatform();
  RETURN_IF_ERROR(sycl.devices->load_driver(code));
  if (!hidden.empty()) ConfineOrExit(hidden, Gpus::kAll);
  const auto listed = sycl.devices->list();
  if (!listed.ok()) {
    return absl::FailedPreconditionError(
        absl::StrCat(listed.status().message(), hidden.empty() ? "" : kConfinementHint));
  }
  wire::SyclDiscovery discovery;
  for (int ordinal = 0; ordinal < listed->size(); ++ordinal) {
    const runtime::DeviceDescription& device = (*listed)[ordinal];
    *(device.preferred_to_host ? discovery.add_gpus() : discovery.add_others()) =
        ToDevice({&sycl, ordinal}, device);
  }
  return discovery.SerializeAsString();
}

}  // namespace stencild::server
