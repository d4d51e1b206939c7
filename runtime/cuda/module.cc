#include "runtime/cuda/module.h"

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "runtime/cuda/driver.h"

namespace stencild::runtime::cuda {

bool NeedsPtx(const v1::Artifact& artifact, const DeviceInfo& device) {
  absl::string_view target = artifact.variant().target();
  int architecture = 0;
  const bool cubin_suits = !artifact.code().empty() && absl::ConsumePrefix(&target, "sm_") &&
                           absl::SimpleAtoi(target, &architecture) &&
                           architecture / 10 == device.architecture / 10 &&
                           architecture <= device.architecture;
  return !cubin_suits;
}

absl::Status CheckRunsOn(const v1::Artifact& artifact, const DeviceInfo& device) {
  const v1::CudaCode& code = artifact.cuda();
  const std::string& target = artifact.variant().target();
  const bool needs_ptx = NeedsPtx(artifact, device);
  if (needs_ptx && (code.ptx().empty() || code.ptx_architecture() > device.architecture)) {
    return absl::FailedPreconditionError(absl::StrCat(
        "the code is for ", target, ", but CUDA device ", device.ordinal, " (", device.name,
        ") is sm_", device.architecture, "; compile for the target sm_", device.architecture));
  }

  // A cubin runs on any driver of the same major version. PTX must be no newer than the driver,
  // which compiles it.
  ASSIGN_OR_RETURN(const int version, DriverVersion());
  const int needed = needs_ptx ? code.toolkit_version() : code.toolkit_version() / 1000 * 1000;
  if (version >= needed) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrCat(
      "the NVIDIA driver is too old: it runs CUDA ", VersionName(version), ", and the ",
      needs_ptx ? absl::StrCat("PTX that takes ", target, " code to an sm_", device.architecture,
                               " device")
                : "code",
      " needs ", VersionName(needed), "; update the driver, or give the daemon the NVRTC of CUDA ",
      VersionName(version)));
}

absl::StatusOr<std::unique_ptr<Module>> Module::Load(const v1::Artifact& artifact,
                                                     const Device& device) {
  RETURN_IF_ERROR(CheckRunsOn(artifact, device.info()));
  const std::string& image =
      NeedsPtx(artifact, device.info()) ? artifact.cuda().ptx() : artifact.code();
  void* handle = nullptr;
  RETURN_IF_ERROR(device.Call(
      [&](const Driver& driver) { return driver.load_module(&handle, image.c_str()); }));
  return std::unique_ptr<Module>(new Module(device, handle));
}

Module::~Module() {
  const auto unload = [&](const Driver& driver) {
    RETURN_IF_ERROR(driver.synchronize_context());
    return driver.unload_module(handle_);
  };
  // This fails only if the context is ruined or the driver has shut down. The module is gone in
  // both cases.
  device_.Call(unload).IgnoreError();
}

absl::StatusOr<Module::Function> Module::Find(const std::string& symbol) const {
  Function function;
  const absl::Status status = device_.Call([&](const Driver& driver) {
    return driver.get_function(&function.handle, handle_, symbol.c_str());
  });
  if (!status.ok()) return Annotate(status, "cannot load the kernel " + symbol);
  return function;
}

absl::Status Module::Launch(Function function, uint32_t groups, std::array<uint32_t, 3> threads,
                            absl::Span<const uint64_t> parameters, Stream stream) const {
  // Given the size, the driver never reads past the parameters. It copies them before it returns.
  size_t bytes = parameters.size() * sizeof(uint64_t);
  std::array<void*, 5> extra = {reinterpret_cast<void*>(kLaunchBufferPointer),
                                const_cast<uint64_t*>(parameters.data()),
                                reinterpret_cast<void*>(kLaunchBufferSize), &bytes, nullptr};
  return device_.Call([&](const Driver& driver) {
    return driver.launch(function.handle, groups, 1, 1, threads[0], threads[1], threads[2],
                         /*shared bytes*/ 0, stream.handle, nullptr, extra.data());
  });
}

}  // namespace stencild::runtime::cuda
