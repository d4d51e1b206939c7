#include "backends/cpu/loops/edges.h"

#include <algorithm>
#include <vector>

namespace stencild::backends::cpu {
namespace {

using compiler::Instruction;
using compiler::Kernel;
using compiler::Value;
using enum Operator;

constexpr size_t kFewestEdges = 2;

// Returns, for each instruction, whether it is a condition that BetweenEdges() can test: one that
// is known before the vector loop, a bound on that loop's coordinate, or a combination of such.
std::vector<bool> AreTestable(const Kernel& kernel) {
  const std::vector<int> depths = Depths(kernel);
  const auto is_known = [&](Value value) { return depths[value] < kernel.depth(); };
  std::vector<bool> testable;
  for (const Instruction& each : kernel.instructions) {
    const auto& operands = each.operands;
    bool is_testable = is_known(static_cast<Value>(testable.size()));
    if (each.Is(kLess) || each.Is(kGreaterEqual)) {
      is_testable |= OffsetAlong(kernel, operands[0], kernel.loops.back()) && is_known(operands[1]);
    } else if (each.Is(kAnd) || each.Is(kOr) || (each.Is(kSelect) && is_known(operands[0]))) {
      is_testable |= std::ranges::all_of(operands, [&](Value x) -> bool { return testable[x]; });
    }
    testable.push_back(is_testable && each.type == ScalarType::kBool);
  }
  return testable;
}

}  // namespace

std::set<Value> FindEdges(const Kernel& kernel) {
  if (kernel.sweep || kernel.loops.size() != 3) return {};
  const std::vector<bool> testable = AreTestable(kernel);
  const std::vector<bool> varies = VariesAcrossLanes(kernel);
  std::set<Value> edges;
  for (const Instruction& each : kernel.instructions) {
    if (!each.Is(kSelect) || each.type == ScalarType::kBool) continue;
    if (testable[each.operands[0]] && varies[each.operands[0]]) edges.insert(each.operands[0]);
  }
  return edges.size() < kFewestEdges ? std::set<Value>() : edges;
}

// Whether a bound holds in some lane changes at one start of the vector. So between the changes
// that lie nearest to the middle of the loop, every vector is like the one that starts in the
// middle.
Range BetweenEdges(Module& module, const Kernel& kernel, const std::set<Value>& edges,
                   const Emitted& emitted, Range range, int lanes) {
  LLVMBuilderRef builder = module.builder();
  const auto call = [&](const char* name, LLVMValueRef a, LLVMValueRef b) {
    return module.CallIntrinsic(name, {LLVMTypeOf(a)}, {a, b});
  };
  const auto select = [&](LLVMValueRef condition, LLVMValueRef a, LLVMValueRef b) {
    return LLVMBuildSelect(builder, condition, a, b, "");
  };
  LLVMValueRef middle = LLVMBuildAShr(builder, LLVMBuildAdd(builder, range.start, range.stop, ""),
                                      module.Index(1), "");
  const std::vector<bool> testable = AreTestable(kernel);
  // For each condition, false if it holds in no lane of the middle vector.
  std::vector<LLVMValueRef> may_hold(testable.size());
  for (Value value = 0; value < testable.size(); ++value) {
    if (!testable[value]) continue;
    const Instruction& each = kernel.instructions[value];
    const auto operand = [&](int i) { return may_hold[each.operands[i]]; };
    if (emitted.depths[value] < kernel.depth()) {
      may_hold[value] = emitted.values[value];
    } else if (each.Is(kSelect)) {
      may_hold[value] = select(operand(0), operand(1), operand(2));
    } else if (each.Is(kAnd) || each.Is(kOr)) {
      may_hold[value] =
          LLVMBuildBinOp(builder, each.Is(kAnd) ? LLVMAnd : LLVMOr, operand(0), operand(1), "");
    } else {
      // An upper bound is most easily met by the first lane, and a lower one by the last.
      const int64_t offset = OffsetAlong(kernel, each.operands[0], kernel.loops.back()).value_or(0);
      LLVMValueRef change = call("llvm.ssub.sat", emitted.values[each.operands[1]],
                                 module.Index(offset + (each.Is(kLess) ? 0 : lanes - 1)));
      LLVMValueRef is_ahead = LLVMBuildICmp(builder, LLVMIntSLT, middle, change, "");
      range = {select(is_ahead, range.start, call("llvm.smax", range.start, change)),
               select(is_ahead, call("llvm.smin", range.stop, change), range.stop)};
      may_hold[value] = each.Is(kLess) ? is_ahead : LLVMBuildNot(builder, is_ahead, "");
    }
  }
  for (const Value edge : edges) range.stop = select(may_hold[edge], range.start, range.stop);
  return range;
}

}  // namespace stencild::backends::cpu
