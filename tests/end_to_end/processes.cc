#include "tests/end_to_end/processes.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <stdexcept>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/os/file.h"
#include "stencild/client/stencil.h"
#include "stencild/ir/parser.h"
#include "tests/eventually.h"
#include "tests/status_matchers.h"

namespace stencild {
namespace {

bool StatusContains(const std::string& process, const std::string& text) {
  return absl::StrContains(ReadFile("/proc/" + process + "/status").value_or(""), text);
}

std::vector<std::string> DaemonCommand(const TemporaryFolder& folder,
                                       std::vector<std::string> flags, const std::string& listen) {
  flags.insert(flags.begin(), {STENCILD_PROGRAM, "--cache-dir", folder / "cache", "--listen",
                               listen.empty() ? "unix:" + (folder / "socket") : listen});
  return flags;
}

}  // namespace

Process::Process(std::vector<std::string> command) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, output_.Write("out", "").c_str(),
                                   O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&files, STDERR_FILENO, output_.Write("error", "").c_str(),
                                   O_WRONLY, 0);
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);
  const int error = posix_spawn(&id_, words[0], &files, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) throw std::runtime_error("cannot run " + command[0]);
}

Process::~Process() {
  if (id_ == 0) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

std::string Process::ErrorSoFar() const { return Unwrap(ReadFile(output_ / "error")); }

Outcome Process::Wait() {
  int status = 0;
  if (!Eventually([&] { return waitpid(id_, &status, WNOHANG) == id_; })) {
    throw std::runtime_error("a process does not end: " + ErrorSoFar());
  }
  id_ = 0;
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
          Unwrap(ReadFile(output_ / "out")), ErrorSoFar()};
}

bool HasEnded(pid_t process) {
  return kill(process, 0) != 0 || StatusContains(std::to_string(process), "State:\tZ");
}

Daemon::Daemon(const TemporaryFolder& folder, std::vector<std::string> flags,
               const std::string& listen)
    : Process(DaemonCommand(folder, std::move(flags), listen)) {
  const std::string announcement = "listening on ";
  Eventually([&] { return absl::StrContains(ErrorSoFar(), announcement) || HasEnded(id()); });
  const std::string log = ErrorSoFar();
  const size_t found = log.find(announcement);
  if (found == std::string::npos) throw std::runtime_error("the daemon did not start: " + log);
  const size_t start = found + announcement.size();
  address_ = log.substr(start, log.find('\n', start) - start);
}

std::shared_ptr<Connection> Daemon::Connect() const { return Unwrap(Connection::Open(address_)); }

pid_t Daemon::FreezeWorker() const {
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    if (!absl::ascii_isdigit(name[0]) ||
        !StatusContains(name, absl::StrCat("PPid:\t", id(), "\n"))) {
      continue;
    }
    // It takes this name once it is bound to the daemon's life.
    EXPECT_TRUE(Eventually([&] { return StatusContains(name, "stencild-worker"); }));
    kill(std::stoi(name), SIGSTOP);
    EXPECT_TRUE(Eventually([&] { return StatusContains(name, "State:\tT"); }));
    return std::stoi(name);
  }
  throw std::runtime_error("the daemon has no worker");
}

OwnDaemonSettings::OwnDaemonSettings(const TemporaryFolder& folder)
    : address_("STENCILD_ADDRESS", std::nullopt),
      program_("STENCILD_DAEMON", STENCILD_PROGRAM),
      sockets_("STENCILD_SOCKET_DIR", folder / "sockets"),
      cache_("STENCILD_CACHE_DIR", folder / "cache") {}

OwnDaemonSettings::~OwnDaemonSettings() { EXPECT_OK(Connection::StopDaemon()); }

std::string NumberedProgram(int number) {
  return absl::StrCat("vertical K; stencil numbered(x: f64[K], y: f64[K]) { y = x + ", number,
                      ".5; }");
}

absl::StatusOr<CompileReceipt> CompileNumbered(Connection& connection, int number,
                                               const std::string& backend) {
  return CompileOnly(connection, Unwrap(ir::Parse(NumberedProgram(number))), {.backend = backend});
}

}  // namespace stencild
