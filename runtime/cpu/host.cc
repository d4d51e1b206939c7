#include "runtime/cpu/host.h"

#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <cstdint>

namespace stencild::runtime::cpu {
namespace {

// Each architecture has an ordered list of targets, and each target includes the features of those
// before it. HostLevel() returns the position of the last one that this processor and its operating
// system support.
#ifdef __x86_64__

constexpr auto kLevels =
    std::to_array<absl::string_view>({"x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4"});

int HostLevel() {
  if (__builtin_cpu_supports("x86-64-v4")) return 3;
  if (__builtin_cpu_supports("x86-64-v3")) return 2;
  return __builtin_cpu_supports("x86-64-v2") ? 1 : 0;
}

#elif defined(__aarch64__)

constexpr auto kLevels = std::to_array<absl::string_view>({"armv8-a", "neoverse-v2"});

int HostLevel() {
  // The extensions of that core which LLVM may choose for arithmetic, loads and stores.
  constexpr uint64_t kFirst = HWCAP_FPHP | HWCAP_ASIMDHP | HWCAP_ASIMDFHM | HWCAP_ASIMDRDM |
                              HWCAP_ASIMDDP | HWCAP_FCMA | HWCAP_SVE;
  constexpr uint64_t kSecond =
      HWCAP2_SVE2 | HWCAP2_SVEBITPERM | HWCAP2_FRINT | HWCAP2_I8MM | HWCAP2_BF16;
  const bool has_all =
      (getauxval(AT_HWCAP) & kFirst) == kFirst && (getauxval(AT_HWCAP2) & kSecond) == kSecond;
  return has_all ? 1 : 0;
}

#else
#error "stencild needs x86-64 or AArch64"
#endif

}  // namespace

std::string HostTarget() { return std::string(kLevels[HostLevel()]); }

bool HostRuns(absl::string_view target) {
  return std::ranges::find(kLevels, target) - kLevels.begin() <= HostLevel();
}

}  // namespace stencild::runtime::cpu
