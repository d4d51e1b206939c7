// The private part of a Stencil, which replays need too.

#ifndef STENCILD_CLIENT_STENCIL_STATE_H_
#define STENCILD_CLIENT_STENCIL_STATE_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/os/fork_safe_mutex.h"
#include "client/profile/profile.h"
#include "runtime/executable.h"
#include "stencild/client/stencil.h"

namespace stencild {

struct Stencil::State {
  // One loaded artifact. That of the reference backend has no `executable`.
  struct Code {
    std::string digest;
    std::unique_ptr<runtime::Executable> executable;
  };

  // Returns the code for the layout of `arguments`, and compiles it if necessary. Requires: they
  // come from Bind().
  absl::StatusOr<const Code*> CodeFor(absl::Span<const Argument> arguments);

  // Requires: `code` comes from CodeFor(arguments).
  absl::Status Run(const Code& code, absl::Span<const Argument> arguments, Stream stream) const;
  profile::Binary Describe(const Code& code) const;

  std::shared_ptr<Connection> connection;
  ir::Program program;
  CompileOptions options;
  std::vector<ParameterId> outputs;
  CompileReceipt receipt;

  // The variant that `receipt` and `preferred` belong to.
  v1::Variant variant;
  Code preferred;
  std::optional<ir::Program> interpreted;

  ForkSafeMutex mutex;
  // The code for other layouts, by serialised variant.
  std::map<std::string, Code> others ABSL_GUARDED_BY(mutex);
};

}  // namespace stencild

#endif  // STENCILD_CLIENT_STENCIL_STATE_H_
