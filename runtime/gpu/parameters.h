// The structs that GPU kernels take, in any of the GPU languages. See base/abi/gpu.h.

#ifndef STENCILD_RUNTIME_GPU_PARAMETERS_H_
#define STENCILD_RUNTIME_GPU_PARAMETERS_H_

#include <cstdint>
#include <vector>

#include "absl/types/span.h"
#include "base/abi/cpu.h"
#include "base/abi/gpu.h"
#include "stencild/base/array.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::runtime {

// What a kernel's parameters are drawn from.
struct GpuCall {
  // By buffer.
  absl::Span<char* const> addresses;
  absl::Span<const Geometry> geometry;
  absl::Span<const Scalar> formulas;
  // Of the loops, and then of the sweep.
  absl::Span<const Interval> ranges;
  int64_t first_group = 0;
  // Of a reduction.
  int64_t groups = 0;
  char* partials = nullptr;
};

// The number of elements from a buffer's lowest to its highest.
int64_t SpanOf(const Geometry& geometry);

int64_t CountTiles(const v1::Plan::Grid& grid, absl::Span<const Interval> ranges);

// The size of the kernel's struct, in words of 8 bytes.
int CountWords(const v1::Plan::Grid& grid);

std::vector<uint64_t> PackParameters(const v1::Plan& plan, const v1::Plan::Grid& grid,
                                     const GpuCall& call);

// Requires: both have the same type and sizes.
gpu::CopyParameters CopyParametersOf(const Array& from, const Array& to);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_GPU_PARAMETERS_H_
