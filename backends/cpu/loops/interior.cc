#include "backends/cpu/loops/interior.h"

#include <optional>

#include "backends/cpu/llvm/control_flow.h"
#include "backends/cpu/memory/window.h"
#include "base/abi/cpu.h"

namespace stencild::backends::cpu {
namespace {

using compiler::Instruction;
using compiler::InstructionKind;

// Emits arithmetic on indices. They are far smaller than the range of 64 bits, so it cannot
// overflow.
class Indices : public ControlFlow {
 public:
  explicit Indices(Module& module)
      : ControlFlow(module), module_(module), builder_(module.builder()) {}

  LLVMValueRef Number(int64_t n) { return module_.Index(n); }

  Range Intersection(Range a, Range b) { return {Max(a.start, b.start), Min(a.stop, b.stop)}; }

  // Returns the last index up to `at` at which a vector starts, given that one starts at `first`.
  LLVMValueRef RoundDown(LLVMValueRef at, LLVMValueRef first, int lanes) {
    return Add(first, LLVMBuildAnd(builder_, Subtract(at, first), Number(-lanes), ""));
  }

  // Returns how many indices along `axis` span at least `elements` elements of memory. If the
  // stride is zero, so that none do, it returns the size of the axis.
  LLVMValueRef IndicesToSpan(LLVMValueRef elements, const Memory::Axis& axis) {
    LLVMValueRef stride = Max(axis.stride, Subtract(Number(0), axis.stride));
    LLVMValueRef divisor = Max(stride, Number(1));
    LLVMValueRef indices =
        LLVMBuildUDiv(builder_, Add(elements, Add(divisor, Number(-1))), divisor, "");
    LLVMValueRef stuck = LLVMBuildICmp(builder_, LLVMIntSLT, stride, Min(elements, Number(1)), "");
    return LLVMBuildSelect(builder_, stuck, axis.size, indices, "");
  }

 private:
  Module& module_;
  LLVMBuilderRef builder_;
};

}  // namespace

Range WholeVectors(Module& module, const compiler::Kernel& kernel, const Memory& memory,
                   Range range, Range levels, int lanes) {
  Indices math(module);
  Range safe = range;
  for (const Instruction& load : kernel.instructions) {
    if (load.kind != InstructionKind::kLoad) continue;
    for (int i = 0; i < load.operands.size(); ++i) {
      if (!memory.IsOwnLevel(load.operands[i])) continue;
      const Memory::Axis& axis = memory.buffer(load.id).axes[i];
      LLVMValueRef holds_all =
          math.And(math.Less(axis.start, math.Plus(levels.start, 1)),
                   math.Less(math.Plus(levels.stop, -1), math.Add(axis.start, axis.size)));
      safe.stop = math.Select(holds_all, safe.stop, range.start);
    }
    const std::optional<Memory::Run> run = memory.RunOf(load.id, load.operands);
    if (!run) continue;
    const Memory::Axis& axis = memory.buffer(load.id).axes[run->axis];
    LLVMValueRef first = math.Subtract(axis.start, math.Number(run->offset));
    safe = math.Intersection(safe, {first, math.Add(first, axis.size)});
  }
  LLVMValueRef start =
      math.RoundDown(math.Add(safe.start, math.Number(lanes - 1)), range.start, lanes);
  return {start, math.Max(start, math.RoundDown(safe.stop, range.start, lanes))};
}

void ForEachVector(Module& module, Range range, Range interior, int lanes,
                   absl::FunctionRef<void(LLVMValueRef, Lanes::Loads)> body) {
  ControlFlow flow(module);
  flow.For(interior.start, lanes, interior.stop,
           [&](LLVMValueRef first) { body(first, Lanes::Loads::kWhole); });
  // One loop takes the vectors before and after the interior. It has a guard of its own, so that
  // what is hoisted out of it costs nothing when there are none.
  const auto past_interior = [&](LLVMValueRef at) {
    return flow.Select(flow.Equal(at, interior.start), interior.stop, at);
  };
  LLVMValueRef counter = flow.NewVariable(past_interior(range.start));
  flow.If(flow.Less(flow.Get(counter), range.stop), [&] {
    flow.Repeat(counter, 0, range.stop, [&](LLVMValueRef first) {
      body(first, Lanes::Loads::kMasked);
      flow.Set(counter, past_interior(flow.Plus(first, lanes)));
    });
  });
}

InnerColumns::InnerColumns(Module& module, const compiler::Kernel& kernel, const Memory& memory,
                           const Emitted& emitted, Range range, int lanes)
    : module_(module) {
  Indices math(module);
  LLVMValueRef end =
      math.RoundDown(math.Add(range.stop, math.Number(lanes - 1)), range.start, lanes);
  FindDistances(kernel, memory, range);
  // Returns how many elements a load reaches past its column, less the padding that may always be
  // read around a temporary.
  const auto overshoot = [&](const Instruction& load) {
    const Memory::Buffer& buffer = memory.buffer(load.id);
    const int along = memory.AxisOfLanes(load.id, load.operands).value_or(0);
    const Memory::Axis& axis = buffer.axes[along];
    Range read = {range.start, end};
    const auto move = [&](Range by) {
      read = {math.Add(read.start, by.start), math.Add(read.stop, by.stop)};
    };
    if (const auto run = memory.RunOf(load.id, load.operands)) {
      move({math.Number(run->offset), math.Number(run->offset)});
    } else if (const auto displaced = memory.DisplacedOf(load.id, load.operands)) {
      move({math.Number(displaced->offset), math.Number(displaced->offset)});
      const Range distances = distances_.at(displaced->distance);
      const int window = WindowMargin(module.target(), buffer.type, lanes);
      move({math.Min(distances.start, math.Number(-window)),
            math.Max(distances.stop, math.Number(window))});
    }
    LLVMValueRef reach = math.Max(math.Subtract(axis.start, read.start),
                                  math.Subtract(read.stop, math.Add(axis.start, axis.size)));
    const int slack = buffer.is_temporary ? kBytesAroundTemporaries / SizeOf(buffer.type) : 0;
    return math.Max(math.Subtract(reach, math.Number(slack)), math.Number(0));
  };

  for (compiler::Value value = 0; value < kernel.instructions.size(); ++value) {
    const Instruction& load = kernel.instructions[value];
    if (load.kind != InstructionKind::kLoad || emitted.depths[value] < kernel.depth()) continue;
    const std::optional<int> across = memory.AxisAcrossColumns(load.id, load.operands, emitted);
    for (int i = 0; i < load.operands.size(); ++i) {
      const int depth = emitted.depths[load.operands[i]];
      if (depth == kernel.depth()) continue;
      const Memory::Axis& axis = memory.buffer(load.id).axes[i];
      LLVMValueRef margin =
          across == i ? math.IndicesToSpan(overshoot(load), axis) : math.Number(0);
      const Range safe = {math.Add(axis.start, margin),
                          math.Subtract(math.Add(axis.start, axis.size), margin)};
      const auto [entry, is_first] = allowed_.try_emplace({depth, load.operands[i]}, safe);
      if (!is_first) entry->second = math.Intersection(entry->second, safe);
    }
  }
}

void InnerColumns::FindDistances(const compiler::Kernel& kernel, const Memory& memory,
                                 Range range) {
  Indices math(module_);
  for (const Instruction& load : kernel.instructions) {
    if (load.kind != InstructionKind::kLoad) continue;
    const std::optional<compiler::Displaced> displaced = memory.DisplacedOf(load.id, load.operands);
    if (!displaced) continue;
    const Memory::Axis& axis =
        memory.buffer(load.id).axes[memory.AxisOfLanes(load.id, load.operands).value_or(0)];
    LLVMValueRef first = math.Subtract(axis.start, math.Number(displaced->offset));
    const Range useful = {math.Subtract(first, range.stop),
                          math.Subtract(math.Add(first, axis.size), range.start)};
    Range& hull = distances_.try_emplace(displaced->distance, useful).first->second;
    hull = {math.Min(hull.start, useful.start), math.Max(hull.stop, useful.stop)};
  }
}

LLVMValueRef InnerColumns::Holds(const Emitted& emitted) const {
  Indices math(module_);
  LLVMValueRef holds = module_.Constant(true);
  for (const auto& [distance, range] : distances_) {
    LLVMValueRef farthest = math.Max(math.Subtract(math.Number(0), range.start), range.stop);
    LLVMValueRef is_nearby = LLVMBuildICmp(module_.builder(), LLVMIntSLT, farthest,
                                           math.Number(compiler::Displaced::kNearby), "");
    holds = LLVMBuildAnd(module_.builder(), holds, is_nearby, "");
  }
  for (const auto& [coordinate, range] : allowed_) {
    // Read as unsigned, an index before the start lies beyond the end.
    LLVMValueRef inside =
        LLVMBuildICmp(module_.builder(), LLVMIntULT,
                      math.Subtract(emitted.values[coordinate.second], range.start),
                      math.Max(math.Subtract(range.stop, range.start), math.Number(0)), "");
    holds = LLVMBuildAnd(module_.builder(), holds, inside, "");
  }
  return holds;
}

}  // namespace stencild::backends::cpu
