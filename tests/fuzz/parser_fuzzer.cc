#include <cstddef>
#include <cstdint>

#include "stencild/ir/parser.h"
#include "tests/fuzz/properties.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  stencild::fuzz::CheckProperties(stencild::ir::Parse({reinterpret_cast<const char*>(data), size}));
  return 0;
}
