#include "backends/cpu/cpu.h"

#include <llvm/Config/llvm-config.h>

#include <algorithm>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "backends/cpu/llvm/linker.h"
#include "backends/cpu/llvm/module.h"
#include "backends/cpu/llvm/parallel.h"
#include "backends/cpu/loops/kernel_emitter.h"
#include "base/status.h"
#include "compiler/compile.h"

namespace stencild::backends::cpu {
namespace {

// The kernels of one module.
using Batch = std::vector<const compiler::Kernel*>;

// A module has a fixed cost, so small kernels share one until it has this many instructions.
constexpr size_t kBatchInstructions = 100;
// Each object file takes a file descriptor while it is linked.
constexpr size_t kMostBatches = 64;

// The largest kernels come first, so that no thread starts on one when the others are nearly done.
// The batches shape the artifact, and so must not depend on the number of threads.
std::vector<Batch> MakeBatches(const std::vector<compiler::Kernel>& kernels) {
  Batch all;
  size_t total = 0;
  for (const compiler::Kernel& kernel : kernels) {
    all.push_back(&kernel);
    total += kernel.instructions.size();
  }
  // The addresses break ties by the order of `kernels`.
  std::ranges::sort(all, {}, [](const compiler::Kernel* kernel) {
    return std::pair(-std::ssize(kernel->instructions), kernel);
  });
  const size_t enough = std::max(kBatchInstructions, total / kMostBatches + 1);
  std::vector<Batch> batches(1);
  size_t instructions = 0;
  for (const compiler::Kernel* kernel : all) {
    if (instructions >= enough) {
      batches.emplace_back();
      instructions = 0;
    }
    batches.back().push_back(kernel);
    instructions += kernel->instructions.size();
  }
  return batches;
}

// The forms that a batch goes through, in order.
enum class Form { kEmitted, kOptimized, kAssembly, kObject };

absl::StatusOr<std::string> Translate(const Batch& batch, const v1::Plan& plan, Form form,
                                      Module& module) {
  for (const compiler::Kernel* kernel : batch) EmitKernel(*kernel, plan, module);
  if (form == Form::kEmitted) return module.Print();
  RETURN_IF_ERROR(module.Optimize());
  if (form == Form::kOptimized) return module.Print();
  return module.Generate(form == Form::kAssembly ? LLVMAssemblyFile : LLVMObjectFile);
}

// The trace gets modules of its own, so that printing a stage cannot change the artifact.
void NoteStages(const std::vector<Batch>& batches, const v1::Plan& plan, const Target& target,
                const Tuning& tuning, compiler::Trace trace) {
  const auto note = [&](absl::string_view name, Form form) {
    for (const Batch& batch : batches) {
      trace.Note(name, [&] {
        Module module(target, tuning);
        return Translate(batch, plan, form, module);
      });
    }
  };
  note("llvm", Form::kEmitted);
  note("optimize", Form::kOptimized);
  note("assembly", Form::kAssembly);
}

absl::StatusOr<std::string> BuildSharedObject(const std::vector<Batch>& batches,
                                              const v1::Plan& plan, const Target& target,
                                              const Tuning& tuning) {
  struct Result {
    absl::StatusOr<std::string> object;
    std::set<std::string> libraries;
  };
  std::vector<Result> results(batches.size());
  RunInParallel(batches.size(), [&](size_t i) {
    Module module(target, tuning);
    results[i].object = Translate(batches[i], plan, Form::kObject, module);
    results[i].libraries = module.libraries();
  });
  std::vector<std::string> objects;
  std::set<std::string> libraries;
  for (Result& result : results) {
    ASSIGN_OR_RETURN(objects.emplace_back(), std::move(result.object));
    libraries.merge(result.libraries);
  }
  return LinkSharedObject(target.architecture, std::move(objects), libraries);
}

absl::Status Compile(const ir::Program& program, v1::Artifact& artifact, compiler::Trace trace) {
  const Target& target = *std::ranges::find(kTargets, artifact.variant().target(), &Target::name);
  return CompileFor(target, program, artifact, trace);
}

absl::StatusOr<Toolchain> FindToolchain() {
  Toolchain toolchain{.version = "LLVM " LLVM_VERSION_STRING};
  for (const Target& target : kTargets) toolchain.targets.emplace_back(target.name);
  return toolchain;
}

}  // namespace

absl::Status CompileFor(const Target& target, const ir::Program& program, v1::Artifact& artifact,
                        compiler::Trace trace) {
  compiler::Options options = compiler::OptionsOf(artifact.variant(), target.machine());
  options.fused_multiply_add &= target.has_fused_multiply_add;
  ASSIGN_OR_RETURN(compiler::CompiledProgram compiled, compiler::Compile(program, options, trace));
  const std::vector<Batch> batches = MakeBatches(compiled.kernels);
  NoteStages(batches, compiled.plan, target, options.tuning, trace);
  ASSIGN_OR_RETURN(*artifact.mutable_code(),
                   BuildSharedObject(batches, compiled.plan, target, options.tuning));
  *artifact.mutable_plan() = std::move(compiled.plan);
  return absl::OkStatus();
}

Backend CpuBackend() {
  return {.name = "cpu",
          .default_layout = Contiguous::kVertical,
          .toolchain = FindToolchain,
          .compile = Compile};
}

}  // namespace stencild::backends::cpu
