#include "compiler/loops/while_loops.h"

#include <functional>

#include "ir/loop_nest.h"

namespace stencild::compiler {

std::vector<Value> EnclosingWhiles(const Kernel& kernel) {
  return ir::InnermostLoops(kernel.instructions, std::mem_fn(&Instruction::states));
}

WhileBody BodyOf(const Kernel& kernel, const std::vector<Value>& enclosing, Value loop) {
  std::vector<bool> is_tested(loop);
  is_tested[kernel.instructions[loop].operands.back()] = true;
  for (const Value state : kernel.instructions[loop].states()) is_tested[state] = true;
  for (Value value = loop - 1; value >= 0; --value) {
    if (!is_tested[value]) continue;
    for (const Value operand : kernel.instructions[value].operands) is_tested[operand] = true;
  }
  WhileBody body;
  for (Value value = 0; value < loop; ++value) {
    if (enclosing[value] == loop) (is_tested[value] ? body.test : body.trip).push_back(value);
  }
  return body;
}

}  // namespace stencild::compiler
