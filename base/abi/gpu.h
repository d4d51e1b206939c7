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

// Without Variant.wide_offsets, no buffer may span more elements than this, and every kernel but a
// reduction must have fewer tiles.
inline constexpr int64_t kMostNarrowElements = int64_t{1} << 32;

// The size of parameters that every GPU language can pass to a kernel. SYCL guarantees 1,024 bytes,
// of which a local accessor takes some. If a struct is too large for its language, it is written to
// device memory, and the kernel takes only its address.
inline constexpr int kPortableParameterBytes = 768;

// The number of threads in a work group of a reduction, and of the copy and write kernels below.
inline constexpr int kFixedThreads = 256;

// A reduction has three GPU functions, whose names have these suffixes. If there is only one tile,
// kOneGroup reduces it in one work group. Otherwise kManyGroups runs up to kMostReducingGroups work
// groups, which take the tiles in turn and each leave a partial result, and kCombine reduces those
// in one more. The order of operations therefore depends on the ranges, but not on the device.
inline constexpr const char* kOneGroup = "_one_group";
inline constexpr const char* kManyGroups = "_many_groups";
inline constexpr const char* kCombine = "_combine";
inline constexpr int kMostReducingGroups = 1024;

// The kernel that copies strided memory. It runs with any number of work groups, and every module
// has it.
inline constexpr const char* kCopySymbol = "stencild_copy";
struct CopyParameters {
  const char* from = nullptr;
  char* to = nullptr;
  int64_t element_bytes = 0;
  int64_t elements = 0;
  int64_t rank = 0;
  // These list the fastest-varying axis first. The strides are in bytes.
  std::array<int64_t, kMaxRank> sizes = {};
  std::array<int64_t, kMaxRank> from_strides = {};
  std::array<int64_t, kMaxRank> to_strides = {};
};

// The kernel that writes its parameters to device memory, with one work group. Unlike a copy from
// the host, it never waits for the stream. A module has it only if one of its kernels has a struct
// that is too large to pass directly.
inline constexpr const char* kWriteSymbol = "stencild_write";
struct WriteParameters {
  static constexpr int kMostWords = kPortableParameterBytes / 8 - 2;

  char* to = nullptr;
  int64_t count = 0;
  std::array<uint64_t, kMostWords> words = {};
};

}  // namespace stencild::gpu

#endif  // STENCILD_BASE_ABI_GPU_H_
