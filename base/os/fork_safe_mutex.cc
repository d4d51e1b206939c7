#include "base/os/fork_safe_mutex.h"

#include <pthread.h>

#include <set>

namespace stencild {
namespace {

struct Registry {
  std::mutex mutex;
  std::set<std::mutex*> members;
};

void LockAll();
void UnlockAll();

Registry& TheRegistry() {
  static Registry& registry = *new Registry;
  [[maybe_unused]] static const int registered = pthread_atfork(LockAll, UnlockAll, UnlockAll);
  return registry;
}

void LockAll() {
  TheRegistry().mutex.lock();
  for (std::mutex* member : TheRegistry().members) member->lock();
}

void UnlockAll() {
  for (std::mutex* member : TheRegistry().members) member->unlock();
  TheRegistry().mutex.unlock();
}

}  // namespace

ForkSafeMutex::ForkSafeMutex() {
  const std::lock_guard lock(TheRegistry().mutex);
  TheRegistry().members.insert(&mutex_);
}

ForkSafeMutex::~ForkSafeMutex() {
  const std::lock_guard lock(TheRegistry().mutex);
  TheRegistry().members.erase(&mutex_);
}

}  // namespace stencild
