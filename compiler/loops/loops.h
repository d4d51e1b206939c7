// The loop IR: what the compiler makes of a program, and all that a backend sees.
//
// A kernel is a nest of parallel loops, with perhaps one sequential sweep inside them, around
// straight-line code for a single point. Its loads come before its stores.

#ifndef STENCILD_COMPILER_LOOPS_LOOPS_H_
#define STENCILD_COMPILER_LOOPS_LOOPS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "stencild/base/operator.h"
#include "stencild/base/signature.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::compiler {

// A place in Kernel::instructions.
using Value = int;

// Places in the tables of a v1::Plan.
using FormulaId = int;
using RegionId = int;
using BufferId = int;

// A kernel that would touch more fields than this is split, where that can be done.
inline constexpr int kMostFields = 128;

enum class InstructionKind {
  // `bits`.
  kConstant,
  // The plan's formula `id`, which the runtime passes in.
  kFormula,
  // Where the loop over the dimension `id` is, as an i64.
  kCoordinate,
  // `op` of the operands. Only operators that processors and math libraries have remain, and an
  // integer is never divided by 0 or -1.
  kApply,
  // The first operand times the second plus the third, rounded once.
  kMultiplyAdd,
  // The buffer `id`, at the operands' coordinates. They may lie outside it. The value then does
  // not matter, but the load must not touch other memory.
  kLoad,
  // Its operand at the first step of the sweep, and then Sweep::updates[id] of the step before.
  kCarry,
};

struct Instruction {
  InstructionKind kind = InstructionKind::kConstant;
  ScalarType type = ScalarType::kI64;
  absl::InlinedVector<Value, 3> operands;
  Operator op = Operator::kAdd;
  int id = kNone;
  uint64_t bits = 0;

  bool Is(Operator other) const { return kind == InstructionKind::kApply && op == other; }
  Scalar constant() const { return Scalar::FromBits(type, bits); }

  bool operator==(const Instruction&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Instruction& x) {
    return H::combine(std::move(state), x.kind, x.type, x.operands, x.op, x.id, x.bits);
  }
};

struct Store {
  BufferId buffer = kNone;
  // The kernel's own point, which the buffer is sure to hold.
  std::vector<Value> coordinates;
  Value value = kNone;
};

struct Sweep {
  DimensionId dimension = kNone;
  bool backward = false;
  std::vector<Value> updates;
  // A scan stores at every step, and may carry nothing. A fold stores once, after the last step,
  // and what it stores is a carry or a cast of one.
  bool folds = false;
  // If this is not zero, the sweep carries nothing, and the runtime should call the kernel for this
  // many levels at a time.
  int block_levels = 0;
};

// Instructions of the innermost loop that matter only where `condition` equals `holds`. If it does
// in no lane they may be skipped, and then stand for one, which is safe to divide by.
struct Branch {
  Value first = kNone;
  Value end = kNone;
  Value condition = kNone;
  bool holds = true;
};

struct Kernel {
  std::string symbol;
  // From the outermost. The last is the one along which most buffers are contiguous.
  std::vector<DimensionId> loops;
  std::optional<Sweep> sweep;
  // If set, the kernel has one store and no sweep. The stored values of all its points are combined
  // with this, in any fixed order, into a buffer without dimensions.
  std::optional<Operator> reduction;
  // Operands come first, and none is dead.
  std::vector<Instruction> instructions;
  std::vector<Store> stores;
  // They nest. They are in the order of their first instructions, and an outer one comes first.
  std::vector<Branch> branches;

  // The remaining members say how the kernel is launched. They do not change its code.

  // The index, in the plan's statements, of the statement that the kernel works for.
  int statement = kNone;
  // The points that the parallel loops visit. A reducing kernel has its result's region here.
  RegionId region = kNone;
  // The region that gives the range of the sweep, or the ranges of a reducing kernel's loops. Other
  // kernels have kNone.
  RegionId sweep_region = kNone;
  // An estimate of the work for each point: the number of instructions that Lower() made.
  int cost = 0;
  // For each dimension of its column group, how far before and after a tile the kernel must run.
  std::vector<int> halo_before;
  std::vector<int> halo_after;
  // The buffers that the kernel loads outside the columns of a tile, in ascending order.
  std::vector<BufferId> far_loads;

  int depth() const { return static_cast<int>(loops.size()) + (sweep ? 1 : 0); }
};

// Consecutive kernels that all run on one tile of columns, and then on the next tile.
// column_groups.h has an example.
struct ColumnGroup {
  int kernel_count = 0;
  // The horizontal dimensions that are cut into tiles. Each kernel has a loop over each of them.
  std::vector<DimensionId> dimensions;
  // The extents of the smallest tile. The runtime lengthens the last until it has `tile_points`.
  std::vector<int> tile;
  int tile_points = 0;
};

struct LoopProgram {
  // The tables that the kernels refer to: formulas, regions, buffers, and each statement's reads
  // and results. It lists no kernels and no column groups. BuildPlan() adds those to a copy, after
  // the last pass.
  v1::Plan plan;
  // The kernels, in the order in which they run.
  std::vector<Kernel> kernels;
  // If there are any, they divide all the kernels among them, in order.
  std::vector<ColumnGroup> column_groups;
};

// The n for which `value` is the coordinate along `dimension` plus n, if there is one.
std::optional<int64_t> OffsetAlong(const Kernel& kernel, Value value, DimensionId dimension);

// Whether an access to `buffer` at `coordinates` is at the point that the kernel's loops are at.
bool IsOwnPoint(const Kernel& kernel, const v1::Plan& plan, BufferId buffer,
                absl::Span<const Value> coordinates);

// A coordinate that is the one along some dimension, plus `distance`, plus `offset`. The last two
// may have been added in 32 bits, which makes no difference while `distance` is below kNearby.
struct Displaced {
  static constexpr int64_t kNearby = int64_t{1} << 29;

  // An i32 or an i64.
  Value distance = kNone;
  int64_t offset = 0;
};

std::optional<Displaced> DisplacedAlong(const Kernel& kernel, Value value, DimensionId dimension);

// Where the stores and the sweep refer to values.
std::vector<Value*> Roots(Kernel& kernel);

// For each instruction, whether its value changes from one step of the sweep to the next.
std::vector<bool> VariesInSweep(const Kernel& kernel);

// For each instruction, whether its value changes along the innermost parallel loop.
std::vector<bool> VariesAcrossLanes(const Kernel& kernel);

// How many loops must lie around each instruction, where the sweep counts as the last. Every load
// is safe and none is disturbed by the kernel's stores, so each instruction can run in the
// outermost loop that has its operands.
std::vector<int> Depths(const Kernel& kernel);

// Returns the number of different buffers that the kernel loads, plus the number of its stores.
int CountBuffers(const Kernel& kernel);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_LOOPS_H_
