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
#include "../base/contiguous.h"
#include "../base/stream.h"
#include "../client/connection.h"
#include "../ir/program.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace stencild {

struct CompileOptions {
  // "cpu", "cuda", "sycl", or "reference" for the interpreter.
  std::string backend = "cpu";
  // The processor, such as "x86-64-v3" or "sm_90". If empty, it is the one that suits this host.
  std::string target;
  // The layout to compile first. Another layout is compiled when a call first passes it. By default
  // the vertical is contiguous for a CPU, and the horizontal for a GPU.
  std::optional<Contiguous> contiguous;
  bool fused_multiply_add = true;
  // Reports a value that is used although it came from a missing neighbour or outside a buffer.
  bool check_reads = false;
  // For a GPU, `work_group` has up to three extents of a work group, from the fastest-varying. The
  // first counts points for CUDA, and work items for SYCL. `simd_width` is the number of points
  // that a thread computes along that extent. If they are empty or zero, the backend chooses.
  std::vector<int> work_group;
  int simd_width = 0;
  // For SYCL, leaves the SIMD width to an FPGA's toolchain, with intel::num_simd_work_items.
  bool simd_attribute = false;
  // Receives a message when a call has to wait for a compilation. By default the message goes to
  // standard error.
  std::function<void(const std::string&)> log;
  // If empty, a call uses the schedule that tuning has recorded for its device and its size, if
  // any. With "default", it does not. Other values, which `stencilctl tune` prints, suit only one
  // release.
  std::string tuning;
  // If above zero, a call that has no such record first tunes for about this many seconds, on
  // copies of its outputs. It records the winner, and reports its progress to `log`.
  double tune_seconds = 0;
  // Reports the first operation that made a NaN or an infinity from finite operands, if a result
  // depends on it.
  bool check_finite = false;
};

// Asks the daemon to compile `program`. Nothing is loaded, so the target may be another machine's.
absl::StatusOr<CompileReceipt> CompileOnly(Connection& connection, const ir::Program& program,
                                           const CompileOptions& options);

// The resources that a GPU kernel uses in each thread.
struct KernelUsage {
  std::string symbol;
  int registers = 0;
  int spill_bytes = 0;
};

// Returns the usage of each kernel of a compiled program. The list is empty unless the artifact has
// a CUDA cubin.
absl::StatusOr<std::vector<KernelUsage>> FetchKernelUsage(Connection& connection,
                                                          const CompileReceipt& receipt);

// A loaded program. Several threads may call it at once.
class Stencil {
 public:
  // Compiles `program`, or finds it in the daemon's cache, and loads it.
  static absl::StatusOr<std::unique_ptr<Stencil>> Compile(std::shared_ptr<Connection> connection,
                                                          ir::Program program,
                                                          CompileOptions options = {});
  ~Stencil();

  const ir::Program& program() const;
  // Returns the receipt of the compilation that Compile() requested.
  const CompileReceipt& receipt() const;

  // Runs on the caller's memory, with the arguments in the order of the signature, tables
  // included. Arguments that do not fit are refused before anything is written.
  //
  // With the CUDA backend the arrays must be in the memory of one GPU. The kernels are put on
  // `stream`, and may still be running when this returns. SYCL does the same if all arrays are
  // unified shared memory and there is a stream. Otherwise a SYCL call copies host arrays to the
  // device and back, and waits.
  absl::Status Run(absl::Span<const Argument> arguments, Stream stream = {});

  // Like Run(), but takes the arguments by the names of their parameters.
  absl::Status RunNamed(const std::map<std::string, Argument>& arguments, Stream stream = {});

 private:
  friend class RepeatableCall;
  struct State;
  explicit Stencil(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace stencild

#endif  // STENCILD_CLIENT_STENCIL_H_
