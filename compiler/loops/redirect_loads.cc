#include "compiler/loops/redirect_loads.h"

#include <utility>
#include <vector>

#include "compiler/loops/scopes.h"
#include "compiler/lower/kernel_builder.h"

namespace stencild::compiler {
namespace {

// A sweep often needs a field only at its first and last levels, which are separate scopes.
constexpr size_t kScopesInASweep = 4;

// Returns, for each instruction, whether a scope's condition that needs no data depends on it.
std::vector<bool> FeedsEarlyCondition(const Kernel& kernel, const Uses& scopes) {
  const std::vector<bool> depends_on_data = DependsOnData(kernel);
  std::vector<bool> feeds(kernel.instructions.size());
  for (const Scope& scope : scopes.all) {
    if (scope.condition != kNone && !depends_on_data[scope.condition])
      feeds[scope.condition] = true;
  }
  for (auto value = std::ssize(feeds) - 1; value >= 0; --value) {
    if (!feeds[value]) continue;
    for (const Value operand : kernel.instructions[value].operands) feeds[operand] = true;
  }
  return feeds;
}

// Returns, for each scope, a value that is true throughout it and needs no data, or kNone.
// `copies` has those conditions, and kNone for the others.
std::vector<Value> EarlyTests(const Uses& scopes, const std::vector<Value>& copies,
                              KernelBuilder& builder) {
  std::vector<Value> tests = {kNone};
  for (const Scope& scope : absl::MakeSpan(scopes.all).subspan(1)) {
    const Value outer = tests[scope.parent];
    Value own = copies[scope.condition];
    if (own == kNone) {
      tests.push_back(outer);
      continue;
    }
    if (!scope.holds) own = builder.Apply(Operator::kNot, {own});
    tests.push_back(outer == kNone ? own : builder.Apply(Operator::kAnd, {outer, own}));
  }
  return tests;
}

// Returns a value that is true throughout all of `scopes` and needs no data, or kNone.
Value AnyOf(const std::vector<int>& scopes, const std::vector<Value>& tests,
            KernelBuilder& builder) {
  Value any = kNone;
  for (const int scope : scopes) {
    const Value test = tests[scope];
    if (test == kNone) return kNone;
    any = any == kNone || any == test ? test : builder.Apply(Operator::kOr, {any, test});
  }
  return any;
}

}  // namespace

Kernel RedirectLoads(Kernel kernel) {
  const Uses scopes = FindUses(kernel, kernel.sweep ? kScopesInASweep : 1);
  const std::vector<bool> is_early = FeedsEarlyCondition(kernel, scopes);
  const std::vector<bool> varies = VariesAcrossLanes(kernel);
  const std::vector<Instruction> instructions = std::exchange(kernel.instructions, {});

  KernelBuilder builder;
  std::vector<Value> copies(instructions.size(), kNone);
  for (Value value = 0; value < instructions.size(); ++value) {
    if (is_early[value]) copies[value] = builder.Copy(instructions[value], copies);
  }
  const std::vector<Value> tests = EarlyTests(scopes, copies, builder);
  for (Value value = 0; value < instructions.size(); ++value) {
    if (is_early[value]) continue;
    const Instruction& instruction = instructions[value];
    const bool can_move = instruction.kind == InstructionKind::kLoad && varies[value];
    const Value test = can_move ? AnyOf(scopes.of[value], tests, builder) : kNone;
    if (test == kNone) {
      copies[value] = builder.Copy(instruction, copies);
      continue;
    }
    std::vector<Value> coordinates;
    for (const Value at : instruction.operands) {
      coordinates.push_back(
          varies[at] ? builder.Select(test, copies[at], builder.Constant(int64_t{0})) : copies[at]);
    }
    copies[value] = builder.Load(instruction.id, instruction.type, coordinates);
  }
  for (Value* root : Roots(kernel)) *root = copies[*root];
  std::move(builder).Finish(kernel);
  return kernel;
}

}  // namespace stencild::compiler
