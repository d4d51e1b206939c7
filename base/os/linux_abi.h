// The parts of Linux's interface that are newer than the headers of RHEL 8, which the wheel is
// built against. A kernel that lacks one of these calls fails it with ENOSYS.

#ifndef STENCILD_BASE_OS_LINUX_ABI_H_
#define STENCILD_BASE_OS_LINUX_ABI_H_

#include <cstdint>

namespace stencild::linux_abi {

// These system calls have the same numbers on x86-64 and AArch64.
inline constexpr int kPidfdOpen = 434;
inline constexpr int kLandlockCreateRuleset = 444;
inline constexpr int kLandlockAddRule = 445;
inline constexpr int kLandlockRestrictSelf = 446;

// landlock(7) describes the rest.
namespace landlock {

// With this flag, kLandlockCreateRuleset returns the version of Landlock.
inline constexpr unsigned kAskVersion = 1;

inline constexpr uint64_t kWriteFile = 1 << 1;
inline constexpr uint64_t kReadFile = 1 << 2;
inline constexpr uint64_t kReadFolder = 1 << 3;
inline constexpr uint64_t kRightsOfVersion1 = (1 << 13) - 1;
inline constexpr uint64_t kTruncate = 1 << 14;
inline constexpr int kVersionWithTruncate = 3;

struct RulesetAttributes {
  uint64_t handled_rights;
};

struct [[gnu::packed]] PathRule {
  static constexpr int kType = 1;

  uint64_t allowed_rights;
  int32_t file;
};

}  // namespace landlock
}  // namespace stencild::linux_abi

#endif  // STENCILD_BASE_OS_LINUX_ABI_H_
