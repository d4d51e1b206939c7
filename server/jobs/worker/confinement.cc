#include "server/jobs/worker/confinement.h"

#include <fcntl.h>
#include <link.h>
#include <seccomp.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <set>
#include <system_error>
#include <vector>

#include "absl/strings/str_split.h"
#include "base/os/environment.h"
#include "base/os/file.h"
#include "base/os/linux_abi.h"
#include "base/status.h"

namespace stencild::server {
namespace {

namespace fs = std::filesystem;
namespace landlock = linux_abi::landlock;

constexpr uint64_t kRead = landlock::kReadFile | landlock::kReadFolder;
constexpr uint64_t kReadAndWrite = kRead | landlock::kWriteFile | landlock::kTruncate;

std::vector<fs::path> Children(const fs::path& folder) {
  std::vector<fs::path> children;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
    children.push_back(entry->path());
  }
  return children;
}

bool IsWithin(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

std::set<fs::path> LibraryFolders() {
  std::set<fs::path> folders;
  // OCL_ICD_VENDORS says where OpenCL's drivers are listed.
  for (const char* variable : {"LD_LIBRARY_PATH", "OCL_ICD_VENDORS"}) {
    const std::string search_path = EnvironmentVariable(variable);
    for (const absl::string_view folder : absl::StrSplit(search_path, ':', absl::SkipEmpty())) {
      folders.emplace(folder.begin(), folder.end());
    }
  }
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* found) {
        static_cast<std::set<fs::path>*>(found)->insert(fs::path(library->dlpi_name).parent_path());
        return 0;
      },
      &folders);
  return folders;
}

class Ruleset {
 public:
  Ruleset(uint64_t known_rights, std::vector<fs::path> hidden)
      : attributes_{.handled_rights = known_rights},
        rules_(syscall(linux_abi::kLandlockCreateRuleset, &attributes_, sizeof(attributes_), 0)),
        hidden_(std::move(hidden)) {}

  // A path that cannot be opened needs no rule.
  absl::Status Allow(const fs::path& name, uint64_t rights) {
    std::error_code error;
    const fs::path path = fs::canonical(name, error);
    const auto hides = [&](const fs::path& hidden) { return IsWithin(path, hidden); };
    const auto lies_below = [&](const fs::path& hidden) { return IsWithin(hidden, path); };
    if (error || std::ranges::any_of(hidden_, hides)) return absl::OkStatus();
    if (std::ranges::any_of(hidden_, lies_below)) {
      // Landlock's rules can only allow. So to hide a path, allow the siblings of each folder on
      // the way to it.
      for (const fs::path& child : Children(path)) {
        if (!fs::is_symlink(child, error)) RETURN_IF_ERROR(Allow(child, rights));
      }
      return absl::OkStatus();
    }
    const FileDescriptor file(open(path.c_str(), O_PATH | O_CLOEXEC));
    if (!file.valid()) return absl::OkStatus();
    if (!fs::is_directory(path, error)) rights &= ~landlock::kReadFolder;
    const landlock::PathRule rule = {rights & attributes_.handled_rights, file.get()};
    if (syscall(linux_abi::kLandlockAddRule, rules_.get(), landlock::PathRule::kType, &rule, 0) !=
        0) {
      return absl::ErrnoToStatus(errno, "cannot allow a worker " + path.string());
    }
    return absl::OkStatus();
  }

  absl::Status Enforce() const {
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        syscall(linux_abi::kLandlockRestrictSelf, rules_.get(), 0) != 0) {
      return absl::ErrnoToStatus(errno, "cannot keep a worker from files");
    }
    return absl::OkStatus();
  }

 private:
  const landlock::RulesetAttributes attributes_;
  const FileDescriptor rules_;
  const std::vector<fs::path> hidden_;
};

}  // namespace

absl::Status ConfineFiles(const std::vector<std::string>& hidden, Gpus gpus) {
  const int64_t version =
      syscall(linux_abi::kLandlockCreateRuleset, nullptr, 0, landlock::kAskVersion);
  if (version < 1) {
    return absl::UnimplementedError(
        "this system has no Landlock, so job workers can reach all files that the daemon can");
  }
  std::vector<fs::path> resolved;
  for (const std::string& name : hidden) {
    std::error_code error;
    const fs::path path = fs::weakly_canonical(fs::absolute(name, error), error);
    if (error) return absl::InternalError("cannot find " + name + ": " + error.message());
    resolved.push_back(path.has_filename() ? path : path.parent_path());
  }
  Ruleset rules(landlock::kRightsOfVersion1 |
                    (version >= landlock::kVersionWithTruncate ? landlock::kTruncate : 0),
                resolved);

  std::set<fs::path> readable = LibraryFolders();
  readable.insert({"/usr", "/lib", "/lib64", "/etc", "/opt", "/proc", "/sys", "/dev/urandom"});
  for (const fs::path& path : readable) RETURN_IF_ERROR(rules.Allow(path, kRead));

  // The driver names its threads through /proc. A rule there lapses if Linux drops the folder from
  // its cache, which it cannot do while the folder is open.
  [[maybe_unused]] static const FileDescriptor own_folder(open("/proc/self", O_PATH | O_CLOEXEC));
  std::vector<fs::path> writable = {"/proc/self", "/dev/null", "/dev/zero", "/dev/dxg"};
  if (gpus == Gpus::kAll) writable.insert(writable.end(), {"/dev/dri", "/dev/kfd"});
  for (const fs::path& device : Children("/dev")) {
    if (device.filename().string().starts_with("nvidia")) writable.push_back(device);
  }
  for (const fs::path& path : writable) RETURN_IF_ERROR(rules.Allow(path, kReadAndWrite));
  return rules.Enforce();
}

absl::Status ConfineSystemCalls() {
  if (prctl(PR_GET_SECCOMP) < 0) {
    return absl::UnimplementedError(
        "this system has no seccomp, so job workers can use the network");
  }
  // The system calls that the CUDA driver needs are not documented, so the filter lists those that
  // are refused.
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                                 seccomp_release);
  int result = filter == nullptr ? -ENOMEM : 0;
  const auto refuse = [&](std::initializer_list<const char*> calls, int error,
                          std::initializer_list<scmp_arg_cmp> when = {}) {
    for (const char* name : calls) {
      const int call = seccomp_syscall_resolve_name(name);
      if (result != 0 || call == __NR_SCMP_ERROR) continue;
      result = seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(error), call, when.size(),
                                      when.begin());
    }
  };
  // The driver binds a Unix socket. It also tries the socket of NVIDIA's multi-process server, and
  // works without it if that seems not to exist.
  refuse({"socket", "socketpair"}, EACCES, {{.arg = 0, .op = SCMP_CMP_NE, .datum_a = AF_UNIX}});
  refuse({"connect"}, ENOENT);
  // With io_uring, a process could make these calls without passing the filter.
  refuse({"io_uring_setup", "execve", "execveat"}, EPERM);
  refuse({"ptrace", "process_vm_readv", "process_vm_writev", "pidfd_open", "pidfd_getfd",
          "pidfd_send_signal", "tkill"},
         EPERM);
  refuse({"kill", "tgkill", "rt_sigqueueinfo", "rt_tgsigqueueinfo"}, EPERM,
         {{.arg = 0, .op = SCMP_CMP_NE, .datum_a = static_cast<scmp_datum_t>(getpid())}});
  // Landlock does not restrict these calls, at least in its first version.
  refuse({"truncate", "chmod", "fchmodat", "fchmodat2", "chown", "lchown", "fchownat",
          "open_by_handle_at"},
         EPERM);
  if (result == 0) result = seccomp_load(filter.get());
  return result == 0 ? absl::OkStatus()
                     : absl::ErrnoToStatus(-result, "cannot filter a worker's calls");
}

}  // namespace stencild::server
