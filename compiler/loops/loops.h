// The loop IR: what the compiler makes of a program, and all that a backend sees.
//
// A kernel is a nest of parallel loops around straight-line code for a single point, in which all
// loads come before all stores. The innermost loop may be a sweep, which runs in order and can
// carry values from one iteration to the next. An iteration of a sweep is called a level.
//
//   for i in parallel:
//     for k in order:                         the sweep
//       %0 = carry(0.0)                       0.0 at the first level, and then the previous %2
//       %1 = load a[i, k]
//       %2 = %0 + %1
//       store out[i, k] = %2
//
// The kernel's own point is the one that its loops are at, which is [i, k] here. Its lanes are the
// consecutive points of the innermost parallel loop that a CPU computes in one vector.

#ifndef STENCILD_COMPILER_LOOPS_LOOPS_H_
#define STENCILD_COMPILER_LOOPS_LOOPS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/types/span.h"
#include "base/values/arithmetic.h"
#include "stencild/base/operator.h"
#include "stencild/base/signature.h"
#include "stencild/v1/artifact.pb.h"

namespace stencild::compiler {

// An index into Kernel::instructions.
using Value = int;

// Indices into the tables of a v1::Plan.
using FormulaId = int;
using RegionId = int;
using BufferId = int;

// A kernel that would touch more fields than this is split, where that can be done.
inline constexpr int kMostFields = 128;

enum class InstructionKind {
  // The constant whose bits are `bits`.
  kConstant,
  // The plan's formula `id`, which the runtime passes in.
  kFormula,
  // The current index of the loop over the dimension `id`, as an i64.
  kCoordinate,
  // `op` of the operands. Only operators that processors and math libraries have remain, and an
  // integer is never divided by 0 or -1.
  kApply,
  // The first operand times the second plus the third, rounded once.
  kMultiplyAdd,
  // Takes a coordinate, and the start and the length of a period, which is positive. It is the
  // coordinate, moved into the period by a multiple of that length.
  kWrap,
  // The buffer `id`, at the operands' coordinates. They may lie outside it. The value then does
  // not matter, but the load must not touch other memory.
  kLoad,
  // The operand at the first level of the sweep. At each later level, it is the value that
  // Sweep::updates[id] had at the level before.
  kCarry,
  // The operand on the first trip of a kWhile, and on each later trip its update from the one
  // before.
  kState,
  // Takes n states, their n updates and a condition, and has no value. The instructions that depend
  // on those states are its body, which while_loops.h finds. After kMostTrips, it gives up and
  // writes `bits` to the i32 in the buffer `id`. It also gives up if that is no longer zero.
  kWhile,
  // The state with the index `id` of the operand, which is a kWhile, after the last trip.
  kFinalState,
};

struct Instruction {
  InstructionKind kind = InstructionKind::kConstant;
  ScalarType type = ScalarType::kI64;
  absl::InlinedVector<Value, 3> operands;
  Operator op = Operator::kAdd;
  int id = kNone;
  uint64_t bits = 0;

  bool Is(Operator other) const { return kind == InstructionKind::kApply && op == other; }
  // Whether this applies a costly math function, such as exp.
  bool IsMath() const { return kind == InstructionKind::kApply && IsTranscendental(op, type); }
  Scalar constant() const { return Scalar::FromBits(type, bits); }
  // The states of a kWhile. Other instructions have none.
  absl::Span<const Value> states() const {
    return {operands.data(), kind == InstructionKind::kWhile ? operands.size() / 2 : 0};
  }
  // Whether the value changes with each level or trip, whatever its operand does.
  bool IsCarried() const {
    return kind == InstructionKind::kCarry || kind == InstructionKind::kState;
  }

  bool operator==(const Instruction&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const Instruction& x) {
    return H::combine(std::move(state), x.kind, x.type, x.operands, x.op, x.id, x.bits);
  }
};

struct Store {
  BufferId buffer = kNone;
  // These are always the kernel's own point. The buffer is sure to hold it if the guard is true.
  std::vector<Value> coordinates;
  Value value = kNone;
  // If this is not kNone, the store happens only where it is true.
  Value guard = kNone;
};

struct Sweep {
  DimensionId dimension = kNone;
  bool backward = false;
  // For each carry, the value that it takes at the next level.
  std::vector<Value> updates;
  // Whether the sweep is a fold, which stores once, after the last level. What it stores is a carry
  // or a cast of one. Any other sweep is a scan, which stores at every level and may have no
  // carries.
  bool folds = false;
  // If this is not zero, the sweep carries nothing, and the runtime should call the kernel for this
  // many levels at a time.
  int block_levels = 0;
  // If set, the sweep is a fold that takes this minimum or maximum along the contiguous dimension,
  // so a CPU runs its vectors along the sweep. Its one update selects a term or the carry.
  std::optional<Operator> extremum_in_lanes = {};

  // The change of the coordinate from one level to the next.
  int step() const { return backward ? -1 : 1; }
};

// The instructions [first, end) of the innermost loop, which matter only where `condition` equals
// `holds`. If no lane meets the condition, they may be skipped, and their values become 1, which is
// safe to divide by.
struct Branch {
  Value first = kNone;
  Value end = kNone;
  Value condition = kNone;
  bool holds = true;
};

struct Kernel {
  std::string symbol;
  // The dimensions of the parallel loops, from the outermost. The last is the one along which most
  // buffers are contiguous.
  std::vector<DimensionId> loops;
  std::optional<Sweep> sweep;
  // If set, the kernel has one store and no sweep. The stored values of all its points are combined
  // with this, in any fixed order, into a buffer without dimensions.
  std::optional<Operator> reduction;
  // Each instruction comes after its operands, and each is used.
  std::vector<Instruction> instructions;
  std::vector<Store> stores;
  // Branches nest. They are sorted by their first instructions, and an outer one comes before those
  // inside it.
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

  bool IsScan() const { return sweep && !sweep->folds && sweep->block_levels == 0; }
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

// Returns the symbol of the kernel that has this index in its program.
std::string SymbolOfKernel(size_t index);

// Returns the formula for one end of a region's range. `side` is START or STOP.
v1::Plan::Formula BoundOfRegion(v1::Node::Kind side, RegionId region, DimensionId dimension);

// Returns the length of a region along `dimension`, if it has constant bounds there.
std::optional<int64_t> KnownLength(const v1::Plan& plan, RegionId id, DimensionId dimension);

// Returns n if `value` is the coordinate along `dimension` plus the constant n.
std::optional<int64_t> OffsetAlong(const Kernel& kernel, Value value, DimensionId dimension);

// Whether an access to `buffer` at `coordinates` is at the point that the kernel's loops are at.
bool IsOwnPoint(const Kernel& kernel, const v1::Plan& plan, BufferId buffer,
                absl::Span<const Value> coordinates);

// Returns n if `load` is n levels ahead of the own point in the order of `sweep`, and in the same
// column. Without a sweep, it returns zero for the own point. The sweep need not be the kernel's.
std::optional<int64_t> LevelsAhead(const Kernel& kernel, const v1::Plan& plan,
                                   const Instruction& load, const Sweep* sweep);

// Whether no store of the kernel can have reached the point of `load` yet, and only the same thread
// will. That is true of the own point, and of the levels ahead in a scan.
bool PrecedesStores(const Kernel& kernel, const v1::Plan& plan, const Instruction& load);

// A coordinate that a dynamic offset has moved: it is a loop's coordinate plus `distance` plus
// `offset`. The program may have added the last two in 32 bits, which makes no difference while
// `distance` is below kNearby.
struct Displaced {
  static constexpr int64_t kNearby = int64_t{1} << 29;

  // This is computed at run time, and is an i32 or an i64.
  Value distance = kNone;
  int64_t offset = 0;
};

// Returns the parts of `value` if it is a displaced coordinate along `dimension`.
std::optional<Displaced> DisplacedAlong(const Kernel& kernel, Value value, DimensionId dimension);

// Returns a pointer to each reference that the stores and the sweep make to an instruction, so that
// a pass can renumber them.
std::vector<Value*> Roots(Kernel& kernel);
std::vector<const Value*> Roots(const Kernel& kernel);

// Returns, for each instruction, whether its value changes from one level of the sweep to the next.
std::vector<bool> VariesInSweep(const Kernel& kernel);

// Returns, for each instruction, whether its value changes along the innermost parallel loop.
std::vector<bool> VariesAcrossLanes(const Kernel& kernel);

// Returns, for each instruction, how many loops must lie around it. The sweep counts as the
// innermost loop. Every load is safe, and the kernel's stores change no value that it loads, so
// each instruction can be hoisted to the outermost loop in which its operands are known.
std::vector<int> Depths(const Kernel& kernel);

// Returns the number of different buffers that the kernel loads, plus the number of its stores.
int CountBuffers(const Kernel& kernel);

}  // namespace stencild::compiler

#endif  // STENCILD_COMPILER_LOOPS_LOOPS_H_
