#include "backends/cpu/kernel_emitter.h"

#include <optional>
#include <vector>

#include "backends/cpu/control_flow.h"
#include "backends/cpu/instruction_emitter.h"
#include "backends/cpu/interior.h"
#include "backends/cpu/lanes.h"
#include "backends/cpu/memory.h"

namespace stencild::backends::cpu {
namespace {

using compiler::Kernel;

// The parameters of a KernelFunction.
enum Argument { kBuffers, kGeometry, kFormulas, kRanges, kArity };

class KernelEmitter : ControlFlow {
 public:
  KernelEmitter(const Kernel& kernel, const v1::Plan& plan, Module& module)
      : ControlFlow(module),
        kernel_(kernel),
        lane_count_(LaneCount(kernel, plan, module.target().machine())),
        module_(module),
        builder_(module.builder()),
        function_(module.BeginFunction(kernel.symbol, kArity)),
        memory_(module, kernel, plan, LLVMGetParam(function_, kBuffers),
                LLVMGetParam(function_, kGeometry)),
        point_(kernel, plan, module, memory_, LLVMGetParam(function_, kFormulas)) {}

  void Emit() {
    for (int i = 0; i < kernel_.depth(); ++i) {
      ranges_.push_back({Bound(2 * i), Bound(2 * i + 1)});
    }
    if (kernel_.loops.size() > 1 && !kernel_.sweep) {
      inner_columns_.emplace(module_, kernel_, memory_, point_.emitted(), ranges_.back(),
                             lane_count_);
    } else if (!kernel_.loops.empty()) {
      interior_ =
          WholeVectors(module_, kernel_, memory_, ranges_[kernel_.loops.size() - 1], lane_count_);
    }
    EmitInside(0, nullptr);
    LLVMBuildRetVoid(builder_);
  }

 private:
  LLVMValueRef Bound(int index) {
    return module_.LoadInvariant(module_.Type(ScalarType::kI64), LLVMGetParam(function_, kRanges),
                                 index);
  }

  // Emits all that lies inside `depth` parallel loops. `coordinate` is the index of the innermost
  // of them.
  void EmitInside(int depth, LLVMValueRef coordinate) {
    const int loops_left = static_cast<int>(kernel_.loops.size()) - depth;
    // The interior tests do not cover the loads of an outer loop, so those are clamped.
    if (loops_left > 0) point_.set_lanes({});
    if (loops_left == 1 && inner_columns_) point_.LookAhead(depth, coordinate);
    point_.EmitAt(depth, coordinate);
    if (loops_left > 1) {
      Repeat(NewVariable(ranges_[depth].start), 1, ranges_[depth].stop,
             [&](LLVMValueRef index) { EmitInside(depth + 1, index); });
    } else if (loops_left == 1) {
      inner_columns_ ? EmitColumn(depth, *inner_columns_) : EmitVectorLoop(depth);
    } else if (kernel_.sweep) {
      EmitSweep(depth, *kernel_.sweep);
    } else if (point_.emitted().lanes.loads == Lanes::Loads::kUnclamped) {
      EmitStoresOfInnerColumn();
    } else {
      point_.EmitStores();
    }
  }

  // Returns a mask of the lanes that lie in `range`, for the vector that starts at `first`.
  LLVMValueRef Active(LLVMValueRef first, Range range) {
    return Less(module_.Ramp(first, lane_count_), module_.Splat(range.stop, lane_count_));
  }

  // Emits one iteration of the vector loop, which lies inside `depth` other loops.
  void EmitVector(int depth, LLVMValueRef first, Lanes::Loads loads) {
    LLVMValueRef active = loads == Lanes::Loads::kMasked ? Active(first, ranges_[depth]) : nullptr;
    point_.set_lanes({lane_count_, first, ranges_[depth].stop, active, loads,
                      inner_columns_ ? &inner_columns_->distances() : nullptr});
    EmitInside(depth + 1, module_.Ramp(first, lane_count_));
  }

  void EmitColumn(int depth, const InnerColumns& inner) {
    const Range range = ranges_[depth];
    const auto loop = [&](Lanes::Loads loads) {
      Repeat(NewVariable(range.start), lane_count_, range.stop,
             [&](LLVMValueRef first) { EmitVector(depth, first, loads); });
    };
    IfElse(
        inner.Holds(point_.emitted()), [&] { loop(Lanes::Loads::kUnclamped); },
        [&] { loop(Lanes::Loads::kMasked); });
  }

  void EmitStoresOfInnerColumn() {
    Lanes lanes = point_.emitted().lanes;
    IfElse(
        Less(Plus(lanes.first, lanes.count - 1), ranges_.back().stop), [&] { point_.EmitStores(); },
        [&] {
          lanes.active = Active(lanes.first, ranges_.back());
          point_.set_lanes(lanes);
          point_.EmitStores();
        });
  }

  void EmitVectorLoop(int depth) {
    const Range range = ranges_[depth];
    If(Less(interior_.start, interior_.stop), [&] {
      Repeat(NewVariable(interior_.start), lane_count_, interior_.stop,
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
        Set(counter, past_interior(Plus(first, lane_count_)));
      });
    });
  }

  void EmitSweep(int depth, const compiler::Sweep& sweep) {
    const Range range = ranges_[depth];
    point_.StartCarries(sweep);
    If(Less(range.start, range.stop), [&] {
      LLVMValueRef ends = LLVMBuildAdd(builder_, range.start, Plus(range.stop, -1), "");
      Repeat(NewVariable(range.start), 1, range.stop, [&](LLVMValueRef level) {
        point_.EmitAt(depth + 1, sweep.backward ? LLVMBuildSub(builder_, ends, level, "") : level);
        point_.UpdateCarries(sweep);
        if (!sweep.folds) point_.EmitStores();
      });
    });
    if (sweep.folds) point_.EmitStores();
  }

  const Kernel& kernel_;
  const int lane_count_;
  Module& module_;
  LLVMBuilderRef builder_;
  LLVMValueRef function_;
  Memory memory_;
  InstructionEmitter point_;
  // The range of each parallel loop, and then that of the sweep.
  std::vector<Range> ranges_;
  // The part that needs no masks is either some of the columns, or a part of the vector loop's
  // range.
  std::optional<InnerColumns> inner_columns_;
  Range interior_{};
};

}  // namespace

void EmitKernel(const Kernel& kernel, const v1::Plan& plan, Module& module) {
  KernelEmitter(kernel, plan, module).Emit();
}

}  // namespace stencild::backends::cpu
