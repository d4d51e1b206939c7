#ifndef STENCILD_RUNTIME_SYCL_EXECUTABLE_H_
#define STENCILD_RUNTIME_SYCL_EXECUTABLE_H_

#include <memory>

#include "runtime/executable.h"

namespace stencild::runtime::sycl {

// Loads an artifact of the SYCL backend. A call runs on the device of its stream, which is the
// address of an in-order sycl::queue, or without one on SYCL's default device. Arrays that are not
// unified shared memory are copied there and back. It waits for its kernels if it copies or has no
// stream.
absl::StatusOr<std::unique_ptr<Executable>> Load(v1::Artifact artifact, Signature signature,
                                                 const std::string& name);

}  // namespace stencild::runtime::sycl

#endif  // STENCILD_RUNTIME_SYCL_EXECUTABLE_H_
