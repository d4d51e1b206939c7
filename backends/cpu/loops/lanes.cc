#include "backends/cpu/loops/lanes.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "backends/cpu/loops/rows.h"
#include "base/values/arithmetic.h"

namespace stencild::backends::cpu {
namespace {

using compiler::Instruction;
using compiler::InstructionKind;

// A processor overlaps the iterations of a loop by itself if their longest chain of dependent
// instructions takes fewer cycles than this.
constexpr int kLongChain = 200;
// With a chain of this length, waiting costs more than the branches that wide vectors fail to skip.
constexpr int kVeryLongChain = 600;
constexpr int kManyFunctions = 4;
constexpr int kManyBuffers = 12;

// A loop with more instructions than this has enough to do while it waits for its carries, and
// spends little of its time on counting and on pointers.
constexpr int kBusyLoop = 100;

// If a vector is larger than this, a branch can seldom be skipped, because some lane needs it.
constexpr int kMostBytes = 128;

// The lanes of a sweep are columns, and a tile may have as few columns as this.
constexpr int kMostLanesOfASweep = 16;

// Returns the approximate latency, in cycles.
int Latency(const Instruction& instruction) {
  if (instruction.kind == InstructionKind::kMultiplyAdd) return 4;
  if (instruction.kind != InstructionKind::kApply) return 0;
  if (IsTranscendental(instruction.op, instruction.type)) return 60;
  if (instruction.Is(Operator::kDivide) || instruction.Is(Operator::kSqrt)) return 15;
  return IsFloat(instruction.type) ? 3 : 1;
}

int LanesOfARegister(const compiler::Kernel& kernel, const compiler::Machine& machine) {
  const auto uses = [&](ScalarType type) {
    return std::ranges::count(kernel.instructions, type, &Instruction::type) != 0;
  };
  return machine.vector_bytes / (uses(ScalarType::kF32) && !uses(ScalarType::kF64) ? 4 : 8);
}

int LanesToHideLatency(const compiler::Kernel& kernel, const v1::Plan& plan,
                       const compiler::Machine& machine) {
  const std::vector<int> depths = Depths(kernel);
  // `ready` holds the cycle at which each result is ready. All four count only the instructions of
  // the innermost loop.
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

  const int one = LanesOfARegister(kernel, machine);
  const std::optional<int64_t> length = compiler::KnownLength(
      plan, plan.buffers(kernel.stores[0].buffer).region(), kernel.loops.back());
  const auto functions = std::ranges::count_if(kernel.instructions, &Instruction::IsMath);
  // The vectors of a row overlap by themselves, and narrow ones skip more of the costly branches.
  // With many fields, they also keep fewer cache lines in flight.
  if ((functions > 0 || CountBuffers(kernel) > kManyBuffers) && VectorsInARow(kernel, plan, one))
    return one;
  // The registers of a wide vector are independent, so one is computed while another waits.
  if (longest_chain > kLongChain && 2 * longest_chain > cycles) {
    const int most_bytes = longest_chain > kVeryLongChain ? 2 * kMostBytes : kMostBytes;
    return std::min(4, most_bytes / machine.vector_bytes) * one;
  }
  // A math function is a long chain too, and the processor looks only a little way past it.
  if (functions >= kManyFunctions) return 2 * one;
  if (instructions >= kBusyLoop) return one;
  if (kernel.sweep && !kernel.sweep->updates.empty()) return 2 * one;
  return length && *length % (int64_t{2} * one) == 0 ? 2 * one : one;
}

}  // namespace

int LaneCount(const compiler::Kernel& kernel, const v1::Plan& plan,
              const compiler::Machine& machine, const Tuning& tuning) {
  if (kernel.loops.empty()) return 1;
  // A scan over hundreds of fields cannot be split, and each of its lanes takes code of its own.
  if (kernel.sweep && CountBuffers(kernel) > 2 * compiler::kMostFields) return 2;
  const int lanes = tuning.registers != 0 ? tuning.registers * LanesOfARegister(kernel, machine)
                                          : LanesToHideLatency(kernel, plan, machine);
  return kernel.sweep ? std::min(lanes, kMostLanesOfASweep) : lanes;
}

}  // namespace stencild::backends::cpu
