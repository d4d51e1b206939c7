#include "backends/cpu/prefetch.h"

#include <algorithm>

namespace stencild::backends::cpu {
namespace {

using compiler::Value;

constexpr int kCacheLine = 64;

// In a sweep, each level of each field is a short stream of its own. Each is prefetched this many
// bytes ahead.
constexpr int kAcrossASweep = 2 * kCacheLine;

}  // namespace

void Prefetcher::Add(compiler::BufferId id, absl::Span<const Value> coordinates) {
  const v1::Plan::Buffer& buffer = plan_.buffers(id);
  const int depth = kernel_.depth();
  if (depth < 2 || (kernel_.sweep && kernel_.sweep->folds)) return;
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
    } else if (OffsetAlong(kernel_, stream[axis], enclosing)) {
      stream[axis] = own(enclosing);
    }
  }
  if (along_innermost != 1 || !streams_.emplace(id, stream).second) return;

  const int element_bytes = SizeOf(static_cast<ScalarType>(buffer.type()));
  if (kernel_.sweep) {
    Emit(memory_.Address(id, stream, now_), kAcrossASweep, element_bytes);
  } else {
    Emit(memory_.Address(id, stream, ahead_), 0, element_bytes);
  }
}

void Prefetcher::Emit(LLVMValueRef address, int bytes_ahead, int element_bytes) {
  const auto number = [&](int32_t n) { return module_.Constant(n); };
  for (int done = 0; done < now_.lanes.count * element_bytes; done += kCacheLine) {
    LLVMValueRef distance = module_.Index(bytes_ahead + done);
    LLVMValueRef line =
        LLVMBuildGEP2(module_.builder(), module_.Type(ScalarType::kU8), address, &distance, 1, "");
    // The three numbers ask for a read, into every level of the cache, of data and not
    // instructions.
    module_.CallIntrinsic("llvm.prefetch", {module_.PointerType()},
                          {line, number(0), number(3), number(1)});
  }
}

}  // namespace stencild::backends::cpu
