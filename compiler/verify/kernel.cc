// VerifyInstructions(): the rules for the code of one kernel.

#include <algorithm>
#include <array>
#include <vector>

#include "compiler/verify/rules.h"
#include "compiler/verify/verify.h"

namespace stencild::compiler {
namespace {

using rules::AllBelow;
using rules::Has;
using rules::In;
using rules::IsBelow;

absl::Status VerifyAccess(const Kernel& kernel, const v1::Plan& plan, BufferId id, ScalarType type,
                          absl::Span<const Value> coordinates) {
  REQUIRE(IsBelow(id, plan.buffers_size()), "its buffer must exist");
  REQUIRE(type == static_cast<ScalarType>(plan.buffers(id).type()),
          "it must have its buffer's type");
  REQUIRE(coordinates.size() == plan.buffers(id).dimensions_size(),
          "it needs a coordinate for each dimension of its buffer");
  for (const Value coordinate : coordinates) {
    REQUIRE(kernel.instructions[coordinate].type == ScalarType::kI64,
            "a coordinate must be an i64");
  }
  return absl::OkStatus();
}

// KernelBuilder expands these operators into simpler ones, so no backend has code for them.
bool IsSpelledOut(Operator op, ScalarType type) {
  using enum Operator;
  return Has(std::array{kFloorDivide, kModulo, kMinimum, kMaximum, kIsFinite, kIsInf, kIsNan},
             op) ||
         (!IsFloat(type) && Has(std::array{kFmod, kPower, kAbs}, op));
}

absl::Status VerifyInstruction(const Kernel& kernel, const v1::Plan& plan, Value value) {
  const Instruction& x = kernel.instructions[value];
  REQUIRE(AllBelow(x.operands, value), "its operands must come before it");
  absl::InlinedVector<ScalarType, 3> types;
  for (const Value operand : x.operands) types.push_back(kernel.instructions[operand].type);
  const bool keeps_type = std::ranges::count(types, x.type) == types.size();

  switch (x.kind) {
    case InstructionKind::kConstant:
      REQUIRE(types.empty() && x.constant().bits() == x.bits, "a constant must fit its type");
      break;
    case InstructionKind::kFormula:
      REQUIRE(IsBelow(x.id, plan.formulas_size()) &&
                  x.type == static_cast<ScalarType>(plan.formulas(x.id).type()),
              "the plan must have its formula, with its type");
      break;
    case InstructionKind::kCoordinate:
      REQUIRE(x.type == ScalarType::kI64, "a coordinate must be an i64");
      REQUIRE(Has(kernel.loops, x.id) || (kernel.sweep && kernel.sweep->dimension == x.id),
              "the kernel must loop over its dimension");
      break;
    case InstructionKind::kApply: {
      const absl::StatusOr<ScalarType> type = ResultType(x.op, types, x.type);
      REQUIRE(type.ok() && *type == x.type, "its types must suit its operator");
      REQUIRE(!IsSpelledOut(x.op, x.type), "its operator must be one that processors have");
      break;
    }
    case InstructionKind::kMultiplyAdd:
      REQUIRE(IsFloat(x.type) && types.size() == 3 && keeps_type,
              "it needs three floats of its type");
      break;
    case InstructionKind::kWrap:
      REQUIRE(x.type == ScalarType::kI64 && types.size() == 3 && keeps_type,
              "it needs a coordinate and a period, of the type i64");
      break;
    case InstructionKind::kLoad:
      return VerifyAccess(kernel, plan, x.id, x.type, x.operands);
    case InstructionKind::kCarry:
      REQUIRE(kernel.sweep && IsBelow(x.id, kernel.sweep->updates.size()),
              "a carry needs an update");
      REQUIRE(types.size() == 1 && keeps_type &&
                  kernel.instructions[kernel.sweep->updates[x.id]].type == x.type,
              "a carry must start and be updated with its own type");
      break;
    case InstructionKind::kState:
      REQUIRE(types.size() == 1 && keeps_type, "a state must start with its own type");
      break;
    case InstructionKind::kWhile:
      REQUIRE(types.size() % 2 == 1 && types.back() == ScalarType::kBool,
              "a while needs a condition");
      REQUIRE(IsBelow(x.id, plan.buffers_size()), "its fault's field must exist");
      for (int i = 0; i < x.states().size(); ++i) {
        REQUIRE(kernel.instructions[x.states()[i]].kind == InstructionKind::kState &&
                    types[i] == types[x.states().size() + i],
                "a while needs states, and an update of the same type for each");
      }
      break;
    case InstructionKind::kFinalState:
      REQUIRE(
          types.size() == 1 && IsBelow(x.id, kernel.instructions[x.operands[0]].states().size()),
          "its operand must be a while with that state");
      break;
  }
  return absl::OkStatus();
}

absl::Status VerifyLiveness(const Kernel& kernel) {
  std::vector<bool> used(kernel.instructions.size());
  for (const Instruction& instruction : kernel.instructions) {
    for (const Value operand : instruction.operands) used[operand] = true;
  }
  for (const Value* root : Roots(kernel)) used[*root] = true;
  REQUIRE(std::ranges::count(used, false) == 0, "no instruction may be dead");
  return absl::OkStatus();
}

absl::Status VerifySweep(const Kernel& kernel) {
  REQUIRE(!kernel.reduction, "a reducing kernel has no sweep");
  REQUIRE(!Has(kernel.loops, kernel.sweep->dimension), "the sweep must not be a parallel loop too");
  const std::vector<bool> varies = VariesInSweep(kernel);
  for (const Instruction& carry : kernel.instructions) {
    REQUIRE(carry.kind != InstructionKind::kCarry || !varies[carry.operands[0]],
            "a carry must start with a value from outside the sweep");
  }
  for (const Store& store : kernel.stores) {
    const Instruction* stored = &kernel.instructions[store.value];
    if (stored->Is(Operator::kCast)) stored = &kernel.instructions[stored->operands[0]];
    REQUIRE(!kernel.sweep->folds || stored->kind == InstructionKind::kCarry,
            "a fold must store a carry");
  }
  REQUIRE(!kernel.sweep->extremum_in_lanes ||
              (kernel.sweep->folds && kernel.sweep->updates.size() == 1 &&
               kernel.instructions[kernel.sweep->updates[0]].Is(Operator::kSelect)),
          "an extremum in lanes must be a fold whose one update is a select");
  return absl::OkStatus();
}

absl::Status VerifyBranches(const Kernel& kernel) {
  const std::vector<int> depths = Depths(kernel);
  std::vector<bool> is_skipped(depths.size());
  // The ends of the branches that enclose the next one.
  std::vector<Value> ends = {static_cast<Value>(depths.size())};
  Value first = 0;
  for (const Branch& branch : kernel.branches) {
    while (ends.size() > 1 && ends.back() <= branch.first) ends.pop_back();
    REQUIRE(first <= branch.first && branch.first < branch.end && branch.end <= ends.back(),
            "branches must be in order, and must nest");
    REQUIRE(IsBelow(branch.condition, branch.first) &&
                kernel.instructions[branch.condition].type == ScalarType::kBool,
            "a branch's condition must be a bool that comes before it");
    for (Value value = branch.first; value < branch.end; ++value) {
      REQUIRE(depths[value] == kernel.depth(), "a branch must lie in the innermost loop");
      is_skipped[value] = true;
    }
    first = branch.first;
    ends.push_back(branch.end);
  }
  for (const Store& store : kernel.stores) {
    REQUIRE(!is_skipped[store.value], "a branch must not skip a value that is stored");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status VerifyInstructions(const Kernel& kernel, const v1::Plan& plan) {
  const size_t count = kernel.instructions.size();
  REQUIRE(!kernel.sweep || AllBelow(kernel.sweep->updates, count),
          "the sweep's updates must exist");
  for (Value value = 0; value < count; ++value) {
    RETURN_IF_ERROR(In("instruction", value, VerifyInstruction(kernel, plan, value)));
  }
  REQUIRE(!kernel.stores.empty(), "it must store something");
  for (const Store& store : kernel.stores) {
    REQUIRE(IsBelow(store.value, count) && AllBelow(store.coordinates, count),
            "a store's operands must exist");
    REQUIRE(store.guard == kNone || (IsBelow(store.guard, count) &&
                                     kernel.instructions[store.guard].type == ScalarType::kBool),
            "a store's guard must be a bool");
    RETURN_IF_ERROR(In("the store to buffer", store.buffer,
                       VerifyAccess(kernel, plan, store.buffer,
                                    kernel.instructions[store.value].type, store.coordinates)));
  }
  RETURN_IF_ERROR(VerifyLiveness(kernel));
  if (kernel.sweep) RETURN_IF_ERROR(VerifySweep(kernel));
  return VerifyBranches(kernel);
}

}  // namespace stencild::compiler
