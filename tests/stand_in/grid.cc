// The checked longjmp refuses to go from one stack to another.
#undef _FORTIFY_SOURCE

#include "tests/stand_in/grid.h"

#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <deque>
#include <random>
#include <utility>
#include <vector>

#include "tests/stand_in/memory.h"
#include "tests/stand_in/traffic.h"

// These are null unless the program runs under AddressSanitizer.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::weak]] void __sanitizer_start_switch_fiber(void**, const void*, size_t);
extern "C" [[gnu::weak]] void __sanitizer_finish_switch_fiber(void*, const void**, size_t*);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace stencild::stand_in {
namespace {

struct Stack {
  const void* bottom = nullptr;
  size_t bytes = 0;
};

// Tells AddressSanitizer that this thread now runs on `stack`, and returns the stack that it left.
Stack NoteArrival(Stack stack) {
  Stack left;
  if (__sanitizer_start_switch_fiber == nullptr) return left;
  void* frames = nullptr;
  __sanitizer_start_switch_fiber(&frames, stack.bottom, stack.bytes);
  __sanitizer_finish_switch_fiber(frames, &left.bottom, &left.bytes);
  return left;
}

// A thread that may have to wait at a barrier. It starts by setcontext(), and from then on switches
// by _longjmp(), which makes no system call.
struct Fiber {
  jmp_buf resume;
  Stack stack;
  bool started = false;
  // The line of the barrier that it has reached, or zero once it has returned.
  int line = 0;
};

// The launch that is running.
const Kernel* kernel = nullptr;
const void* parameters = nullptr;
Fiber* current = nullptr;
jmp_buf scheduler;
Stack scheduler_stack;
sigjmp_buf abandon;
Fault fault;
thread_local bool in_kernel = false;

auto& fibers = *new std::deque<Fiber>;
auto& stacks = *new std::vector<void*>;

[[noreturn]] void Abandon(CUresult result, const char* cause) {
  fault = {result, cause};
  siglongjmp(abandon, 1);
}

[[noreturn]] void Diverged() {
  Abandon(CUDA_ERROR_LAUNCH_FAILED, "the threads of a group do not all reach the same barrier");
}

void Pause(int line) {
  if (current == nullptr) Diverged();
  current->line = line;
  if (_setjmp(current->resume) == 0) _longjmp(scheduler, 1);
  scheduler_stack = NoteArrival(current->stack);
}

void FiberMain() {
  scheduler_stack = NoteArrival(current->stack);
  while (true) {
    kernel->run(parameters);
    Pause(0);
  }
}

// Runs `thread` on a fiber up to its next barrier or its end, and returns Fiber::line.
int Resume(size_t fiber, Index thread) {
  constexpr size_t kStackBytes = 8 << 20;
  while (stacks.size() <= fiber) {
    stacks.push_back(mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  }
  if (fibers.size() <= fiber) fibers.resize(fiber + 1);
  kernel->registers->thread = thread;
  current = &fibers[fiber];
  current->stack = {stacks[fiber], kStackBytes};
  if (_setjmp(scheduler) != 0) {
    NoteArrival(scheduler_stack);
    return std::exchange(current, nullptr)->line;
  }
  if (std::exchange(current->started, true)) _longjmp(current->resume, 1);
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = stacks[fiber], .ss_flags = 0, .ss_size = kStackBytes};
  makecontext(&context, FiberMain, 0);
  setcontext(&context);
  std::abort();
}

void RunGroup(const std::vector<Index>& threads) {
  std::fill(kernel->shared_start, kernel->shared_stop, kGarbage);
  // If the first thread meets no barrier, the others must not, and need no fibers.
  int line = Resume(0, threads[0]);
  if (line == 0) {
    for (size_t i = 1; i < threads.size(); ++i) {
      kernel->registers->thread = threads[i];
      kernel->run(parameters);
    }
    return;
  }
  while (true) {
    for (size_t i = 1; i < threads.size(); ++i) {
      if (Resume(i, threads[i]) != line) Diverged();
    }
    if (line == 0) return;
    line = Resume(0, threads[0]);
  }
}

void RunGroups(Index groups, const std::vector<Index>& threads) {
  // A prime above any extent, so that its multiples reach each group once.
  constexpr uint64_t kStep = 2654435761;
  for (unsigned z = 0; z < groups.z; ++z) {
    for (unsigned y = 0; y < groups.y; ++y) {
      for (uint64_t i = groups.x; i-- > 0;) {
        kernel->registers->group = {static_cast<unsigned>(i * kStep % groups.x), y, z};
        RunGroup(threads);
      }
    }
  }
}

std::vector<Index> Shuffled(Index extents) {
  std::vector<Index> threads;
  for (unsigned i = 0; i < extents.x * extents.y * extents.z; ++i) {
    threads.push_back({i % extents.x, i / extents.x % extents.y, i / extents.x / extents.y});
  }
  // Each launch has another order, and each run of a test the same ones.
  static std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed)
  std::ranges::shuffle(threads, random);
  return threads;
}

// SIGILL and SIGTRAP are from the compiler's test of alignment.
constexpr std::array kSignals = {SIGSEGV, SIGBUS, SIGILL, SIGTRAP, SIGFPE};
std::array<struct sigaction, kSignals.size()> earlier_handlers;

void RestoreHandlers() {
  for (int i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &earlier_handlers[i], nullptr);
}

void OnSignal(int signal) {
  // Another thread's own crash will happen again.
  if (!in_kernel) return RestoreHandlers();
  if (signal == SIGFPE) Abandon(CUDA_ERROR_LAUNCH_FAILED, "an integer division is undefined");
  if (signal == SIGILL || signal == SIGTRAP) {
    Abandon(CUDA_ERROR_MISALIGNED_ADDRESS, "an access is misaligned");
  }
  Abandon(CUDA_ERROR_ILLEGAL_ADDRESS, "an access is outside the device's memory");
}

}  // namespace

Fault RunGrid(const Kernel& launched, Index groups, Index threads, const void* bytes) {
  kernel = &launched;
  parameters = bytes;
  *kernel->registers = {
      .threads = threads, .groups = groups, .barrier = Pause, .access = NoteAccess};
  const std::vector<Index> order = Shuffled(threads);

  struct sigaction handler = {};
  handler.sa_handler = OnSignal;
  for (int i = 0; i < kSignals.size(); ++i) sigaction(kSignals[i], &handler, &earlier_handlers[i]);
  fault = {};
  in_kernel = true;
  if (sigsetjmp(abandon, /*savemask=*/1) == 0) {
    RunGroups(groups, order);
  } else {
    if (current != nullptr) NoteArrival(scheduler_stack);
    fibers.clear();
    current = nullptr;
  }
  in_kernel = false;
  RestoreHandlers();
  FinishCounting();
  return fault;
}

}  // namespace stencild::stand_in
