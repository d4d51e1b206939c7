#include "tests/stand_in/memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "tests/stand_in/control.h"
#include "tests/stand_in/streams.h"

namespace stencild::stand_in {
namespace {

constexpr size_t kAlignment = 256;
// Allocations are this far apart, and far from the host's memory if the system takes the hint.
constexpr size_t kGuardBytes = 1 << 20;
constexpr uintptr_t kFirstAddress = uintptr_t{0x2000} << 32;
// The rest of an allocation is committed only when it is used.
constexpr size_t kMostGarbageBytes = 4 << 20;
// A driver stages a small upload from pageable memory, and may wait for the stream in a large one.
constexpr size_t kMostStagedBytes = 1 << 20;

enum class Kind { kDevice, kManaged, kManagedByTest };

struct Allocation {
  size_t bytes = 0;
  int ordinal = 0;
  Kind kind = Kind::kDevice;
  bool open = false;
};

auto& allocations = *new std::map<CUdeviceptr, Allocation>;
const size_t page_bytes = sysconf(_SC_PAGESIZE);

char* At(CUdeviceptr address) { return reinterpret_cast<char*>(address); }
size_t RoundUp(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }
CUdeviceptr PageOf(CUdeviceptr address) { return address - address % page_bytes; }

void Protect(CUdeviceptr address, size_t bytes, bool open) {
  mprotect(At(PageOf(address)), address - PageOf(address) + bytes,
           open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

const Allocation* Holding(CUdeviceptr address, size_t bytes = 1) {
  const auto next = allocations.upper_bound(address);
  if (next == allocations.begin()) return nullptr;
  const auto& [start, allocation] = *std::prev(next);
  const bool inside = bytes <= allocation.bytes && address - start <= allocation.bytes - bytes;
  return inside ? &allocation : nullptr;
}

size_t MappedBytes(size_t bytes) { return RoundUp(bytes, page_bytes) + 2 * kGuardBytes; }

// The lowest free place, so that addresses get reused.
uintptr_t FindRoom(size_t mapped_bytes) {
  uintptr_t room = kFirstAddress;
  for (const auto& [address, allocation] : allocations) {
    if (address < kFirstAddress || allocation.kind == Kind::kManagedByTest) continue;
    const uintptr_t start = PageOf(address) - kGuardBytes;
    if (room + mapped_bytes <= start) break;
    room = start + MappedBytes(allocation.bytes);
  }
  return room;
}

CUdeviceptr Allocate(Device& device, size_t bytes, Kind kind) {
  Require(bytes > 0, CUDA_ERROR_INVALID_VALUE, "an allocation must not be empty");
  if (bytes > TheMachine().memory_bytes - device.allocated_bytes) Refuse(CUDA_ERROR_OUT_OF_MEMORY);
  // Like a device's memory, a shared mapping does not count towards RLIMIT_DATA.
  void* mapping = mmap(At(FindRoom(MappedBytes(bytes))), MappedBytes(bytes), PROT_NONE,
                       MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED) Refuse(CUDA_ERROR_OUT_OF_MEMORY);
  // It ends as near to the guard as its alignment allows.
  const size_t padded = RoundUp(bytes, kAlignment);
  const CUdeviceptr address =
      reinterpret_cast<uintptr_t>(mapping) + kGuardBytes + RoundUp(bytes, page_bytes) - padded;
  Protect(address, padded, true);
  std::memset(At(address), kGarbage, std::min(bytes, kMostGarbageBytes));
  std::memset(At(address + bytes), kGarbage, padded - bytes);
  if (kind == Kind::kDevice) Protect(address, padded, false);
  allocations[address] = {bytes, device.ordinal, kind};
  device.allocated_bytes += bytes;
  Count("allocations");
  Count("allocated_bytes", bytes);
  return address;
}

void RequireOnDevice(CUdeviceptr address, size_t bytes) {
  Require(TheMachine().all_managed || bytes == 0 || Holding(address, bytes) != nullptr,
          CUDA_ERROR_INVALID_VALUE, "a device's range must lie within one allocation");
}

// Opens no more than a copy needs, since opening takes time for each page.
class OpenRange {
 public:
  OpenRange(const void* start, size_t bytes)
      : address_(reinterpret_cast<uintptr_t>(start)), bytes_(bytes) {
    const Allocation* allocation = Holding(address_);
    closed_ = allocation != nullptr && allocation->kind == Kind::kDevice && !allocation->open;
    if (closed_) Protect(address_, bytes_, true);
  }
  ~OpenRange() {
    if (closed_) Protect(address_, bytes_, false);
  }

 private:
  CUdeviceptr address_;
  size_t bytes_;
  bool closed_;
};

CUresult Move(void* to, const void* from, size_t bytes) {
  const OpenRange source(from, bytes);
  const OpenRange target(to, bytes);
  std::memmove(to, from, bytes);
  return CUDA_SUCCESS;
}

void Upload(Device& device, CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  RequireOnDevice(to, bytes);
  if (bytes > kMostStagedBytes) {
    Enqueue(device, stream, [=] { return Move(At(to), from, bytes); });
    return Synchronize(device, stream);
  }
  Enqueue(device, stream, [to, staged = std::string(static_cast<const char*>(from), bytes)] {
    return Move(At(to), staged.data(), staged.size());
  });
}

void CopyFrom(Device& device, void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  RequireOnDevice(from, bytes);
  Enqueue(device, stream, [=] { return Move(to, At(from), bytes); });
}

}  // namespace

void OpenMemory(const Device& device) {
  for (auto& [address, allocation] : allocations) {
    const bool open = allocation.ordinal == device.ordinal;
    if (allocation.kind == Kind::kDevice && std::exchange(allocation.open, open) != open) {
      Protect(address, allocation.bytes, open);
    }
  }
}

void CloseMemory() { OpenMemory({.ordinal = -1}); }

bool HasBeenOverrun() {
  return std::ranges::any_of(allocations, [](const auto& entry) {
    const auto& [address, allocation] = entry;
    return allocation.open && std::any_of(At(address + allocation.bytes),
                                          At(address + RoundUp(allocation.bytes, kAlignment)),
                                          [](char byte) { return byte != kGarbage; });
  });
}

bool IsDeviceAddress(uint64_t address) { return Holding(address) != nullptr; }

bool IsHostAddress(uint64_t word) {
  // An address may point outside its array, to where the indices would be zero.
  const bool host_has_arrays =
      TheMachine().all_managed || std::ranges::any_of(allocations, [](const auto& entry) {
        return entry.second.kind == Kind::kManagedByTest || entry.first < kFirstAddress ||
               entry.first >= 2 * kFirstAddress;
      });
  return word >= 2 * kFirstAddress && !host_has_arrays && msync(At(PageOf(word)), 1, MS_ASYNC) == 0;
}

extern "C" {

void StandInManage(const void* start, size_t bytes) {
  CallAtAnyTime(__func__, [&] {
    const auto address = reinterpret_cast<uintptr_t>(start);
    allocations.erase(address);
    if (bytes > 0) allocations[address] = {bytes, 0, Kind::kManagedByTest};
  });
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return CallInContext(__func__, [&](Device& device) {
    *total = TheMachine().memory_bytes;
    *free = *total - device.allocated_bytes;
  });
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  return CallInContext(__func__,
                       [&](Device& device) { *address = Allocate(device, bytes, Kind::kDevice); });
}

CUresult cuMemAllocManaged(CUdeviceptr* address, size_t bytes, unsigned flags) {
  return CallInContext(__func__, [&](Device& device) {
    Require(flags == CU_MEM_ATTACH_GLOBAL, CUDA_ERROR_INVALID_VALUE, "the flags must be 1");
    *address = Allocate(device, bytes, Kind::kManaged);
  });
}

CUresult cuMemFree(CUdeviceptr address) {
  return CallInContext(__func__, [&](Device& /*current*/) {
    const auto found = allocations.find(address);
    Require(found != allocations.end() && found->second.kind != Kind::kManagedByTest,
            CUDA_ERROR_INVALID_VALUE, "the address must be that of an allocation");
    const size_t bytes = found->second.bytes;
    Device& device = TheMachine().devices[found->second.ordinal];
    Synchronize(device);
    munmap(At(PageOf(address) - kGuardBytes), MappedBytes(bytes));
    allocations.erase(found);
    device.allocated_bytes -= bytes;
    Count("frees");
    Count("allocated_bytes", -static_cast<int64_t>(bytes));
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* attributes, void** answers,
                                CUdeviceptr address) {
  return Call(__func__, [&] {
    const Allocation* allocation = Holding(address);
    const Allocation host = {.ordinal = ContextStack().empty() ? 0 : ContextStack().back()->ordinal,
                             .kind = Kind::kManaged};
    if (allocation == nullptr && TheMachine().all_managed) allocation = &host;
    for (unsigned i = 0; i < count; ++i) {
      int& answer = *static_cast<int*>(answers[i]);
      if (attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE) {
        answer = allocation != nullptr ? CU_MEMORYTYPE_DEVICE : 0;
      } else if (attributes[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED) {
        answer = allocation != nullptr && allocation->kind != Kind::kDevice;
      } else if (attributes[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
        answer = allocation != nullptr ? allocation->ordinal : CU_DEVICE_INVALID;
      } else {
        Refuse(CUDA_ERROR_INVALID_VALUE, "the stand-in does not know that attribute");
      }
    }
  });
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return CallInContext(__func__, [&](Device& device) { Upload(device, to, from, bytes, stream); });
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return CallInContext(__func__, [&](Device& device) {
    Upload(device, to, from, bytes, nullptr);
    Synchronize(device, nullptr);
  });
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return CallInContext(__func__,
                       [&](Device& device) { CopyFrom(device, to, from, bytes, stream); });
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return CallInContext(__func__, [&](Device& device) {
    CopyFrom(device, to, from, bytes, nullptr);
    Synchronize(device, nullptr);
  });
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return CallInContext(__func__, [&](Device& device) {
    RequireOnDevice(to, bytes);
    CopyFrom(device, At(to), from, bytes, stream);
  });
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t bytes, CUstream stream) {
  return CallInContext(__func__, [&](Device& device) {
    RequireOnDevice(address, bytes);
    Enqueue(device, stream, [=] {
      const OpenRange range(At(address), bytes);
      std::memset(At(address), value, bytes);
      return CUDA_SUCCESS;
    });
  });
}

}  // extern "C"
}  // namespace stencild::stand_in
