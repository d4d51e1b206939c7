#include "backends/gpu/registers.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/status.h"
#include "compiler/compile.h"
#include "compiler/loops/register_pressure.h"

namespace stencild::backends::gpu {
namespace {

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

}  // namespace

int RegisterBudget(const compiler::Machine& machine, int threads) {
  return std::min(machine.registers_per_thread, machine.registers_per_work_group / threads) -
         kReservedRegisters;
}

absl::StatusOr<compiler::CompiledProgram> CompileWithinRegisterBudget(
    int budget, const ir::Program& program, const v1::Variant& variant,
    const compiler::Machine& machine, compiler::Trace trace) {
  compiler::Options options = compiler::OptionsOf(variant, machine);
  options.register_budget = budget;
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
