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

absl::Status Compile(const ir::Program& program, v1::Artifact& artifact) {
  const v1::Variant& variant = artifact.variant();
  ASSIGN_OR_RETURN(
      compiler::LoopProgram loops,
      compiler::Compile(program, {.layout = {variant.layout().begin(), variant.layout().end()},
                                  .check_reads = variant.check_reads()}));
  const Target& target = *std::ranges::find(kTargets, variant.target(), &Target::name);
  const bool fuse = target.has_fused_multiply_add && !variant.disable_fused_multiply_add();
  Module module(target);
  for (const compiler::Kernel& kernel : loops.kernels) EmitKernel(kernel, loops.plan, fuse, module);
  ASSIGN_OR_RETURN(const std::string object, module.CompileToObject());
  ASSIGN_OR_RETURN(*artifact.mutable_code(), LinkSharedObject(object, module.libraries()));
  *artifact.mutable_plan() = std::move(loops.plan);
  return absl::OkStatus();
}

}  // namespace

Backend CpuBackend() {
  Backend backend{.name = "cpu", .version = "LLVM " LLVM_VERSION_STRING, .compile = Compile};
  for (const Target& target : kTargets) backend.targets.emplace_back(target.name);
  return backend;
}

}  // namespace stencild::backends::cpu
