#include "compiler/loops/loops.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "absl/strings/str_cat.h"
#include "base/values/arithmetic.h"
#include "stencild/base/interval.h"

namespace stencild::compiler {
namespace {

template <typename Root>
std::vector<Root*> RootsOf(auto& kernel) {
  std::vector<Root*> roots;
  for (auto& store : kernel.stores) {
    roots.push_back(&store.value);
    if (store.guard != kNone) roots.push_back(&store.guard);
    for (Root& coordinate : store.coordinates) roots.push_back(&coordinate);
  }
  if (kernel.sweep) {
    for (Root& update : kernel.sweep->updates) roots.push_back(&update);
  }
  return roots;
}

}  // namespace

std::string SymbolOfKernel(size_t index) { return absl::StrCat("stencild_kernel_", index); }

v1::Plan::Formula BoundOfRegion(v1::Node::Kind side, RegionId region, DimensionId dimension) {
  v1::Plan::Formula formula;
  formula.set_kind(side);
  formula.set_type(v1::SCALAR_TYPE_I64);
  formula.set_region(region);
  formula.set_dimension(dimension);
  return formula;
}

std::optional<int64_t> KnownLength(const v1::Plan& plan, RegionId id, DimensionId dimension) {
  const auto index = [](const v1::Plan::Formula& x) {
    return ToIndex(Scalar::FromBits(static_cast<ScalarType>(x.type()), x.bits()));
  };
  for (const v1::Plan::Region* region = &plan.regions(id);
       region->kind() == v1::Plan::Region::INSIDE; region = &plan.regions(region->operands(0))) {
    const v1::Plan::Formula& start = plan.formulas(region->start());
    const v1::Plan::Formula& stop = plan.formulas(region->stop());
    if (region->dimension() == dimension && start.kind() == v1::Node::CONSTANT &&
        stop.kind() == v1::Node::CONSTANT) {
      return Interval::Clamped(index(start), index(stop)).size();
    }
  }
  return std::nullopt;
}

std::optional<int64_t> OffsetAlong(const Kernel& kernel, Value value, DimensionId dimension) {
  const Instruction* base = &kernel.instructions[value];
  int64_t offset = 0;
  if (base->Is(Operator::kAdd)) {
    const Instruction& addend = kernel.instructions[base->operands[1]];
    if (addend.kind != InstructionKind::kConstant) return std::nullopt;
    offset = static_cast<int64_t>(addend.bits);
    base = &kernel.instructions[base->operands[0]];
  }
  const bool along = base->kind == InstructionKind::kCoordinate && base->id == dimension;
  // Anything larger came from a dynamic offset, and arithmetic on it could overflow.
  if (!along || offset <= -kUnbounded || offset >= kUnbounded) return std::nullopt;
  return offset;
}

bool IsOwnPoint(const Kernel& kernel, const v1::Plan& plan, BufferId buffer,
                absl::Span<const Value> coordinates) {
  return std::ranges::equal(coordinates, plan.buffers(buffer).dimensions(),
                            [&](Value coordinate, DimensionId dimension) {
                              return OffsetAlong(kernel, coordinate, dimension) == 0;
                            });
}

std::optional<int64_t> LevelsAhead(const Kernel& kernel, const v1::Plan& plan,
                                   const Instruction& load, const Sweep* sweep) {
  int64_t ahead = 0;
  for (int axis = 0; axis < load.operands.size(); ++axis) {
    const DimensionId dimension = plan.buffers(load.id).dimensions(axis);
    const std::optional<int64_t> offset = OffsetAlong(kernel, load.operands[axis], dimension);
    if (offset && sweep != nullptr && sweep->dimension == dimension) {
      ahead = *offset * sweep->step();
    } else if (offset != 0) {
      return std::nullopt;
    }
  }
  return ahead;
}

bool PrecedesStores(const Kernel& kernel, const v1::Plan& plan, const Instruction& load) {
  return LevelsAhead(kernel, plan, load, kernel.IsScan() ? &*kernel.sweep : nullptr) >= 0;
}

std::optional<Displaced> DisplacedAlong(const Kernel& kernel, Value value, DimensionId dimension) {
  int64_t offset = 0;
  const auto without_constant = [&](Value x) {
    const Instruction& sum = kernel.instructions[x];
    if (!sum.Is(Operator::kAdd) && !sum.Is(Operator::kSubtract)) return x;
    const Instruction& term = kernel.instructions[sum.operands[1]];
    if (term.kind != InstructionKind::kConstant) return x;
    const int64_t n = ToIndex(term.constant());
    if (n < -Displaced::kNearby || n > Displaced::kNearby) return x;
    offset += sum.Is(Operator::kAdd) ? n : -n;
    return sum.operands[0];
  };
  const Instruction& sum = kernel.instructions[without_constant(value)];
  if (!sum.Is(Operator::kAdd)) return std::nullopt;
  const std::optional<int64_t> along = OffsetAlong(kernel, sum.operands[0], dimension);
  if (!along || std::abs(*along) > Displaced::kNearby) return std::nullopt;

  Value distance = sum.operands[1];
  if (const Instruction& cast = kernel.instructions[distance];
      cast.Is(Operator::kCast) && kernel.instructions[cast.operands[0]].type == ScalarType::kI32) {
    distance = cast.operands[0];
  }
  distance = without_constant(distance);
  return Displaced{distance, offset + *along};
}

std::vector<Value*> Roots(Kernel& kernel) { return RootsOf<Value>(kernel); }
std::vector<const Value*> Roots(const Kernel& kernel) { return RootsOf<const Value>(kernel); }

std::vector<bool> VariesAcrossLanes(const Kernel& kernel) {
  std::vector<bool> varies(kernel.instructions.size());
  if (kernel.loops.empty()) return varies;
  for (Value value = 0; value < varies.size(); ++value) {
    const Instruction& instruction = kernel.instructions[value];
    varies[value] = instruction.IsCarried() ||
                    (instruction.kind == InstructionKind::kCoordinate &&
                     instruction.id == kernel.loops.back()) ||
                    std::ranges::any_of(instruction.operands,
                                        [&](Value operand) -> bool { return varies[operand]; });
  }
  return varies;
}

std::vector<int> Depths(const Kernel& kernel) {
  std::vector<int> depths;
  for (const Instruction& instruction : kernel.instructions) {
    int depth = instruction.IsCarried() ? kernel.depth() : 0;
    if (instruction.kind == InstructionKind::kCoordinate) {
      const auto loop = std::ranges::find(kernel.loops, instruction.id);
      depth = static_cast<int>(loop - kernel.loops.begin()) + 1;
    }
    for (const Value operand : instruction.operands) depth = std::max(depth, depths[operand]);
    depths.push_back(depth);
  }
  return depths;
}

std::vector<bool> VariesInSweep(const Kernel& kernel) {
  std::vector<bool> varies;
  for (const Instruction& instruction : kernel.instructions) {
    const bool is_level = instruction.kind == InstructionKind::kCoordinate && kernel.sweep &&
                          instruction.id == kernel.sweep->dimension;
    varies.push_back(is_level || (instruction.IsCarried() && kernel.sweep) ||
                     std::ranges::any_of(instruction.operands, [&](Value x) { return varies[x]; }));
  }
  return varies;
}

int CountBuffers(const Kernel& kernel) {
  std::set<BufferId> loaded;
  for (const Instruction& load : kernel.instructions) {
    if (load.kind == InstructionKind::kLoad) loaded.insert(load.id);
  }
  return static_cast<int>(loaded.size() + kernel.stores.size());
}

}  // namespace stencild::compiler
