#ifndef STENCILD_RUNTIME_PREPARED_CALL_H_
#define STENCILD_RUNTIME_PREPARED_CALL_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "stencild/base/stream.h"

namespace stencild::runtime {

// A call whose ranges, addresses and scalars have been worked out, so that it can be repeated at
// almost no cost. Its Executable and its arrays must outlive it, and its tables must not change.
// Only one thread at a time may use it.
class PreparedCall {
 public:
  virtual ~PreparedCall() = default;

  // Does what Executable::Run() does with the same arguments.
  virtual absl::Status Run(Stream stream) = 0;

  // If the call only launches kernels on a GPU, it can be part of a graph. This then returns how
  // much memory Enqueue() needs.
  virtual std::optional<int64_t> WorkspaceBytes() const { return std::nullopt; }

  // Like Run(), but keeps the temporaries in `workspace`. Requires: WorkspaceBytes() has a value.
  virtual absl::Status Enqueue(char* /*workspace*/, Stream stream) { return Run(stream); }
};

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_PREPARED_CALL_H_
