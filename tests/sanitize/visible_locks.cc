// Abseil's locks, in a form that ThreadSanitizer can see.
//
// Debian's Abseil is not instrumented, so each access that one of its mutexes guards would look
// like a race. These definitions take the place of the library's in a test program. They poll an
// atomic word, which is slow but has the same meaning.

#include <atomic>

#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace absl {
ABSL_NAMESPACE_BEGIN
namespace {

void Pause() { SleepFor(Microseconds(200)); }

}  // namespace

bool Mutex::TryLock() { return mu_.exchange(1, std::memory_order_acquire) == 0; }

void Mutex::Lock() ABSL_NO_THREAD_SAFETY_ANALYSIS {
  while (!TryLock()) Pause();
}

void Mutex::Unlock() ABSL_NO_THREAD_SAFETY_ANALYSIS { mu_.store(0, std::memory_order_release); }

void Mutex::ReaderLock() ABSL_NO_THREAD_SAFETY_ANALYSIS { Lock(); }

void Mutex::ReaderUnlock() ABSL_NO_THREAD_SAFETY_ANALYSIS { Unlock(); }

bool Mutex::AwaitWithDeadline(const Condition& cond, Time deadline) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  while (!cond.Eval() && Now() < deadline) {
    Unlock();
    Pause();
    Lock();
  }
  return cond.Eval();
}

bool Mutex::AwaitWithTimeout(const Condition& cond, Duration timeout) {
  return AwaitWithDeadline(cond, Now() + timeout);
}

void Mutex::Await(const Condition& cond) { AwaitWithDeadline(cond, InfiniteFuture()); }

void Mutex::LockWhen(const Condition& cond) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  Lock();
  Await(cond);
}

// A wait may end without a signal, so the library's Signal() needs no counterpart.
void CondVar::Wait(Mutex* mu) ABSL_NO_THREAD_SAFETY_ANALYSIS {
  mu->Unlock();
  Pause();
  mu->Lock();
}

void Notification::Notify() { notified_yet_.store(true, std::memory_order_release); }

bool Notification::WaitForNotificationWithTimeout(Duration timeout) const {
  const Time deadline = Now() + timeout;
  while (!HasBeenNotified() && Now() < deadline) Pause();
  return HasBeenNotified();
}

void Notification::WaitForNotification() const {
  WaitForNotificationWithTimeout(InfiniteDuration());
}

ABSL_NAMESPACE_END
}  // namespace absl
