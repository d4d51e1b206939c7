#include "backends/cpu/cpu.h"

#include <llvm/Config/llvm-config.h>

#include <algorithm>
#include <utility>

#include "backends/cpu/kernel_emitter.h"
#include "backends/cpu/linker.h"
#include "backends/cpu/module.h"
#include "base/status.h"
#include "compiler/compile.h"

namespace stencild::backends::cpu {
namespace {

absl::Status Compile(const ir::Program& program, v1::Artifact& artifact, compiler::Trace trace) {
  const v1::Variant& variant = artifact.variant();
  const Target& target = *std::ranges::find(kTargets, variant.target(), &Target::name);
  compiler::Options options = compiler::OptionsOf(variant);
  options.fused_multiply_add &= target.has_fused_multiply_add;
  ASSIGN_OR_RETURN(compiler::LoopProgram loops, compiler::Compile(program, options, trace));
  Module module(target);
  for (const compiler::Kernel& kernel : loops.kernels) EmitKernel(kernel, loops.plan, module);
  ASSIGN_OR_RETURN(const std::string object, module.CompileToObject());
  ASSIGN_OR_RETURN(*artifact.mutable_code(), LinkSharedObject(object, module.libraries()));
  *artifact.mutable_plan() = std::move(loops.plan);
  return absl::OkStatus();
}

absl::StatusOr<Toolchain> FindToolchain() {
  Toolchain toolchain{.version = "LLVM " LLVM_VERSION_STRING};
  for (const Target& target : kTargets) toolchain.targets.emplace_back(target.name);
  return toolchain;
}

}  // namespace

Backend CpuBackend() { return {.name = "cpu", .toolchain = FindToolchain, .compile = Compile}; }

}  // namespace stencild::backends::cpu
