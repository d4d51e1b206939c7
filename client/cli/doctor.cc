// The commands that examine an installation: `health` for programs, and `doctor` for people.

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "base/os/environment.h"
#include "base/status.h"
#include "client/channel.h"
#include "client/cli/commands.h"
#include "client/cli/report.h"
#include "client/locations.h"
#include "proto/conversions.h"
#include "rpc/roles.h"
#include "runtime/cuda/device.h"
#include "runtime/platform.h"
#include "stencild/v1/jobs.grpc.pb.h"
#include "stencild/v1/service.grpc.pb.h"

namespace stencild::cli {
namespace {

using Stub = v1::Daemon::Stub;
using Finding = v1::DiagnoseResponse::Finding;

class Examination {
 public:
  std::vector<Finding> Run(const std::string& address) && {
    const absl::StatusOr<Destination> destination = ChooseDestination(address);
    const absl::Status status =
        destination.ok() ? ExamineDaemon(*destination) : destination.status();
    if (!status.ok()) Add(Finding::FAILURE, "connection", status.message());
    ExamineDriver();
    return std::move(findings_);
  }

 private:
  template <typename... Text>
  void Add(Finding::Level level, const char* topic, const Text&... text) {
    Finding& finding = findings_.emplace_back();
    finding.set_level(level);
    finding.set_topic(topic);
    finding.set_text(absl::StrCat(text...));
  }

  absl::Status ExamineDaemon(const Destination& destination) {
    Caller caller(destination);
    ASSIGN_OR_RETURN(const v1::IdentifyResponse daemon, caller.Call(&Stub::Identify));
    Add(Finding::GOOD, "connection", destination.address.ToString(),
        destination.address.UsesTls() ? ", over TLS," : "", " knows you as ", daemon.caller(),
        ", with the role '", Name(daemon.role()), "'");
    if (destination.strict)
      Add(Finding::GOOD, "connection", "strict mode is on: nothing is compiled");
    ExamineVersions(daemon);

    ASSIGN_OR_RETURN(const v1::DiagnoseResponse own, caller.Call(&Stub::Diagnose));
    findings_.insert(findings_.end(), own.findings().begin(), own.findings().end());
    const auto is_of_upstream = [](const Finding& each) { return each.topic() == "upstream"; };
    if (destination.own && !EnvironmentVariable("STENCILD_UPSTREAM").empty() &&
        std::ranges::none_of(findings_, is_of_upstream)) {
      Add(Finding::FAILURE, "upstream",
          "your daemon started before STENCILD_UPSTREAM was set: run 'stencilctl stop'");
    }

    ASSIGN_OR_RETURN(const v1::ListBackendsResponse list, caller.Call(&Stub::ListBackends));
    bool compiles_sycl = false;
    for (const auto& backend : list.backends()) {
      if (backend.unavailable().empty()) {
        compiles_sycl |= runtime::HasDriverInArtifact(backend.name());
        Add(Finding::GOOD, "backend", backend.name(), " (", backend.version(), ")");
      } else {
        Add(Finding::WARNING, "backend", backend.name(),
            " is unavailable: ", backend.unavailable());
      }
    }
    return daemon.role() >= v1::ROLE_JOBS ? ExamineDevices(caller, compiles_sycl)
                                          : absl::OkStatus();
  }

  void ExamineVersions(const v1::IdentifyResponse& daemon) {
    const std::string versions =
        absl::StrCat("stencilctl is " STENCILD_VERSION ", and the daemon ", daemon.version());
    if (daemon.abi_version() != kAbiVersion) {
      Add(Finding::FAILURE, "versions", versions, ". It makes binaries of ABI ",
          daemon.abi_version(), ", and this client runs ", kAbiVersion);
    } else {
      Add(daemon.version() == STENCILD_VERSION ? Finding::GOOD : Finding::WARNING, "versions",
          versions);
    }
  }

  absl::Status ExamineDevices(Caller& caller, bool compiles_sycl) {
    ASSIGN_OR_RETURN(const v1::ListDevicesResponse list, caller.Call(&v1::Jobs::Stub::ListDevices));
    const auto append_id = [](std::string* out, const v1::Device& each) { *out += each.id(); };
    Add(Finding::GOOD, "devices", "the daemon runs jobs on ",
        absl::StrJoin(list.devices(), ", ", append_id));
    if (compiles_sycl && !list.no_sycl_reason().empty()) {
      Add(Finding::WARNING, "devices", "the daemon has none for SYCL: ", list.no_sycl_reason());
    }
    return absl::OkStatus();
  }

  // A client runs kernels in its own process, so it is this host's driver that counts.
  void ExamineDriver() {
    const auto devices = runtime::cuda::ListDevices();
    if (!devices.ok())
      return Add(Finding::WARNING, "driver", "no GPU here: ", devices.status().message());
    const int version = runtime::cuda::DriverVersion().value_or(0);
    for (const runtime::cuda::DeviceInfo& device : *devices) {
      Add(Finding::GOOD, "driver", device.name, " (sm_", device.architecture,
          "), with a driver for CUDA ", version / 1000, ".", version % 1000 / 10);
    }
  }

  std::vector<Finding> findings_;
};

const char* NameOf(Finding::Level level) {
  if (level == Finding::GOOD) return "ok";
  return level == Finding::FAILURE ? "failure" : "warning";
}

}  // namespace

absl::StatusOr<std::string> CheckHealth(const Flags& flags) {
  ASSIGN_OR_RETURN(const Destination destination, ChooseDestination(flags.address));
  ASSIGN_OR_RETURN(const Channel channel, Dial(destination.address, OwnCredentials()));
  ASSIGN_OR_RETURN(const v1::IdentifyResponse daemon, Identify(channel, destination.address));
  if (daemon.stopping())
    return absl::UnavailableError("the daemon is draining, and takes no new work");
  return Show(flags.json, {{"status", "serving"}});
}

absl::StatusOr<std::string> Doctor(const Flags& flags) {
  Json list = Json::array();
  std::vector<std::vector<std::string>> rows = {{"RESULT", "CHECK", "FINDING"}};
  bool has_failed = false;
  for (const Finding& finding : Examination().Run(flags.address)) {
    const char* level = NameOf(finding.level());
    list.push_back({{"level", level}, {"topic", finding.topic()}, {"text", finding.text()}});
    rows.push_back({level, finding.topic(), finding.text()});
    has_failed |= finding.level() == Finding::FAILURE;
  }
  std::string text = flags.json ? Dump({{"findings", list}}) : ShowTable(rows);
  if (has_failed)
    return FailAfterPrinting(text, absl::FailedPreconditionError("a check has failed"));
  return text;
}

}  // namespace stencild::cli
