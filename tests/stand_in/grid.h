#ifndef STENCILD_TESTS_STAND_IN_GRID_H_
#define STENCILD_TESTS_STAND_IN_GRID_H_

#include <cuda.h>

#include "tests/stand_in/kernel.h"

namespace stencild::stand_in {

struct Fault {
  CUresult result = CUDA_SUCCESS;
  const char* cause = "";
};

// Runs every thread of a launch on the calling thread, in a scrambled order. Not thread-safe.
Fault RunGrid(const Kernel& kernel, Index groups, Index threads, const void* parameters);

}  // namespace stencild::stand_in

#endif  // STENCILD_TESTS_STAND_IN_GRID_H_
