// Stands in for a call's outputs while it is tuned, so that the caller's data does not change.

#ifndef STENCILD_CLIENT_TUNING_OUTPUT_COPIES_H_
#define STENCILD_CLIENT_TUNING_OUTPUT_COPIES_H_

#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "runtime/gpu/device.h"
#include "stencild/base/array.h"
#include "stencild/ir/program.h"

namespace stencild::tuning {

bool Reads(const ir::Program& program, ParameterId id);

// Inputs that overlap an output are copied with it, so the copies overlap as the originals do. The
// other inputs are read in place. The originals must outlive this object.
class OutputCopies {
 public:
  // `device` is null for a call on the host.
  static absl::StatusOr<OutputCopies> Make(const ir::Program& program,
                                           absl::Span<const Argument> arguments,
                                           const runtime::GpuDevice* device, Stream stream);

  const std::vector<Argument>& arguments() const { return arguments_; }

  // Gives the copies the contents of the originals, and waits for that. Those that the program only
  // writes need no reset before a timed call, and one would change what the caches hold.
  enum class Which { kAll, kRead };
  absl::Status Reset(Which which);
  absl::Status Synchronize() const;
  absl::StatusOr<std::string> Digest() const;

 private:
  struct Block {
    const char* original = nullptr;
    char* copy = nullptr;
    int64_t bytes = 0;
    bool is_read = false;
    // One of these owns the copy.
    std::unique_ptr<char, decltype(&std::free)> on_host{nullptr, std::free};
    runtime::DeviceMemory on_device;
  };

  absl::Status Allocate(Block& block) const;

  std::vector<Argument> arguments_;
  std::vector<Block> blocks_;
  const runtime::GpuDevice* device_ = nullptr;
  Stream stream_;
};

}  // namespace stencild::tuning

#endif  // STENCILD_CLIENT_TUNING_OUTPUT_COPIES_H_
