// Emits a kernel's loads and stores. With a vector loop over k, and buffers contiguous along k:
//
//   Access              Called      Becomes
//   w[i]                            one scalar load
//   a[i, k + 1]         a run       one vector load
//   a[i, wrap(k + 1)]   a run       one vector load, or two where it crosses the end of the period
//   a[i, k + d]         displaced   a load for each lane, or a window (window.h), if d varies
//   a[t[k], k]          scattered   a load for each lane
//
// A buffer that is not contiguous along the vector loop is also accessed lane by lane, unless
// transposed_blocks.h redirects the access. Each
// coordinate of a load is clamped or masked to the buffer, unless a test of interior.h has covered
// it. So no table, offset or bound can make a load leave its buffer.

#ifndef STENCILD_BACKENDS_CPU_MEMORY_MEMORY_H_
#define STENCILD_BACKENDS_CPU_MEMORY_MEMORY_H_

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "backends/cpu/llvm/module.h"
#include "backends/cpu/memory/streaming.h"
#include "compiler/loops/loops.h"

namespace stencild::backends::cpu {

// The indices [start, stop).
struct Range {
  LLVMValueRef start = nullptr;
  LLVMValueRef stop = nullptr;
};

// The state of the vector loop in its current iteration.
struct Lanes {
  int count = 1;
  // The coordinate of the first lane.
  LLVMValueRef first = nullptr;
  // The end of the vector loop's range.
  LLVMValueRef stop = nullptr;
  // A mask of the lanes that lie in the kernel's range. It is null if all of them do.
  LLVMValueRef active = nullptr;

  enum class Loads {
    // A vector load may leave its buffer, and so needs a mask.
    kMasked,
    // The vector lies within WholeVectors(), so the coordinates that it has tested need no clamp.
    kWhole,
    // The column is one of the InnerColumns, so coordinates that all lanes share need no clamp.
    kUnclamped,
  } loads = Loads::kWhole;
  // With kUnclamped: for each distance of a displaced load, the range to clamp it to.
  const std::map<compiler::Value, Range>* distances = nullptr;
  // Whether the vector loop lies inside the sweep, as rows.h describes.
  bool is_in_row = false;
};

// What a kernel's code has computed so far.
struct Emitted {
  // The value of each instruction.
  std::vector<LLVMValueRef> values;
  // For each instruction, how many loops lie around it.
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
    // Whether it continues at the start of the axis once it has passed the end.
    bool wraps = false;
  };

  // Emits the loads of each buffer's pointer and extents. `buffers` and `geometry` are the
  // KernelFunction's arguments of those names.
  Memory(Module& module, const compiler::Kernel& kernel, const v1::Plan& plan, LLVMValueRef buffers,
         LLVMValueRef geometry, Streaming& streaming);

  Streaming& streaming() { return streaming_; }
  const Buffer& buffer(compiler::BufferId id) const { return buffers_.at(id); }
  void Resize(compiler::BufferId id, int axis, LLVMValueRef size);
  std::optional<Run> RunOf(compiler::BufferId id,
                           absl::Span<const compiler::Value> coordinates) const;
  // Whether some load is a run that wraps.
  bool has_wrapping_runs() const { return has_wrapping_runs_; }
  // Whether this is the level of a sweep that SinkLevels() has made. WholeVectors() tests those.
  bool IsOwnLevel(compiler::Value coordinate) const;
  // Returns the buffer's contiguous axis if the lanes differ along no other axis. That holds for a
  // run and for a displaced access.
  std::optional<int> AxisOfLanes(compiler::BufferId id,
                                 absl::Span<const compiler::Value> coordinates) const;
  // Returns the distance and the offset of an access that a dynamic offset moves along the
  // contiguous axis.
  std::optional<compiler::Displaced> DisplacedOf(
      compiler::BufferId id, absl::Span<const compiler::Value> coordinates) const;
  // For a run or a displaced access, returns the axis along which it moves from one column to the
  // next, if there is one.
  std::optional<int> AxisAcrossColumns(compiler::BufferId id,
                                       absl::Span<const compiler::Value> coordinates,
                                       const Emitted& emitted) const;

  // Scratch memory that stands in for a buffer.
  struct Redirection {
    // The address that the index zero would have.
    LLVMValueRef origin;
    // If set, this is the index, and each has a whole vector. Otherwise the access is a run.
    compiler::Value level = kNone;
    // For a run, the origin of the memory to prefetch.
    LLVMValueRef ahead = nullptr;
  };
  // Sends the later loads and stores of one access elsewhere.
  void Redirect(compiler::BufferId id, absl::Span<const compiler::Value> coordinates,
                Redirection to);
  const Redirection* RedirectionOf(compiler::BufferId id,
                                   absl::Span<const compiler::Value> coordinates) const;

  LLVMValueRef Load(const compiler::Instruction& load, const Emitted& emitted);
  void Store(const compiler::Store& store, const Emitted& emitted);

  enum class Indices {
    kClamped,
    kUnclamped,
    // Clamped, and as if the distance of a displaced load were zero.
    kUndisplaced,
  };
  // Returns the address of the element that `lane` accesses. The contiguous coordinate of a run is
  // never clamped.
  LLVMValueRef Address(compiler::BufferId id, absl::Span<const compiler::Value> coordinates,
                       const Emitted& emitted, int lane = 0, Indices indices = Indices::kClamped);
  // Returns a vector of addresses, from coordinates of which some are vectors. It clamps them all.
  LLVMValueRef AddressesOfLanes(compiler::BufferId id, absl::Span<const LLVMValueRef> coordinates);

 private:
  LLVMValueRef RedirectedAddress(const Buffer& buffer, const Redirection& to,
                                 const Emitted& emitted);
  bool IsMovedAtEachLevel(const compiler::Instruction& load, const Emitted& emitted) const;
  LLVMValueRef AddressesOfLoad(const compiler::Instruction& load, const Emitted& emitted);
  LLVMValueRef ReadThroughStack(const compiler::Instruction& load, const Emitted& emitted);
  // Returns DisplacedOf() if a test of InnerColumns covers the access, and otherwise nothing.
  std::optional<compiler::Displaced> InnerDisplacedOf(compiler::BufferId id,
                                                      absl::Span<const compiler::Value> coordinates,
                                                      const Emitted& emitted) const;
  bool IsScattered(compiler::BufferId id, absl::Span<const compiler::Value> coordinates) const;
  LLVMValueRef ClampedDistance(compiler::Value distance, const Emitted& emitted, int lane);
  LLVMValueRef InLane(compiler::Value coordinate, const Emitted& emitted, int lane);
  LLVMValueRef Read(const Buffer& buffer, LLVMValueRef address, int lanes);
  LLVMValueRef ReadLanes(const compiler::Instruction& load, const Emitted& emitted);
  LLVMValueRef Gather(const compiler::Instruction& load, const Emitted& emitted);
  LLVMValueRef ReadNearbyRows(const compiler::Instruction& load, const Emitted& emitted, Run run,
                              int computed);
  LLVMValueRef ReadScattered(const compiler::Instruction& load, const Emitted& emitted);
  LLVMValueRef ReadMasked(LLVMTypeRef type, LLVMValueRef address, const Axis& axis, int64_t offset,
                          const Lanes& lanes);
  LLVMValueRef ReadWrapping(const compiler::Instruction& load, const Emitted& emitted, Run run);
  void Stream(const compiler::Store& store, LLVMValueRef value, const Emitted& emitted);
  LLVMValueRef Advance(const Buffer& buffer, LLVMValueRef address, LLVMValueRef elements);
  LLVMValueRef Along(const Buffer& buffer, int axis, LLVMValueRef address, LLVMValueRef coordinate,
                     bool clamps);

  Module& module_;
  const compiler::Kernel& kernel_;
  const v1::Plan& plan_;
  Streaming& streaming_;
  std::map<compiler::BufferId, Buffer> buffers_;
  std::map<std::pair<compiler::BufferId, std::vector<compiler::Value>>, Redirection> redirections_;
  // For each instruction, whether it changes along the vector loop.
  std::vector<bool> varies_;
  std::vector<bool> is_conditional_;
  bool has_wrapping_runs_ = false;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_MEMORY_MEMORY_H_
