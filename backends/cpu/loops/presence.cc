#include "backends/cpu/loops/presence.h"

#include <vector>

namespace stencild::backends::cpu {

using compiler::Instruction;
using compiler::InstructionKind;
using compiler::Value;

std::set<Value> FindPresenceTests(const compiler::Kernel& kernel, const v1::Plan& plan) {
  const std::vector<int> depths = Depths(kernel);
  const auto is_presence_test = [&](const Instruction& test) {
    if (!test.Is(Operator::kNotEqual)) return false;
    const Instruction& entry = kernel.instructions[test.operands[0]];
    return entry.kind == InstructionKind::kLoad && plan.buffers(entry.id).has_skips() &&
           kernel.instructions[test.operands[1]].kind == InstructionKind::kConstant;
  };
  std::set<Value> tests;
  for (Value user = 0; user < kernel.instructions.size(); ++user) {
    if (depths[user] < kernel.depth()) continue;
    for (const Value operand : kernel.instructions[user].operands) {
      if (depths[operand] < kernel.depth() && is_presence_test(kernel.instructions[operand])) {
        tests.insert(operand);
      }
    }
  }
  return tests;
}

}  // namespace stencild::backends::cpu
