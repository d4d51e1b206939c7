// The sizes and the checksum of the chunks in which buffers are transferred.

#ifndef STENCILD_RPC_CHUNK_H_
#define STENCILD_RPC_CHUNK_H_

#include <cstdint>

#include "absl/strings/string_view.h"

namespace stencild {

// stencild sends chunks of kChunkBytes, and accepts chunks of up to kMaxChunkBytes.
inline constexpr int64_t kChunkBytes = 1 << 20;
inline constexpr int64_t kMaxChunkBytes = 2 << 20;

// Returns the same checksum as zlib's crc32().
uint32_t Crc32(absl::string_view bytes);

}  // namespace stencild

#endif  // STENCILD_RPC_CHUNK_H_
