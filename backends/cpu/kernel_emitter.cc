#include "backends/cpu/kernel_emitter.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "backends/cpu/control_flow.h"
#include "backends/cpu/interior.h"
#include "backends/cpu/lanes.h"
#include "backends/cpu/memory.h"
#include "backends/cpu/operators.h"
#include "backends/cpu/prefetch.h"
#include "base/arithmetic.h"

namespace stencild::backends::cpu {
namespace {

using compiler::Branch;
using compiler::Instruction;
using compiler::InstructionKind;
using compiler::Kernel;
using compiler::Value;

// The parameters of a KernelFunction.
enum Argument { kBuffers, kGeometry, kFormulas, kRanges, kArity };

// For each instruction, the last that uses it. The stores and the sweep come after all of them.
std::vector<Value> LastUses(Kernel kernel) {
  const auto end = static_cast<Value>(kernel.instructions.size());
  std::vector<Value> last(end);
  for (Value value = 0; value < end; ++value) {
    for (const Value operand : kernel.instructions[value].operands) last[operand] = value;
  }
  for (const Value* root : Roots(kernel)) last[*root] = end;
  return last;
}

class KernelEmitter : ControlFlow {
 public:
  KernelEmitter(const Kernel& kernel, const v1::Plan& plan, Module& module)
      : ControlFlow(module),
        kernel_(kernel),
        plan_(plan),
        lane_count_(LaneCount(kernel, plan, module.target())),
        last_uses_(LastUses(kernel)),
        module_(module),
        builder_(module.builder()),
        function_(module.BeginFunction(kernel.symbol, kArity)),
        memory_(module, kernel, plan, LLVMGetParam(function_, kBuffers),
                LLVMGetParam(function_, kGeometry)),
        emitted_{.values = std::vector<LLVMValueRef>(kernel.instructions.size()),
                 .depths = Depths(kernel)} {}

  void Emit() {
    for (int i = 0; i < kernel_.depth(); ++i) {
      ranges_.push_back({Word(kRanges, 2 * i), Word(kRanges, 2 * i + 1)});
    }
    if (kernel_.loops.size() > 1 && !kernel_.sweep) {
      inner_columns_.emplace(module_, kernel_, memory_, emitted_, ranges_.back(), lane_count_);
    } else if (!kernel_.loops.empty()) {
      interior_ =
          WholeVectors(module_, kernel_, memory_, ranges_[kernel_.loops.size() - 1], lane_count_);
    }
    EmitInside(0, nullptr);
    LLVMBuildRetVoid(builder_);
  }

 private:
  LLVMValueRef Word(Argument array, int index) {
    return module_.LoadInvariant(module_.Type(ScalarType::kI64), LLVMGetParam(function_, array),
                                 index);
  }

  // All that lies inside `depth` parallel loops, the last of which is at `coordinate`.
  void EmitInside(int depth, LLVMValueRef coordinate) {
    const int loops_left = static_cast<int>(kernel_.loops.size()) - depth;
    // No test has covered the loads of an outer loop.
    if (loops_left > 0) emitted_.lanes = {};
    if (loops_left == 1 && inner_columns_) {
      // Only prefetches use any of this, and LLVM drops the rest.
      EmitInstructions(depth, Plus(coordinate, kColumnsAhead));
      ahead_ = emitted_;
    }
    EmitInstructions(depth, coordinate);
    if (loops_left > 1) {
      Repeat(NewVariable(ranges_[depth].start), 1, ranges_[depth].stop,
             [&](LLVMValueRef index) { EmitInside(depth + 1, index); });
    } else if (loops_left == 1) {
      inner_columns_ ? EmitColumn(depth, *inner_columns_) : EmitVectorLoop(depth);
    } else if (kernel_.sweep) {
      EmitSweep(depth);
    } else if (emitted_.lanes.loads == Lanes::Loads::kUnclamped) {
      EmitStoresOfInnerColumn();
    } else {
      EmitStores();
    }
  }

  // The lanes from `first` on that lie in `range`.
  LLVMValueRef Active(LLVMValueRef first, Range range) {
    return Less(module_.Ramp(first, lane_count_), module_.Splat(range.stop, lane_count_));
  }

  // One turn of the vector loop, which is the one inside `depth` others.
  void EmitVector(int depth, LLVMValueRef first, Lanes::Loads loads) {
    LLVMValueRef active = loads == Lanes::Loads::kMasked ? Active(first, ranges_[depth]) : nullptr;
    ahead_.lanes = emitted_.lanes = {lane_count_, first, active, loads};
    EmitInside(depth + 1, module_.Ramp(first, lane_count_));
  }

  void EmitColumn(int depth, const InnerColumns& inner) {
    const Range range = ranges_[depth];
    const auto loop = [&](Lanes::Loads loads) {
      Repeat(NewVariable(range.start), lane_count_, range.stop,
             [&](LLVMValueRef first) { EmitVector(depth, first, loads); });
    };
    IfElse(
        inner.Holds(emitted_), [&] { loop(Lanes::Loads::kUnclamped); },
        [&] { loop(Lanes::Loads::kMasked); });
  }

  void EmitStoresOfInnerColumn() {
    Lanes& lanes = emitted_.lanes;
    IfElse(
        Less(Plus(lanes.first, lanes.count - 1), ranges_.back().stop), [&] { EmitStores(); },
        [&] {
          lanes.active = Active(lanes.first, ranges_.back());
          EmitStores();
        });
  }

  void EmitVectorLoop(int depth) {
    const int count = lane_count_;
    const Range range = ranges_[depth];
    If(Less(interior_.start, interior_.stop), [&] {
      Repeat(NewVariable(interior_.start), count, interior_.stop,
             [&](LLVMValueRef first) { EmitVector(depth, first, Lanes::Loads::kWhole); });
    });
    // One loop takes the vectors before and after the interior. It has a guard of its own, so that
    // what is hoisted out of it costs nothing when there are none.
    const auto past_interior = [&](LLVMValueRef at) {
      return LLVMBuildSelect(builder_, LLVMBuildICmp(builder_, LLVMIntEQ, at, interior_.start, ""),
                             interior_.stop, at, "");
    };
    LLVMValueRef counter = NewVariable(past_interior(range.start));
    If(Less(Get(counter), range.stop), [&] {
      Repeat(counter, 0, range.stop, [&](LLVMValueRef first) {
        EmitVector(depth, first, Lanes::Loads::kMasked);
        Set(counter, past_interior(Plus(first, count)));
      });
    });
  }

  void EmitSweep(int depth) {
    const compiler::Sweep& sweep = *kernel_.sweep;
    const Range range = ranges_[depth];
    const auto widened = [&](Value value) {
      return module_.Splat(emitted_.values[value], emitted_.lanes.count);
    };
    carries_.assign(sweep.updates.size(), nullptr);
    for (const Instruction& carry : kernel_.instructions) {
      if (carry.kind == InstructionKind::kCarry) {
        carries_[carry.id] = NewVariable(widened(carry.operands[0]));
      }
    }
    If(Less(range.start, range.stop), [&] {
      LLVMValueRef ends = LLVMBuildAdd(builder_, range.start, Plus(range.stop, -1), "");
      Repeat(NewVariable(range.start), 1, range.stop, [&](LLVMValueRef step) {
        EmitInstructions(depth + 1, sweep.backward ? LLVMBuildSub(builder_, ends, step, "") : step);
        for (int i = 0; i < carries_.size(); ++i) {
          if (carries_[i] != nullptr) Set(carries_[i], widened(sweep.updates[i]));
        }
        if (!sweep.folds) EmitStores();
      });
    });
    if (!sweep.folds) return;
    for (const compiler::Store& store : kernel_.stores) {
      emitted_.values[store.value] = EmitInstruction(store.value);
    }
    EmitStores();
  }

  void EmitStores() {
    for (const compiler::Store& store : kernel_.stores) memory_.Store(store, emitted_);
  }

  void EmitInstructions(int depth, LLVMValueRef coordinate) {
    const auto end = static_cast<Value>(kernel_.instructions.size());
    const bool is_innermost = depth == kernel_.depth();
    for (Value value = 0; value < end; ++value) {
      const bool is_coordinate = kernel_.instructions[value].kind == InstructionKind::kCoordinate;
      if (emitted_.depths[value] != depth || (is_innermost && !is_coordinate)) continue;
      emitted_.values[value] = is_coordinate ? coordinate : EmitInstruction(value);
    }
    if (!is_innermost) return;
    absl::Span<const Branch> branches = kernel_.branches;
    EmitBlock(0, end, branches);
  }

  // Emits the innermost loop's instructions among [value, end), and takes the branches there off
  // the front of `branches`.
  void EmitBlock(Value value, Value end, absl::Span<const Branch>& branches) {
    EmitPrefetches(value, end, branches);
    while (value < end) {
      if (branches.empty() || branches[0].first != value) {
        if (emitted_.depths[value] == kernel_.depth())
          emitted_.values[value] = EmitInstruction(value);
        ++value;
        continue;
      }
      const Branch branch = branches[0];
      branches.remove_prefix(1);
      LLVMValueRef needed = emitted_.values[branch.condition];
      if (!branch.holds) needed = LLVMBuildNot(builder_, needed, "");
      const Paths paths = If(Any(needed), [&] { EmitBlock(value, branch.end, branches); });
      for (; value < branch.end; ++value) {
        if (last_uses_[value] < branch.end) continue;
        LLVMValueRef& result = emitted_.values[value];
        LLVMValueRef one = module_.Constant(Cast(1, kernel_.instructions[value].type));
        result = Merge(paths, result, module_.Splat(one, Module::LanesOf(result)));
      }
    }
  }

  // They come first in their block, since LLVM moves no load past one.
  void EmitPrefetches(Value value, Value end, absl::Span<const Branch> branches) {
    Prefetcher prefetcher(module_, memory_, kernel_, plan_, emitted_, ahead_);
    if (branches.size() == kernel_.branches.size()) {
      for (const compiler::Store& store : kernel_.stores) {
        prefetcher.Add(store.buffer, store.coordinates);
      }
    }
    while (value < end) {
      const auto* const inner = std::ranges::lower_bound(branches, value, {}, &Branch::first);
      if (inner != branches.end() && inner->first == value) {
        value = inner->end;
        continue;
      }
      const Instruction& load = kernel_.instructions[value++];
      if (load.kind == InstructionKind::kLoad) prefetcher.Add(load.id, load.operands);
    }
  }

  LLVMValueRef EmitInstruction(Value value) {
    const Instruction& instruction = kernel_.instructions[value];
    switch (instruction.kind) {
      case InstructionKind::kConstant:
        return module_.Constant(instruction.constant());
      case InstructionKind::kFormula:
        return FromBits(Word(kFormulas, instruction.id), instruction.type);
      case InstructionKind::kCoordinate:
        return emitted_.values[value];
      case InstructionKind::kLoad:
        return memory_.Load(instruction, emitted_);
      case InstructionKind::kCarry:
        return Get(carries_[instruction.id]);
      case InstructionKind::kMultiplyAdd: {
        const std::vector<LLVMValueRef> operands = Operands(instruction.operands);
        return module_.CallIntrinsic("llvm.fma", {LLVMTypeOf(operands[0])}, operands);
      }
      case InstructionKind::kApply:
        break;
    }
    return EmitOperator(module_, instruction.op, kernel_.instructions[instruction.operands[0]].type,
                        instruction.type, Operands(instruction.operands));
  }

  LLVMValueRef FromBits(LLVMValueRef bits, ScalarType type) {
    LLVMTypeRef narrow = module_.Type(type == ScalarType::kF32   ? ScalarType::kU32
                                      : type == ScalarType::kF64 ? ScalarType::kU64
                                                                 : type);
    return LLVMBuildBitCast(builder_, LLVMBuildTruncOrBitCast(builder_, bits, narrow, ""),
                            module_.Type(type), "");
  }

  // As vectors if any of them is one.
  std::vector<LLVMValueRef> Operands(absl::Span<const Value> values) {
    int lanes = 1;
    for (const Value value : values)
      lanes = std::max(lanes, Module::LanesOf(emitted_.values[value]));
    std::vector<LLVMValueRef> operands;
    for (const Value value : values)
      operands.push_back(module_.Splat(emitted_.values[value], lanes));
    return operands;
  }

  const Kernel& kernel_;
  const v1::Plan& plan_;
  const int lane_count_;
  const std::vector<Value> last_uses_;
  Module& module_;
  LLVMBuilderRef builder_;
  LLVMValueRef function_;
  Memory memory_;
  Emitted emitted_;
  // As it will be kColumnsAhead turns later, in the loop around the vector loop.
  Emitted ahead_;
  // Of each loop, and then of the sweep.
  std::vector<Range> ranges_;
  // What needs no masks: some of the columns, or else a part of the vector loop's range.
  std::optional<InnerColumns> inner_columns_;
  Range interior_{};
  // The variable of each carry that is used.
  std::vector<LLVMValueRef> carries_;
};

}  // namespace

void EmitKernel(const Kernel& kernel, const v1::Plan& plan, Module& module) {
  KernelEmitter(kernel, plan, module).Emit();
}

}  // namespace stencild::backends::cpu
