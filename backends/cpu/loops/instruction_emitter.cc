#include "backends/cpu/loops/instruction_emitter.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "backends/cpu/math/operators.h"
#include "backends/cpu/memory/prefetch.h"
#include "backends/cpu/memory/wrap.h"
#include "base/values/access_error.h"
#include "base/values/arithmetic.h"
#include "compiler/loops/while_loops.h"

namespace stencild::backends::cpu {
namespace {

using compiler::Branch;
using compiler::Instruction;
using compiler::InstructionKind;
using compiler::Kernel;
using compiler::Value;

// For AArch64, LLVM turns `x < 0 ? x : 0` into FMINNM, which gives -0 where x is -0. It leaves the
// comparison alone if it cannot see that the constant is a zero.
LLVMValueRef Constant(Module& module, Scalar value) {
  LLVMValueRef constant = module.Constant(value);
  if (module.target().architecture == Architecture::kX86 || !IsFloatZero(value)) return constant;
  return module.CallIntrinsic("llvm.arithmetic.fence", {LLVMTypeOf(constant)}, {constant});
}

// Returns, for each instruction, the last instruction that uses it. A use by a store or by the
// sweep counts as coming after all instructions.
std::vector<Value> LastUses(Kernel kernel) {
  const auto end = static_cast<Value>(kernel.instructions.size());
  std::vector<Value> last(end);
  for (Value value = 0; value < end; ++value) {
    const Instruction& instruction = kernel.instructions[value];
    for (const Value operand : instruction.operands) {
      last[operand] = value;
      if (instruction.kind != InstructionKind::kLoad || kernel.loops.empty()) continue;
      // The address of a displaced load comes from the distance, and not from the coordinate.
      if (const auto displaced = DisplacedAlong(kernel, operand, kernel.loops.back())) {
        last[displaced->distance] = value;
      }
    }
  }
  for (const Value* root : Roots(kernel)) last[*root] = end;
  return last;
}

// Makes a load or a store of a fault field atomic, since all threads share that.
LLVMValueRef Atomic(LLVMValueRef access) {
  LLVMSetOrdering(access, LLVMAtomicOrderingMonotonic);
  LLVMSetAlignment(access, sizeof(int32_t));
  return access;
}

}  // namespace

InstructionEmitter::InstructionEmitter(const Kernel& kernel, const v1::Plan& plan, Module& module,
                                       Memory& memory, LLVMValueRef formulas)
    : ControlFlow(module),
      kernel_(kernel),
      plan_(plan),
      last_uses_(LastUses(kernel)),
      whiles_(EnclosingWhiles(kernel)),
      module_(module),
      builder_(module.builder()),
      memory_(memory),
      formulas_(formulas),
      emitted_{.values = std::vector<LLVMValueRef>(kernel.instructions.size()),
               .depths = Depths(kernel)} {}

void InstructionEmitter::LookAhead(int depth, LLVMValueRef coordinate) {
  // This emits all of the loop's instructions a second time. LLVM deletes those that no prefetch
  // uses.
  EmitAt(depth, Plus(coordinate, ColumnsAhead(module_.tuning())));
  ahead_ = emitted_;
}

void InstructionEmitter::Assuming(const std::set<Value>& conditions,
                                  absl::FunctionRef<void()> emit) {
  std::map<Value, LLVMValueRef> actual;
  for (const Value each : conditions) {
    actual[each] = std::exchange(emitted_.values[each], module_.Constant(true));
  }
  emit();
  for (const auto& [each, value] : actual) emitted_.values[each] = value;
}

void InstructionEmitter::StartCarries(const compiler::Sweep& sweep) {
  carries_.assign(sweep.updates.size(), nullptr);
  for (const Instruction& carry : kernel_.instructions) {
    if (carry.kind == InstructionKind::kCarry) {
      carries_[carry.id] = NewVariable(InEveryLane(carry.operands[0]));
    }
  }
}

void InstructionEmitter::UpdateCarries(const compiler::Sweep& sweep) {
  for (int i = 0; i < carries_.size(); ++i) {
    if (carries_[i] != nullptr) Set(carries_[i], InEveryLane(sweep.updates[i]));
  }
}

void InstructionEmitter::EmitStores() {
  for (const compiler::Store& store : kernel_.stores) {
    // A fold stores what its carries hold after the last level.
    if (kernel_.sweep && kernel_.sweep->folds) {
      if (const Instruction& cast = kernel_.instructions[store.value]; cast.Is(Operator::kCast)) {
        emitted_.values[cast.operands[0]] = EmitInstruction(cast.operands[0]);
      }
      emitted_.values[store.value] = EmitInstruction(store.value);
    }
    store.guard == kNone ? memory_.Store(store, emitted_) : EmitGuardedStore(store);
  }
}

// A guard usually holds in all lanes or in none, and a masked store is slower than a plain one.
void InstructionEmitter::EmitGuardedStore(const compiler::Store& store) {
  const Lanes lanes = emitted_.lanes;
  LLVMValueRef active = InEveryLane(store.guard);
  if (lanes.active != nullptr) active = LLVMBuildAnd(builder_, active, lanes.active, "");
  const auto store_in = [&](LLVMValueRef mask) {
    emitted_.lanes.active = mask;
    memory_.Store(store, emitted_);
  };
  If(Any(active), [&] {
    if (lanes.count == 1) return store_in(nullptr);
    IfElse(
        Any(LLVMBuildNot(builder_, active, "")), [&] { store_in(active); },
        [&] { store_in(nullptr); });
  });
  emitted_.lanes = lanes;
}

LLVMValueRef InstructionEmitter::InEveryLane(Value value) {
  return module_.Splat(emitted_.values[value], emitted_.lanes.count);
}

void InstructionEmitter::EmitAt(int depth, LLVMValueRef coordinate) {
  const auto end = static_cast<Value>(kernel_.instructions.size());
  const bool is_innermost = depth == kernel_.depth();
  for (Value value = 0; value < end; ++value) {
    const bool is_coordinate = kernel_.instructions[value].kind == InstructionKind::kCoordinate;
    if (emitted_.depths[value] != depth || (is_innermost && !is_coordinate)) continue;
    emitted_.values[value] = is_coordinate ? coordinate : EmitInstruction(value);
  }
  if (!is_innermost) return;
  absl::Span<const Branch> branches = kernel_.branches;
  EmitBlock(0, end, branches);
}

// Emits the innermost loop's instructions among [value, end), and takes the branches there off
// the front of `branches`.
void InstructionEmitter::EmitBlock(Value value, Value end, absl::Span<const Branch>& branches) {
  EmitPrefetches(value, end, branches);
  while (value < end) {
    if (branches.empty() || branches[0].first != value) {
      if (emitted_.depths[value] == kernel_.depth() && whiles_[value] == kNone) {
        emitted_.values[value] = EmitInstruction(value);
      }
      ++value;
      continue;
    }
    const Branch branch = branches[0];
    branches.remove_prefix(1);
    LLVMValueRef needed = emitted_.values[branch.condition];
    if (!branch.holds) needed = LLVMBuildNot(builder_, needed, "");
    const Paths paths = If(Any(needed), [&] { EmitBlock(value, branch.end, branches); });
    for (; value < branch.end; ++value) {
      if (last_uses_[value] < branch.end) continue;
      LLVMValueRef& result = emitted_.values[value];
      LLVMValueRef one = module_.Constant(Cast(1, kernel_.instructions[value].type));
      result = Merge(paths, result, module_.Splat(one, Module::LanesOf(result)));
    }
  }
}

// Prefetches come first in their block, since LLVM does not move a load past a prefetch.
void InstructionEmitter::EmitPrefetches(Value value, Value end, absl::Span<const Branch> branches) {
  Prefetcher prefetcher(module_, memory_, kernel_, plan_, emitted_, ahead_);
  if (branches.size() == kernel_.branches.size()) {
    for (const compiler::Store& store : kernel_.stores) {
      prefetcher.Add(store.buffer, store.coordinates);
    }
  }
  while (value < end) {
    const auto* const inner = std::ranges::lower_bound(branches, value, {}, &Branch::first);
    if (inner != branches.end() && inner->first == value) {
      value = inner->end;
      continue;
    }
    const Instruction& load = kernel_.instructions[value++];
    if (load.kind == InstructionKind::kLoad) prefetcher.Add(load.id, load.operands);
  }
}

// All lanes make each trip until none needs another. A lane that has finished keeps its states.
void InstructionEmitter::EmitWhile(Value loop) {
  const Instruction& instruction = kernel_.instructions[loop];
  const absl::Span<const Value> states = instruction.states();
  const compiler::WhileBody body = BodyOf(kernel_, whiles_, loop);
  for (const Value state : states) {
    states_[state] = NewVariable(InEveryLane(kernel_.instructions[state].operands[0]));
  }
  const Lanes& lanes = emitted_.lanes;
  LLVMValueRef outer = running_;
  LLVMValueRef entering = outer;
  if (entering == nullptr) {
    entering = lanes.count == 1 ? module_.Constant(true)
                                : Less(module_.Ramp(lanes.first, lanes.count),
                                       module_.Splat(lanes.stop, lanes.count));
  }
  const auto is_inner_loop = [&](Value value) {
    return whiles_[value] == loop && kernel_.instructions[value].kind == InstructionKind::kWhile;
  };
  if (outer == nullptr && std::ranges::any_of(std::views::iota(Value{0}, loop), is_inner_loop)) {
    nest_ = {&instruction, NewVariable(module_.Splat(module_.Index(0), lanes.count))};
  }
  LLVMValueRef trips = NewVariable(module_.Index(0));
  Loop([&](absl::FunctionRef<void(LLVMValueRef)> leave_if) {
    running_ = entering;
    for (const Value value : body.test) emitted_.values[value] = EmitInstruction(value);
    running_ = LLVMBuildAnd(builder_, entering, InEveryLane(instruction.operands.back()), "");
    leave_if(LLVMBuildNot(builder_, Any(running_), ""));
    if (nest_.outermost != nullptr) leave_if(CountTripOfNest());
    leave_if(GivesUp(instruction, Get(trips)));
    for (const Value value : body.trip) emitted_.values[value] = EmitInstruction(value);
    for (int i = 0; i < states.size(); ++i) {
      LLVMValueRef update = InEveryLane(instruction.operands[states.size() + i]);
      Set(states_[states[i]],
          LLVMBuildSelect(builder_, running_, update, emitted_.values[states[i]], ""));
    }
    Set(trips, Plus(Get(trips), 1));
  });
  running_ = outer;
  if (outer == nullptr) nest_ = {};
}

// Adds a trip to each running lane. Returns whether one then has too many, and reports that fault.
LLVMValueRef InstructionEmitter::CountTripOfNest() {
  LLVMValueRef before = Get(nest_.trips);
  LLVMValueRef after =
      LLVMBuildAdd(builder_, before, LLVMBuildZExt(builder_, running_, LLVMTypeOf(before), ""), "");
  Set(nest_.trips, after);
  LLVMValueRef is_over =
      Any(Less(module_.Splat(module_.Index(kMostTrips), emitted_.lanes.count), after));
  If(is_over, [&] { ReportEndless(*nest_.outermost); });
  return is_over;
}

void InstructionEmitter::ReportEndless(const Instruction& loop) {
  Atomic(LLVMBuildStore(builder_, module_.Constant(static_cast<int32_t>(loop.bits)),
                        memory_.buffer(loop.id).data));
}

// Reports the fault if the loop has made too many trips, and returns whether it or any other has.
LLVMValueRef InstructionEmitter::GivesUp(const Instruction& loop, LLVMValueRef trips) {
  static_assert(kMostTrips % compiler::kTripsBetweenTests == 0);
  const auto equal = [&](LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildICmp(builder_, LLVMIntEQ, a, b, "");
  };
  LLVMValueRef field = memory_.buffer(loop.id).data;
  LLVMValueRef none = module_.Constant(int32_t{0});
  LLVMValueRef fault = NewVariable(none);
  LLVMValueRef since_test =
      LLVMBuildURem(builder_, trips, module_.Index(compiler::kTripsBetweenTests), "");
  If(LLVMBuildAnd(builder_, equal(since_test, module_.Index(0)), Less(module_.Index(0), trips), ""),
     [&] {
       If(equal(trips, module_.Index(kMostTrips)), [&] { ReportEndless(loop); });
       Set(fault, Atomic(LLVMBuildLoad2(builder_, LLVMTypeOf(none), field, "")));
     });
  return LLVMBuildNot(builder_, equal(Get(fault), none), "");
}

LLVMValueRef InstructionEmitter::EmitInstruction(Value value) {
  if (unmet_.contains(value)) return module_.Splat(module_.Constant(false), emitted_.lanes.count);
  const Instruction& instruction = kernel_.instructions[value];
  switch (instruction.kind) {
    case InstructionKind::kConstant:
      return Constant(module_, instruction.constant());
    case InstructionKind::kFormula:
      return FromBits(
          module_.LoadInvariant(module_.Type(ScalarType::kI64), formulas_, instruction.id),
          instruction.type);
    case InstructionKind::kCoordinate:
      return emitted_.values[value];
    case InstructionKind::kWrap: {
      const std::vector<LLVMValueRef> operands = Operands(instruction.operands);
      return EmitWrap(module_, operands[0], operands[1], operands[2]);
    }
    case InstructionKind::kLoad:
      return memory_.Load(instruction, emitted_);
    case InstructionKind::kCarry:
      return Get(carries_[instruction.id]);
    case InstructionKind::kState:
      return Get(states_.at(value));
    case InstructionKind::kWhile:
      EmitWhile(value);
      return nullptr;
    case InstructionKind::kFinalState:
      return Get(
          states_.at(kernel_.instructions[instruction.operands[0]].states()[instruction.id]));
    case InstructionKind::kMultiplyAdd: {
      const std::vector<LLVMValueRef> operands = Operands(instruction.operands);
      return module_.CallIntrinsic("llvm.fma", {LLVMTypeOf(operands[0])}, operands);
    }
    case InstructionKind::kApply:
      break;
  }
  const bool runs_often =
      emitted_.depths[value] == kernel_.depth() && emitted_.lanes.loads != Lanes::Loads::kMasked;
  return EmitOperator(module_, instruction.op, kernel_.instructions[instruction.operands[0]].type,
                      instruction.type, Operands(instruction.operands),
                      runs_often ? Placement::kInline : Placement::kCall);
}

LLVMValueRef InstructionEmitter::FromBits(LLVMValueRef bits, ScalarType type) {
  LLVMTypeRef narrow = module_.Type(type == ScalarType::kF32   ? ScalarType::kU32
                                    : type == ScalarType::kF64 ? ScalarType::kU64
                                                               : type);
  return LLVMBuildBitCast(builder_, LLVMBuildTruncOrBitCast(builder_, bits, narrow, ""),
                          module_.Type(type), "");
}

// Returns the emitted `values`. If any of them is a vector, the scalars are splatted to match it.
std::vector<LLVMValueRef> InstructionEmitter::Operands(absl::Span<const Value> values) {
  int lanes = 1;
  for (const Value value : values) lanes = std::max(lanes, Module::LanesOf(emitted_.values[value]));
  std::vector<LLVMValueRef> operands;
  for (const Value value : values) operands.push_back(module_.Splat(emitted_.values[value], lanes));
  return operands;
}

}  // namespace stencild::backends::cpu
