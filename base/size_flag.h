// For the programs that use CLI11.

#ifndef STENCILD_BASE_SIZE_FLAG_H_
#define STENCILD_BASE_SIZE_FLAG_H_

#include <cstdint>
#include <string>

#include "CLI/CLI.hpp"
#include "absl/strings/numbers.h"

namespace stencild {

// Transforms a size such as 2GiB into a number of bytes.
inline std::string SizeInBytes(const std::string& text) {
  std::string number = text;
  int64_t value = 0;
  // CLI11 accepts a size that is negative, or too large for 64 bits.
  if (!CLI::AsSizeValue(/*kb_is_1000=*/false)(number).empty() ||
      !absl::SimpleAtoi(number, &value) || value < 0) {
    throw CLI::ValidationError(text + " is not a size such as 4096, 500M or 2GiB");
  }
  return number;
}

}  // namespace stencild

#endif  // STENCILD_BASE_SIZE_FLAG_H_
