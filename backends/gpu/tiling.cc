#include "backends/gpu/tiling.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/strings/str_join.h"
#include "backends/gpu/registers.h"
#include "base/abi/gpu.h"
#include "base/status.h"
#include "base/tuning.h"
#include "compiler/loops/register_pressure.h"

namespace stencild::backends::gpu {
namespace {

using compiler::Kernel;
using stencild::gpu::kFixedThreads;

constexpr int kMostThreads = 1024;
constexpr int kMostThirdExtent = 64;
constexpr int kMostWidth = 16;

// The warps of the default work group. A multiprocessor holds only whole work groups, so small ones
// leave few of its registers unused. They also spread a scan's few threads over all
// multiprocessors.
constexpr int kWarps = 2;

// A thread takes further points while its kernel stays this small. A larger kernel has enough loads
// in flight without them, and their registers would leave room for fewer threads.
constexpr int kMostPointsPerThread = 4;
constexpr int kMostUnrolledLoads = 80;
constexpr int kMostUnrolledCost = 400;
constexpr int kMostUnrolledPressure = 96;
constexpr int kCostOfMath = 30;

// Above this cost for each load, a kernel waits for its own arithmetic more than for memory.
constexpr int kArithmeticBoundCost = 40;

int Width(const v1::Variant& variant) { return std::max(variant.simd_width(), 1); }

// Requires: the extents are positive and small.
int64_t ThreadsOf(const v1::Variant& variant) {
  if (variant.work_group().empty()) return kFixedThreads;
  int64_t points = 1;
  for (const int extent : variant.work_group()) points *= extent;
  return points / Width(variant);
}

int CountLoads(const Kernel& kernel) {
  return static_cast<int>(std::ranges::count(kernel.instructions, compiler::InstructionKind::kLoad,
                                             &compiler::Instruction::kind));
}

int Cost(const Kernel& kernel) {
  int cost = 0;
  for (const compiler::Instruction& each : kernel.instructions) {
    // The loops of a thread's points would run one after the other.
    if (each.kind == compiler::InstructionKind::kWhile) cost += kMostUnrolledCost;
    cost += each.IsMath() ? kCostOfMath : 1;
  }
  return cost;
}

class Tiler {
 public:
  // A reduction ignores the variant's work group, SIMD width and tuning, so that they cannot change
  // the order of its operations and with it the result.
  Tiler(const Kernel& kernel, const Signature& signature, const v1::Variant& variant,
        const compiler::Machine& machine)
      : kernel_(kernel),
        signature_(signature),
        machine_(machine),
        options_(kernel.reduction ? v1::Variant::default_instance() : variant),
        tuning_(ParseTuning(options_.tuning()).value()),
        inner_(static_cast<int>(kernel.loops.size()) - 1),
        tiling_{.loops = std::vector<Tiling::Loop>(kernel.loops.size())} {}

  Tiling Run() && {
    if (kernel_.loops.empty()) return tiling_;
    const int unrolled_loop = LoopWithMostSharing();
    if (options_.work_group().empty()) {
      PlaceDefaultWorkGroup(unrolled_loop);
    } else {
      PlaceRequestedWorkGroup();
    }
    Tiling::Loop& inner = tiling_.loops[inner_];
    inner.points = Width(options_);
    inner.spacing = inner.threads;
    // A scan has only one thread for each column, so giving a thread several would leave too few.
    if (unrolled_loop != kNone && !kernel_.sweep) AddPointsPerThread(unrolled_loop);
    OrderTiles(unrolled_loop);
    tiling_.is_arithmetic_bound = Cost(kernel_) > kArithmeticBoundCost * CountLoads(kernel_);
    return std::move(tiling_);
  }

 private:
  bool Is(DimensionKind kind, int loop) const {
    return signature_.dimensions[kernel_.loops[loop]].kind == kind;
  }

  Kernel UnrolledAlong(int loop, int points) const {
    Tiling trial = tiling_;
    trial.loops[loop].points = points;
    return Unroll(kernel_, trial.Points());
  }

  // Returns the outer loop along which neighbouring points have the most loads in common, or kNone.
  // A loop over a list of neighbours is never chosen, because it is too short.
  int LoopWithMostSharing() const {
    int best = kNone;
    int fewest = 0;
    for (int loop = inner_ - 1; loop >= 0; --loop) {
      if (Is(DimensionKind::kLocal, loop)) continue;
      const int loads = CountLoads(UnrolledAlong(loop, 2));
      if (best != kNone && loads >= fewest) continue;
      best = loop;
      fewest = loads;
    }
    return best;
  }

  void PlaceDefaultWorkGroup(int unrolled_loop) {
    const bool has_two_extents = unrolled_loop != kNone && !kernel_.sweep;
    // A lone loop gives a thread so little to do that starting small work groups would take longer.
    const bool is_large = kernel_.reduction || (unrolled_loop == kNone && !kernel_.sweep);
    const int usual = is_large ? kFixedThreads / machine_.warp_threads : kWarps;
    const int all_warps = tuning_.warps != 0 ? tuning_.warps : usual;
    const int all = machine_.warp_threads * all_warps;
    // A column has too few levels to fill more than one warp well.
    const int warps = Is(DimensionKind::kVertical, inner_) ? 1 : all_warps;
    const int width = has_two_extents ? machine_.warp_threads * warps : all;
    if (has_two_extents) tiling_.loops[unrolled_loop] = {.axis = 1, .threads = all / width};
    tiling_.loops[inner_] = {.axis = 0, .threads = width};
  }

  // If the work group has more extents than the kernel has loops, the last extents are ignored.
  void PlaceRequestedWorkGroup() {
    for (int axis = 0; axis < options_.work_group_size() && axis <= inner_; ++axis) {
      tiling_.loops[inner_ - axis] = {.axis = axis, .threads = options_.work_group(axis)};
    }
    tiling_.loops[inner_].threads /= Width(options_);
  }

  void AddPointsPerThread(int loop) {
    const int budget = RegisterBudget(machine_, static_cast<int>(ThreadsOf(options_)));
    const bool is_tuned = tuning_.points != 0;
    for (int points = 2; points <= (is_tuned ? tuning_.points : kMostPointsPerThread);
         points *= 2) {
      const Kernel unrolled = UnrolledAlong(loop, points);
      const int pressure = RegisterPressure(unrolled);
      const bool is_small = CountLoads(unrolled) <= kMostUnrolledLoads &&
                            Cost(unrolled) <= kMostUnrolledCost &&
                            pressure <= kMostUnrolledPressure;
      if (pressure > budget || !(is_small || is_tuned)) return;
      tiling_.loops[loop].points = points;
    }
  }

  // The tiles of one column run together and find its neighbours and weights in the cache. Memory
  // is otherwise walked in order.
  void OrderTiles(int unrolled_loop) {
    for (int loop = inner_; loop >= 0; --loop) tiling_.order.push_back(loop);
    const auto levels = std::ranges::find_if(tiling_.order, [&](int loop) {
      return Is(DimensionKind::kVertical, loop) &&
             (loop == unrolled_loop || tiling_.loops[loop].tile() > 1);
    });
    if (levels != tiling_.order.end()) std::rotate(tiling_.order.begin(), levels, levels + 1);
  }

  const Kernel& kernel_;
  const Signature& signature_;
  const compiler::Machine& machine_;
  const v1::Variant& options_;
  const Tuning tuning_;
  const int inner_;
  Tiling tiling_;
};

}  // namespace

absl::Status CheckWorkGroup(const v1::Variant& variant, Extents counted) {
  if (variant.simd_width() < 0 || variant.simd_width() > kMostWidth) {
    return Invalid("the SIMD width must be from 1 to ", kMostWidth, ", not ", variant.simd_width());
  }
  const auto& extents = variant.work_group();
  if (extents.empty()) return absl::OkStatus();
  if (extents.size() > 3)
    return Invalid("a work group has at most 3 extents, not ", extents.size());
  const std::string work_group = absl::StrCat("the work group ", absl::StrJoin(extents, " x "));
  for (const int extent : extents) {
    if (extent < 1 || extent > kMostThreads * kMostWidth) {
      return Invalid(work_group, " has an extent of ", extent, ", which is ",
                     extent < 1 ? "not positive" : "too large");
    }
  }
  if (extents[0] % Width(variant) != 0) {
    return Invalid("the SIMD width ", Width(variant), " does not divide ", extents[0],
                   ", the first and fastest-varying extent of ", work_group);
  }
  const int64_t threads =
      counted == Extents::kOfPoints ? ThreadsOf(variant) : ThreadsOf(variant) * Width(variant);
  if (threads > kMostThreads) {
    return Invalid(work_group, " has ", threads, " threads, but a GPU allows ", kMostThreads);
  }
  if (extents.size() == 3 && extents[2] > kMostThirdExtent) {
    return Invalid(work_group, " has a third extent above ", kMostThirdExtent,
                   ", which a GPU refuses");
  }
  return absl::OkStatus();
}

int RegisterBudgetPerPoint(const v1::Variant& variant, const compiler::Machine& machine) {
  return RegisterBudget(machine, static_cast<int>(ThreadsOf(variant))) / Width(variant);
}

std::vector<compiler::Displacement> Tiling::Points() const {
  std::vector<compiler::Displacement> points = {{}};
  for (const Loop& loop : loops) {
    std::vector<compiler::Displacement> longer;
    for (const compiler::Displacement& point : points) {
      for (int i = 0; i < loop.points; ++i) longer.emplace_back(point).push_back(i * loop.spacing);
    }
    points = std::move(longer);
  }
  return points;
}

std::array<int, 3> Tiling::Threads() const {
  std::array<int, 3> threads = {1, 1, 1};
  for (const Loop& loop : loops) {
    if (loop.axis != kNone) threads[loop.axis] = loop.threads;
  }
  return threads;
}

Tiling ChooseTiling(const Kernel& kernel, const Signature& signature, const v1::Variant& variant,
                    const compiler::Machine& machine) {
  return Tiler(kernel, signature, variant, machine).Run();
}

}  // namespace stencild::backends::gpu
