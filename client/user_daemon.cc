#include "client/user_daemon.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <optional>
#include <string_view>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/os/environment.h"
#include "base/os/file.h"
#include "base/sha256.h"
#include "base/status.h"
#include "client/locations.h"

namespace stencild {
namespace {

constexpr absl::Duration kStartPatience = absl::Seconds(30);
// Whoever holds the lock may have to wait for one daemon to drain and another to start.
constexpr absl::Duration kLockTimeout = absl::Minutes(2);
constexpr absl::Duration kTimeToCloseCache = absl::Seconds(2);
constexpr absl::Duration kPollInterval = absl::Milliseconds(1);

// Returns this process's environment, without the variables that bind OpenMP's threads to cores.
std::vector<char*> UnboundEnvironment() {
  std::vector<char*> variables;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view name(*each, std::strcspn(*each, "="));
    if (name == "OMP_PLACES" || name == "OMP_PROC_BIND" || name == "GOMP_CPU_AFFINITY") continue;
    variables.push_back(*each);
  }
  variables.push_back(nullptr);
  return variables;
}

// Runs `action` on a thread that may use every core. Linux narrows that to the cores of the
// process's cpuset, which is how Slurm and containers confine a job.
void RunUnbound(absl::FunctionRef<void()> action) {
  const std::jthread thread([action] {
    // One cpu_set_t holds only 1,024 cores.
    std::array<cpu_set_t, 8> all{};
    std::memset(all.data(), 0xFF, sizeof(all));
    sched_setaffinity(0, sizeof(all), all.data());
    action();
  });
}

// Starts a process that inherits only the caller's environment. An inherited pipe would keep the
// caller's own parent waiting, a shared session would send it the caller's Ctrl-C, and an MPI
// rank's binding would leave it one core.
absl::StatusOr<pid_t> SpawnAlone(std::vector<std::string> command, const std::string& log_path) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log_path.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  for (const int each : OpenDescriptors()) posix_spawn_file_actions_addclose(&files, each);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  pid_t child = 0;
  int error = 0;
  RunUnbound([&] {
    error = posix_spawn(&child, words[0], &files, &attributes, words.data(),
                        UnboundEnvironment().data());
  });
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return absl::ErrnoToStatus(error, "cannot run " + command[0]);
  return child;
}

// Waits for `child`. Its exit status is not used, because it is unavailable if the caller ignores
// or handles SIGCHLD.
void AwaitExit(pid_t child) {
  const absl::Time deadline = absl::Now() + kStartPatience;
  while (waitpid(child, nullptr, WNOHANG) == 0) {
    if (absl::Now() > deadline) kill(-child, SIGKILL);
    absl::SleepFor(kPollInterval);
  }
}

// A daemon closes its socket before its cache, so one that has just stopped may still lock it.
void AwaitUnlockedCache(const std::string& folder) {
  const FileDescriptor cache(open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  const absl::Time deadline = absl::Now() + kTimeToCloseCache;
  while (flock(cache.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
         absl::Now() < deadline) {
    absl::SleepFor(kPollInterval);
  }
  flock(cache.get(), LOCK_UN);
}

}  // namespace

absl::StatusOr<UserDaemon> UserDaemon::Locate() {
  UserDaemon daemon;
  ASSIGN_OR_RETURN(daemon.cache_folder_, UserCacheFolder());
  ASSIGN_OR_RETURN(const std::filesystem::path sockets, UserSocketFolder());
  const std::string stem = sockets / Sha256(daemon.cache_folder_).substr(0, 16);
  ASSIGN_OR_RETURN(daemon.address_, Address::Parse(absl::StrCat("unix:", stem, ".sock")));
  daemon.log_path_ = stem + ".log";

  const std::optional<std::filesystem::path> folder = SocketFolderInCache(daemon.cache_folder_);
  if (!folder) return daemon;
  // This fails if the path is too long for a socket.
  absl::StatusOr<Address> in_cache = Address::Parse("unix:" + (*folder / "socket").string());
  if (!in_cache.ok()) return daemon;
  // A daemon of release 0.1.0 listens only in the socket folder, and must be found to be replaced.
  if (!Listener(*in_cache) && Listener(daemon.address_)) return daemon;
  daemon.second_address_ = std::exchange(daemon.address_, *std::move(in_cache));
  daemon.log_path_ = *folder / "log";
  return daemon;
}

absl::Status UserDaemon::Exclusively(absl::FunctionRef<absl::Status()> action) const {
  // The user may have removed the cache, and this folder with it, since Locate().
  SocketFolderInCache(cache_folder_);
  const FileDescriptor log(
      open(log_path_.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!log.valid()) return absl::ErrnoToStatus(errno, "cannot create " + log_path_);
  const absl::Time deadline = absl::Now() + kLockTimeout;
  while (flock(log.get(), LOCK_EX | LOCK_NB) != 0) {
    if (errno != EWOULDBLOCK) return absl::ErrnoToStatus(errno, "cannot lock " + log_path_);
    if (absl::Now() > deadline) {
      return absl::UnavailableError("another process is stuck starting the daemon, and locks " +
                                    log_path_);
    }
    absl::SleepFor(kPollInterval);
  }
  absl::Status status = action();
  // Closing the file would not release the lock if another thread has forked in the meantime.
  flock(log.get(), LOCK_UN);
  return status;
}

absl::Status UserDaemon::Start() const {
  ASSIGN_OR_RETURN(const std::string program, DaemonProgram());
  std::vector<std::string> command = {program,       "--listen",    address_.ToString(),
                                      "--cache-dir", cache_folder_, "--private",
                                      "--detach"};
  if (EnvironmentVariable("STENCILD_IDLE_EXIT").empty()) command.emplace_back("--idle-exit=600");
  if (second_address_) command.insert(command.end(), {"--listen", second_address_->ToString()});
  AwaitUnlockedCache(cache_folder_);
  ASSIGN_OR_RETURN(const pid_t child, SpawnAlone(std::move(command), log_path_));
  AwaitExit(child);
  if (Listener(address_).has_value()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const std::string log, ReadFile(log_path_));
  return absl::UnavailableError(absl::StrCat(
      program,
      " did not start: ", log.empty() ? "it said nothing" : absl::StripAsciiWhitespace(log)));
}

bool UserDaemon::RunsDeletedProgram() const {
  const std::string link = absl::StrCat("/proc/", Listener(address_).value_or(0), "/exe");
  std::error_code ignored;
  return std::filesystem::read_symlink(link, ignored).string().ends_with(" (deleted)");
}

}  // namespace stencild
