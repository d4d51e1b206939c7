#include "backends/cpu/memory/streamed_columns.h"

#include "absl/strings/str_cat.h"
#include "backends/cpu/memory/streamable.h"

namespace stencild::backends::cpu {
namespace {

// A shorter column has too few whole lines.
constexpr int kFewestLevels = 48;
constexpr int kMostLevels = 256;

// Requires: the `count` elements fill more than one line.
void EmitCopy(Module& module, ScalarType type, LLVMValueRef from, LLVMValueRef to,
              LLVMValueRef count) {
  ControlFlow flow(module);
  LLVMBuilderRef builder = module.builder();
  const int width = kCacheLine / SizeOf(type);
  LLVMTypeRef line = module.Type(type, width);
  const auto at = [&](LLVMValueRef base, LLVMValueRef index) {
    return module.Advance(base, module.Type(type), index);
  };
  const auto copy_part = [&](LLVMValueRef first) {
    LLVMValueRef inside = LLVMBuildICmp(builder, LLVMIntULT, module.Ramp(first, width),
                                        module.Splat(count, width), "");
    LLVMValueRef value = module.Load(line, at(from, first));
    module.CallIntrinsic("llvm.masked.store", {line, module.PointerType()},
                         {value, at(to, first), inside});
  };

  LLVMValueRef bits = LLVMBuildPtrToInt(builder, to, module.Type(ScalarType::kI64), "");
  LLVMValueRef gap = flow.And(flow.Subtract(module.Index(0), bits), module.Index(kCacheLine - 1));
  LLVMValueRef start = LLVMBuildExactUDiv(builder, gap, module.Index(SizeOf(type)), "");
  LLVMValueRef stop = flow.Add(start, flow.And(flow.Subtract(count, start), module.Index(-width)));
  flow.If(flow.Less(module.Index(0), start), [&] { copy_part(flow.Plus(start, -width)); });
  flow.For(start, width, stop, [&](LLVMValueRef first) {
    module.StoreNontemporal(module.Load(line, at(from, first)), at(to, first));
  });
  flow.If(flow.Less(stop, count), [&] { copy_part(stop); });
}

}  // namespace

StreamedColumns::StreamedColumns(Module& module, const compiler::Kernel& kernel,
                                 const v1::Plan& plan, Memory& memory, Range range,
                                 LLVMValueRef formulas)
    : ControlFlow(module), module_(module), memory_(memory), range_(range) {
  // Narrower targets have no masked stores.
  if (module.target().vector_bytes < 32 || TilesCutTheVectorLoop(kernel, plan)) return;
  for (const compiler::Store* store : StreamableStores(module, kernel, plan)) {
    const ScalarType type = memory.buffer(store->buffer).type;
    if (store->guard != kNone || SizeOf(type) < 4 ||
        !memory.RunOf(store->buffer, store->coordinates))
      continue;
    // The copy reads up to a line before and after the column.
    LLVMValueRef scratch = module.NewScratch(kMostLevels * SizeOf(type) + 2 * kCacheLine);
    outputs_.push_back(
        {store, type,
         module.Advance(scratch, module.Type(ScalarType::kU8), module.Index(kCacheLine))});
  }
  if (outputs_.empty()) return;
  LLVMValueRef levels = Subtract(range.stop, range.start);
  streams_ = And(Less(module.Index(kFewestLevels - 1), levels),
                 Less(levels, module.Index(kMostLevels + 1)));
  streams_ = And(streams_, IsAdvised(module, plan, formulas, kStreamColumns));
}

void StreamedColumns::BeginColumn(const Emitted& now, const Emitted& ahead) {
  for (Output& output : outputs_) {
    const compiler::Store& store = *output.store;
    LLVMTypeRef element = module_.Type(output.type);
    const auto column_in = [&](Emitted emitted) {
      emitted.lanes = {.first = range_.start};
      return memory_.Address(store.buffer, store.coordinates, emitted, 0,
                             Memory::Indices::kUnclamped);
    };
    const auto level_zero = [&](LLVMValueRef column) {
      return module_.Advance(Select(streams_, output.scratch, column), element,
                             Subtract(module_.Index(0), range_.start));
    };
    output.column = column_in(now);
    LLVMValueRef later = column_in(ahead);
    // Only the lines at the ends of a streamed column are read.
    module_.Prefetch(later);
    module_.Prefetch(
        module_.Advance(later, element, Subtract(Plus(range_.stop, -1), range_.start)));
    memory_.Redirect(store.buffer, store.coordinates,
                     {.origin = level_zero(output.column), .ahead = level_zero(later)});
  }
}

void StreamedColumns::EndColumn() {
  if (outputs_.empty()) return;
  If(streams_, [&] {
    for (const Output& output : outputs_) {
      module_.CallProcedure(absl::StrCat("stencild_stream_", Name(output.type)),
                            {output.scratch, output.column, Subtract(range_.stop, range_.start)},
                            [&](auto parameters) {
                              EmitCopy(module_, output.type, parameters[0], parameters[1],
                                       parameters[2]);
                            });
    }
  });
}

void StreamedColumns::Finish() {
  if (!outputs_.empty())
    If(streams_, [&] { module_.CallIntrinsic("llvm.x86.sse.sfence", {}, {}); });
}

}  // namespace stencild::backends::cpu
