#include "compiler/loops/sink_levels.h"

#include <algorithm>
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

}  // namespace

LoopProgram SinkLevels(LoopProgram program, const Signature& signature) {
  const auto is_vertical = [&](DimensionId id) {
    return signature.dimensions[id].kind == DimensionKind::kVertical;
  };
  for (Kernel& kernel : program.kernels) {
    const auto levels = std::ranges::find_if(kernel.loops, is_vertical);
    if (kernel.sweep || levels == kernel.loops.end() || is_vertical(kernel.loops.back()) ||
        !Gathers(kernel, program.plan, signature)) {
      continue;
    }
    kernel.sweep = {.dimension = *levels,
                    .block_levels = std::max(kStreams / CountBuffers(kernel), kFewestLevels)};
    kernel.sweep_region = kernel.region;
    kernel.loops.erase(levels);
  }
  return program;
}

}  // namespace stencild::compiler
