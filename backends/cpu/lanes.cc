#include "backends/cpu/lanes.h"

#include <algorithm>
#include <vector>

namespace stencild::backends::cpu {
namespace {

using compiler::Instruction;
using compiler::InstructionKind;

// A processor overlaps the turns of a loop by itself if their longest chain of dependent
// instructions takes fewer cycles than this.
constexpr int kLongChain = 200;

// A scan with more instructions than this has enough to do while it waits for its carries.
constexpr int kBusyScan = 100;

// Roughly, in cycles.
int Latency(const Instruction& instruction) {
  if (instruction.kind == InstructionKind::kMultiplyAdd) return 4;
  if (instruction.kind != InstructionKind::kApply) return 0;
  if (IsTranscendental(instruction.op, instruction.type)) return 60;
  if (instruction.Is(Operator::kDivide) || instruction.Is(Operator::kSqrt)) return 15;
  return IsFloat(instruction.type) ? 3 : 1;
}

}  // namespace

int LaneCount(const compiler::Kernel& kernel, const Target& target) {
  const std::vector<int> depths = Depths(kernel);
  // Of the innermost loop.
  std::vector<int64_t> ready;
  int64_t longest_chain = 0;
  int64_t cycles = 0;
  int64_t instructions = 0;
  for (const Instruction& instruction : kernel.instructions) {
    int64_t start = 0;
    for (const compiler::Value operand : instruction.operands) {
      start = std::max(start, ready[operand]);
    }
    const bool is_innermost = depths[ready.size()] == kernel.depth();
    ready.push_back(is_innermost ? start + Latency(instruction) : 0);
    if (!is_innermost) continue;
    longest_chain = std::max(longest_chain, ready.back());
    cycles += Latency(instruction);
    ++instructions;
  }

  // Registers side by side are independent, so one runs while the other waits.
  int registers = 1;
  const bool carries = kernel.sweep && !kernel.sweep->updates.empty();
  if (carries && instructions < kBusyScan) registers = 2;
  if (longest_chain > kLongChain && 2 * longest_chain > cycles) registers = 4;

  const auto uses = [&](ScalarType type) {
    return std::ranges::count(kernel.instructions, type, &Instruction::type) != 0;
  };
  const int element_bytes = uses(ScalarType::kF32) && !uses(ScalarType::kF64) ? 4 : 8;
  return registers * target.vector_bytes / element_bytes;
}

}  // namespace stencild::backends::cpu
