#include "backends/gpu/registers.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "base/status.h"
#include "compiler/compile.h"
#include "compiler/loops/register_pressure.h"

namespace stencild::backends::gpu {
namespace {

// These registers are left for addresses, and for the scratch values of divisions and math
// functions.
constexpr int kReservedRegisters = 32;

// A thread that waits for memory gets at least this many, so that it can issue its loads together.
constexpr int kFewestRegisters = 80;
// With fewer than this, the registers would have room for more threads than some GPUs can run.
constexpr int kFewestForArithmetic = 64;
// No GPU refuses this many work groups on a multiprocessor.
constexpr int kMostResidentGroups = 16;

// The limits to try, from the most fusion to the least.
constexpr auto kFusions = std::to_array<compiler::Fusion>({
    {},
    {.most_assignments = 32},
    {.temporary_cost = 48, .most_assignments = 8},
    {.temporary_cost = 12, .most_assignments = 1},
});

// Returns the highest register pressure among the kernels of each statement.
std::map<int, int> PressureOfStatements(const compiler::CompiledProgram& compiled) {
  std::map<int, int> pressures;
  for (const compiler::Kernel& kernel : compiled.kernels) {
    pressures[kernel.statement] = std::max(pressures[kernel.statement], RegisterPressure(kernel));
  }
  return pressures;
}

bool HasReduction(const ir::Program& program) {
  return std::ranges::any_of(program.statements, [](const ir::Statement& statement) {
    return std::ranges::any_of(statement.assignments, [](const ir::Assignment& each) {
      return each.reduction.has_value();
    });
  });
}

}  // namespace

int RegisterBudget(const compiler::Machine& machine, int threads) {
  return std::min(machine.registers_per_thread, machine.registers_per_work_group / threads) -
         kReservedRegisters;
}

int ResidentGroups(const compiler::Kernel& code, const compiler::Machine& machine, int threads,
                   bool is_arithmetic_bound) {
  const int registers = std::clamp(RegisterPressure(code) + kReservedRegisters,
                                   is_arithmetic_bound ? kFewestForArithmetic : kFewestRegisters,
                                   machine.registers_per_thread);
  return std::clamp(machine.registers_per_work_group / registers / threads, 1, kMostResidentGroups);
}

absl::StatusOr<compiler::CompiledProgram> CompileWithinRegisterBudget(
    int budget, const ir::Program& program, const v1::Variant& variant,
    const compiler::Machine& machine, compiler::Trace trace) {
  compiler::Options options = compiler::OptionsOf(variant, machine);
  // The points of a reducing thread, and so the order of a sum, depend on what the kernel computes.
  if (HasReduction(program)) options.tuning.fusion = 0;
  // Less fusion also means less merging.
  options.register_budget =
      options.tuning.fusion < 0 ? ScaledBy(budget, options.tuning.fusion) : budget;
  // For each statement, its lowest pressure so far and the limits that gave it.
  std::map<int, int> lowest;
  compiler::FusionLimits best;
  for (const compiler::Fusion& fusion : kFusions) {
    for (const auto& [statement, pressure] : lowest) {
      if (pressure > budget) options.fusion[statement] = fusion;
    }
    ASSIGN_OR_RETURN(compiler::CompiledProgram compiled, compiler::Compile(program, options));
    bool all_fit = true;
    for (const auto& [statement, pressure] : PressureOfStatements(compiled)) {
      all_fit &= pressure <= budget;
      if (lowest.contains(statement) && lowest[statement] <= pressure) continue;
      lowest[statement] = pressure;
      best[statement] = fusion;
    }
    if (all_fit && !trace.is_on()) return compiled;
    if (all_fit) break;
  }
  options.fusion = std::move(best);
  return compiler::Compile(program, options, trace);
}

}  // namespace stencild::backends::gpu
