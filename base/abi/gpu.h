// How the runtime launches a GPU kernel. A change here needs a new kAbiVersion.
//
// A kernel takes one struct, whose members its Plan.Grid lists. Its grid is one-dimensional, since
// the other two dimensions stop at 65,535, and each work group covers one tile of the loops.

#ifndef STENCILD_BASE_ABI_GPU_H_
#define STENCILD_BASE_ABI_GPU_H_

#include <array>
#include <cstdint>

#include "stencild/base/signature.h"

namespace stencild::gpu {

// Without Variant.wide_offsets, no buffer may span more elements than this.
inline constexpr int64_t kMostNarrowElements = int64_t{1} << 32;

// What every GPU language can pass to a kernel: SYCL promises 1,024 bytes, and a local accessor
// takes some. A struct that is too large for its language is written to device memory, and the
// kernel takes only its address.
inline constexpr int kPortableParameterBytes = 768;

// The threads of a work group in a reduction, and in the two kernels below.
inline constexpr int kFixedThreads = 256;

// A reduction has three functions, whose names end in these. One work group does all of a single
// tile. Otherwise up to kMostReducingGroups take the tiles in turn and leave a partial result each,
// which one more combines. So the order of operations depends on the ranges, and not on the device.
inline constexpr const char* kOneGroup = "_one_group";
inline constexpr const char* kManyGroups = "_many_groups";
inline constexpr const char* kCombine = "_combine";
inline constexpr int kMostReducingGroups = 1024;

// Copies strided memory, with any number of work groups. Every module has it.
inline constexpr const char* kCopySymbol = "stencild_copy";
struct CopyParameters {
  const char* from = nullptr;
  char* to = nullptr;
  int64_t element_bytes = 0;
  int64_t elements = 0;
  int64_t rank = 0;
  // From the fastest axis. The strides are in bytes.
  std::array<int64_t, kMaxRank> sizes = {};
  std::array<int64_t, kMaxRank> from_strides = {};
  std::array<int64_t, kMaxRank> to_strides = {};
};

// Writes its parameters to device memory, with one work group. Unlike a copy from the host, that
// never waits for the stream. A module has it if one of its structs is too large to pass.
inline constexpr const char* kWriteSymbol = "stencild_write";
struct WriteParameters {
  static constexpr int kMostWords = kPortableParameterBytes / 8 - 2;

  char* to = nullptr;
  int64_t count = 0;
  std::array<uint64_t, kMostWords> words = {};
};

}  // namespace stencild::gpu

#endif  // STENCILD_BASE_ABI_GPU_H_
