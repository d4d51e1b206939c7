#include "backends/gpu/attempt.h"

namespace stencild::backends::gpu {
namespace {

// An attempt doubles a kernel's text, so it needs this many divisions to pay.
constexpr int kFewestDivisions = 8;
// More shared memory than this for a work group would leave room for too few of them.
constexpr int kMostParkedBytes = 16 << 10;

}  // namespace

Attempt PlanAttempt(const compiler::Kernel& kernel, const Tiling& tiling, const Dialect& dialect) {
  if (dialect.division_source.empty() || !tiling.is_arithmetic_bound || kernel.reduction) return {};
  int divisions = 0;
  int carried_bytes = 0;
  for (const compiler::Instruction& each : kernel.instructions) {
    // A failed attempt must have no effect, but a loop may set its fault field.
    if (each.kind == compiler::InstructionKind::kWhile) return {};
    if (each.kind == compiler::InstructionKind::kCarry) carried_bytes += SizeOf(each.type);
    if (HasQuickForm(each)) ++divisions;
  }
  if (divisions < kFewestDivisions) return {};
  const auto [x, y, z] = tiling.Threads();
  return {.is_made = true, .parks_carries = y * z == 1 && carried_bytes * x <= kMostParkedBytes};
}

bool HasQuickForm(const compiler::Instruction& instruction) {
  return instruction.Is(Operator::kDivide) && instruction.type == ScalarType::kF64;
}

}  // namespace stencild::backends::gpu
