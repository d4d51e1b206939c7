#ifndef STENCILD_CLIENT_INTERRUPT_CHECK_H_
#define STENCILD_CLIENT_INTERRUPT_CHECK_H_

#include <atomic>

namespace stencild {

// If set, a thread that waits for a compilation calls this every so often. Once it returns true,
// the compilation is cancelled. The Python package sets it, so that Ctrl-C works.
inline std::atomic<bool (*)()> interrupt_check = nullptr;

inline bool IsInterrupted() {
  const auto check = interrupt_check.load();
  return check != nullptr && check();
}

}  // namespace stencild

#endif  // STENCILD_CLIENT_INTERRUPT_CHECK_H_
