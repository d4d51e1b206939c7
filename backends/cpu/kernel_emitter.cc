#include "backends/cpu/kernel_emitter.h"

#include <algorithm>
#include <vector>

#include "absl/functional/function_ref.h"
#include "backends/cpu/memory.h"
#include "backends/cpu/operators.h"

namespace stencild::backends::cpu {
namespace {

using compiler::Instruction;
using compiler::InstructionKind;
using compiler::Kernel;
using compiler::Value;

// The parameters of a KernelFunction.
enum Argument { kBuffers, kGeometry, kFormulas, kRanges, kArity };

// How many loops must lie around each instruction. Every load is safe and none is disturbed by the
// kernel's stores, so each instruction can run in the outermost loop that has its operands.
std::vector<int> Depths(const Kernel& kernel) {
  const int sweep_depth = static_cast<int>(kernel.loops.size()) + 1;
  std::vector<int> depths;
  for (const Instruction& instruction : kernel.instructions) {
    int depth = instruction.kind == InstructionKind::kCarry ? sweep_depth : 0;
    if (instruction.kind == InstructionKind::kCoordinate) {
      const auto loop = std::ranges::find(kernel.loops, instruction.id);
      depth = static_cast<int>(loop - kernel.loops.begin()) + 1;
    }
    for (const Value operand : instruction.operands) depth = std::max(depth, depths[operand]);
    depths.push_back(depth);
  }
  return depths;
}

// As many as fill a register with the kernel's widest floats.
int LaneCount(const Kernel& kernel, const Target& target) {
  const auto uses = [&](ScalarType type) {
    return std::ranges::count(kernel.instructions, type, &Instruction::type) != 0;
  };
  return target.vector_bytes / (uses(ScalarType::kF32) && !uses(ScalarType::kF64) ? 4 : 8);
}

class KernelEmitter {
 public:
  KernelEmitter(const Kernel& kernel, const v1::Plan& plan, Module& module)
      : kernel_(kernel),
        lane_count_(LaneCount(kernel, module.target())),
        module_(module),
        builder_(module.builder()),
        function_(module.BeginFunction(kernel.symbol, kArity)),
        memory_(module, kernel, plan, LLVMGetParam(function_, kBuffers),
                LLVMGetParam(function_, kGeometry)),
        emitted_{.values = std::vector<LLVMValueRef>(kernel.instructions.size()),
                 .depths = Depths(kernel)} {}

  void Emit() {
    for (int i = 0; i < kernel_.loops.size() + (kernel_.sweep ? 1 : 0); ++i) {
      ranges_.push_back({Word(kRanges, 2 * i), Word(kRanges, 2 * i + 1)});
    }
    if (!kernel_.loops.empty()) interior_ = Interior(ranges_[kernel_.loops.size() - 1]);
    EmitInside(0, nullptr);
    LLVMBuildRetVoid(builder_);
  }

 private:
  struct Range {
    LLVMValueRef start;
    LLVMValueRef stop;
  };

  LLVMValueRef Word(Argument array, int index) {
    return module_.LoadInvariant(module_.Type(ScalarType::kI64), LLVMGetParam(function_, array),
                                 index);
  }

  LLVMValueRef Less(LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildICmp(builder_, LLVMIntSLT, a, b, "");
  }
  LLVMValueRef Plus(LLVMValueRef a, int64_t n) {
    return LLVMBuildNSWAdd(builder_, a, module_.Index(n), "");
  }
  LLVMValueRef NewVariable(LLVMValueRef initial) {
    LLVMValueRef variable = module_.NewVariable(LLVMTypeOf(initial));
    LLVMBuildStore(builder_, initial, variable);
    return variable;
  }
  LLVMValueRef Get(LLVMValueRef variable) {
    return LLVMBuildLoad2(builder_, LLVMGetAllocatedType(variable), variable, "");
  }

  void If(LLVMValueRef condition, absl::FunctionRef<void()> body) {
    LLVMBasicBlockRef then = module_.NewBlock();
    LLVMBasicBlockRef after = module_.NewBlock();
    LLVMBuildCondBr(builder_, condition, then, after);
    module_.MoveTo(then);
    body();
    LLVMBuildBr(builder_, after);
    module_.MoveTo(after);
  }

  // do { body(counter); counter += step; } while (counter < stop);
  void Repeat(LLVMValueRef counter, int step, LLVMValueRef stop,
              absl::FunctionRef<void(LLVMValueRef)> body) {
    LLVMBasicBlockRef top = module_.NewBlock();
    LLVMBuildBr(builder_, top);
    module_.MoveTo(top);
    body(Get(counter));
    LLVMBuildStore(builder_, Plus(Get(counter), step), counter);
    LLVMBasicBlockRef after = module_.NewBlock();
    LLVMBuildCondBr(builder_, Less(Get(counter), stop), top, after);
    module_.MoveTo(after);
  }

  // All that lies inside `depth` parallel loops, the last of which is at `coordinate`.
  void EmitInside(int depth, LLVMValueRef coordinate) {
    EmitInstructions(depth, coordinate);
    const int loops_left = static_cast<int>(kernel_.loops.size()) - depth;
    if (loops_left > 1) {
      Repeat(NewVariable(ranges_[depth].start), 1, ranges_[depth].stop,
             [&](LLVMValueRef index) { EmitInside(depth + 1, index); });
    } else if (loops_left == 1) {
      EmitVectorLoop(depth);
    } else if (kernel_.sweep) {
      EmitSweep(depth);
    } else {
      EmitStores();
    }
  }

  void EmitVectorLoop(int depth) {
    const int count = lane_count_;
    const Range range = ranges_[depth];
    const auto emit_body = [&](LLVMValueRef first, bool is_edge) {
      LLVMValueRef ramp = module_.Ramp(first, count);
      emitted_.lanes = {count, first,
                        is_edge ? Less(ramp, module_.Splat(range.stop, count)) : nullptr};
      EmitInside(depth + 1, ramp);
    };
    If(Less(interior_.start, interior_.stop), [&] {
      Repeat(NewVariable(interior_.start), count, interior_.stop,
             [&](LLVMValueRef first) { emit_body(first, false); });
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
        emit_body(first, true);
        LLVMBuildStore(builder_, past_interior(Plus(first, count)), counter);
      });
    });
  }

  // The whole vectors, counted from the start of `range`, that need no mask.
  Range Interior(Range range) {
    Range safe = range;
    memory_.NarrowToInterior(safe.start, safe.stop);
    const auto round_down = [&](LLVMValueRef at) {
      LLVMValueRef steps = LLVMBuildSub(builder_, at, range.start, "");
      return LLVMBuildAdd(builder_, range.start,
                          LLVMBuildAnd(builder_, steps, module_.Index(-lane_count_), ""), "");
    };
    LLVMValueRef start = round_down(Plus(safe.start, lane_count_ - 1));
    return {start, module_.CallIntrinsic("llvm.smax", {LLVMTypeOf(start)},
                                         {start, round_down(safe.stop)})};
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
          if (carries_[i] != nullptr)
            LLVMBuildStore(builder_, widened(sweep.updates[i]), carries_[i]);
        }
        if (!sweep.folds) EmitStores();
      });
    });
    if (!sweep.folds) return;
    for (const compiler::Store& store : kernel_.stores) {
      emitted_.values[store.value] = EmitInstruction(store.value, nullptr);
    }
    EmitStores();
  }

  void EmitStores() {
    for (const compiler::Store& store : kernel_.stores) memory_.Store(store, emitted_);
  }

  void EmitInstructions(int depth, LLVMValueRef coordinate) {
    for (Value value = 0; value < kernel_.instructions.size(); ++value) {
      if (emitted_.depths[value] == depth)
        emitted_.values[value] = EmitInstruction(value, coordinate);
    }
  }

  LLVMValueRef EmitInstruction(Value value, LLVMValueRef coordinate) {
    const Instruction& instruction = kernel_.instructions[value];
    switch (instruction.kind) {
      case InstructionKind::kConstant:
        return module_.Constant(instruction.constant());
      case InstructionKind::kFormula:
        return FromBits(Word(kFormulas, instruction.id), instruction.type);
      case InstructionKind::kCoordinate:
        return coordinate;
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
  const int lane_count_;
  Module& module_;
  LLVMBuilderRef builder_;
  LLVMValueRef function_;
  Memory memory_;
  Emitted emitted_;
  // Of each loop, and then of the sweep.
  std::vector<Range> ranges_;
  // The part of the vector loop's range that needs no masks.
  Range interior_{};
  // The variable of each carry that is used.
  std::vector<LLVMValueRef> carries_;
};

}  // namespace

void EmitKernel(const Kernel& kernel, const v1::Plan& plan, Module& module) {
  KernelEmitter(kernel, plan, module).Emit();
}

}  // namespace stencild::backends::cpu
