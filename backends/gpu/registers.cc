#include "backends/gpu/registers.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/status.h"
#include "compiler/compile.h"

namespace stencild::backends::gpu {
namespace {

using compiler::Instruction;
using compiler::InstructionKind;
using compiler::Value;

// These registers are left for addresses, and for the scratch values of divisions and math
// functions.
constexpr int kReservedRegisters = 32;

// The limits to try, from the most fusion to the least.
constexpr auto kFusions = std::to_array<compiler::Fusion>({
    {},
    {.most_assignments = 32},
    {.temporary_cost = 48, .most_assignments = 8},
    {.temporary_cost = 12, .most_assignments = 1},
});

int RegistersOf(const Instruction& instruction) {
  if (instruction.kind == InstructionKind::kConstant) return 0;
  if (instruction.kind == InstructionKind::kFormula) return 0;
  return SizeOf(instruction.type) == 8 ? 2 : 1;
}

}  // namespace

int RegisterPressure(const compiler::Kernel& kernel) {
  const auto end = static_cast<Value>(kernel.instructions.size());
  const std::vector<bool> varies = VariesInSweep(kernel);
  std::vector<Value> last_use(end);
  for (Value value = 0; value < end; ++value) {
    for (const Value operand : kernel.instructions[value].operands) {
      // A value that is computed before the sweep and used inside it is live for the whole sweep.
      const Value until = varies[value] && !varies[operand] ? end : value;
      last_use[operand] = std::max(last_use[operand], until);
    }
  }
  for (const compiler::Store& store : kernel.stores) last_use[store.value] = end;
  if (kernel.sweep) {
    for (const Value update : kernel.sweep->updates) last_use[update] = end;
  }

  std::vector<int> freed(end + 1);
  int alive = 0;
  int most = 0;
  for (Value value = 0; value < end; ++value) {
    const int registers = RegistersOf(kernel.instructions[value]);
    freed[std::max(last_use[value], value + 1)] += registers;
    alive += registers - freed[value];
    most = std::max(most, alive);
  }
  return most;
}

int RegisterBudget(const compiler::Machine& machine, int threads) {
  return std::min(machine.registers_per_thread, machine.registers_per_work_group / threads) -
         kReservedRegisters;
}

absl::StatusOr<compiler::CompiledProgram> CompileWithinRegisterBudget(
    int budget, const ir::Program& program, const v1::Variant& variant,
    const compiler::Machine& machine, compiler::Trace trace) {
  compiler::Options options = compiler::OptionsOf(variant, machine);
  compiler::CompiledProgram best;
  compiler::Options best_options;
  int lowest = std::numeric_limits<int>::max();
  for (const compiler::Fusion& fusion : kFusions) {
    options.fusion = fusion;
    ASSIGN_OR_RETURN(compiler::CompiledProgram compiled, compiler::Compile(program, options));
    int pressure = 0;
    for (const compiler::Kernel& kernel : compiled.kernels) {
      pressure = std::max(pressure, RegisterPressure(kernel));
    }
    if (pressure < lowest) {
      lowest = pressure;
      best = std::move(compiled);
      best_options = options;
    }
    if (lowest <= budget) break;
  }
  if (trace.is_on()) return compiler::Compile(program, best_options, trace);
  return best;
}

}  // namespace stencild::backends::gpu
