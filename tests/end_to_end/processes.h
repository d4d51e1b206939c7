// Real daemons and clients, for tests to start and watch.

#ifndef STENCILD_TESTS_END_TO_END_PROCESSES_H_
#define STENCILD_TESTS_END_TO_END_PROCESSES_H_

#include <sys/types.h>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "stencild/client/connection.h"
#include "tests/scoped_variable.h"
#include "tests/temporary_folder.h"

namespace stencild {

struct Outcome {
  // The exit status, or minus the signal that ended it.
  int status = 0;
  std::string out;
  std::string error;
};

// A child process, which is killed if it has not been waited for.
class Process {
 public:
  explicit Process(std::vector<std::string> command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t id() const { return id_; }
  std::string ErrorSoFar() const;
  Outcome Wait();

 private:
  TemporaryFolder output_;
  pid_t id_ = 0;
};

// Whether it is gone or a zombie.
bool HasEnded(pid_t process);

// A daemon that listens by the time that it is constructed.
class Daemon : public Process {
 public:
  // Its cache is in `folder`, and so is its socket unless `listen` says otherwise.
  explicit Daemon(const TemporaryFolder& folder, std::vector<std::string> flags = {},
                  const std::string& listen = "");

  const std::string& address() const { return address_; }
  std::shared_ptr<Connection> Connect() const;

  // Suspends the worker that was started ahead, and returns it. It goes on after SIGCONT.
  pid_t FreezeWorker() const;

 private:
  std::string address_;
};

// Gives clients, here and in children, a daemon of their own in `folder`. Stops it at the end.
class OwnDaemonSettings {
 public:
  explicit OwnDaemonSettings(const TemporaryFolder& folder);
  ~OwnDaemonSettings();

 private:
  ScopedVariable address_;
  ScopedVariable program_;
  ScopedVariable sockets_;
  ScopedVariable cache_;
};

// A small program, of which each number gives another.
std::string NumberedProgram(int number);
absl::StatusOr<CompileReceipt> CompileNumbered(Connection& connection, int number,
                                               const std::string& backend = "reference");

}  // namespace stencild

#endif  // STENCILD_TESTS_END_TO_END_PROCESSES_H_
