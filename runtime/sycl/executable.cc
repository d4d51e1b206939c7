#include "runtime/sycl/executable.h"

#include <unistd.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "base/status.h"
#include "runtime/gpu/executable.h"
#include "runtime/gpu/mirror.h"
#include "runtime/sycl/device.h"

namespace stencild::runtime::sycl {
namespace {

class SyclExecutable final : public GpuExecutable {
 public:
  SyclExecutable(v1::Artifact artifact, Signature signature)
      : GpuExecutable(std::move(artifact), std::move(signature)) {}

 private:
  absl::Status Execute(absl::Span<const Argument> arguments, Stream stream,
                       absl::Span<int64_t> faults) override {
    if (getpid() != process_) {
      return absl::FailedPreconditionError(
          "SYCL does not work in the forked child of a process that has loaded it; start the child "
          "afresh (in Python, with 'spawn')");
    }
    if (stream == Stream()) {
      ASSIGN_OR_RETURN(const Device* device, Device::Get(Device::kDefault));
      absl::Status status = Place(*device, arguments, faults);
      status.Update(device->Synchronize());
      return status;
    }
    ASSIGN_OR_RETURN(const Device* device, Device::Of(stream));
    return Place(*device, arguments, faults);
  }

  absl::Status Place(const Device& device, absl::Span<const Argument> arguments,
                     absl::Span<int64_t> faults) {
    const auto run = [&](absl::Span<const Argument> placed) {
      return ExecuteOn(device, placed, {}, faults);
    };
    ASSIGN_OR_RETURN(const bool needs_copies, IsAnyOnHost(device, arguments));
    if (!needs_copies) return run(arguments);
    // Only the outputs are copied back.
    std::vector<Argument> marked(arguments.begin(), arguments.end());
    for (ParameterId id = 0; id < marked.size(); ++id) {
      if (auto* array = std::get_if<Array>(&marked[id]))
        array->writable = std::ranges::count(artifact().outputs(), id) != 0;
    }
    return WithDeviceCopies(device, marked, run);
  }

  absl::StatusOr<bool> IsAnyOnHost(const Device& device,
                                   absl::Span<const Argument> arguments) const {
    bool any = false;
    for (ParameterId id = 0; id < arguments.size(); ++id) {
      const auto* array = std::get_if<Array>(&arguments[id]);
      if (array == nullptr || array->empty()) continue;
      const absl::StatusOr<bool> on_host = device.IsOnHost(array->data);
      if (!on_host.ok())
        return Annotate(on_host.status(), "'" + signature().parameters[id].name + "'");
      any |= *on_host;
    }
    return any;
  }

  // The threads and locks of the SYCL runtime do not survive fork().
  const pid_t process_ = getpid();
};

}  // namespace

absl::StatusOr<std::unique_ptr<Executable>> Load(v1::Artifact artifact, Signature signature,
                                                 const std::string& /*name*/) {
  RETURN_IF_ERROR(LoadCode(artifact.code()));
  return std::make_unique<SyclExecutable>(std::move(artifact), std::move(signature));
}

}  // namespace stencild::runtime::sycl
