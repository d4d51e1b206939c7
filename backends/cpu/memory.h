// A kernel's loads and stores.
//
// A buffer that is contiguous along the vector loop gets whole-vector accesses, and any other is
// accessed lane by lane. Each coordinate of a load is clamped or masked to the buffer, unless a
// test of interior.h has covered it, so no table, offset or bound can lead outside.

#ifndef STENCILD_BACKENDS_CPU_MEMORY_H_
#define STENCILD_BACKENDS_CPU_MEMORY_H_

#include <map>
#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "backends/cpu/module.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

// The indices [start, stop).
struct Range {
  LLVMValueRef start = nullptr;
  LLVMValueRef stop = nullptr;
};

// Where the vector loop is.
struct Lanes {
  int count = 1;
  // The coordinate of the first lane.
  LLVMValueRef first = nullptr;
  // The lanes that lie in the kernel's range, if some may not.
  LLVMValueRef active = nullptr;

  enum class Loads {
    kMasked,
    // Within WholeVectors().
    kWhole,
    // In one of the InnerColumns.
    kUnclamped,
  } loads = Loads::kWhole;
  // With kUnclamped: for each distance of a displaced load, the range to clamp it to.
  const std::map<compiler::Value, Range>* distances = nullptr;
};

// What a kernel's code has computed so far.
struct Emitted {
  // By instruction.
  std::vector<LLVMValueRef> values;
  // By instruction: how many loops lie around it.
  std::vector<int> depths;
  Lanes lanes;
};

class Memory {
 public:
  struct Axis {
    LLVMValueRef start;
    LLVMValueRef size;
    LLVMValueRef last;
    LLVMValueRef stride;
  };
  struct Buffer {
    ScalarType type;
    bool is_temporary;
    LLVMValueRef data;
    std::vector<Axis> axes;
  };
  // An access to adjacent elements: along `axis`, `offset` from the vector loop's coordinate.
  struct Run {
    int axis;
    int64_t offset;
  };

  // Emits the loads of the pointers and extents, from the arguments of those names.
  Memory(Module& module, const compiler::Kernel& kernel, const v1::Plan& plan, LLVMValueRef buffers,
         LLVMValueRef geometry);

  const Buffer& buffer(compiler::BufferId id) const { return buffers_.at(id); }
  std::optional<Run> RunOf(compiler::BufferId id,
                           absl::Span<const compiler::Value> coordinates) const;
  // The contiguous axis, if the lanes differ along it alone. They do in a run, and with an offset
  // field.
  std::optional<int> AxisOfLanes(compiler::BufferId id,
                                 absl::Span<const compiler::Value> coordinates) const;
  // Of an access that an offset field moves along that axis.
  std::optional<compiler::Displaced> DisplacedOf(
      compiler::BufferId id, absl::Span<const compiler::Value> coordinates) const;
  // If the access is a run or displaced, and moves from one column to the next, the axis along
  // which it moves.
  std::optional<int> AxisAcrossColumns(compiler::BufferId id,
                                       absl::Span<const compiler::Value> coordinates,
                                       const Emitted& emitted) const;

  LLVMValueRef Load(const compiler::Instruction& load, const Emitted& emitted);
  void Store(const compiler::Store& store, const Emitted& emitted);

  enum class Indices {
    kClamped,
    kUnclamped,
    // Clamped, and as if the distance of a displaced load were zero.
    kUndisplaced,
  };
  // Of the element that `lane` accesses. That of a run is never clamped.
  LLVMValueRef Address(compiler::BufferId id, absl::Span<const compiler::Value> coordinates,
                       const Emitted& emitted, int lane = 0, Indices indices = Indices::kClamped);

 private:
  // DisplacedOf(), where a test of InnerColumns covers the access.
  std::optional<compiler::Displaced> InnerDisplacedOf(compiler::BufferId id,
                                                      absl::Span<const compiler::Value> coordinates,
                                                      const Emitted& emitted) const;
  bool IsScattered(compiler::BufferId id, absl::Span<const compiler::Value> coordinates) const;
  LLVMValueRef ClampedDistance(compiler::Value distance, const Emitted& emitted, int lane);
  LLVMValueRef InLane(compiler::Value coordinate, const Emitted& emitted, int lane);
  LLVMValueRef Read(const Buffer& buffer, LLVMValueRef address, int lanes);
  LLVMValueRef ReadLanes(const compiler::Instruction& load, const Emitted& emitted);
  LLVMValueRef ReadScattered(const compiler::Instruction& load, const Emitted& emitted);
  LLVMValueRef ReadMasked(LLVMTypeRef type, LLVMValueRef address, const Axis& axis, int64_t offset,
                          const Lanes& lanes);
  LLVMValueRef Advance(const Buffer& buffer, LLVMValueRef address, LLVMValueRef elements);

  Module& module_;
  const compiler::Kernel& kernel_;
  const v1::Plan& plan_;
  std::map<compiler::BufferId, Buffer> buffers_;
  // By instruction: whether it changes along the vector loop.
  std::vector<bool> varies_;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MEMORY_H_
