#include "client/cli/files/file_spec.h"

#include <filesystem>
#include <fstream>
#include <system_error>

#include "absl/strings/match.h"

namespace stencild::cli {
namespace {

namespace fs = std::filesystem;

bool IsNetcdf(const std::string& path) {
  for (const char* suffix : {".nc", ".nc4", ".cdf", ".netcdf"}) {
    if (absl::EndsWithIgnoreCase(path, suffix)) return true;
  }
  // Only regular files are inspected, because reading from a pipe would consume its data.
  if (std::error_code ignored; !fs::is_regular_file(path, ignored)) return false;
  std::string start(4, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == "CDF\x01" || start == "CDF\x02" || start == "CDF\x05" || start == "\x89HDF";
}

}  // namespace

FileSpec FileSpec::Parse(const std::string& text) {
  const size_t colon = text.rfind(':');
  if (std::error_code ignored;
      colon != std::string::npos && !fs::exists(text, ignored) && IsNetcdf(text.substr(0, colon))) {
    return {text.substr(0, colon), true, text.substr(colon + 1)};
  }
  return {text, IsNetcdf(text)};
}

}  // namespace stencild::cli
