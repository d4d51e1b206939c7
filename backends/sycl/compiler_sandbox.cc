#include "backends/sycl/compiler_sandbox.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "base/os/environment.h"
#include "base/status.h"

namespace stencild::backends::sycl {
namespace {

constexpr size_t kMostQuotedBytes = 2000;
// The shell's exit status for a command that does not exist.
constexpr int kCommandNotFound = 127;

absl::Status Failure(absl::string_view action, int error = errno) {
  return absl::FailedPreconditionError(absl::StrCat(action, ": ", std::strerror(error)));
}

// This runs after fork() in a process with threads, and so may make only plain system calls.
[[noreturn]] void RunWatchdog(int watchdog_pipe, const std::vector<int>& inherited,
                              pid_t parent_process_group, const char* folder) {
  dup2(watchdog_pipe, STDIN_FILENO);
  for (const int descriptor : inherited) close(descriptor);
  char byte = 0;
  TEMP_FAILURE_RETRY(read(STDIN_FILENO, &byte, 1));
  // The watchdog leaves its own process group, so that it survives killing it. If the parent's
  // process group no longer exists, this fails, and the watchdog is killed with the rest.
  setpgid(0, parent_process_group);
  kill(-getpid(), SIGKILL);
  execl("/bin/rm", "rm", "-rf", "--", folder, nullptr);
  _exit(EXIT_FAILURE);
}

std::vector<char*> Pointers(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

absl::StatusOr<std::unique_ptr<CompilerSandbox>> CompilerSandbox::Open() {
  std::error_code error;
  std::string folder = std::filesystem::absolute(EnvironmentVariable("TMPDIR", "/tmp"), error) /
                       "stencild-sycl-XXXXXX";
  if (error) return Failure("cannot find the temporary folder", error.value());
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return Failure("cannot create a pipe");
  const FileDescriptor theirs(ends[0]);
  std::unique_ptr<CompilerSandbox> sandbox(new CompilerSandbox);
  sandbox->watchdog_pipe_ = FileDescriptor(ends[1]);
  if (mkdtemp(folder.data()) == nullptr) return Failure("cannot create " + folder);
  sandbox->folder_ = folder;

  const pid_t parent_process_group = getpgrp();
  const std::vector<int> inherited = OpenDescriptors();
  const pid_t watchdog = fork();
  if (watchdog == 0) RunWatchdog(theirs.get(), inherited, parent_process_group, folder.c_str());
  if (watchdog < 0) return Failure("cannot start a process");
  setpgid(watchdog, watchdog);
  sandbox->watchdog_ = watchdog;
  return sandbox;
}

CompilerSandbox::~CompilerSandbox() {
  if (watchdog_ != 0) {
    kill(-watchdog_, SIGKILL);
    // This waits for the whole process group, which still has a command in it if that ran out of
    // time.
    while (TEMP_FAILURE_RETRY(waitpid(-watchdog_, nullptr, 0)) > 0) continue;
  }
  std::error_code ignored;
  if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

absl::StatusOr<std::string> CompilerSandbox::Run(std::vector<std::string> command,
                                                 absl::Duration limit) const {
  const std::string output = folder_ + "/output";
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, S_IRUSR | S_IWUSR);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  for (const int each : OpenDescriptors()) posix_spawn_file_actions_addclose(&files, each);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setpgroup(&attributes, watchdog_);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  // A shell enters the folder, since posix_spawn() cannot before glibc 2.29.
  std::vector<std::string> words = {
      "sh", "-c", R"(cd "$1" && export TMPDIR="$1" && shift && exec "$@")", "sh", folder_};
  words.insert(words.end(), command.begin(), command.end());
  pid_t child = 0;
  const int error =
      posix_spawn(&child, "/bin/sh", &files, &attributes, Pointers(words).data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) return Failure("cannot run " + command[0], error);

  const absl::Time deadline = absl::Now() + limit;
  int status = 0;
  for (pid_t ended = 0; ended != child; ended = waitpid(child, &status, WNOHANG)) {
    if (ended < 0) return Failure("cannot wait for " + command[0]);
    if (absl::Now() > deadline) {
      return absl::FailedPreconditionError(
          absl::StrCat(command[0], " has not ended within ", absl::FormatDuration(limit)));
    }
    absl::SleepFor(absl::Milliseconds(5));
  }
  ASSIGN_OR_RETURN(std::string printed, ReadFile(output));
  if (status == 0) return printed;
  if (WIFEXITED(status) && WEXITSTATUS(status) == kCommandNotFound &&
      absl::StartsWith(printed, "sh: ")) {
    return Failure("cannot run " + command[0], ENOENT);
  }
  // A compiler that runs out of memory may just crash.
  const bool may_lack_memory = WIFSIGNALED(status) || absl::StrContains(printed, "signal") ||
                               absl::StrContains(printed, "memory");
  return absl::FailedPreconditionError(
      absl::StrCat(command[0], " has failed (",
                   WIFSIGNALED(status) ? strsignal(WTERMSIG(status))
                                       : absl::StrCat("exit status ", WEXITSTATUS(status)),
                   may_lack_memory ? "; is --memory-limit too low?): " : "): ",
                   absl::StripAsciiWhitespace(printed.substr(0, kMostQuotedBytes))));
}

}  // namespace stencild::backends::sycl
