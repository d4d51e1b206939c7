// Packs the struct that a GPU kernel takes as its parameter. base/abi/gpu.h defines its layout.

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

// The values from which a kernel's parameter struct is filled.
struct GpuCall {
  // The first two are indexed by buffer.
  absl::Span<char* const> addresses;
  absl::Span<const Geometry> geometry;
  absl::Span<const Scalar> formulas;
  // The range of each loop, followed by that of the sweep.
  absl::Span<const Interval> ranges;
  int64_t first_group = 0;
  // For a reduction, the number of work groups and the memory for their partial results.
  int64_t groups = 0;
  char* partials = nullptr;
};

// Returns the number of elements between a buffer's lowest and highest address, both included.
int64_t SpanOf(const Geometry& geometry);

int64_t CountTiles(const v1::Plan::Grid& grid, absl::Span<const Interval> ranges);

// Returns the size of the kernel's struct, in words of 8 bytes.
int CountWords(const v1::Plan::Grid& grid);

std::vector<uint64_t> PackParameters(const v1::Plan& plan, const v1::Plan::Grid& grid,
                                     const GpuCall& call);

// Returns the parameters of the kernel that copies an array. Requires: both arrays have the same
// type and sizes.
gpu::CopyParameters CopyParametersOf(const Array& from, const Array& to);

}  // namespace stencild::runtime

#endif  // STENCILD_RUNTIME_GPU_PARAMETERS_H_
