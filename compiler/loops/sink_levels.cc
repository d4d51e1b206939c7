#include "compiler/loops/sink_levels.h"

#include <algorithm>
#include <set>
#include <vector>

namespace stencild::compiler {
namespace {

// Each level of each field is a stream of its own, and the caches can follow only so many.
constexpr int kStreams = 1024;
constexpr int kFewestLevels = 4;

// Returns whether the kernel loads a neighbour table at a row that differs from lane to lane.
bool Gathers(const Kernel& kernel, const v1::Plan& plan, const Signature& signature) {
  const std::vector<bool> varies = VariesAcrossLanes(kernel);
  for (Value value = 0; value < kernel.instructions.size(); ++value) {
    const Instruction& load = kernel.instructions[value];
    if (load.kind != InstructionKind::kLoad || !varies[value]) continue;
    const v1::Plan::Buffer& buffer = plan.buffers(load.id);
    if (buffer.kind() == v1::Plan::Buffer::ARGUMENT &&
        signature.parameters[buffer.parameter()].kind == ParameterKind::kTable) {
      return true;
    }
  }
  return false;
}

// Returns the number of the kernel's stores, and of the buffers with `levels` that it loads.
int CountWithLevels(const Kernel& kernel, const v1::Plan& plan, DimensionId levels) {
  std::set<BufferId> loaded;
  for (const Instruction& load : kernel.instructions) {
    if (load.kind == InstructionKind::kLoad &&
        std::ranges::count(plan.buffers(load.id).dimensions(), levels) != 0)
      loaded.insert(load.id);
  }
  return static_cast<int>(loaded.size() + kernel.stores.size());
}

}  // namespace

LoopProgram SinkLevels(LoopProgram program, const Signature& signature, const Tuning& tuning) {
  const auto is_vertical = [&](DimensionId id) {
    return signature.dimensions[id].kind == DimensionKind::kVertical;
  };
  for (Kernel& kernel : program.kernels) {
    const auto levels = std::ranges::find_if(kernel.loops, is_vertical);
    if (kernel.sweep || levels == kernel.loops.end() || is_vertical(kernel.loops.back()) ||
        !Gathers(kernel, program.plan, signature)) {
      continue;
    }
    const int block =
        std::max(kStreams / CountWithLevels(kernel, program.plan, *levels), kFewestLevels);
    kernel.sweep = {.dimension = *levels, .block_levels = ScaledBy(block, tuning.levels)};
    kernel.sweep_region = kernel.region;
    kernel.loops.erase(levels);
  }
  return program;
}

}  // namespace stencild::compiler
