// How a test chooses the CUDA libraries. control.h describes the stand-ins.

#ifndef STENCILD_TESTS_STAND_IN_SELECT_H_
#define STENCILD_TESTS_STAND_IN_SELECT_H_

#include <string>

#include "tests/stand_in/control.h"

namespace stencild::stand_in {

// Whether $STENCILD_TEST_GPU asks for the machine's own driver and NVRTC.
bool OnRealGpu();

// Unless OnRealGpu(), makes this process and its children load the stand-ins. Call it before
// anything has loaded the driver or NVRTC.
void UseStandIns();

std::string DriverPath();
std::string NvrtcPath();
// NVIDIA's own, for $STENCILD_NVRTC.
std::string RealNvrtcPath();

// Finds a symbol in the driver that this process uses, or throws. Requires: UseStandIns().
void* FindInDriver(const char* symbol);

}  // namespace stencild::stand_in

// A function of control.h or of cuda.h, as in DRIVER_FUNCTION(StandInCount)("launches"). Tests link
// to no driver, so that the same binary runs on a real one.
#define DRIVER_FUNCTION(name) \
  reinterpret_cast<decltype(&(name))>(::stencild::stand_in::FindInDriver(STENCILD_SYMBOL_OF(name)))
// cuda.h's macros add the version to a name before it gets here.
#define STENCILD_SYMBOL_OF(name) #name

#endif  // STENCILD_TESTS_STAND_IN_SELECT_H_
