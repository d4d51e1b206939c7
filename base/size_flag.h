// CLI11 transforms for numeric flags. Without them, CLI11 would read 010 as octal and would reject
// 1.5GiB.

#ifndef STENCILD_BASE_SIZE_FLAG_H_
#define STENCILD_BASE_SIZE_FLAG_H_

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "CLI/CLI.hpp"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace stencild {

// Drops the leading zeros of a decimal number.
inline std::string Decimal(const std::string& text) {
  int64_t value = 0;
  return absl::SimpleAtoi(text, &value) ? absl::StrCat(value) : text;
}

// Turns a size such as 1.5GiB into a number of bytes. All units are powers of 1,024.
inline std::string SizeInBytes(const std::string& text) {
  const absl::string_view size = absl::StripAsciiWhitespace(text);
  const size_t digits =
      std::find_if_not(size.rbegin(), size.rend(), absl::ascii_isalpha).base() - size.begin();
  std::string unit = absl::StrCat("1", size.substr(digits));
  // AsSizeValue throws if it does not know the unit, with a message that lists the known units.
  const bool is_unit = CLI::AsSizeValue(/*kb_is_1000=*/false)(unit).empty();
  if (int64_t exact = 0; absl::SimpleAtoi(size, &exact) && exact >= 0) return absl::StrCat(exact);

  double number = 0;
  double factor = 0;
  // A fraction without a unit is rejected, since it is probably a mistake.
  if (!is_unit || !absl::SimpleAtod(unit, &factor) ||
      !absl::SimpleAtod(size.substr(0, digits), &number) ||
      !(number >= 0 && number * factor < 0x1p63) || (factor == 1 && number != std::trunc(number))) {
    throw CLI::ValidationError(text + " is not a size such as 4096, 500M or 1.5GiB");
  }
  return absl::StrCat(std::llround(number * factor));
}

}  // namespace stencild

#endif  // STENCILD_BASE_SIZE_FLAG_H_
