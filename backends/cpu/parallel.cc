#include "backends/cpu/parallel.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <vector>

namespace stencild::backends::cpu {
namespace {

// The daemon runs several compilations at once, and all threads of one share its memory limit.
constexpr size_t kMostThreads = 8;

// A stack counts against that limit too. std::thread would take its size from `ulimit -s`, which
// clusters often set to gigabytes.
constexpr size_t kStackBytes = size_t{8} << 20;

size_t UsableCores() {
  cpu_set_t cores;
  // This fails only on a machine that has more cores than the set can hold.
  return sched_getaffinity(0, sizeof(cores), &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
}

struct Tasks {
  size_t count;
  absl::FunctionRef<void(size_t)> run;
  std::atomic<size_t> next = 0;
};

void* Work(void* shared) {
  Tasks& tasks = *static_cast<Tasks*>(shared);
  for (size_t i = tasks.next++; i < tasks.count; i = tasks.next++) tasks.run(i);
  return nullptr;
}

}  // namespace

void RunInParallel(size_t count, absl::FunctionRef<void(size_t)> task) {
  Tasks tasks{count, task};
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  const size_t wanted = std::min({count, UsableCores(), kMostThreads});
  std::vector<pthread_t> others;
  pthread_t thread{};
  while (others.size() + 1 < wanted && pthread_create(&thread, &attributes, Work, &tasks) == 0) {
    others.push_back(thread);
  }
  pthread_attr_destroy(&attributes);
  Work(&tasks);
  for (const pthread_t other : others) pthread_join(other, nullptr);
}

}  // namespace stencild::backends::cpu
