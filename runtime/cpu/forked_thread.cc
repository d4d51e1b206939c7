#include "runtime/cpu/forked_thread.h"

#include <semaphore.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdint>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "base/os/file.h"

namespace stencild::runtime::cpu {
namespace {

const pid_t process_that_loaded_us = getpid();

// Asks Linux whether this process was forked and has not called exec() since. That also detects a
// fork that happened before this library was loaded.
bool ForkedWithoutExec() {
  if (getpid() != process_that_loaded_us) return true;
  // proc(5) has the layout: the flags are the seventh field after the name in parentheses.
  constexpr int kFlagsField = 7;
  constexpr uint32_t kForkedWithoutExec = 0x40;
  const std::string stat = ReadFile("/proc/self/stat").value_or("");
  const std::vector<std::string> fields = absl::StrSplit(stat.substr(stat.rfind(')') + 1), ' ');
  uint32_t flags = 0;
  return fields.size() > kFlagsField && absl::SimpleAtoi(fields[kFlagsField], &flags) &&
         (flags & kForkedWithoutExec) != 0;
}

// A thread that runs one function at a time for its owner. It lasts as long as the process.
class HelperThread {
 public:
  HelperThread() {
    sem_init(&started_, 0, 0);
    sem_init(&finished_, 0, 0);
    std::thread([this] {
      while (TEMP_FAILURE_RETRY(sem_wait(&started_)) == 0) {
        (*work_)();
        sem_post(&finished_);
      }
    }).detach();
  }

  void Run(absl::FunctionRef<void()> work) {
    work_ = &work;
    sem_post(&started_);
    TEMP_FAILURE_RETRY(sem_wait(&finished_));
  }

 private:
  const absl::FunctionRef<void()>* work_ = nullptr;
  sem_t started_{};
  sem_t finished_{};
};

}  // namespace

void RunWhereOpenMpWorks(absl::FunctionRef<void()> region) {
  thread_local pid_t process = 0;
  thread_local HelperThread* helper = nullptr;
  if (const pid_t now = getpid(); now != process) {
    process = now;
    // The thread that called fork() is the main thread of the child.
    helper = syscall(SYS_gettid) == now && ForkedWithoutExec() ? new HelperThread : nullptr;
  }
  helper != nullptr ? helper->Run(region) : region();
}

}  // namespace stencild::runtime::cpu
