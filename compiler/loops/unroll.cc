#include "compiler/loops/unroll.h"

#include <optional>
#include <utility>

#include "compiler/lower/kernel_builder.h"

namespace stencild::compiler {
namespace {

// Copies the instructions for one point. Its carries are numbered from `first_carry`.
std::vector<Value> CopyAt(const Kernel& kernel, const Displacement& point, int first_carry,
                          KernelBuilder& builder) {
  std::vector<Value> copies;
  const auto copy = [&](Value value) {
    // The shift and the displacement are folded into one constant, so that equal loads of
    // neighbouring points become the same instruction.
    for (int loop = 0; loop < kernel.loops.size(); ++loop) {
      if (const std::optional<int64_t> offset = OffsetAlong(kernel, value, kernel.loops[loop])) {
        return builder.Offset(builder.Coordinate(kernel.loops[loop]), *offset + point[loop]);
      }
    }
    Instruction instruction = kernel.instructions[value];
    if (instruction.kind == InstructionKind::kCarry) instruction.id += first_carry;
    return builder.Copy(std::move(instruction), copies);
  };
  while (copies.size() < kernel.instructions.size()) {
    copies.push_back(copy(static_cast<Value>(copies.size())));
  }
  return copies;
}

}  // namespace

Kernel Unroll(const Kernel& kernel, absl::Span<const Displacement> points) {
  Kernel unrolled{.symbol = kernel.symbol,
                  .loops = kernel.loops,
                  .sweep = kernel.sweep,
                  .reduction = kernel.reduction};
  std::vector<Value> updates;
  KernelBuilder builder;
  for (const Displacement& point : points) {
    const std::vector<Value> copies =
        CopyAt(kernel, point, static_cast<int>(updates.size()), builder);
    for (Store store : kernel.stores) {
      store.value = copies[store.value];
      if (store.guard != kNone) store.guard = copies[store.guard];
      for (Value& coordinate : store.coordinates) coordinate = copies[coordinate];
      unrolled.stores.push_back(std::move(store));
    }
    if (!kernel.sweep) continue;
    for (const Value update : kernel.sweep->updates) updates.push_back(copies[update]);
  }
  if (unrolled.sweep) unrolled.sweep->updates = std::move(updates);
  std::move(builder).Finish(unrolled);
  return unrolled;
}

}  // namespace stencild::compiler
