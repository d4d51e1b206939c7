// The processors that the CPU backend compiles for.

#ifndef STENCILD_BACKENDS_CPU_LLVM_TARGET_H_
#define STENCILD_BACKENDS_CPU_LLVM_TARGET_H_

#include <array>

#include "compiler/machine.h"

namespace stencild::backends::cpu {

enum class Architecture { kX86, kAArch64 };

struct Target {
  const char* name;
  Architecture architecture = Architecture::kX86;
  // LLVM's name for the processor, and what to change of its features, as in "+a,-b".
  const char* processor;
  const char* features = "";
  int vector_bytes = 16;
  bool has_rounding = true;
  bool has_fused_multiply_add = true;
  bool has_avx512 = false;

  constexpr compiler::Machine machine() const {
    compiler::Machine cpu = compiler::kCpuMachine;
    cpu.vector_bytes = vector_bytes;
    return cpu;
  }
};

inline constexpr auto kTargets = std::to_array<Target>({
    {.name = "x86-64",
     .processor = "x86-64",
     .has_rounding = false,
     .has_fused_multiply_add = false},
    {.name = "x86-64-v2", .processor = "x86-64-v2", .has_fused_multiply_add = false},
    {.name = "x86-64-v3", .processor = "x86-64-v3", .vector_bytes = 32},
    {.name = "x86-64-v4", .processor = "x86-64-v4", .vector_bytes = 64, .has_avx512 = true},
    {.name = "armv8-a", .architecture = Architecture::kAArch64, .processor = "generic"},
    {.name = "neoverse-v2", .architecture = Architecture::kAArch64, .processor = "neoverse-v2"},
});

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_LLVM_TARGET_H_
