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
#include "stencild/base/signature.h"

namespace stencild::tuning {

// Inputs that overlap an output are copied with it, so the copies overlap as the originals do. The
// other inputs are read in place. The originals must outlive this object.
class OutputCopies {
 public:
  // `device` is null for a call on the host.
  static absl::StatusOr<OutputCopies> Make(absl::Span<const Argument> arguments,
                                           absl::Span<const ParameterId> outputs,
                                           const runtime::GpuDevice* device, Stream stream);

  const std::vector<Argument>& arguments() const { return arguments_; }

  // Gives the copies the contents of the originals, and waits for that.
  absl::Status Reset();
  absl::Status Synchronize() const;
  absl::StatusOr<std::string> Digest() const;

 private:
  struct Block {
    const char* original = nullptr;
    char* copy = nullptr;
    int64_t bytes = 0;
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
