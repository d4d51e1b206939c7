#ifndef STENCILD_BACKENDS_CPU_TARGET_H_
#define STENCILD_BACKENDS_CPU_TARGET_H_

#include <array>

namespace stencild::backends::cpu {

struct Target {
  // Also LLVM's name for the processor.
  const char* name;
  int vector_bytes;
  bool has_rounding;
  bool has_fused_multiply_add;
};

inline constexpr const char* kTriple = "x86_64-unknown-linux-gnu";

inline constexpr auto kTargets = std::to_array<Target>({
    {"x86-64", 16, false, false},
    {"x86-64-v2", 16, true, false},
    {"x86-64-v3", 32, true, true},
    {"x86-64-v4", 64, true, true},
});

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_TARGET_H_
