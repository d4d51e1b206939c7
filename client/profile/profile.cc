#include "client/profile/profile.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <fstream>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "base/os/environment.h"
#include "base/os/fork_safe_mutex.h"
#include "base/status.h"
#include "base/text.h"
#include "client/explain/kernel_summary.h"
#include "client/explain/wording.h"
#include "client/profile/bandwidth.h"
#include "client/profile/nvtx.h"
#include "client/profile/report.h"
#include "runtime/kernel_log.h"

namespace stencild::profile {
namespace {

struct Registry {
  ForkSafeMutex mutex;
  // The mutex also guards the profiles themselves.
  std::vector<Profile*> profiles;
  std::atomic<bool> is_empty = true;
};

Registry& TheRegistry() {
  static auto& registry = *new Registry;
  return registry;
}

int RowOf(const Binary& binary, double bandwidth, Profile& profile) {
  const auto [found, is_new] = profile.rows.try_emplace({binary.program.name, binary.digest},
                                                        static_cast<int>(profile.programs.size()));
  if (!is_new) return found->second;
  ProgramRow row = {.name = binary.program.name, .bandwidth = bandwidth};
  for (const auto& kernel : explain::SummarizeKernels(binary.program, binary.plan)) {
    row.kernels.push_back({.lines = absl::StrJoin(explain::SourceLines(kernel.fused), ", ")});
  }
  profile.programs.push_back(std::move(row));
  return found->second;
}

void Add(const Event& event, Profile& profile) {
  ProgramRow& row = profile.programs[event.program];
  Totals& totals = event.kernel == kNone ? row.totals : row.kernels[event.kernel].totals;
  ++totals.calls;
  totals.time += event.time;
  totals.bytes += event.bytes;
  if (profile.events.size() < Profile::kMostEvents) profile.events.push_back(event);
}

// The profile that $STENCILD_PROFILE asks for.
struct WholeProcess {
  std::string path = EnvironmentVariable("STENCILD_PROFILE");
  pid_t process = getpid();
  Collector collector;
};

const WholeProcess* whole_process = nullptr;

void ReportAtExit() {
  // A forked child has its parent's figures.
  if (getpid() != whole_process->process) return;
  const Profile profile = whole_process->collector.Read();
  std::fputs(ToTable(profile).c_str(), stderr);
  const std::string path =
      absl::StrReplaceAll(whole_process->path, {{"%p", absl::StrCat(getpid())}});
  std::ofstream file(path);
  file << ToTrace(profile);
  file.close();
  if (!file) std::perror(("stencild: cannot write " + Printable(path)).c_str());
}

}  // namespace

Collector::Collector() {
  Registry& registry = TheRegistry();
  const ForkSafeLock lock(registry.mutex);
  registry.profiles.push_back(&profile_);
  registry.is_empty = false;
}

Collector::~Collector() {
  Registry& registry = TheRegistry();
  const ForkSafeLock lock(registry.mutex);
  std::erase(registry.profiles, &profile_);
  registry.is_empty = registry.profiles.empty();
}

Profile Collector::Read() const {
  const ForkSafeLock lock(TheRegistry().mutex);
  return profile_;
}

bool IsCollecting() {
  static const bool is_asked_for = [] {
    if (EnvironmentVariable("STENCILD_PROFILE").empty()) return false;
    whole_process = new WholeProcess;
    std::atexit(ReportAtExit);
    return true;
  }();
  return is_asked_for || !TheRegistry().is_empty;
}

absl::Status Observe(const Binary& binary, absl::FunctionRef<absl::Status()> run) {
  const NvtxRange range(binary.program.name);
  if (!IsCollecting()) return run();

  runtime::KernelLog log;
  Event call = {.thread = syscall(SYS_gettid), .start = Clock::now()};
  RETURN_IF_ERROR(run());
  call.time = Clock::now() - call.start;
  for (const runtime::KernelLog::Run& kernel : log.runs) call.bytes += kernel.bytes;
  const double bandwidth = CopyBandwidth(log.device);

  const ForkSafeLock lock(TheRegistry().mutex);
  for (Profile* profile : TheRegistry().profiles) {
    call.program = RowOf(binary, bandwidth, *profile);
    Add(call, *profile);
    for (const auto& [kernel, start, time, bytes] : log.runs) {
      Add({call.program, kernel, call.thread, start, time, bytes}, *profile);
    }
  }
  return absl::OkStatus();
}

}  // namespace stencild::profile
