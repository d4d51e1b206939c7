// Compiled code, loaded into this process.
//
// A call passes through the files of this folder in order. arguments.h checks the arguments,
// formulas.h computes the scalars that the launch plan needs, and regions.h finds the points that
// each kernel must compute. launch.h turns those into ranges and addresses, with the help of
// hazards.h and tiles.h, and launch_cache.h remembers the result. A platform's folder then runs the
// kernels.

#ifndef STENCILD_RUNTIME_EXECUTABLE_H_
#define STENCILD_RUNTIME_EXECUTABLE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "runtime/prepared_call.h"
#include "stencild/base/array.h"
#include "stencild/base/signature.h"
#include "stencild/base/stream.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

// Decodes an artifact of any backend, and refuses a format that this build does not know.
absl::StatusOr<v1::Artifact> ParseArtifact(const std::string& bytes);

// Returns `variant` with the layout and the width of offsets that `arguments` need. Requires: the
// arguments come from Bind().
v1::Variant VariantFor(v1::Variant variant, const Signature& signature,
                       absl::Span<const Argument> arguments);

// A loaded artifact of any backend except the reference. Thread-safe.
class Executable {
 public:
  // Loads `artifact` with its backend's platform. An artifact is machine code, so it must be
  // trusted like any library. `name` is that of the program, for profilers.
  static absl::StatusOr<std::unique_ptr<Executable>> Load(v1::Artifact artifact,
                                                          const std::string& name = "");

  Executable(const Executable&) = delete;
  Executable& operator=(const Executable&) = delete;
  virtual ~Executable() = default;

  // Returns whether this code was compiled for the layout and the size of `arguments`. If it was
  // not, compile the variant that VariantFor() returns. Requires: the arguments come from Bind().
  bool Accepts(absl::Span<const Argument> arguments) const;

  // Runs the program. A call that is refused writes nothing. On a GPU, this puts the kernels on
  // `stream`, and waits for them only in checking mode. Requires: Accepts(arguments).
  absl::Status Run(absl::Span<const Argument> arguments, Stream stream = {});

  // Does all the work of Run() that comes before the kernels, and fails where that would refuse the
  // call. `stream` may be used to read the tables. Requires: Accepts(arguments).
  absl::StatusOr<std::unique_ptr<PreparedCall>> Prepare(std::vector<Argument> arguments,
                                                        Stream stream = {});

  const v1::Plan& plan() const { return artifact_.plan(); }

 protected:
  Executable(v1::Artifact artifact, Signature signature);

  const v1::Artifact& artifact() const { return artifact_; }
  const Signature& signature() const { return signature_; }

  // Returns the arguments for a program in checking mode. They include the fault fields, which lie
  // at `faults`, and no table has a `contents_id`, so that every table is read again.
  std::vector<Argument> ForChecking(absl::Span<const Argument> arguments, int64_t* faults) const;

 private:
  // Runs the kernels, and stores the value of each of the plan's fault fields in `faults`, which
  // starts as zeros.
  virtual absl::Status Execute(absl::Span<const Argument> arguments, Stream stream,
                               absl::Span<int64_t> faults) = 0;

  // Implements Prepare() for a plan without fault fields, or returns null to have every repetition
  // go through Run().
  virtual absl::StatusOr<std::unique_ptr<PreparedCall>> PrepareKernels(
      absl::Span<const Argument> /*arguments*/, Stream /*stream*/) {
    return nullptr;
  }

  v1::Artifact artifact_;
  Signature signature_;
  // Whether the kernels compute offsets in 32 bits.
  bool narrow_offsets_;
  // The parameters and axes that must be contiguous.
  std::vector<std::pair<ParameterId, int>> contiguous_axes_;
};

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_EXECUTABLE_H_
