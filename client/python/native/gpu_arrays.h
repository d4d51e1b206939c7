// Arrays in a GPU's memory, and the streams that their libraries work on. Every function needs the
// GIL.

#ifndef STENCILD_CLIENT_PYTHON_NATIVE_GPU_ARRAYS_H_
#define STENCILD_CLIENT_PYTHON_NATIVE_GPU_ARRAYS_H_

#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "stencild/base/array.h"
#include "stencild/base/stream.h"

namespace stencild::python {

// How a Python object exposes its GPU memory.
struct GpuOffer {
  // Its __cuda_array_interface__, unless DLPack is to be used.
  std::optional<nanobind::dict> interface;
  // The stream that its library works on, if that is known.
  std::optional<Stream> stream;
};

// Returns nothing if `owner` is not an array on an NVIDIA GPU.
absl::StatusOr<std::optional<GpuOffer>> FindGpuOffer(nanobind::handle owner);

// Returns the array that a __cuda_array_interface__ describes.
absl::StatusOr<Array> ReadInterface(const nanobind::dict& interface);

// Returns the DLPack capsule of `owner`. Its library makes the stream `consumer` wait for its own
// work. Without a consumer, nothing is synchronised.
absl::StatusOr<nanobind::object> ExportCapsule(nanobind::handle owner,
                                               std::optional<Stream> consumer);

// Both protocols call the default stream 1, and the driver's own functions call it 0.
inline Stream ToStream(uintptr_t number) { return {number == 1 ? 0 : number}; }

}  // namespace stencild::python

#endif  // STENCILD_CLIENT_PYTHON_NATIVE_GPU_ARRAYS_H_
