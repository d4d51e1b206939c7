#include "runtime/cuda/device.h"

#include <array>
#include <map>
#include <utility>

#include "absl/synchronization/mutex.h"
#include "base/status.h"
#include "runtime/cuda/driver.h"
#include "runtime/cuda/event.h"
#include "runtime/cuda/module.h"

namespace stencild::runtime::cuda {
namespace {

absl::StatusOr<DeviceInfo> Describe(const Driver& driver, int ordinal) {
  int handle = 0;
  RETURN_IF_ERROR(driver.get_device(&handle, ordinal));
  std::array<char, 256> name = {};
  RETURN_IF_ERROR(driver.get_device_name(name.data(), name.size() - 1, handle));
  int major = 0;
  int minor = 0;
  RETURN_IF_ERROR(driver.get_device_attribute(&major, kComputeCapabilityMajor, handle));
  RETURN_IF_ERROR(driver.get_device_attribute(&minor, kComputeCapabilityMinor, handle));
  size_t bytes = 0;
  RETURN_IF_ERROR(driver.get_device_memory(&bytes, handle));
  return DeviceInfo{ordinal, name.data(), 10 * major + minor, static_cast<int64_t>(bytes)};
}

absl::StatusOr<int> CountDevices(const Driver& driver) {
  int count = 0;
  RETURN_IF_ERROR(driver.count_devices(&count));
  if (count == 0) return absl::FailedPreconditionError("there is no CUDA device");
  return count;
}

// A graph would keep the address of a workspace, and use it whenever it is replayed.
absl::Status CheckNotCapturing(const Driver& driver, Stream stream) {
  int status = kNotCapturing;
  RETURN_IF_ERROR(driver.get_capture_status(stream.handle, &status));
  if (status == kNotCapturing) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "the stream is being captured into a CUDA graph, but this call needs a workspace, which "
      "other calls share; make the call outside the graph");
}

}  // namespace

absl::StatusOr<std::vector<DeviceInfo>> ListDevices() {
  ASSIGN_OR_RETURN(const Driver* driver, LoadDriver());
  ASSIGN_OR_RETURN(const int count, CountDevices(*driver));
  std::vector<DeviceInfo> devices(count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    ASSIGN_OR_RETURN(devices[ordinal], Describe(*driver, ordinal));
  }
  return devices;
}

absl::StatusOr<int> DriverVersion() {
  ASSIGN_OR_RETURN(const Driver* driver, LoadDriver());
  return driver->library.version;
}

absl::StatusOr<DeviceInfo> CurrentDevice() {
  ASSIGN_OR_RETURN(const Driver* driver, LoadDriver());
  ASSIGN_OR_RETURN(const int count, CountDevices(*driver));
  void* context = nullptr;
  RETURN_IF_ERROR(driver->get_context(&context));
  if (context == nullptr) return Describe(*driver, 0);
  int current = 0;
  RETURN_IF_ERROR(driver->get_context_device(&current));
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int handle = 0;
    RETURN_IF_ERROR(driver->get_device(&handle, ordinal));
    if (handle == current) return Describe(*driver, ordinal);
  }
  return absl::InternalError("the current CUDA context is on none of the driver's devices");
}

absl::StatusOr<std::optional<int>> DeviceHolding(const void* address) {
  ASSIGN_OR_RETURN(const Driver* driver, LoadDriver());
  unsigned type = 0;
  unsigned managed = 0;
  int ordinal = 0;
  std::array questions = {kPointerMemoryType, kPointerIsManaged, kPointerDeviceOrdinal};
  std::array<void*, 3> answers = {&type, &managed, &ordinal};
  const Result result =
      driver->describe_pointer.Try(questions.size(), questions.data(), answers.data(), address);
  // For an address that no context knows, cuda.h promises both this error and answers of zero.
  if (result == kInvalidContext) return std::nullopt;
  RETURN_IF_ERROR(driver->describe_pointer.Check(result));
  if (type != kMemoryTypeDevice && managed == 0) return std::nullopt;
  return ordinal;
}

void Device::Free(char* address) const {
  // This fails only if the context is ruined or the driver has shut down. The memory is gone in
  // both cases.
  Call([&](const Driver& driver) { return driver.free(address); }).IgnoreError();
}

Device::Device(DeviceInfo info, void* context)
    : info_(std::move(info)), context_(context), workspaces_(*this, MakeEvent) {}

absl::StatusOr<const Device*> Device::Get(int ordinal) {
  ASSIGN_OR_RETURN(const Driver* driver, LoadDriver());
  // Devices are never destroyed, since the driver may be gone at exit.
  static auto& mutex = *new absl::Mutex;
  static auto& devices = *new std::map<int, const Device*>;
  const absl::MutexLock lock(&mutex);
  if (const auto found = devices.find(ordinal); found != devices.end()) return found->second;

  ASSIGN_OR_RETURN(const int count, CountDevices(*driver));
  if (ordinal < 0 || ordinal >= count) {
    return Invalid("there is no CUDA device ", ordinal, "; the last is ", count - 1);
  }
  ASSIGN_OR_RETURN(DeviceInfo info, Describe(*driver, ordinal));
  int handle = 0;
  RETURN_IF_ERROR(driver->get_device(&handle, ordinal));
  void* context = nullptr;
  RETURN_IF_ERROR(driver->retain_primary_context(&context, handle));
  return devices[ordinal] = new Device(std::move(info), context);
}

absl::StatusOr<const Device*> Device::Current() {
  ASSIGN_OR_RETURN(const DeviceInfo current, CurrentDevice());
  return Get(current.ordinal);
}

absl::Status Device::Call(absl::FunctionRef<absl::Status(const Driver&)> calls) const {
  ASSIGN_OR_RETURN(const Driver* driver, LoadDriver());
  RETURN_IF_ERROR(driver->push_context(context_));
  absl::Status status = calls(*driver);
  void* popped = nullptr;
  status.Update(driver->pop_context(&popped));
  return status;
}

absl::StatusOr<int64_t> Device::FreeBytes() const {
  size_t free = 0;
  size_t total = 0;
  RETURN_IF_ERROR(
      Call([&](const Driver& driver) { return driver.get_free_memory(&free, &total); }));
  return static_cast<int64_t>(free);
}

absl::StatusOr<DeviceMemory> Device::Allocate(int64_t bytes) const {
  void* address = nullptr;
  const absl::Status status =
      Call([&](const Driver& driver) { return driver.allocate(&address, bytes); });
  DeviceMemory memory(static_cast<char*>(address), {this});
  if (status.ok()) return memory;
  return Annotate(status,
                  absl::StrCat("cannot allocate ", bytes, " bytes on CUDA device ", info_.ordinal));
}

// The copies without "Async" are ordered with the default stream alone, and one from pageable
// memory may return before its bytes have arrived.
absl::Status Device::Upload(void* to, const void* from, int64_t bytes, Stream stream) const {
  return Call([&](const Driver& driver) {
    if (bytes > 0) RETURN_IF_ERROR(driver.upload(to, from, bytes, stream.handle));
    return driver.synchronize_stream(stream.handle);
  });
}

absl::Status Device::Download(void* to, const void* from, int64_t bytes, Stream stream) const {
  return Call([&](const Driver& driver) {
    if (bytes > 0) RETURN_IF_ERROR(driver.download(to, from, bytes, stream.handle));
    return driver.synchronize_stream(stream.handle);
  });
}

absl::Status Device::Synchronize(Stream stream) const {
  return Call([&](const Driver& driver) { return driver.synchronize_stream(stream.handle); });
}

absl::Status Device::Copy(void* to, const void* from, int64_t bytes, Stream stream) const {
  if (bytes == 0) return absl::OkStatus();
  return Call([&](const Driver& driver) { return driver.copy(to, from, bytes, stream.handle); });
}

absl::Status Device::Zero(void* address, int64_t bytes, Stream stream) const {
  if (bytes == 0) return absl::OkStatus();
  return Call([&](const Driver& driver) { return driver.fill(address, 0, bytes, stream.handle); });
}

absl::StatusOr<bool> Device::IsOnHost(const void* address) const {
  ASSIGN_OR_RETURN(const std::optional<int> holder, DeviceHolding(address));
  return !holder.has_value();
}

absl::Status Device::LendWorkspace(int64_t bytes, Stream stream,
                                   absl::FunctionRef<absl::Status(char*)> enqueue) const {
  return Call([&](const Driver& driver) {
    RETURN_IF_ERROR(CheckNotCapturing(driver, stream));
    return workspaces_.Lend(bytes, stream, enqueue);
  });
}

absl::StatusOr<std::unique_ptr<GpuModule>> Device::Load(const v1::Artifact& artifact) const {
  return Module::Load(artifact, *this);
}

absl::Status Device::Await(Stream stream, Stream other) const {
  if (stream == other) return absl::OkStatus();
  return Call([&](const Driver& /*driver*/) {
    // The event may be destroyed at once: the driver keeps what it needs until the wait is over.
    ASSIGN_OR_RETURN(const std::unique_ptr<Fence> event, MakeEvent());
    RETURN_IF_ERROR(event->Record(other));
    return event->Await(stream);
  });
}

}  // namespace stencild::runtime::cuda
