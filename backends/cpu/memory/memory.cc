#include "backends/cpu/memory/memory.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "backends/cpu/llvm/control_flow.h"
#include "backends/cpu/memory/window.h"
#include "backends/cpu/memory/wrap.h"
#include "base/abi/cpu.h"
#include "compiler/loops/while_loops.h"

namespace stencild::backends::cpu {

using compiler::BufferId;
using compiler::Instruction;
using compiler::InstructionKind;
using compiler::Value;

// The first lane's row, and one on each side of it.
constexpr int kNearbyRows = 3;

namespace {

// Returns, for each instruction, whether it lies in a branch or a `while`. An offset along the
// vector loop does not count, because addresses are formed without its value.
std::vector<bool> AreConditional(const compiler::Kernel& kernel) {
  std::vector<bool> conditional;
  for (const Value loop : EnclosingWhiles(kernel)) conditional.push_back(loop != kNone);
  for (const compiler::Branch& branch : kernel.branches) {
    for (Value value = branch.first; value < branch.end; ++value) {
      conditional[value] = kernel.loops.empty() || !OffsetAlong(kernel, value, kernel.loops.back());
    }
  }
  return conditional;
}

}  // namespace

Memory::Memory(Module& module, const compiler::Kernel& kernel, const v1::Plan& plan,
               LLVMValueRef buffers, LLVMValueRef geometry, Streaming& streaming)
    : module_(module),
      kernel_(kernel),
      plan_(plan),
      streaming_(streaming),
      varies_(VariesAcrossLanes(kernel)),
      is_conditional_(AreConditional(kernel)) {
  for (const Instruction& instruction : kernel.instructions) {
    if (instruction.kind == InstructionKind::kLoad || instruction.kind == InstructionKind::kWhile) {
      buffers_[instruction.id];
    }
  }
  for (const compiler::Store& store : kernel.stores) buffers_[store.buffer];

  LLVMTypeRef i64 = module.Type(ScalarType::kI64);
  for (auto& [id, buffer] : buffers_) {
    buffer.type = static_cast<ScalarType>(plan.buffers(id).type());
    buffer.is_temporary = plan.buffers(id).kind() == v1::Plan::Buffer::TEMPORARY;
    buffer.data = module.LoadInvariant(module.PointerType(), buffers, id);
    for (int axis = 0; axis < plan.buffers(id).dimensions_size(); ++axis) {
      const size_t extent = id * sizeof(Geometry) + axis * sizeof(Extent);
      const auto load = [&](size_t member) {
        return module.LoadInvariant(i64, geometry, (extent + member) / sizeof(int64_t));
      };
      const bool is_contiguous = plan.buffers(id).has_contiguous() &&
                                 plan.buffers(id).contiguous() == plan.buffers(id).dimensions(axis);
      buffer.axes.push_back(
          {.start = load(offsetof(Extent, start)),
           .stride = is_contiguous ? module.Index(1) : load(offsetof(Extent, stride))});
      Resize(id, axis, load(offsetof(Extent, size)));
    }
  }
  has_wrapping_runs_ = std::ranges::any_of(kernel.instructions, [&](const Instruction& load) {
    return load.kind == InstructionKind::kLoad &&
           RunOf(load.id, load.operands).value_or(Run()).wraps;
  });
}

void Memory::Resize(BufferId id, int axis, LLVMValueRef size) {
  Axis& resized = buffers_.at(id).axes[axis];
  resized.size = size;
  resized.last =
      module_.CallIntrinsic("llvm.usub.sat", {LLVMTypeOf(size)}, {size, module_.Index(1)});
}

void Memory::Redirect(BufferId id, absl::Span<const Value> coordinates, Redirection to) {
  redirections_.insert_or_assign({id, {coordinates.begin(), coordinates.end()}}, to);
}

const Memory::Redirection* Memory::RedirectionOf(BufferId id,
                                                 absl::Span<const Value> coordinates) const {
  const auto found = redirections_.find({id, {coordinates.begin(), coordinates.end()}});
  return found != redirections_.end() ? &found->second : nullptr;
}

LLVMValueRef Memory::RedirectedAddress(const Buffer& buffer, const Redirection& to,
                                       const Emitted& emitted) {
  if (to.level == kNone) return Advance(buffer, to.origin, emitted.lanes.first);
  return module_.Advance(to.origin, module_.Type(buffer.type, emitted.lanes.count),
                         emitted.values[to.level]);
}

bool Memory::IsOwnLevel(Value coordinate) const {
  return kernel_.sweep && kernel_.sweep->block_levels != 0 &&
         OffsetAlong(kernel_, coordinate, kernel_.sweep->dimension) == 0;
}

std::optional<int> Memory::AxisOfLanes(BufferId id, absl::Span<const Value> coordinates) const {
  const v1::Plan::Buffer& buffer = plan_.buffers(id);
  std::optional<int> along;
  for (int axis = 0; axis < coordinates.size(); ++axis) {
    if (!varies_[coordinates[axis]]) continue;
    if (!buffer.has_contiguous() || buffer.contiguous() != buffer.dimensions(axis)) {
      return std::nullopt;
    }
    along = axis;
  }
  return along;
}

std::optional<Memory::Run> Memory::RunOf(BufferId id, absl::Span<const Value> coordinates) const {
  const std::optional<int> axis = AxisOfLanes(id, coordinates);
  if (!axis) return std::nullopt;
  // An argument holds exactly one period, but a temporary may hold any range.
  const Value given = coordinates[*axis];
  const Value at = buffer(id).is_temporary ? given : Unwrapped(kernel_, given);
  const std::optional<int64_t> offset = compiler::OffsetAlong(kernel_, at, kernel_.loops.back());
  return offset ? std::optional(Run{*axis, *offset, at != given}) : std::nullopt;
}

std::optional<compiler::Displaced> Memory::DisplacedOf(BufferId id,
                                                       absl::Span<const Value> coordinates) const {
  const std::optional<int> axis = AxisOfLanes(id, coordinates);
  if (!axis || RunOf(id, coordinates)) return std::nullopt;
  return DisplacedAlong(kernel_, coordinates[*axis], kernel_.loops.back());
}

std::optional<int> Memory::AxisAcrossColumns(BufferId id, absl::Span<const Value> coordinates,
                                             const Emitted& emitted) const {
  if (!RunOf(id, coordinates) && !DisplacedOf(id, coordinates)) return std::nullopt;
  const int along = AxisOfLanes(id, coordinates).value_or(kNone);
  std::optional<int> across;
  int deepest = 0;
  for (int axis = 0; axis < coordinates.size(); ++axis) {
    const int depth = emitted.depths[coordinates[axis]];
    if (axis == along || depth <= deepest) continue;
    deepest = depth;
    across = axis;
  }
  return across;
}

std::optional<compiler::Displaced> Memory::InnerDisplacedOf(BufferId id,
                                                            absl::Span<const Value> coordinates,
                                                            const Emitted& emitted) const {
  const bool is_inner = emitted.lanes.loads == Lanes::Loads::kUnclamped;
  if (!is_inner || !AxisAcrossColumns(id, coordinates, emitted)) return std::nullopt;
  return DisplacedOf(id, coordinates);
}

bool Memory::IsScattered(BufferId id, absl::Span<const Value> coordinates) const {
  return !RunOf(id, coordinates) &&
         std::ranges::any_of(coordinates, [&](Value x) -> bool { return varies_[x]; });
}

LLVMValueRef Memory::Advance(const Buffer& buffer, LLVMValueRef address, LLVMValueRef elements) {
  return module_.Advance(address, module_.MemoryType(buffer.type), elements);
}

// Moves `address` from the start of an axis to `coordinate`, which may be a vector.
LLVMValueRef Memory::Along(const Buffer& buffer, int axis, LLVMValueRef address,
                           LLVMValueRef coordinate, bool clamps) {
  LLVMBuilderRef builder = module_.builder();
  const auto wide = [&](LLVMValueRef x) { return module_.Splat(x, Module::LanesOf(coordinate)); };
  LLVMValueRef index = LLVMBuildSub(builder, coordinate, wide(buffer.axes[axis].start), "");
  if (clamps) {
    // Read as unsigned, an index before the start lies beyond the end, so one clamp serves both.
    index = module_.CallIntrinsic("llvm.umin", {LLVMTypeOf(index)},
                                  {index, wide(buffer.axes[axis].last)});
  }
  return Advance(buffer, address, LLVMBuildMul(builder, index, wide(buffer.axes[axis].stride), ""));
}

LLVMValueRef Memory::Address(BufferId id, absl::Span<const Value> coordinates,
                             const Emitted& emitted, int lane, Indices indices) {
  LLVMBuilderRef builder = module_.builder();
  const Buffer& buffer = buffers_.at(id);
  const std::optional<Run> run = RunOf(id, coordinates);
  const bool is_inner = emitted.lanes.loads == Lanes::Loads::kUnclamped;
  const compiler::Displaced displaced =
      InnerDisplacedOf(id, coordinates, emitted).value_or(compiler::Displaced());
  const bool is_displaced = displaced.distance != kNone;
  const bool adds_distance = is_displaced && indices != Indices::kUndisplaced;
  // The axis that is not clamped to this buffer's own range, if any.
  const int along = run || is_displaced ? AxisOfLanes(id, coordinates).value_or(kNone) : kNone;
  LLVMValueRef address = buffer.data;
  if (along != kNone) {
    address = Advance(buffer, address, LLVMBuildNeg(builder, buffer.axes[along].start, ""));
  }
  if (adds_distance) {
    address = Advance(buffer, address, emitted.lanes.distances->at(displaced.distance).start);
  }

  // The terms that all lanes share are added first, and among them those of the outer loops. Most
  // of the sum can then be hoisted, or computed once for all lanes.
  std::vector<int> order(coordinates.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int axis) {
    const Value coordinate = coordinates[axis];
    return std::tuple(!run && varies_[coordinate], emitted.depths[coordinate], axis);
  });
  for (const int i : order) {
    if (run && run->axis == i) {
      address = Advance(buffer, address, module_.Index(run->offset));
      address = Advance(buffer, address, emitted.lanes.first);
      continue;
    }
    if (along == i) {
      address = Advance(buffer, address, emitted.lanes.first);
      if (adds_distance) {
        address = Advance(buffer, address, ClampedDistance(displaced.distance, emitted, lane));
      }
      address = Advance(buffer, address, module_.Index(displaced.offset + lane));
      continue;
    }
    const bool is_tested =
        is_inner ? !varies_[coordinates[i]]
                 : emitted.lanes.loads == Lanes::Loads::kWhole && IsOwnLevel(coordinates[i]);
    const bool clamps = indices != Indices::kUnclamped && !is_tested;
    address = Along(buffer, i, address, InLane(coordinates[i], emitted, lane), clamps);
  }
  return address;
}

// Returns one lane's distance, clamped to its range and counted from the start of that range. All
// loads that the distance moves share this clamp.
LLVMValueRef Memory::ClampedDistance(Value distance, const Emitted& emitted, int lane) {
  LLVMBuilderRef builder = module_.builder();
  const Instruction& source = kernel_.instructions[distance];
  LLVMValueRef value = nullptr;
  if (source.kind == InstructionKind::kLoad && RunOf(source.id, source.operands) &&
      AxisAcrossColumns(source.id, source.operands, emitted)) {
    // Loading a lane again is cheaper than taking it out of a register.
    LLVMValueRef first = Address(source.id, source.operands, emitted);
    value = LLVMBuildLoad2(builder, module_.Type(source.type),
                           Advance(buffers_.at(source.id), first, module_.Index(lane)), "");
    LLVMSetAlignment(value, SizeOf(source.type));
  } else {
    value = InLane(distance, emitted, lane);
  }
  const Range range = emitted.lanes.distances->at(distance);
  LLVMTypeRef i64 = LLVMTypeOf(range.start);
  return module_.CallIntrinsic(
      "llvm.umin", {i64},
      {LLVMBuildSub(builder, LLVMBuildSExtOrBitCast(builder, value, i64, ""), range.start, ""),
       LLVMBuildSub(builder, range.stop, range.start, "")});
}

LLVMValueRef Memory::InLane(Value coordinate, const Emitted& emitted, int lane) {
  LLVMBuilderRef builder = module_.builder();
  if (!varies_[coordinate]) return emitted.values[coordinate];
  if (const auto offset = compiler::OffsetAlong(kernel_, coordinate, kernel_.loops.back())) {
    return LLVMBuildAdd(builder, emitted.lanes.first, module_.Index(*offset + lane), "");
  }
  return LLVMBuildExtractElement(builder, emitted.values[coordinate], module_.Index(lane), "");
}

LLVMValueRef Memory::ReadMasked(LLVMTypeRef type, LLVMValueRef address, const Axis& axis,
                                int64_t offset, const Lanes& lanes) {
  LLVMBuilderRef builder = module_.builder();
  LLVMValueRef first = LLVMBuildSub(
      builder, LLVMBuildAdd(builder, lanes.first, module_.Index(offset), ""), axis.start, "");
  LLVMValueRef inside = LLVMBuildICmp(builder, LLVMIntULT, module_.Ramp(first, lanes.count),
                                      module_.Splat(axis.size, lanes.count), "");
  return module_.CallIntrinsic("llvm.masked.load", {type, LLVMTypeOf(address)},
                               {address, inside, LLVMConstNull(type)});
}

// Each trip of the loop loads the lanes that lie in one period.
LLVMValueRef Memory::ReadWrapping(const Instruction& load, const Emitted& emitted, Run run) {
  const Buffer& buffer = buffers_.at(load.id);
  const Axis& axis = buffer.axes[run.axis];
  const int lanes = emitted.lanes.count;
  ControlFlow flow(module_);
  LLVMTypeRef type = module_.MemoryType(buffer.type, lanes);
  LLVMValueRef length = flow.Plus(axis.last, 1);
  LLVMValueRef unwrapped = flow.Plus(emitted.lanes.first, run.offset);
  LLVMValueRef start = Advance(buffer, Address(load.id, load.operands, emitted),
                               flow.Subtract(axis.start, unwrapped));
  LLVMValueRef first =
      flow.NewVariable(flow.Subtract(EmitWrap(module_, unwrapped, axis.start, length), axis.start));
  LLVMValueRef result = flow.NewVariable(LLVMConstNull(type));
  flow.Loop([&](absl::FunctionRef<void(LLVMValueRef)> leave_if) {
    LLVMValueRef inside =
        LLVMBuildICmp(module_.builder(), LLVMIntULT, module_.Ramp(flow.Get(first), lanes),
                      module_.Splat(axis.size, lanes), "");
    flow.Set(result, module_.CallIntrinsic(
                         "llvm.masked.load", {type, LLVMTypeOf(start)},
                         {Advance(buffer, start, flow.Get(first)), inside, flow.Get(result)}));
    leave_if(flow.Less(flow.Plus(flow.Get(first), lanes - 1), length));
    flow.Set(first, flow.Subtract(flow.Get(first), length));
  });
  return flow.Get(result);
}

LLVMValueRef Memory::Read(const Buffer& buffer, LLVMValueRef address, int lanes) {
  return module_.Load(module_.MemoryType(buffer.type, lanes), address);
}

// Loads each lane separately. Gather instructions are slower than that on many processors, and most
// targets lack them.
LLVMValueRef Memory::ReadLanes(const Instruction& load, const Emitted& emitted) {
  const Buffer& buffer = buffers_.at(load.id);
  LLVMValueRef value = LLVMGetPoison(module_.MemoryType(buffer.type, emitted.lanes.count));
  for (int lane = 0; lane < emitted.lanes.count; ++lane) {
    LLVMValueRef element = Read(buffer, Address(load.id, load.operands, emitted, lane), 1);
    value = LLVMBuildInsertElement(module_.builder(), value, element, module_.Index(lane), "");
  }
  return value;
}

LLVMValueRef Memory::AddressesOfLanes(BufferId id, absl::Span<const LLVMValueRef> coordinates) {
  const Buffer& buffer = buffers_.at(id);
  LLVMValueRef addresses = buffer.data;
  // What all lanes share is added first, as a scalar.
  for (const bool is_shared : {true, false}) {
    for (int i = 0; i < coordinates.size(); ++i) {
      if ((Module::LanesOf(coordinates[i]) == 1) == is_shared)
        addresses = Along(buffer, i, addresses, coordinates[i], true);
    }
  }
  return addresses;
}

// Whether each lane has a coordinate of its own that changes from level to level.
bool Memory::IsMovedAtEachLevel(const Instruction& load, const Emitted& emitted) const {
  return std::ranges::any_of(
      load.operands, [&](Value x) { return varies_[x] && emitted.depths[x] == kernel_.depth(); });
}

LLVMValueRef Memory::AddressesOfLoad(const Instruction& load, const Emitted& emitted) {
  std::vector<LLVMValueRef> coordinates;
  for (const Value each : load.operands) coordinates.push_back(emitted.values[each]);
  return AddressesOfLanes(load.id, coordinates);
}

// Computes all addresses in vectors, and then loads each lane separately. The addresses pass
// through the stack, because loading them is cheaper than taking them out of a register.
LLVMValueRef Memory::ReadThroughStack(const Instruction& load, const Emitted& emitted) {
  const Buffer& buffer = buffers_.at(load.id);
  const int lanes = emitted.lanes.count;
  LLVMValueRef addresses = AddressesOfLoad(load, emitted);
  LLVMValueRef stack = module_.NewVariable(LLVMTypeOf(addresses));
  LLVMSetVolatile(LLVMBuildStore(module_.builder(), addresses, stack), 1);
  LLVMValueRef value = LLVMGetPoison(module_.MemoryType(buffer.type, lanes));
  for (int lane = 0; lane < lanes; ++lane) {
    LLVMValueRef address = module_.Load(
        module_.PointerType(), module_.Advance(stack, module_.PointerType(), module_.Index(lane)));
    LLVMSetVolatile(address, 1);
    value = LLVMBuildInsertElement(module_.builder(), value, Read(buffer, address, 1),
                                   module_.Index(lane), "");
  }
  return value;
}

// Loads the lanes through a vector of addresses. This suits a rare path better than ReadLanes(),
// whose many addresses LLVM would compute before the loop, whether or not they are needed.
LLVMValueRef Memory::Gather(const Instruction& load, const Emitted& emitted) {
  const Buffer& buffer = buffers_.at(load.id);
  const int lanes = emitted.lanes.count;
  LLVMValueRef addresses = AddressesOfLoad(load, emitted);
  LLVMTypeRef type = module_.MemoryType(buffer.type, lanes);
  return module_.CallIntrinsic(
      "llvm.masked.gather", {type, LLVMTypeOf(addresses)},
      {addresses, module_.Splat(module_.Constant(true), lanes), LLVMGetPoison(type)});
}

// The lanes are neighbouring columns, and each has computed its own index along the axis
// `computed`, as in a vertical remap. Those are usually within one of the first lane's, and then
// three vector loads hold all the lanes.
LLVMValueRef Memory::ReadNearbyRows(const Instruction& load, const Emitted& emitted, Run run,
                                    int computed) {
  LLVMBuilderRef builder = module_.builder();
  ControlFlow flow(module_);
  const Buffer& buffer = buffers_.at(load.id);
  const int lanes = emitted.lanes.count;
  LLVMTypeRef type = module_.MemoryType(buffer.type, lanes);
  LLVMValueRef lowest = flow.Plus(InLane(load.operands[computed], emitted, 0), -1);
  LLVMValueRef rows = LLVMBuildSub(builder, emitted.values[load.operands[computed]],
                                   module_.Splat(lowest, lanes), "");
  const auto is_at_least = [&](int row) {
    return LLVMBuildICmp(builder, LLVMIntUGE, rows, module_.Splat(module_.Index(row), lanes), "");
  };
  const auto read_row = [&](int row) {
    LLVMValueRef address = buffer.data;
    for (int i = 0; i < load.operands.size(); ++i) {
      LLVMValueRef at =
          i == computed ? flow.Plus(lowest, row) : InLane(load.operands[i], emitted, 0);
      address = Along(buffer, i, address, at, i != run.axis);
    }
    return ReadMasked(type, address, buffer.axes[run.axis], run.offset, emitted.lanes);
  };

  LLVMValueRef result = module_.NewVariable(type);
  flow.IfElse(
      LLVMBuildNot(builder, flow.Any(is_at_least(kNearbyRows)), ""),
      [&] {
        LLVMValueRef value = read_row(0);
        for (int row = 1; row < kNearbyRows; ++row) {
          value = LLVMBuildSelect(builder, is_at_least(row), read_row(row), value, "");
        }
        flow.Set(result, value);
      },
      [&] { flow.Set(result, Gather(load, emitted)); });
  return flow.Get(result);
}

LLVMValueRef Memory::ReadScattered(const Instruction& load, const Emitted& emitted) {
  const ScalarType type = buffers_.at(load.id).type;
  const int lanes = emitted.lanes.count;
  const v1::Plan::Buffer& buffer = plan_.buffers(load.id);
  std::optional<Run> run;
  std::vector<int> computed;
  for (int i = 0; i < load.operands.size(); ++i) {
    const auto offset = compiler::OffsetAlong(kernel_, load.operands[i], kernel_.loops.back());
    if (offset && buffer.has_contiguous() && buffer.contiguous() == buffer.dimensions(i)) {
      run = Run{i, *offset};
    } else if (varies_[load.operands[i]]) {
      computed.push_back(i);
    }
  }
  // Outside a sweep, such an index is usually read from a table or a field of unrelated offsets.
  if (lanes > 1 && kernel_.sweep && run && computed.size() == 1) {
    return ReadNearbyRows(load, emitted, *run, computed[0]);
  }
  if (lanes > 1 && kernel_.sweep) {
    const bool is_moved = IsMovedAtEachLevel(load, emitted);
    if (module_.tuning().gather > (is_moved ? 0 : 1)) return Gather(load, emitted);
    if (is_moved) return ReadThroughStack(load, emitted);
  }
  const auto displaced = InnerDisplacedOf(load.id, load.operands, emitted);
  if (!displaced || WindowMargin(module_.target(), type, lanes) == 0) {
    return ReadLanes(load, emitted);
  }
  Windows windows(module_, type, module_.Splat(emitted.values[displaced->distance], lanes));
  LLVMValueRef unmoved = Address(load.id, load.operands, emitted, 0, Indices::kUndisplaced);
  ControlFlow flow(module_);
  LLVMValueRef result = module_.NewVariable(module_.Type(type, lanes));
  flow.IfElse(
      windows.HoldAllLanes(), [&] { flow.Set(result, windows.Read(unmoved)); },
      [&] { flow.Set(result, ReadLanes(load, emitted)); });
  return flow.Get(result);
}

LLVMValueRef Memory::Load(const Instruction& load, const Emitted& emitted) {
  LLVMBuilderRef builder = module_.builder();
  const Lanes& lanes = emitted.lanes;
  const Buffer& buffer = buffers_.at(load.id);
  if (const Redirection* to = RedirectionOf(load.id, load.operands)) {
    return Read(buffer, RedirectedAddress(buffer, *to, emitted), lanes.count);
  }
  const std::optional<Run> run = RunOf(load.id, load.operands);
  const bool scattered = IsScattered(load.id, load.operands);
  LLVMTypeRef type = module_.MemoryType(buffer.type, run || scattered ? lanes.count : 1);
  LLVMValueRef address = Address(load.id, load.operands, emitted);

  LLVMValueRef value = nullptr;
  if (scattered) {
    value = ReadScattered(load, emitted);
  } else if (run && lanes.loads == Lanes::Loads::kMasked) {
    value = run->wraps ? ReadWrapping(load, emitted, *run)
                       : ReadMasked(type, address, buffer.axes[run->axis], run->offset, lanes);
  } else if (run && lanes.loads == Lanes::Loads::kUnclamped &&
             !AxisAcrossColumns(load.id, load.operands, emitted)) {
    // A field that is the same for every column has no next column for the load to reach into.
    const Axis& axis = buffer.axes[run->axis];
    ControlFlow flow(module_);
    LLVMValueRef first = LLVMBuildSub(builder, flow.Plus(lanes.first, run->offset), axis.start, "");
    LLVMValueRef room = module_.CallIntrinsic("llvm.usub.sat", {LLVMTypeOf(first)},
                                              {axis.size, module_.Index(lanes.count - 1)});
    LLVMValueRef result = module_.NewVariable(type);
    flow.IfElse(
        LLVMBuildICmp(builder, LLVMIntULT, first, room, ""),
        [&] { flow.Set(result, Read(buffer, address, lanes.count)); },
        [&] { flow.Set(result, ReadMasked(type, address, axis, run->offset, lanes)); });
    value = flow.Get(result);
  } else {
    value = Read(buffer, address, run ? lanes.count : 1);
  }
  if (buffer.type != ScalarType::kBool) return value;
  return LLVMBuildICmp(builder, LLVMIntNE, value, LLVMConstNull(type), "");
}

void Memory::Stream(const compiler::Store& store, LLVMValueRef value, const Emitted& emitted) {
  // With the vector loop's coordinate fixed, LLVM moves the test out of that loop.
  Emitted row = emitted;
  row.lanes.first = module_.Index(0);
  std::vector<LLVMValueRef> loads;
  for (Value each = 0; each < kernel_.instructions.size(); ++each) {
    const Instruction& load = kernel_.instructions[each];
    if (load.kind != InstructionKind::kLoad || !RunOf(load.id, load.operands)) continue;
    // A scan's temporaries would clash in a few rows each, and those would then lack a prefetch.
    if (kernel_.sweep && buffer(load.id).is_temporary) continue;
    // A coordinate that a branch or a loop computes is not known here.
    if (std::ranges::any_of(load.operands, [&](Value x) -> bool { return is_conditional_[x]; })) {
      continue;
    }
    loads.push_back(Address(load.id, load.operands, row, 0, Indices::kUnclamped));
  }
  const auto address_in = [&](const Emitted& place) {
    return Address(store.buffer, store.coordinates, place, 0, Indices::kUnclamped);
  };
  streaming_.TestRow(address_in(row), loads,
                     emitted.lanes.count * SizeOf(buffer(store.buffer).type));
  streaming_.Store(store.buffer, value, address_in(emitted));
}

void Memory::Store(const compiler::Store& store, const Emitted& emitted) {
  LLVMBuilderRef builder = module_.builder();
  const Lanes& lanes = emitted.lanes;
  const ScalarType type = buffers_.at(store.buffer).type;
  const auto write = [&](LLVMValueRef what, LLVMValueRef address) { module_.Store(what, address); };
  const auto address_of = [&](int lane) {
    return Address(store.buffer, store.coordinates, emitted, lane, Indices::kUnclamped);
  };
  LLVMValueRef value =
      LLVMBuildZExtOrBitCast(builder, module_.Splat(emitted.values[store.value], lanes.count),
                             module_.MemoryType(type, lanes.count), "");

  const Redirection* to = RedirectionOf(store.buffer, store.coordinates);
  if (to == nullptr && IsScattered(store.buffer, store.coordinates)) {
    // An inactive lane writes to a variable that nothing reads.
    LLVMValueRef unread = module_.NewVariable(module_.MemoryType(type, 1));
    for (int lane = 0; lane < lanes.count; ++lane) {
      LLVMValueRef index = module_.Index(lane);
      LLVMValueRef address = address_of(lane);
      if (lanes.active != nullptr) {
        address =
            LLVMBuildSelect(builder, LLVMBuildExtractElement(builder, lanes.active, index, ""),
                            address, unread, "");
      }
      write(LLVMBuildExtractElement(builder, value, index, ""), address);
    }
    return;
  }
  LLVMValueRef address =
      to != nullptr ? RedirectedAddress(buffer(store.buffer), *to, emitted) : address_of(0);
  if (to != nullptr && to->level != kNone) return write(value, address);
  if (lanes.active == nullptr) {
    return streaming_.Suits(store.buffer) ? Stream(store, value, emitted) : write(value, address);
  }
  module_.CallIntrinsic("llvm.masked.store", {LLVMTypeOf(value), LLVMTypeOf(address)},
                        {value, address, lanes.active});
}

}  // namespace stencild::backends::cpu
