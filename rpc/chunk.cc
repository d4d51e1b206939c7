#include "rpc/chunk.h"

#include <libdeflate.h>

namespace stencild {

// libdeflate is used because zlib's crc32() is four times slower.
uint32_t Crc32(absl::string_view bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

}  // namespace stencild
