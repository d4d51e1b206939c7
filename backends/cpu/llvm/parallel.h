#ifndef STENCILD_BACKENDS_CPU_LLVM_PARALLEL_H_
#define STENCILD_BACKENDS_CPU_LLVM_PARALLEL_H_

#include <pthread.h>

#include <cstddef>
#include <functional>

#include "absl/functional/function_ref.h"

namespace stencild::backends::cpu {

// A thread that runs `body`, and is joined by its destructor. Its stack has a fixed size, because a
// stack counts against a worker's memory limit. That of a std::thread follows `ulimit -s`, which
// clusters often set to gigabytes.
class Thread {
 public:
  explicit Thread(std::function<void()> body);
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread();

  // Returns false if the system refused to create the thread. `body` then never runs.
  bool started() const { return started_; }

 private:
  std::function<void()> body_;
  pthread_t handle_{};
  bool started_ = false;
};

// Calls `task` with 0 to `count` - 1, starting them in that order, and waits for all. It uses this
// thread and a few more, if the process has the cores for them and may create them.
void RunInParallel(size_t count, absl::FunctionRef<void(size_t)> task);

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_LLVM_PARALLEL_H_
