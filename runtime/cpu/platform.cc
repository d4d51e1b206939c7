#include "runtime/cpu/platform.h"

#include <fstream>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "runtime/cpu/executable.h"
#include "runtime/cpu/host.h"
#include "runtime/cpu/threads.h"

namespace stencild::runtime::cpu {

std::string DescribeHost() {
  // Virtual machines give many processors one name, and AArch64 has only numbers.
  static const auto* const model = new std::string([] {
    std::vector<std::string> values;
    std::ifstream info("/proc/cpuinfo");
    for (std::string line; std::getline(info, line) && !line.empty();) {
      const std::pair<absl::string_view, absl::string_view> parts =
          absl::StrSplit(line, absl::MaxSplits(':', 1));
      const absl::string_view field = absl::StripAsciiWhitespace(parts.first);
      if (field == "model name") {
        values.emplace(values.begin(), absl::StripAsciiWhitespace(parts.second));
      } else if (field == "cpu family" || field == "model" || field == "CPU implementer" ||
                 field == "CPU part") {
        values.push_back(
            absl::StrCat(absl::StripPrefix(absl::AsciiStrToLower(field), "cpu "), parts.second));
      }
    }
    return values.empty() ? "CPU" : absl::StrJoin(values, ", ");
  }());
  const int threads = MostThreads();
  return absl::StrCat(*model, ", ", threads, threads == 1 ? " thread" : " threads");
}

Platform CpuPlatform() {
  return {.name = kHost,
          .default_layout = Contiguous::kVertical,
          .default_target = []() -> absl::StatusOr<std::string> { return HostTarget(); },
          .describe_default_device = []() -> absl::StatusOr<std::string> { return DescribeHost(); },
          .load = Load};
}

}  // namespace stencild::runtime::cpu
