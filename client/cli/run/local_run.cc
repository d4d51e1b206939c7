#include "client/cli/run/local_run.h"

#include <numeric>
#include <utility>
#include <vector>

#include "absl/time/clock.h"
#include "base/status.h"
#include "base/values/layout.h"
#include "client/cli/interruption.h"
#include "client/cli/run/progress_bar.h"
#include "client/elements.h"
#include "runtime/cuda/device.h"
#include "runtime/gpu/mirror.h"
#include "runtime/sycl/device.h"

namespace stencild::cli {
namespace {

using runtime::GpuDevice;

// Null for the host. Requires: the stencil has been loaded, which is what brings SYCL's runtime.
absl::StatusOr<const GpuDevice*> DeviceFor(const std::string& backend) {
  if (backend == "sycl") return runtime::sycl::Device::Get(runtime::sycl::Device::kDefault);
  if (backend != "cuda") return nullptr;
  ASSIGN_OR_RETURN(const runtime::cuda::DeviceInfo current, runtime::cuda::CurrentDevice());
  return runtime::cuda::Device::Get(current.ordinal);
}

// Spares the files a compilation for a layout that they do not have.
Contiguous LikeliestLayout(const Signature& signature, const std::vector<Argument>& arguments) {
  const Layout layout = LayoutOf(signature, arguments);
  return layout == HorizontalLayout(signature) ? Contiguous::kHorizontal : Contiguous::kVertical;
}

class Stepper {
 public:
  // `device` is null unless the arguments will be on a GPU.
  Stepper(Stencil& stencil, Invocation& invocation, const GpuDevice* device)
      : stencil_(stencil),
        invocation_(invocation),
        device_(device),
        holders_(invocation.arguments.size()) {
    std::iota(holders_.begin(), holders_.end(), 0);
  }

  absl::Status Run(absl::Span<const Argument> first_arguments) {
    std::vector<Argument> arguments(first_arguments.begin(), first_arguments.end());
    for (Argument& argument : arguments) {
      // No table changes during a run.
      if (auto* array = std::get_if<Array>(&argument)) array->contents_id = 1;
    }
    ProgressBar bar;
    const absl::Time start = absl::Now();
    for (int64_t step = 1; step <= invocation_.steps; ++step) {
      RETURN_IF_ERROR(stencil_.Run(arguments));
      for (const auto& [first, second] : invocation_.swaps) {
        std::swap(arguments[first], arguments[second]);
        std::swap(holders_[first], holders_[second]);
      }
      for (ParameterId id = 0; id < arguments.size(); ++id) {
        const int64_t interval = invocation_.arguments[id].spec.history_interval;
        if (interval == 0 || step % interval != 0) continue;
        RETURN_IF_ERROR(Record(id, std::get<Array>(arguments[id]), step));
      }
      if (IsInterrupted()) {
        return absl::CancelledError(
            absl::StrCat("interrupted after ", step, " of ", invocation_.steps, " steps"));
      }
      if (step < invocation_.steps) bar.ShowSteps(step, invocation_.steps, start);
    }
    return absl::OkStatus();
  }

  // Gives each output the array that the swaps have left it with. Requires: it is on the host.
  absl::Status Settle() {
    std::vector<std::pair<ParameterId, NpyArray>> moved;
    for (ParameterId id = 0; id < holders_.size(); ++id) {
      if (holders_[id] == id || invocation_.arguments[id].spec.out.empty()) continue;
      ASSIGN_OR_RETURN(NpyArray array, NpyArray::CopyOf(HostView(id)));
      moved.emplace_back(id, std::move(array));
    }
    for (auto& [id, array] : moved) invocation_.arguments[id].array = std::move(array);
    return absl::OkStatus();
  }

 private:
  Array HostView(ParameterId id) {
    return Transposed(invocation_.View(holders_[id]), invocation_.signature(),
                      invocation_.arguments[id].spec.axes);
  }

  absl::Status Record(ParameterId id, const Array& current, int64_t step) {
    std::string& host = invocation_.arguments[holders_[id]].array.bytes;
    if (host.empty()) return absl::OkStatus();
    if (device_ != nullptr) {
      RETURN_IF_ERROR(device_->Download(host.data(), current.data, std::ssize(host)));
    }
    const Array record = invocation_.ViewRecord(id, step);
    PackElements(HostView(id), 0, CountElements(record), static_cast<char*>(record.data));
    return absl::OkStatus();
  }

  Stencil& stencil_;
  Invocation& invocation_;
  const GpuDevice* device_;
  // For each parameter, the one whose array it has by now.
  std::vector<ParameterId> holders_;
};

}  // namespace

absl::StatusOr<CompileReceipt> RunLocally(std::shared_ptr<Connection> connection,
                                          CompileOptions options, Invocation& invocation) {
  const std::vector<Argument> arguments = invocation.Arguments();
  options.contiguous = LikeliestLayout(invocation.signature(), arguments);
  ASSIGN_OR_RETURN(const auto stencil,
                   Stencil::Compile(std::move(connection), invocation.program, options));
  ASSIGN_OR_RETURN(const GpuDevice* device, DeviceFor(options.backend));

  DeferInterruptions();
  Stepper stepper(*stencil, invocation, device);
  const auto run = [&](absl::Span<const Argument> copies) { return stepper.Run(copies); };
  RETURN_IF_ERROR(device == nullptr ? run(arguments)
                                    : runtime::WithDeviceCopies(*device, arguments, run));
  RETURN_IF_ERROR(stepper.Settle());
  return stencil->receipt();
}

}  // namespace stencild::cli
