#include "backends/cpu/math/library.h"

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "backends/cpu/llvm/control_flow.h"

namespace stencild::backends::cpu {
namespace {

using enum Operator;

constexpr const char* kScalarMath = "libm.so.6";
constexpr const char* kVectorMath = "libmvec.so.1";

std::string NameInC(Operator op, ScalarType type) {
  return absl::StrCat(op == kPower   ? "pow"
                      : op == kGamma ? "tgamma"
                      : op == kRound ? "rint"
                                     : Name(op),
                      type == ScalarType::kF32 ? "f" : "");
}

}  // namespace

LLVMValueRef CallScalarLibrary(Module& module, Operator op, ScalarType type,
                               absl::Span<const LLVMValueRef> operands) {
  const std::string name = NameInC(op, type);
  const int lanes = Module::LanesOf(operands[0]);
  if (lanes == 1) return module.CallLibrary(kScalarMath, name, {operands.begin(), operands.end()});
  LLVMBuilderRef builder = module.builder();
  ControlFlow flow(module);
  LLVMValueRef result = flow.NewVariable(operands[0]);
  flow.Repeat(flow.NewVariable(module.Index(0)), 1, module.Index(lanes), [&](LLVMValueRef lane) {
    std::vector<LLVMValueRef> scalars;
    for (LLVMValueRef each : operands)
      scalars.push_back(LLVMBuildExtractElement(builder, each, lane, ""));
    LLVMValueRef scalar = module.CallLibrary(kScalarMath, name, scalars);
    flow.Set(result, LLVMBuildInsertElement(builder, flow.Get(result), scalar, lane, ""));
  });
  return flow.Get(result);
}

// The scalar and the vector routines round differently. So even a single lane fills a register,
// and a result does not depend on how many lanes the kernel runs.
LLVMValueRef CallLibrary(Module& module, Operator op, ScalarType type,
                         absl::Span<const LLVMValueRef> operands) {
  if (op != kExp && op != kLog && op != kPower)
    return CallScalarLibrary(module, op, type, operands);
  const int width = module.target().vector_bytes / SizeOf(type);
  const std::string symbol =
      absl::StrCat("_ZGVbN", width, std::string(operands.size(), 'v'), "_", NameInC(op, type));
  const int lanes = Module::LanesOf(operands[0]);
  std::vector<LLVMValueRef> results;
  for (int first = 0; first < lanes; first += width) {
    std::vector<LLVMValueRef> parts;
    for (LLVMValueRef each : operands) {
      parts.push_back(lanes == 1 ? module.Splat(each, width)
                                 : module.Subvector(each, first, width));
    }
    results.push_back(module.CallLibrary(kVectorMath, symbol, parts));
  }
  if (lanes == 1) return LLVMBuildExtractElement(module.builder(), results[0], module.Index(0), "");
  return module.Subvector(module.Concatenate(results), 0, lanes);
}

}  // namespace stencild::backends::cpu
