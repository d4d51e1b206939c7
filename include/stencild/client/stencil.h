// A program that the daemon has compiled, ready to run in this process.

#ifndef STENCILD_CLIENT_STENCIL_H_
#define STENCILD_CLIENT_STENCIL_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "../base/array.h"
#include "../base/stream.h"
#include "../client/connection.h"
#include "../ir/program.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace stencild {

enum class Contiguous { kVertical, kHorizontal };

struct CompileOptions {
  // "cpu", "cuda", "sycl", or "reference" for the interpreter.
  std::string backend = "cpu";
  // Empty for the one that suits this machine.
  std::string target;
  // The layout to compile ahead for. Any other is compiled when it is first passed. By default the
  // vertical is contiguous for a CPU, and the horizontal for a GPU.
  std::optional<Contiguous> contiguous;
  bool fused_multiply_add = true;
  // Reports a value that is used although it came from a missing neighbour or outside a buffer.
  bool check_reads = false;
  // For a GPU: up to three extents of a work group, from the fastest-varying, and the points that a
  // thread takes along the first of them. If empty or zero, the backend chooses. That extent counts
  // points for CUDA, and work items for SYCL.
  std::vector<int> work_group;
  int simd_width = 0;
  // For SYCL: leaves that width to an FPGA's toolchain, with intel::num_simd_work_items.
  bool simd_attribute = false;
  // Is told when a call has to wait for a compilation. By default that goes to standard error.
  std::function<void(const std::string&)> log;
};

// Has the daemon compile `program`, and loads nothing, so the target may be another machine's.
absl::StatusOr<CompileReceipt> CompileOnly(Connection& connection, const ir::Program& program,
                                           const CompileOptions& options);

// What a GPU kernel takes for each thread.
struct KernelUsage {
  std::string symbol;
  int registers = 0;
  int spill_bytes = 0;
};

// Is empty unless `receipt` is that of a cubin.
absl::StatusOr<std::vector<KernelUsage>> FetchKernelUsage(Connection& connection,
                                                          const CompileReceipt& receipt);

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
  //
  // With the CUDA backend the arrays must be in one GPU's memory. The kernels are put on `stream`,
  // and may still be running when this returns. With SYCL that holds if they are all unified shared
  // memory and there is a stream. Otherwise the call waits, and copies host arrays there and back.
  absl::Status Run(absl::Span<const Argument> arguments, Stream stream = {});

  // Likewise, with the arguments by name.
  absl::Status RunNamed(const std::map<std::string, Argument>& arguments, Stream stream = {});

 private:
  struct State;
  explicit Stencil(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace stencild

#endif  // STENCILD_CLIENT_STENCIL_H_
