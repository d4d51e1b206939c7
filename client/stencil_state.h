// The private part of a Stencil, which replays need too.

#ifndef STENCILD_CLIENT_STENCIL_STATE_H_
#define STENCILD_CLIENT_STENCIL_STATE_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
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

  // The schedules for one layout.
  struct Schedules {
    v1::Variant variant;
    Code untuned;
    // The winners for this device, by size class. One without an executable is the default. A
    // winner is never changed or removed. Only tuning adds one after Load(), and it holds the mutex
    // then.
    std::map<int, Code> winners;
  };

  // Compiles and loads a variant, and those of its winners that suit this device.
  absl::StatusOr<std::pair<CompileReceipt, Schedules>> Load(const v1::Variant& variant);

  // Returns the code for the layout and the size of `arguments`. It compiles and tunes that if
  // necessary. Requires: they come from Bind().
  absl::StatusOr<const Code*> CodeFor(absl::Span<const Argument> arguments, Stream stream);

  // Requires: `code` comes from CodeFor().
  absl::Status Run(const Code& code, absl::Span<const Argument> arguments, Stream stream) const;
  profile::Binary Describe(const Code& code) const;

  std::shared_ptr<Connection> connection;
  ir::Program program;
  CompileOptions options;
  std::vector<ParameterId> outputs;
  CompileReceipt receipt;

  // The layout that `receipt` belongs to.
  Schedules preferred;
  std::optional<ir::Program> interpreted;

  ForkSafeMutex mutex;
  // The other layouts, by serialised variant.
  std::map<std::string, Schedules> others ABSL_GUARDED_BY(mutex);

 private:
  absl::StatusOr<Schedules*> SchedulesFor(absl::Span<const Argument> arguments);
  Code LoadWinner(const v1::Variant& variant, const std::string& tuning) const;
  absl::StatusOr<Code> Tune(const v1::Variant& variant, absl::Span<const Argument> arguments,
                            Stream stream) const;
};

}  // namespace stencild

#endif  // STENCILD_CLIENT_STENCIL_STATE_H_
