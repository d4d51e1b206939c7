#include "backends/cpu/memory/prefetch.h"

#include <algorithm>

#include "backends/cpu/llvm/control_flow.h"
#include "backends/cpu/memory/wrap.h"
#include "base/abi/cpu.h"

namespace stencild::backends::cpu {
namespace {

using compiler::Value;

// In a sweep, each level of each field is a short stream of its own. Each is prefetched this many
// bytes ahead.
constexpr int kAcrossASweep = 2 * kCacheLine;
// A sweep by rows prefetches the same columns this many levels ahead.
constexpr int kLevelsAhead = 3;

}  // namespace

void Prefetcher::Add(compiler::BufferId id, absl::Span<const Value> coordinates) {
  const v1::Plan::Buffer& buffer = plan_.buffers(id);
  const int depth = kernel_.depth();
  // Where there are inner columns, the masked loop takes only a few, and is not worth the compile
  // time.
  const bool is_rare =
      !kernel_.sweep && now_.lanes.loads == Lanes::Loads::kMasked && !memory_.has_wrapping_runs();
  if (module_.tuning().prefetch < 0 || is_rare) return;
  if (depth < 2 || kernel_.reduction || (kernel_.sweep && kernel_.sweep->folds)) return;
  if (buffer.in_tile() || !buffer.has_contiguous() || coordinates.size() < 2) return;
  const DimensionId innermost = kernel_.sweep ? kernel_.sweep->dimension : kernel_.loops.back();
  const DimensionId enclosing = kernel_.loops[depth - 2];

  // Accesses that differ only by shifts along those two loops belong to the same stream.
  const auto own = [&](DimensionId dimension) {
    const compiler::Store& store = kernel_.stores[0];
    const auto& dimensions = plan_.buffers(store.buffer).dimensions();
    return store.coordinates[std::ranges::find(dimensions, dimension) - dimensions.begin()];
  };
  std::vector<Value> stream(coordinates.begin(), coordinates.end());
  int along_innermost = 0;
  for (int axis = 0; axis < stream.size(); ++axis) {
    if (now_.depths[stream[axis]] == depth) {
      if ((buffer.dimensions(axis) == buffer.contiguous()) == kernel_.sweep.has_value()) return;
      stream[axis] = own(innermost);
      ++along_innermost;
    } else if (OffsetAlong(kernel_, Unwrapped(kernel_, stream[axis]), enclosing)) {
      stream[axis] = own(enclosing);
    }
  }
  if (along_innermost != 1 || !streams_.emplace(id, stream).second) return;

  const int element_bytes = SizeOf(static_cast<ScalarType>(buffer.type()));
  LLVMValueRef address = Ahead(id, stream, element_bytes);
  const auto emit = [&] { Emit(address, now_.lanes.count * element_bytes); };
  if (!memory_.streaming().Suits(id)) return emit();
  // A streaming store must not find its line in the cache.
  ControlFlow flow(module_);
  LLVMValueRef is_whole =
      flow.Less(flow.Plus(now_.lanes.first, now_.lanes.count - 1), now_.lanes.stop);
  LLVMValueRef is_streamed =
      LLVMBuildAnd(module_.builder(), is_whole, memory_.streaming().AppliesAt(address), "");
  flow.If(LLVMBuildNot(module_.builder(), is_streamed, ""), emit);
}

// Returns the address that the stream reaches a little later.
LLVMValueRef Prefetcher::Ahead(compiler::BufferId id, absl::Span<const Value> stream,
                               int element_bytes) {
  if (!kernel_.sweep) {
    const Memory::Redirection* to = memory_.RedirectionOf(id, stream);
    if (to == nullptr) return memory_.Address(id, stream, ahead_);
    return module_.Advance(to->ahead, module_.Type(memory_.buffer(id).type), now_.lanes.first);
  }
  LLVMValueRef here = memory_.Address(id, stream, now_);
  const auto& dimensions = plan_.buffers(id).dimensions();
  const auto levels = std::ranges::find(dimensions, kernel_.sweep->dimension);
  if (!now_.lanes.is_in_row || levels == dimensions.end()) {
    return Advance(here, module_.Index(kAcrossASweep));
  }
  LLVMValueRef stride = memory_.buffer(id).axes[levels - dimensions.begin()].stride;
  const int bytes = kLevelsAhead * kernel_.sweep->step() * element_bytes;
  return Advance(here, LLVMBuildMul(module_.builder(), stride, module_.Index(bytes), ""));
}

LLVMValueRef Prefetcher::Advance(LLVMValueRef address, LLVMValueRef bytes) {
  return module_.Advance(address, module_.Type(ScalarType::kU8), bytes);
}

void Prefetcher::Emit(LLVMValueRef address, int bytes) {
  for (int done = 0; done < bytes; done += kCacheLine)
    module_.Prefetch(Advance(address, module_.Index(done)));
}

}  // namespace stencild::backends::cpu
