#ifndef STENCILD_CLIENT_REPLAY_REPEATABLE_CALL_H_
#define STENCILD_CLIENT_REPLAY_REPEATABLE_CALL_H_

#include <memory>
#include <optional>
#include <vector>

#include "client/stencil_state.h"
#include "runtime/prepared_call.h"

namespace stencild {

// A call of a Stencil with fixed arguments, which are checked only once. The stencil and the arrays
// must outlive it.
class RepeatableCall {
 public:
  // Fails as Stencil::Run() would for arguments that do not fit, and runs nothing.
  static absl::StatusOr<RepeatableCall> Prepare(Stencil& stencil,
                                                absl::Span<const Argument> arguments,
                                                Stream stream);

  absl::Status Run(Stream stream);

  // These are as in runtime::PreparedCall.
  std::optional<int64_t> WorkspaceBytes() const;
  absl::Status Enqueue(char* workspace, Stream stream);

 private:
  RepeatableCall() = default;

  const Stencil::State* state_ = nullptr;
  const Stencil::State::Code* code_ = nullptr;
  // The reference backend has nothing to prepare, and keeps the arguments instead.
  std::unique_ptr<runtime::PreparedCall> prepared_;
  std::vector<Argument> arguments_;
};

}  // namespace stencild

#endif  // STENCILD_CLIENT_REPLAY_REPEATABLE_CALL_H_
