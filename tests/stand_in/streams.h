// The stand-in driver's queues. Work stays on them for as long as the rules allow.

#ifndef STENCILD_TESTS_STAND_IN_STREAMS_H_
#define STENCILD_TESTS_STAND_IN_STREAMS_H_

#include <functional>

#include "tests/stand_in/call.h"

namespace stencild::stand_in {

// `work` returns the fault that ruins the context, if it has one.
void Enqueue(Device& device, CUstream stream, std::function<CUresult()> work);

// These do the work that is due, count as a synchronisation, and end the call after a fault.
void Synchronize(Device& device, CUstream stream);
void Synchronize(Device& device);

}  // namespace stencild::stand_in

#endif  // STENCILD_TESTS_STAND_IN_STREAMS_H_
