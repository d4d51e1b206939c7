#include "backends/cpu/loops/extremum.h"

#include <algorithm>

#include "backends/cpu/llvm/control_flow.h"
#include "backends/cpu/loops/instruction_emitter.h"
#include "backends/cpu/loops/interior.h"
#include "backends/cpu/loops/kernel_arguments.h"
#include "backends/cpu/math/operators.h"
#include "backends/cpu/memory/memory.h"
#include "backends/cpu/memory/streaming.h"

namespace stencild::backends::cpu {
namespace {

using compiler::Kernel;
using compiler::Value;

// Returns the kernel with its sweep as the vector loop.
Kernel WithSweepAsLoop(Kernel kernel, const compiler::Sweep& sweep) {
  kernel.loops.push_back(sweep.dimension);
  kernel.reduction = sweep.extremum_in_lanes;
  kernel.sweep.reset();
  return kernel;
}

class ExtremumEmitter : ControlFlow {
 public:
  ExtremumEmitter(const Kernel& kernel, const v1::Plan& plan, Module& module)
      : ControlFlow(module),
        sweep_(kernel.sweep.value()),
        kernel_(WithSweepAsLoop(kernel, sweep_)),
        term_(kernel.instructions[sweep_.updates[0]].operands[1]),
        type_(kernel.instructions[term_].type),
        // With two registers, one is compared while the other waits.
        lanes_(2 * module.target().vector_bytes / std::max(SizeOf(type_), 4)),
        module_(module),
        arguments_(module, kernel_),
        streaming_(module, kernel_, plan, lanes_, arguments_.formulas),
        memory_(module, kernel_, plan, arguments_.buffers, arguments_.geometry, streaming_),
        point_(kernel_, plan, module, memory_, arguments_.formulas) {}

  void Emit() {
    const Range levels = arguments_.ranges.back();
    interior_ = WholeVectors(module_, kernel_, memory_, levels, levels, lanes_);
    EmitInside(0, nullptr);
    LLVMBuildRetVoid(module_.builder());
  }

 private:
  void EmitInside(int depth, LLVMValueRef coordinate) {
    point_.set_lanes({});
    point_.EmitAt(depth, coordinate);
    const Range range = arguments_.ranges[depth];
    if (depth + 1 == kernel_.depth()) return Store(Fold(range));
    Repeat(NewVariable(range.start), 1, range.stop,
           [&](LLVMValueRef index) { EmitInside(depth + 1, index); });
  }

  LLVMValueRef Fold(Range range) {
    point_.set_lanes({.count = lanes_});
    point_.StartCarries(sweep_);
    LLVMValueRef start = Get(point_.carries()[0]);
    LLVMValueRef best = NewVariable(start);
    LLVMValueRef none = module_.Splat(module_.Constant(false), lanes_);
    LLVMValueRef nans = NewVariable(none);
    LLVMValueRef negative_zeros = NewVariable(none);
    ForEachVector(module_, range, interior_, lanes_, [&](LLVMValueRef first, Lanes::Loads loads) {
      LLVMValueRef terms = Terms(first, range, loads, start);
      Set(best, Better(Get(best), terms));
      if (!IsFloat(type_)) return;
      Set(nans, Or(Get(nans), Compare(Operator::kNotEqual, terms, terms)));
      Set(negative_zeros, Or(Get(negative_zeros), IsNegativeZero(terms)));
    });

    LLVMValueRef lanes = Get(best);
    for (int half = lanes_ / 2; half > 0; half /= 2) {
      lanes = Better(module_.Subvector(lanes, 0, half), module_.Subvector(lanes, half, half));
    }
    LLVMValueRef found = Lane(lanes, module_.Index(0));
    if (!IsFloat(type_)) return found;
    LLVMValueRef is_zero = Compare(Operator::kEqual, found, LLVMConstNull(LLVMTypeOf(found)));
    LLVMValueRef order_matters = Or(Any(Get(nans)), And(is_zero, Any(Get(negative_zeros))));
    LLVMValueRef result = NewVariable(found);
    IfRarely(order_matters, [&] { Set(result, FoldInOrder(range, start)); });
    return Get(result);
  }

  LLVMValueRef FoldInOrder(Range range, LLVMValueRef start) {
    LLVMValueRef best = NewVariable(Lane(start, module_.Index(0)));
    For(range.start, lanes_, range.stop, [&](LLVMValueRef first) {
      LLVMValueRef terms = Terms(first, range, Lanes::Loads::kMasked, start);
      For(module_.Index(0), 1, module_.Index(lanes_), [&](LLVMValueRef lane) {
        LLVMValueRef term = Lane(terms, lane);
        Set(best, Select(Compare(Operator::kNotEqual, term, term), term, Better(Get(best), term)));
      });
    });
    return Get(best);
  }

  // Returns the terms of one vector, with `start` in the lanes beyond the range.
  LLVMValueRef Terms(LLVMValueRef first, Range range, Lanes::Loads loads, LLVMValueRef start) {
    LLVMValueRef levels = module_.Ramp(first, lanes_);
    LLVMValueRef active =
        loads == Lanes::Loads::kMasked ? Less(levels, module_.Splat(range.stop, lanes_)) : nullptr;
    point_.set_lanes({lanes_, first, range.stop, active, loads});
    point_.EmitAt(kernel_.depth(), levels);
    LLVMValueRef terms = module_.Splat(point_.emitted().values[term_], lanes_);
    return active != nullptr ? Select(active, terms, start) : terms;
  }

  LLVMValueRef Better(LLVMValueRef held, LLVMValueRef other) {
    const bool is_minimum = kernel_.reduction == Operator::kMinimum;
    return Select(Compare(is_minimum ? Operator::kLess : Operator::kGreater, other, held), other,
                  held);
  }

  LLVMValueRef IsNegativeZero(LLVMValueRef values) {
    // This is LLVM's number for that class of floats.
    constexpr int32_t kNegativeZero = 1 << 5;
    return module_.CallIntrinsic("llvm.is.fpclass", {LLVMTypeOf(values)},
                                 {values, module_.Constant(kNegativeZero)});
  }

  LLVMValueRef Lane(LLVMValueRef vector, LLVMValueRef lane) {
    return LLVMBuildExtractElement(module_.builder(), vector, lane, "");
  }

  LLVMValueRef Compare(Operator op, LLVMValueRef a, LLVMValueRef b) {
    return EmitOperator(module_, op, type_, ScalarType::kBool, {a, b}, Placement::kInline);
  }

  void Store(LLVMValueRef result) {
    Emitted emitted = point_.emitted();
    emitted.lanes = {};
    emitted.values[kernel_.stores[0].value] = result;
    memory_.Store(kernel_.stores[0], emitted);
  }

  const compiler::Sweep sweep_;
  const Kernel kernel_;
  const Value term_;
  const ScalarType type_;
  const int lanes_;
  Module& module_;
  const KernelArguments arguments_;
  Streaming streaming_;
  Memory memory_;
  InstructionEmitter point_;
  Range interior_{};
};

}  // namespace

void EmitExtremum(const Kernel& kernel, const v1::Plan& plan, Module& module) {
  ExtremumEmitter(kernel, plan, module).Emit();
}

}  // namespace stencild::backends::cpu
