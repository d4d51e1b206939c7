#include "client/cli/interruption.h"

#include <atomic>
#include <csignal>

namespace stencild::cli {
namespace {

std::atomic<int> noted_signal = 0;

}  // namespace

void DeferInterruptions() {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction action = {};
    sigaction(signal, nullptr, &action);
    // A signal that is being ignored, as SIGHUP is under nohup, stays ignored.
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_handler = [](int received) { noted_signal = received; };
    action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
    sigaction(signal, &action, nullptr);
  }
}

bool IsInterrupted() { return noted_signal != 0; }

void ReraiseInterruption() {
  if (IsInterrupted()) std::raise(noted_signal);
}

}  // namespace stencild::cli
