#include "runtime/cpu/host.h"

#include <algorithm>
#include <array>

namespace stencild::runtime::cpu {
namespace {

constexpr auto kLevels =
    std::to_array<absl::string_view>({"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"});

// Whether AVX-512 pays depends on the processor, so it has to be asked for.
constexpr int kHighestDefault = 2;

// The highest place in kLevels that this processor and its operating system support.
int HostLevel() {
  if (__builtin_cpu_supports("x86-64-v4")) return 3;
  if (__builtin_cpu_supports("x86-64-v3")) return 2;
  return __builtin_cpu_supports("x86-64-v2") ? 1 : 0;
}

}  // namespace

std::string HostTarget() { return std::string(kLevels[std::min(HostLevel(), kHighestDefault)]); }

bool HostRuns(absl::string_view target) {
  return std::ranges::find(kLevels, target) - kLevels.begin() <= HostLevel();
}

}  // namespace stencild::runtime::cpu
