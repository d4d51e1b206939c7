// The stand-in driver's functions for modules and launches.

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "runtime/shared_object.h"
#include "tests/stand_in/grid.h"
#include "tests/stand_in/image.h"
#include "tests/stand_in/memory.h"
#include "tests/stand_in/streams.h"

namespace stencild::stand_in {
namespace {

using runtime::SharedObject;

struct Module {
  Device* device = nullptr;
  SharedObject code;
  std::map<std::string, CUfunction> functions;
};

struct Function {
  std::weak_ptr<Module> module;
  std::string name;
  Kernel kernel;
};

auto& modules = *new Handles<CUmodule, Module>;
auto& functions = *new Handles<CUfunction, Function>;

template <typename T>
T ValueOr(CUresult result, absl::StatusOr<T> value) {
  if (!value.ok()) Refuse(result, value.status().ToString());
  return *std::move(value);
}

std::string CodeFor(const Device& device, const Image& image) {
  const int version = TheMachine().driver_version;
  Require(image.architecture <= device.architecture, CUDA_ERROR_NO_BINARY_FOR_GPU,
          "the code must not be for a later architecture than the device's");
  Count(image.is_ptx ? "ptxs" : "cubins");
  if (image.is_ptx) {
    Require(version >= kToolkitVersion, CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
            "PTX must not be newer than the driver");
    return ValueOr(CUDA_ERROR_INVALID_PTX, CompileForHost(image.contents));
  }
  Require(image.architecture / 10 == device.architecture / 10, CUDA_ERROR_NO_BINARY_FOR_GPU,
          "a cubin must be of the device's major architecture");
  Require(version / 1000 >= kToolkitVersion / 1000, CUDA_ERROR_INVALID_IMAGE,
          "a cubin must not be of a later major version than the driver");
  return image.contents;
}

void CheckShape(const Kernel& kernel, Index groups, Index threads) {
  const auto within = [](Index index, Index most) {
    return std::min({index.x, index.y, index.z}) > 0 && index.x <= most.x && index.y <= most.y &&
           index.z <= most.z;
  };
  Require(within(groups, {0x7fffffff, 65535, 65535}), CUDA_ERROR_INVALID_VALUE,
          "a grid has from 1 to (2^31 - 1, 65535, 65535) groups");
  Require(within(threads, {1024, 1024, 64}), CUDA_ERROR_INVALID_VALUE,
          "a group has from 1 to (1024, 1024, 64) threads");
  Require(threads.x * threads.y * threads.z <= std::min(1024U, kernel.most_threads),
          CUDA_ERROR_INVALID_VALUE, "a group has at most 1024 threads, and its launch bound");
}

std::vector<uint64_t> CopyParameters(const Kernel& kernel, void** each, void** extra) {
  Require((each == nullptr) != (extra == nullptr), CUDA_ERROR_INVALID_VALUE,
          "the parameters must come in exactly one way");
  const void* start = each != nullptr ? each[0] : nullptr;
  size_t bytes = each != nullptr ? kernel.parameter_bytes : 0;
  for (; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) start = extra[1];
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) bytes = *static_cast<size_t*>(extra[1]);
  }
  Require(start != nullptr && bytes == kernel.parameter_bytes, CUDA_ERROR_INVALID_VALUE,
          "the parameters must have the size of the kernel's struct");
  std::vector<uint64_t> words((bytes + 7) / 8);
  std::memcpy(words.data(), start, bytes);
  return words;
}

Fault Run(const Function& function, Index groups, Index threads,
          const std::vector<uint64_t>& parameters) {
  const std::shared_ptr<Module> module = function.module.lock();
  if (module == nullptr) return {CUDA_ERROR_LAUNCH_FAILED, "its module was unloaded before it ran"};
  if (std::ranges::any_of(parameters, IsHostAddress)) {
    return {CUDA_ERROR_ILLEGAL_ADDRESS, "a parameter is an address on the host"};
  }
  OpenMemory(*module->device);
  const Fault fault = RunGrid(function.kernel, groups, threads, parameters.data());
  if (HasBeenOverrun()) return {CUDA_ERROR_ILLEGAL_ADDRESS, "it wrote past an allocation's end"};
  return fault;
}

}  // namespace

extern "C" {

CUresult cuModuleLoadData(CUmodule* module, const void* bytes) {
  return CallInContext(__func__, [&](Device& device) {
    const std::optional<Image> image = Decode(static_cast<const char*>(bytes));
    Require(image.has_value(), CUDA_ERROR_INVALID_IMAGE, "code must be from the stand-in NVRTC");
    *module = modules.Add(std::make_shared<Module>(
        &device, ValueOr(CUDA_ERROR_INVALID_IMAGE, SharedObject::Load(CodeFor(device, *image)))));
  });
}

CUresult cuModuleUnload(CUmodule handle) {
  return CallInContext(__func__, [&](Device& device) {
    Require(modules.Find(handle)->device == &device, CUDA_ERROR_INVALID_HANDLE,
            "the module must be of the current context");
    const std::shared_ptr<Module> module = modules.Remove(handle);
    for (const auto& [name, function] : module->functions) functions.Remove(function);
  });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule handle, const char* name) {
  return CallInContext(__func__, [&](Device& /*current*/) {
    const std::shared_ptr<Module> module = modules.Find(handle);
    if (!module->functions.contains(name)) {
      const absl::StatusOr<void*> kernel = module->code.Find(std::string("stand_in_") + name);
      if (!kernel.ok()) Refuse(CUDA_ERROR_NOT_FOUND);
      module->functions[name] =
          functions.Add(std::make_shared<Function>(module, name, *static_cast<Kernel*>(*kernel)));
    }
    *function = module->functions[name];
  });
}

CUresult cuLaunchKernel(CUfunction handle, unsigned groups_x, unsigned groups_y, unsigned groups_z,
                        unsigned threads_x, unsigned threads_y, unsigned threads_z,
                        unsigned shared_bytes, CUstream stream, void** each, void** extra) {
  return CallInContext(__func__, [&](Device& device) {
    const std::shared_ptr<Function> function = functions.Find(handle);
    Require(function->module.lock()->device == &device, CUDA_ERROR_INVALID_HANDLE,
            "the function must be of the current context");
    Require(shared_bytes == 0, CUDA_ERROR_INVALID_VALUE, "the stand-in has only static __shared__");
    const Index groups = {groups_x, groups_y, groups_z};
    const Index threads = {threads_x, threads_y, threads_z};
    CheckShape(function->kernel, groups, threads);
    Enqueue(device, stream, [=, parameters = CopyParameters(function->kernel, each, extra)] {
      const Fault fault = Run(*function, groups, threads, parameters);
      if (fault.result != CUDA_SUCCESS) {
        std::fprintf(stderr, "stand-in driver: %s: %s\n", function->name.c_str(), fault.cause);
      }
      return fault.result;
    });
    Count("launches");
  });
}

}  // extern "C"
}  // namespace stencild::stand_in
