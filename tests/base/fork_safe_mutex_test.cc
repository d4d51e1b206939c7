#include "base/os/fork_safe_mutex.h"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "absl/time/clock.h"
#include "gtest/gtest.h"

namespace stencild {
namespace {

TEST(ForkSafeMutex, IsFreeInTheChildAlthoughAnotherThreadHeldIt) {
  ForkSafeMutex mutex;
  std::atomic<bool> is_held = false;
  const std::jthread holder([&] {
    const ForkSafeLock lock(mutex);
    is_held = true;
    absl::SleepFor(absl::Milliseconds(100));
  });
  while (!is_held) std::this_thread::yield();

  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const ForkSafeLock lock(mutex);
    execl("/bin/true", "true", nullptr);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace stencild
