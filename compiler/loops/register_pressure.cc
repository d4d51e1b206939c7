#include "compiler/loops/register_pressure.h"

#include <algorithm>
#include <numeric>
#include <vector>

namespace stencild::compiler {
namespace {

int RegistersOf(const Instruction& instruction) {
  if (instruction.kind == InstructionKind::kConstant) return 0;
  if (instruction.kind == InstructionKind::kFormula) return 0;
  return SizeOf(instruction.type) == 8 ? 2 : 1;
}

}  // namespace

int RegisterPressure(const Kernel& kernel) {
  const auto end = static_cast<Value>(kernel.instructions.size());
  const std::vector<bool> varies = VariesInSweep(kernel);
  // The instructions that do not vary run before the sweep, and a carry lives from a level's start.
  std::vector<Value> first_use(end);
  std::vector<Value> last_use(end);
  for (Value value = 0; value < end; ++value) {
    const Instruction& instruction = kernel.instructions[value];
    const bool is_carry = instruction.kind == InstructionKind::kCarry;
    first_use[value] = is_carry ? 0 : value;
    for (const Value operand : instruction.operands) {
      // A value that is computed before the sweep and used inside it is live for the whole sweep.
      const bool spans_sweep = varies[value] && !varies[operand] && !is_carry;
      if (spans_sweep) first_use[operand] = 0;
      last_use[operand] = std::max(last_use[operand], spans_sweep ? end : value);
    }
  }
  for (const Store& store : kernel.stores) last_use[store.value] = end;
  if (kernel.sweep) {
    for (const Value update : kernel.sweep->updates) last_use[update] = end;
  }

  std::vector<int> changes(end + 1);
  for (Value value = 0; value < end; ++value) {
    const int registers = RegistersOf(kernel.instructions[value]);
    changes[first_use[value]] += registers;
    changes[std::max(last_use[value], value + 1)] -= registers;
  }
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return std::ranges::max(changes);
}

}  // namespace stencild::compiler
