#include "server/rpc/reports.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <future>
#include <system_error>
#include <vector>

#include "absl/strings/str_cat.h"
#include "backends/compilation.h"
#include "backends/fingerprint.h"
#include "base/os/environment.h"
#include "base/os/mounts.h"
#include "proto/conversions.h"
#include "rpc/pem.h"
#include "rpc/roles.h"
#include "rpc/toolchains.h"

namespace stencild::server {
namespace {

namespace fs = std::filesystem;
using Finding = v1::DiagnoseResponse::Finding;

constexpr int kDaysToRenew = 30;

class Findings {
 public:
  Findings(v1::DiagnoseResponse& response, const char* topic)
      : response_(response), topic_(topic) {}

  template <typename... Text>
  void Add(Finding::Level level, const Text&... text) const {
    Finding& finding = *response_.add_findings();
    finding.set_level(level);
    finding.set_topic(topic_);
    finding.set_text(absl::StrCat(text...));
  }

 private:
  v1::DiagnoseResponse& response_;
  const char* topic_;
};

bool LetsOthers(const std::string& path, fs::perms permission) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  return !error && (status.permissions() & permission) != fs::perms::none;
}

void ExamineCache(cache::Cache& cache, const Findings& findings) {
  const std::string& folder = cache.folder();
  const cache::Usage usage = cache.Measure();
  if (const absl::Status last_error = cache.last_error(); !last_error.ok()) {
    findings.Add(Finding::FAILURE, folder, " keeps nothing new: ", last_error.message());
  } else {
    findings.Add(Finding::GOOD, folder, " holds ", usage.entries, " entries, in ",
                 usage.bytes >> 20, " of ", cache.capacity() >> 20, " MiB");
  }
  if (!IsOnLocalMount(folder)) {
    findings.Add(Finding::WARNING, folder, " may be on a network mount, where SQLite can hang");
  }
  if (LetsOthers(folder, fs::perms::others_write)) {
    findings.Add(Finding::WARNING, "anybody may write to ", folder,
                 ", and so make clients run code");
  }
  std::error_code error;
  const uintmax_t room = fs::space(folder, error).available;
  if (!error && std::cmp_less(room, cache.capacity() - usage.bytes)) {
    findings.Add(Finding::WARNING, "its disk has ", room >> 20, " MiB free, so it cannot fill up");
  }
}

void ExamineAccess(Guard& guard, const Findings& findings) {
  const AccessOptions& options = guard.options();
  if (AccessFile* file = guard.file(); file != nullptr) {
    if (const absl::Status last_error = file->last_error(); !last_error.ok()) {
      findings.Add(Finding::FAILURE, last_error.message(), "; the earlier grants stay");
    } else if (file->grants()->has_secrets() &&
               LetsOthers(options.access_file, fs::perms::others_read)) {
      findings.Add(Finding::WARNING, "the access file holds tokens, and is not kept from others");
    } else {
      findings.Add(Finding::GOOD, options.access_file, " is in force");
    }
    const std::shared_ptr<const Grants> grants = file->grants();
    for (const std::string& warning : grants->warnings()) findings.Add(Finding::WARNING, warning);
  }
  if (!options.server_cert.empty()) {
    const absl::StatusOr<KeyPair> pair = ReadKeyPair(options.server_cert, options.server_key);
    if (!pair.ok()) {
      findings.Add(Finding::FAILURE, pair.status().message());
    } else {
      findings.Add(pair->days_left < kDaysToRenew ? Finding::WARNING : Finding::GOOD,
                   options.server_cert, " is valid for ", pair->days_left, " more days");
    }
  }
  if (options.without_tls) findings.Add(Finding::WARNING, "the daemon runs --without-tls");
  if (options.without_authentication) {
    findings.Add(Finding::WARNING, "the daemon runs --without-authentication");
  }
}

void ExamineUpstream(const std::string& name, const Upstream::Profile& profile,
                     const Findings& findings) {
  const v1::IdentifyResponse& identity = profile.identity;
  if (identity.compiler() != backends::CompilerFingerprint()) {
    return findings.Add(Finding::FAILURE, name, " has another build of stencild (",
                        identity.version(), "), and so shares no keys");
  }
  if (identity.stopping()) return findings.Add(Finding::WARNING, name, " is stopping");
  findings.Add(identity.role() >= v1::ROLE_COMPILE ? Finding::GOOD : Finding::WARNING, name,
               " knows the daemon as ", identity.caller(), ", with the role '",
               Name(identity.role()), "'");
  for (const std::string& toolchain :
       MissingToolchains(Toolchains(DescribeBackends()), profile.backends)) {
    findings.Add(Finding::WARNING, name, " lacks ", toolchain,
                 ", for which this node compiles for itself");
  }
}

void ExamineUpstreams(Upstreams& upstreams, const Findings& findings) {
  const Upstreams::Membership membership = upstreams.membership();
  for (const std::string& error : membership.errors) findings.Add(Finding::FAILURE, error);
  std::vector<std::shared_future<absl::StatusOr<Upstream::Profile>>> answers;
  answers.reserve(membership.members.size());
  for (const auto& member : membership.members) {
    answers.push_back(std::async(std::launch::async, &Upstream::Probe, member));
  }
  const bool any_answers =
      std::ranges::any_of(answers, [](const auto& each) { return each.get().ok(); });
  for (int i = 0; i < answers.size(); ++i) {
    if (const absl::StatusOr<Upstream::Profile>& answer = answers[i].get(); answer.ok()) {
      ExamineUpstream(membership.members[i]->address().ToString(), *answer, findings);
    } else {
      findings.Add(any_answers ? Finding::WARNING : Finding::FAILURE, answer.status().message());
    }
  }
}

}  // namespace

v1::IdentifyResponse DescribeDaemon(const DaemonState& state, const Principal& caller) {
  v1::IdentifyResponse response;
  response.set_version(STENCILD_VERSION);
  response.set_process_id(getpid());
  response.set_stopping(state.gate.closed());
  response.set_holds_buffers(state.jobs.HoldsBuffers());
  if (const char* visible = std::getenv("CUDA_VISIBLE_DEVICES")) {
    response.set_cuda_visible_devices(visible);
  }
  response.set_slurm_job(EnvironmentVariable("SLURM_JOB_ID"));
  response.set_caller(caller.name);
  response.set_role(caller.role);
  response.set_abi_version(kAbiVersion);
  response.set_compiler(backends::CompilerFingerprint());
  return response;
}

v1::ListBackendsResponse DescribeBackends() {
  v1::ListBackendsResponse response;
  for (const backends::BackendInfo& info : backends::ListBackends()) {
    auto& backend = *response.add_backends();
    backend.set_name(info.name);
    backend.set_version(info.version);
    backend.mutable_targets()->Add(info.targets.begin(), info.targets.end());
    backend.set_unavailable(info.unavailable);
  }
  return response;
}

v1::Statistics CollectStatistics(const DaemonState& state) {
  v1::Statistics statistics;
  const QueueCounts counts = state.queue.counts();
  statistics.set_compilations(counts.compilations);
  statistics.set_failed_compilations(counts.failed_compilations);
  statistics.set_hits(counts.hits);
  statistics.set_misses(counts.misses);
  statistics.set_rejections(counts.rejections);
  statistics.set_queued(counts.queued);
  statistics.set_running(counts.running);
  statistics.set_upstream_fetches(counts.upstream_fetches);
  statistics.set_upstream_failures(counts.upstream_failures);
  const cache::Usage usage = state.cache.Measure();
  statistics.set_cache_entries(usage.entries);
  statistics.set_cache_bytes(usage.bytes);
  statistics.set_cache_capacity_bytes(state.cache.capacity());
  statistics.set_cache_faults(state.cache.faults());
  statistics.set_refusals(state.guard.refusals());
  return statistics;
}

v1::DiagnoseResponse Diagnose(const DaemonState& state) {
  v1::DiagnoseResponse response;
  ExamineCache(state.cache, {response, "cache"});
  ExamineAccess(state.guard, {response, "access"});
  if (state.upstreams != nullptr) ExamineUpstreams(*state.upstreams, {response, "upstream"});
  return response;
}

}  // namespace stencild::server
