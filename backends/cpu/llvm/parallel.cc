#include "backends/cpu/llvm/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <utility>

namespace stencild::backends::cpu {
namespace {

// The daemon runs several compilations at once, and all threads of one share its memory limit.
constexpr size_t kMostThreads = 8;

constexpr size_t kStackBytes = size_t{8} << 20;

size_t UsableCores() {
  cpu_set_t cores;
  // This fails only on a machine that has more cores than the set can hold.
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

void* Call(void* body) {
  (*static_cast<std::function<void()>*>(body))();
  return nullptr;
}

}  // namespace

Thread::Thread(std::function<void()> body) : body_(std::move(body)) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  started_ = pthread_create(&handle_, &attributes, Call, &body_) == 0;
  pthread_attr_destroy(&attributes);
}

Thread::~Thread() {
  if (started_) pthread_join(handle_, nullptr);
}

void RunInParallel(size_t count, absl::FunctionRef<void(size_t)> task) {
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < count; i = next++) task(i);
  };
  const size_t threads = std::min({count, UsableCores(), kMostThreads});
  std::deque<Thread> others;
  while (others.size() + 1 < threads) others.emplace_back(work);
  work();
}

}  // namespace stencild::backends::cpu
