// A program that the daemon has compiled, ready to run in this process.

#ifndef STENCILD_CLIENT_STENCIL_H_
#define STENCILD_CLIENT_STENCIL_H_

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "base/array.h"
#include "client/connection.h"
#include "ir/program.h"

namespace stencild {

enum class Contiguous { kVertical, kHorizontal };

struct CompileOptions {
  // "cpu", or "reference" for the interpreter.
  std::string backend = "cpu";
  // Empty for the one that suits this machine.
  std::string target;
  // The layout to compile ahead for. Any other is compiled when it is first passed.
  Contiguous contiguous = Contiguous::kVertical;
  bool fused_multiply_add = true;
  // Reports a value that is used although it came from a missing neighbour or outside a buffer.
  bool check_reads = false;
  // Is told when a call has to wait for a compilation. By default that goes to standard error.
  std::function<void(const std::string&)> log;
};

// Has the daemon compile `program`, and loads nothing, so the target may be another machine's.
absl::StatusOr<CompileReceipt> CompileOnly(Connection& connection, const ir::Program& program,
                                           const CompileOptions& options);

// Thread-safe.
class Stencil {
 public:
  // Compiles `program`, or finds it in the daemon's cache, and loads it.
  static absl::StatusOr<std::unique_ptr<Stencil>> Compile(std::shared_ptr<Connection> connection,
                                                          ir::Program program,
                                                          CompileOptions options = {});
  ~Stencil();

  const ir::Program& program() const;
  // Of the compilation that Compile() asked for.
  const CompileReceipt& receipt() const;

  // Runs on the caller's memory, with the arguments in the order of the signature, tables
  // included. Arguments that do not fit are refused before anything is written.
  absl::Status Run(absl::Span<const Argument> arguments);

  // Likewise, with the arguments by name.
  absl::Status RunNamed(const std::map<std::string, Argument>& arguments);

 private:
  struct State;
  explicit Stencil(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace stencild

#endif  // STENCILD_CLIENT_STENCIL_H_
