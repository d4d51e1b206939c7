#include "client/replay/repeatable_call.h"

#include "base/status.h"
#include "ir/diagnostic.h"
#include "runtime/arguments.h"

namespace stencild {

absl::StatusOr<RepeatableCall> RepeatableCall::Prepare(Stencil& stencil,
                                                       absl::Span<const Argument> arguments,
                                                       Stream stream) {
  Stencil::State& state = *stencil.state_;
  RepeatableCall call;
  call.state_ = &state;
  const auto prepare = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(call.arguments_,
                     runtime::Bind(state.program.signature, state.outputs, arguments));
    ASSIGN_OR_RETURN(call.code_, state.CodeFor(call.arguments_, stream));
    if (runtime::Executable* executable = call.code_->executable.get()) {
      ASSIGN_OR_RETURN(call.prepared_, executable->Prepare(std::move(call.arguments_), stream));
    }
    return absl::OkStatus();
  };
  RETURN_IF_ERROR(ir::Diagnose(state.program, prepare()));
  return call;
}

absl::Status RepeatableCall::Run(Stream stream) {
  const absl::Status status = profile::Observe(state_->Describe(*code_), [&] {
    return prepared_ != nullptr ? prepared_->Run(stream) : state_->Run(*code_, arguments_, stream);
  });
  return status.ok() ? status : ir::Diagnose(state_->program, status);
}

std::optional<int64_t> RepeatableCall::WorkspaceBytes() const {
  return prepared_ != nullptr ? prepared_->WorkspaceBytes() : std::nullopt;
}

absl::Status RepeatableCall::Enqueue(char* workspace, Stream stream) {
  return prepared_->Enqueue(workspace, stream);
}

}  // namespace stencild
