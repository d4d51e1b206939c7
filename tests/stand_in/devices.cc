// The stand-in driver's functions for errors, devices and contexts.

#include <cstdio>

#include "tests/stand_in/call.h"

namespace stencild::stand_in {
namespace {

struct Error {
  CUresult result;
  const char* name;
  const char* text;
};

#define ERROR(name, text) \
  Error { name, #name, text }
constexpr Error kErrors[] = {
    ERROR(CUDA_SUCCESS, "no error"),
    ERROR(CUDA_ERROR_INVALID_VALUE, "invalid argument"),
    ERROR(CUDA_ERROR_OUT_OF_MEMORY, "out of memory"),
    ERROR(CUDA_ERROR_NOT_INITIALIZED, "initialization error"),
    ERROR(CUDA_ERROR_DEINITIALIZED, "driver shutting down"),
    ERROR(CUDA_ERROR_NO_DEVICE, "no device"),
    ERROR(CUDA_ERROR_INVALID_DEVICE, "invalid device ordinal"),
    ERROR(CUDA_ERROR_INVALID_IMAGE, "invalid kernel image"),
    ERROR(CUDA_ERROR_INVALID_CONTEXT, "invalid context"),
    ERROR(CUDA_ERROR_NO_BINARY_FOR_GPU, "no kernel image for the device"),
    ERROR(CUDA_ERROR_INVALID_PTX, "the PTX does not compile"),
    ERROR(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "the PTX is too new"),
    ERROR(CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"),
    ERROR(CUDA_ERROR_NOT_FOUND, "symbol not found"),
    ERROR(CUDA_ERROR_NOT_READY, "not ready"),
    ERROR(CUDA_ERROR_ILLEGAL_ADDRESS, "illegal memory access"),
    ERROR(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned address"),
    ERROR(CUDA_ERROR_LAUNCH_FAILED, "launch failure"),
    ERROR(CUDA_ERROR_UNKNOWN, "unknown error"),
};
#undef ERROR

CUresult Describe(CUresult result, const char* Error::* part, const char** answer) {
  *answer = nullptr;
  for (const Error& error : kErrors) {
    if (error.result == result) *answer = error.*part;
  }
  return *answer != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

Device& FindDevice(CUdevice handle) {
  std::vector<Device>& devices = TheMachine().devices;
  Require(handle >= 0 && handle < devices.size(), CUDA_ERROR_INVALID_DEVICE,
          "a device must come from cuDeviceGet");
  return devices[handle];
}

CUcontext ContextOf(Device* device) { return reinterpret_cast<CUcontext>(device); }

Device* FindContext(CUcontext context) {
  for (Device& device : TheMachine().devices) {
    if (ContextOf(&device) == context && device.retained > 0) return &device;
  }
  Refuse(CUDA_ERROR_INVALID_CONTEXT, "a context must be retained");
}

}  // namespace

extern "C" {

CUresult cuGetErrorName(CUresult result, const char** name) {
  return Describe(result, &Error::name, name);
}

CUresult cuGetErrorString(CUresult result, const char** text) {
  return Describe(result, &Error::text, text);
}

CUresult cuDriverGetVersion(int* version) {
  return CallAtAnyTime(__func__, [&] { *version = TheMachine().driver_version; });
}

CUresult cuDeviceGetCount(int* count) {
  return Call(__func__, [&] { *count = TheMachine().devices.size(); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return Call(__func__, [&] { *device = FindDevice(ordinal).ordinal; });
}

CUresult cuDeviceGetName(char* name, int size, CUdevice device) {
  return Call(__func__, [&] {
    std::snprintf(name, size, "Stand-in sm_%d", FindDevice(device).architecture);
  });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  return Call(__func__, [&] {
    const bool major = attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
    Require(major || attribute == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
            CUDA_ERROR_INVALID_VALUE, "the stand-in knows only the compute capability");
    const int architecture = FindDevice(device).architecture;
    *value = major ? architecture / 10 : architecture % 10;
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return Call(__func__, [&] {
    FindDevice(device);
    *bytes = TheMachine().memory_bytes;
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return Call(__func__, [&] {
    ++FindDevice(device).retained;
    *context = ContextOf(&FindDevice(device));
  });
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return Call(__func__, [&] { ContextStack().push_back(FindContext(context)); });
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  return Call(__func__, [&] {
    Require(!ContextStack().empty(), CUDA_ERROR_INVALID_CONTEXT, "a context must be current");
    if (context != nullptr) *context = ContextOf(ContextStack().back());
    ContextStack().pop_back();
  });
}

CUresult cuCtxSetCurrent(CUcontext context) {
  return Call(__func__, [&] {
    Device* device = context != nullptr ? FindContext(context) : nullptr;
    if (!ContextStack().empty()) ContextStack().pop_back();
    if (device != nullptr) ContextStack().push_back(device);
  });
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return Call(__func__, [&] {
    *context = ContextStack().empty() ? nullptr : ContextOf(ContextStack().back());
  });
}

CUresult cuCtxGetDevice(CUdevice* handle) {
  return CallInContext(__func__, [&](Device& device) { *handle = device.ordinal; });
}

}  // extern "C"
}  // namespace stencild::stand_in
