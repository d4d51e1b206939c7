// The pieces in which a buffer's memory travels.

#ifndef STENCILD_RPC_CHUNK_H_
#define STENCILD_RPC_CHUNK_H_

#include <cstdint>

#include "absl/strings/string_view.h"

namespace stencild {

// What we send, and the most that anyone may.
inline constexpr int64_t kChunkBytes = 1 << 20;
inline constexpr int64_t kMaxChunkBytes = 2 << 20;

// As zlib computes it.
uint32_t Crc32(absl::string_view bytes);

}  // namespace stencild

#endif  // STENCILD_RPC_CHUNK_H_
