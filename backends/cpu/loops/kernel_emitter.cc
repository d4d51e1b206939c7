#include "backends/cpu/loops/kernel_emitter.h"

#include <optional>
#include <set>
#include <vector>

#include "backends/cpu/llvm/control_flow.h"
#include "backends/cpu/loops/edges.h"
#include "backends/cpu/loops/extremum.h"
#include "backends/cpu/loops/flatten.h"
#include "backends/cpu/loops/instruction_emitter.h"
#include "backends/cpu/loops/interior.h"
#include "backends/cpu/loops/kernel_arguments.h"
#include "backends/cpu/loops/lanes.h"
#include "backends/cpu/loops/presence.h"
#include "backends/cpu/loops/rows.h"
#include "backends/cpu/memory/memory.h"
#include "backends/cpu/memory/streamed_columns.h"
#include "backends/cpu/memory/streaming.h"
#include "backends/cpu/memory/transposed_blocks.h"

namespace stencild::backends::cpu {
namespace {

using compiler::Kernel;

class KernelEmitter : ControlFlow {
 public:
  KernelEmitter(const Kernel& kernel, const v1::Plan& plan, Module& module)
      : ControlFlow(module),
        kernel_(kernel),
        plan_(plan),
        lane_count_(LaneCount(kernel, plan, module.target().machine(), module.tuning())),
        vectors_in_a_row_(VectorsInARow(kernel, plan, lane_count_)),
        edges_(FindEdges(kernel)),
        presence_tests_(FindPresenceTests(kernel, plan)),
        module_(module),
        builder_(module.builder()),
        arguments_(module, kernel),
        streaming_(module, kernel, plan, lane_count_, arguments_.formulas),
        memory_(module, kernel, plan, arguments_.buffers, arguments_.geometry, streaming_),
        blocks_(module, kernel, plan, memory_, lane_count_),
        point_(kernel, plan, module, memory_, arguments_.formulas) {}

  void Emit() {
    // A load that wraps must not reach into the next column.
    if (HasColumns() && !memory_.has_wrapping_runs()) {
      FlattenIfDense(module_, kernel_, memory_, lane_count_, ranges_[ranges_.size() - 2],
                     ranges_.back());
      streamed_columns_.emplace(module_, kernel_, plan_, memory_, ranges_.back(),
                                arguments_.formulas);
      inner_columns_.emplace(module_, kernel_, memory_, point_.emitted(), ranges_.back(),
                             lane_count_);
    } else if (!kernel_.loops.empty()) {
      interior_ = WholeVectors(module_, kernel_, memory_, ranges_[kernel_.loops.size() - 1],
                               ranges_.back(), lane_count_);
    }
    EmitInside(0, nullptr);
    streaming_.Finish();
    if (streamed_columns_) streamed_columns_->Finish();
    LLVMBuildRetVoid(builder_);
  }

 private:
  bool HasColumns() const { return kernel_.loops.size() > 1 && !kernel_.sweep; }

  // Emits all that lies inside `depth` parallel loops. `coordinate` is the index of the innermost
  // of them.
  void EmitInside(int depth, LLVMValueRef coordinate) {
    const int loops_left = static_cast<int>(kernel_.loops.size()) - depth;
    // The interior tests do not cover the loads of an outer loop, so those are clamped.
    if (loops_left > 0) point_.set_lanes({});
    if (loops_left == 1 && HasColumns()) point_.LookAhead(depth, coordinate);
    point_.EmitAt(depth, coordinate);
    if (loops_left > 1) {
      Repeat(NewVariable(ranges_[depth].start), 1, ranges_[depth].stop,
             [&](LLVMValueRef index) { EmitInside(depth + 1, index); });
    } else if (loops_left == 1 && inner_columns_) {
      streamed_columns_->BeginColumn(point_.emitted(), point_.ahead());
      EmitColumn(depth, *inner_columns_);
      streamed_columns_->EndColumn();
    } else if (loops_left == 1 && vectors_in_a_row_) {
      EmitRows(depth, *kernel_.sweep, *vectors_in_a_row_);
    } else if (loops_left == 1) {
      ForEachVector(
          module_, ranges_[depth], interior_, lane_count_,
          [&](LLVMValueRef first, Lanes::Loads loads) { EmitVector(depth, first, loads); });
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

  // Starts an iteration of the vector loop, and returns its coordinates.
  LLVMValueRef StartVector(LLVMValueRef first, Lanes::Loads loads) {
    const Range range = ranges_[kernel_.loops.size() - 1];
    LLVMValueRef active = loads == Lanes::Loads::kMasked ? Active(first, range) : nullptr;
    point_.set_lanes({lane_count_, first, range.stop, active, loads,
                      inner_columns_ ? &inner_columns_->distances() : nullptr,
                      vectors_in_a_row_.has_value()});
    return module_.Ramp(first, lane_count_);
  }

  // Emits one iteration of the vector loop, which lies inside `depth` other loops.
  void EmitVector(int depth, LLVMValueRef first, Lanes::Loads loads) {
    EmitInside(depth + 1, StartVector(first, loads));
  }

  void EmitColumn(int depth, const InnerColumns& inner) {
    const Range range = ranges_[depth];
    const auto loop = [&](absl::FunctionRef<void(LLVMValueRef)> body) {
      Repeat(NewVariable(range.start), lane_count_, range.stop, body);
    };
    const Range between = edges_.empty() ? Range()
                                         : BetweenEdges(module_, kernel_, edges_, point_.emitted(),
                                                        range, lane_count_);
    const auto inner_loop = [&] {
      loop([&](LLVMValueRef first) { EmitInnerVector(depth, first, between); });
    };
    IfElse(
        inner.Holds(point_.emitted()), [&] { EmitByPresence(inner_loop); },
        [&] {
          loop([&](LLVMValueRef first) { EmitVector(depth, first, Lanes::Loads::kMasked); });
        });
  }

  // Emits one copy of a column's loop for columns that have all their neighbours, and one for the
  // rest. Sending the rest to the masked loop instead would slow them by up to 70%.
  void EmitByPresence(absl::FunctionRef<void()> emit) {
    if (presence_tests_.empty()) return emit();
    LLVMValueRef is_complete = module_.Constant(true);
    for (const compiler::Value test : presence_tests_) {
      is_complete = LLVMBuildAnd(builder_, is_complete, point_.emitted().values[test], "");
    }
    IfElse(is_complete, [&] { point_.Assuming(presence_tests_, emit); }, emit);
  }

  // A vector that starts in `between` meets none of the edges.
  void EmitInnerVector(int depth, LLVMValueRef first, Range between) {
    const auto emit = [&] { EmitVector(depth, first, Lanes::Loads::kUnclamped); };
    if (edges_.empty()) return emit();
    IfElse(
        LLVMBuildAnd(builder_, Less(Plus(between.start, -1), first), Less(first, between.stop), ""),
        [&] {
          point_.set_unmet(edges_);
          emit();
          point_.set_unmet({});
        },
        emit);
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

  // Cuts `range` into parts of at most `size` levels, and visits them in the order of the sweep.
  void ForEachBlock(const compiler::Sweep& sweep, Range range, int size,
                    absl::FunctionRef<void(Range)> body) {
    LLVMValueRef ends = Add(range.start, range.stop);
    For(range.start, size, range.stop, [&](LLVMValueRef start) {
      LLVMValueRef stop = size == 1 ? Plus(start, 1) : Min(Plus(start, size), range.stop);
      body(sweep.backward ? Range{Subtract(ends, stop), Subtract(ends, start)}
                          : Range{start, stop});
    });
  }

  void ForEachLevel(const compiler::Sweep& sweep, Range range,
                    absl::FunctionRef<void(LLVMValueRef)> body) {
    ForEachBlock(sweep, range, 1, [&](Range level) { body(level.start); });
  }

  void EmitSweep(int depth, const compiler::Sweep& sweep) {
    const auto emit_levels = [&](Range range) {
      ForEachLevel(sweep, range, [&](LLVMValueRef level) {
        point_.EmitAt(depth + 1, level);
        point_.UpdateCarries(sweep);
        if (!sweep.folds) point_.EmitStores();
      });
    };
    point_.StartCarries(sweep);
    if (blocks_.levels() == 0) {
      emit_levels(ranges_.back());
    } else {
      ForEachBlock(sweep, ranges_.back(), blocks_.levels(), [&](Range block) {
        blocks_.Begin(block, point_.emitted());
        emit_levels(block);
        blocks_.End(block, point_.emitted());
      });
    }
    if (sweep.folds) point_.EmitStores();
  }

  // Emits the vector loop, which lies inside `depth` other loops, together with the sweep.
  void EmitRows(int depth, const compiler::Sweep& sweep, int vectors) {
    const Range range = ranges_[depth];
    const int columns = vectors * lane_count_;
    Repeat(NewVariable(range.start), columns, range.stop, [&](LLVMValueRef start) {
      const Range row = {start, Min(Plus(start, columns), range.stop)};
      RowOfCarries carries(module_, row.start, vectors, lane_count_);
      const auto start_vector = [&](LLVMValueRef first, Lanes::Loads loads) {
        point_.EmitAt(depth + 1, StartVector(first, loads));
        point_.StartCarries(sweep);
      };
      Repeat(NewVariable(row.start), lane_count_, row.stop, [&](LLVMValueRef first) {
        start_vector(first, Lanes::Loads::kMasked);
        carries.Save(point_.carries(), first);
      });
      const Range interior =
          WholeVectors(module_, kernel_, memory_, row, ranges_.back(), lane_count_);
      ForEachLevel(sweep, ranges_.back(), [&](LLVMValueRef level) {
        ForEachVector(module_, row, interior, lane_count_,
                      [&](LLVMValueRef first, Lanes::Loads loads) {
                        start_vector(first, loads);
                        carries.Restore(point_.carries(), first);
                        point_.EmitAt(depth + 2, level);
                        point_.UpdateCarries(sweep);
                        carries.Save(point_.carries(), first);
                        if (!sweep.folds) point_.EmitStores();
                      });
      });
      if (!sweep.folds) return;
      Repeat(NewVariable(row.start), lane_count_, row.stop, [&](LLVMValueRef first) {
        start_vector(first, Lanes::Loads::kMasked);
        carries.Restore(point_.carries(), first);
        point_.EmitStores();
      });
    });
  }

  const Kernel& kernel_;
  const v1::Plan& plan_;
  const int lane_count_;
  const std::optional<int> vectors_in_a_row_;
  const std::set<compiler::Value> edges_;
  const std::set<compiler::Value> presence_tests_;
  Module& module_;
  LLVMBuilderRef builder_;
  const KernelArguments arguments_;
  Streaming streaming_;
  Memory memory_;
  TransposedBlocks blocks_;
  InstructionEmitter point_;
  // FlattenIfDense() may change these.
  std::vector<Range> ranges_ = arguments_.ranges;
  // The part that needs no masks is either some of the columns, or a part of the vector loop's
  // range.
  std::optional<InnerColumns> inner_columns_;
  Range interior_{};
  std::optional<StreamedColumns> streamed_columns_;
};

}  // namespace

void EmitKernel(const Kernel& kernel, const v1::Plan& plan, Module& module) {
  if (kernel.sweep && kernel.sweep->extremum_in_lanes) return EmitExtremum(kernel, plan, module);
  KernelEmitter(kernel, plan, module).Emit();
}

}  // namespace stencild::backends::cpu
