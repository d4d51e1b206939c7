#include "runtime/sycl/device.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <map>
#include <utility>

#include "base/abi/gpu.h"
#include "base/sha256.h"
#include "base/status.h"
#include "runtime/shared_object.h"

namespace stencild::runtime::sycl {
namespace {

using sycl_abi::Driver;

// A queue's workspace is freed once this many newer queues have been seen. It gets a new workspace
// if it is used again.
constexpr int kBusyQueues = 16;

// The driver of the first artifact that was loaded. It serves all later ones too.
std::atomic<const Driver*> the_driver = nullptr;

absl::StatusOr<const Driver*> TheDriver() {
  if (const Driver* driver = the_driver) return driver;
  return absl::FailedPreconditionError("no SYCL code has been loaded");
}

absl::Status Check(sycl_abi::Error error, absl::StatusCode code = absl::StatusCode::kInternal) {
  return error == nullptr ? absl::OkStatus() : absl::Status(code, absl::StrCat("SYCL: ", error));
}

absl::StatusOr<const SharedObject*> LoadOnce(const std::string& code) {
  static auto& mutex = *new absl::Mutex;
  static auto& objects = *new std::map<std::string, SharedObject>;
  const std::string digest = Sha256(code);
  const absl::MutexLock lock(&mutex);
  if (const auto found = objects.find(digest); found != objects.end()) return &found->second;
  absl::StatusOr<SharedObject> loaded = SharedObject::Load(code);
  if (!loaded.ok()) {
    return absl::FailedPreconditionError(
        absl::StrCat(loaded.status().message(),
                     "; SYCL code needs the runtime of the daemon's SYCL compiler, for example on "
                     "LD_LIBRARY_PATH"));
  }
  ASSIGN_OR_RETURN(void* found, loaded->Find(sycl_abi::kDriverSymbol));
  const auto* driver = static_cast<const Driver*>(found);
  if (the_driver == nullptr) the_driver = driver;
  if (const absl::string_view first = the_driver.load()->compiler; first != driver->compiler) {
    return absl::FailedPreconditionError(absl::StrCat("this process has SYCL code from '", first,
                                                      "', and cannot take any from '",
                                                      driver->compiler, "'"));
  }
  return &objects.emplace(digest, *std::move(loaded)).first->second;
}

DeviceInfo ToInfo(const sycl_abi::DeviceFacts& facts) {
  return {facts.name.data(), facts.is_gpu != 0, facts.has_f64 != 0, facts.memory_bytes,
          facts.most_threads};
}

// All work of a Device goes to one in-order queue, and freeing memory waits for that queue. So
// there is never anything else to wait for.
class InOrderFence final : public Fence {
 public:
  absl::Status Record(Stream /*stream*/) override { return absl::OkStatus(); }
  absl::Status Await(Stream /*stream*/) const override { return absl::OkStatus(); }
  absl::StatusOr<bool> IsReached() const override { return true; }
  absl::Status Synchronize() const override { return absl::OkStatus(); }
};

class Module final : public GpuModule {
 public:
  Module(const SharedObject& object, void* queue, bool has_simd_attribute)
      : object_(object), queue_(queue), has_simd_attribute_(has_simd_attribute) {}

  absl::StatusOr<Function> Find(const std::string& symbol) const override {
    ASSIGN_OR_RETURN(void* launcher, object_.Find(sycl_abi::kLauncherPrefix + symbol));
    return Function{launcher};
  }

  // Intel's compiler takes every index of a range to fit an int.
  int64_t MostGroups(int threads) const override {
    return std::numeric_limits<int32_t>::max() / threads;
  }

  // The size of a work group is compiled into the launcher.
  absl::Status Launch(Function function, uint32_t groups, std::array<uint32_t, 3> /*threads*/,
                      absl::Span<const uint64_t> parameters, Stream /*stream*/) const override {
    absl::Status status = Check(
        reinterpret_cast<sycl_abi::Launcher*>(function.handle)(queue_, groups, parameters.data()));
    if (status.ok() || !has_simd_attribute_) return status;
    return Annotate(status, "a device that is no FPGA may refuse the SIMD attribute");
  }

 private:
  const SharedObject& object_;
  void* const queue_;
  const bool has_simd_attribute_;
};

}  // namespace

absl::Status LoadCode(const std::string& code) { return LoadOnce(code).status(); }

absl::StatusOr<std::vector<DeviceInfo>> ListDevices() {
  ASSIGN_OR_RETURN(const Driver* driver, TheDriver());
  std::vector<DeviceInfo> devices;
  while (true) {
    sycl_abi::DeviceFacts facts;
    RETURN_IF_ERROR(Check(driver->describe(static_cast<int>(devices.size()), &facts),
                          absl::StatusCode::kFailedPrecondition));
    if (facts.most_threads == 0) break;
    devices.push_back(ToInfo(facts));
  }
  if (!devices.empty()) return devices;
  return absl::FailedPreconditionError(
      "SYCL finds no device; does sycl-ls list one, in the same environment?");
}

absl::StatusOr<const Device*> Device::Get(int ordinal) {
  static auto& mutex = *new absl::Mutex;
  static auto& devices = *new std::map<int, const Device*>;
  const absl::MutexLock lock(&mutex);
  if (const auto found = devices.find(ordinal); found != devices.end()) return found->second;
  RETURN_IF_ERROR(ListDevices().status());
  const Driver& driver = *the_driver;
  void* queue = nullptr;
  RETURN_IF_ERROR(Check(driver.open(ordinal, &queue), absl::StatusCode::kFailedPrecondition));
  ASSIGN_OR_RETURN(const Device* device, WithQueue(driver, queue));
  return devices[ordinal] = device;
}

absl::StatusOr<const Device*> Device::Of(Stream stream) {
  ASSIGN_OR_RETURN(const Driver* driver, TheDriver());
  void* queue = nullptr;
  RETURN_IF_ERROR(Check(driver->adopt(reinterpret_cast<void*>(stream.handle), &queue),
                        absl::StatusCode::kInvalidArgument));
  return WithQueue(*driver, queue);
}

absl::StatusOr<const Device*> Device::WithQueue(const Driver& driver, void* queue) {
  static auto& mutex = *new absl::Mutex;
  // The oldest is first.
  static auto& devices = *new std::vector<const Device*>;
  absl::ReleasableMutexLock lock(&mutex);
  const auto found = std::ranges::find(devices, queue, &Device::queue_);
  if (found != devices.end()) return *found;
  sycl_abi::DeviceFacts facts;
  RETURN_IF_ERROR(Check(driver.describe_queue(queue, &facts)));
  const Device* older = devices.size() < kBusyQueues ? nullptr : devices.end()[-kBusyQueues];
  const Device* device = devices.emplace_back(new Device(driver, queue, ToInfo(facts)));
  lock.Release();
  // We are not told when the caller has finished with a queue, and it may make one for each call.
  if (older != nullptr) RETURN_IF_ERROR(older->workspaces_.Clear());
  return device;
}

Device::Device(const Driver& driver, void* queue, DeviceInfo info)
    : driver_(driver),
      queue_(queue),
      info_(std::move(info)),
      workspaces_(*this, [] { return std::make_unique<InOrderFence>(); }) {}

absl::StatusOr<DeviceMemory> Device::Allocate(int64_t bytes) const {
  void* address = nullptr;
  const sycl_abi::Error error = driver_.allocate(queue_, bytes, &address);
  if (address != nullptr) return DeviceMemory(static_cast<char*>(address), {this});
  return absl::ResourceExhaustedError(
      absl::StrCat("cannot allocate ", bytes, " bytes on ", info_.name,
                   error == nullptr ? "" : absl::StrCat(": ", error)));
}

// Freeing fails only if the device is no longer usable.
void Device::Free(char* address) const { driver_.free(queue_, address); }

absl::StatusOr<bool> Device::IsOnHost(const void* address) const {
  int place = 0;
  RETURN_IF_ERROR(Check(driver_.locate(queue_, address, &place)));
  if (place == sycl_abi::kOtherDevice)
    return Invalid("it is on another SYCL device than ", info_.name);
  return place == sycl_abi::kHost;
}

absl::Status Device::Upload(void* to, const void* from, int64_t bytes, Stream stream) const {
  RETURN_IF_ERROR(Copy(to, from, bytes, stream));
  return Synchronize(stream);
}

absl::Status Device::Download(void* to, const void* from, int64_t bytes, Stream stream) const {
  return Upload(to, from, bytes, stream);
}

absl::Status Device::Synchronize(Stream /*stream*/) const { return Check(driver_.wait(queue_)); }

absl::Status Device::Copy(void* to, const void* from, int64_t bytes, Stream /*stream*/) const {
  return bytes == 0 ? absl::OkStatus() : Check(driver_.copy(queue_, to, from, bytes));
}

absl::Status Device::Zero(void* address, int64_t bytes, Stream /*stream*/) const {
  return bytes == 0 ? absl::OkStatus() : Check(driver_.zero(queue_, address, bytes));
}

absl::Status Device::LendWorkspace(int64_t bytes, Stream /*stream*/,
                                   absl::FunctionRef<absl::Status(char*)> enqueue) const {
  return workspaces_.Lend(bytes, {}, enqueue);
}

absl::StatusOr<std::unique_ptr<GpuModule>> Device::Load(const v1::Artifact& artifact) const {
  int most = gpu::kFixedThreads;
  for (const v1::Plan::Statement& statement : artifact.plan().statements()) {
    for (const v1::Plan::Kernel& kernel : statement.kernels()) {
      const auto& threads = kernel.grid().threads();
      most = std::max(most, threads[0] * threads[1] * threads[2]);
    }
  }
  if (most > info_.most_threads) {
    return absl::FailedPreconditionError(absl::StrCat("a work group has ", most,
                                                      " work items, but ", info_.name, " allows ",
                                                      info_.most_threads));
  }
  ASSIGN_OR_RETURN(const SharedObject* object, LoadOnce(artifact.code()));
  return std::make_unique<Module>(*object, queue_, artifact.variant().simd_attribute());
}

}  // namespace stencild::runtime::sycl
