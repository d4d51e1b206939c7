// Stand-ins for NVIDIA's driver and for NVRTC, which run the CUDA backend's kernels on the CPU.
// A process takes them when these variables name them, as select.h arranges:
//
//   STENCILD_CUDA_DRIVER=build/tests/stand_in/libcuda.so.1
//   STENCILD_NVRTC=build/tests/stand_in/libnvrtc.so.13
//
// The driver enforces the documented rules, and prints the one that a call breaks. It does work
// only when something waits for it, and a query is no wait. Host code that touches device memory
// crashes. It reads these variables once, when it is first called:
//
//   STAND_IN_DEVICES=2             the number of devices (1); CUDA_VISIBLE_DEVICES picks from them
//   STAND_IN_ARCHITECTURE=80,90    of each device; the last one repeats (90)
//   STAND_IN_DRIVER_VERSION=12040  (13990, which is also the stand-in NVRTC's version)
//   STAND_IN_MEMORY_BYTES=1000000  of each device (16 GiB)
//   STAND_IN_ALL_MANAGED=1         all host memory is managed memory, and all work is done at once
//   STAND_IN_FAIL=cuLaunchKernel:700   every call of that function returns that CUresult
//
// The stand-in NVRTC reads two more. With STAND_IN_OPTIMIZE=1, kernels take longer to compile and
// less long to run. With STAND_IN_COUNT_BYTES=1, they report their traffic, as traffic.h defines
// it. Neither is part of a cache key.

#ifndef STENCILD_TESTS_STAND_IN_CONTROL_H_
#define STENCILD_TESTS_STAND_IN_CONTROL_H_

#include <cstddef>
#include <cstdint>

// What the stand-in driver exports beside CUDA's own functions.
extern "C" {

// How many of these there have been: "allocations", "frees", "synchronizations" (calls that may
// block the host), "launches", "cubins" and "ptxs" (loaded), "calls" (of any function), or the name
// of a function without its version, such as "cuMemAlloc". "allocated_bytes" is what is held now.
// "loaded_bytes" and "stored_bytes" are the traffic of the launches that have run.
int64_t StandInCount(const char* what);

// Makes one call return `result` and do nothing: the next of `function` after `skip` more. Null
// stands for any function. A result of zero withdraws the order.
void StandInFail(const char* function, int skip, int result);

// Makes a range of host memory count as managed memory of device 0, or with no bytes, ends that.
void StandInManage(const void* address, size_t bytes);
}

#endif  // STENCILD_TESTS_STAND_IN_CONTROL_H_
