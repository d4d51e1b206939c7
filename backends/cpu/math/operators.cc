#include "backends/cpu/math/operators.h"

#include <array>
#include <string>

#include "absl/strings/str_cat.h"
#include "backends/cpu/math/power.h"

namespace stencild::backends::cpu {
namespace {

using enum Operator;
using Operands = std::vector<LLVMValueRef>;

constexpr const char* kScalarMath = "libm.so.6";
constexpr const char* kVectorMath = "libmvec.so.1";

// Only exp, log and pow use libmvec, because physics code spends its time in them. The other
// functions serve mostly to set up geometry, where differences of nearby sines magnify the larger
// error of the vector routines. They call the scalar routine for each lane, and so give the same
// bits as compiled C++. See also power.h.
bool UsesVectorRoutine(Operator op) { return op == kExp || op == kLog || op == kPower; }

// The routines of different widths round differently. So every call fills one register, and a
// result does not depend on how many lanes the kernel runs.
LLVMValueRef CallVectorRoutine(Module& module, const std::string& name, ScalarType type,
                               const Operands& operands) {
  const int bytes = module.target().vector_math_bytes;
  const int width = bytes / SizeOf(type);
  // The letter of the x86 vector function ABI for registers of that size.
  const char* isa = bytes == 16 ? "b" : bytes == 32 ? "d" : "e";
  const std::string symbol =
      absl::StrCat("_ZGV", isa, "N", width, std::string(operands.size(), 'v'), "_", name);
  const int lanes = Module::LanesOf(operands[0]);
  std::vector<LLVMValueRef> results;
  for (int first = 0; first < lanes; first += width) {
    Operands parts;
    for (LLVMValueRef operand : operands) parts.push_back(module.Subvector(operand, first, width));
    results.push_back(module.CallLibrary(kVectorMath, symbol, parts));
  }
  return module.Subvector(module.Concatenate(results), 0, lanes);
}

LLVMValueRef CallForEachLane(Module& module, const std::string& name, const Operands& operands) {
  LLVMValueRef result = LLVMGetPoison(LLVMTypeOf(operands[0]));
  for (int lane = 0; lane < Module::LanesOf(operands[0]); ++lane) {
    Operands scalars;
    for (LLVMValueRef operand : operands) {
      scalars.push_back(LLVMBuildExtractElement(module.builder(), operand, module.Index(lane), ""));
    }
    result = LLVMBuildInsertElement(module.builder(), result,
                                    module.CallLibrary(kScalarMath, name, scalars),
                                    module.Index(lane), "");
  }
  return result;
}

LLVMValueRef CallMath(Module& module, Operator op, ScalarType type, const Operands& operands) {
  const std::string name = absl::StrCat(op == kPower   ? "pow"
                                        : op == kGamma ? "tgamma"
                                        : op == kRound ? "rint"
                                                       : Name(op),
                                        type == ScalarType::kF32 ? "f" : "");
  if (Module::LanesOf(operands[0]) == 1) return module.CallLibrary(kScalarMath, name, operands);
  const auto library = [&] {
    return module.target().vector_math_bytes != 0 && UsesVectorRoutine(op)
               ? CallVectorRoutine(module, name, type, operands)
               : CallForEachLane(module, name, operands);
  };
  return op == kPower && type == ScalarType::kF64 && module.target().has_fused_multiply_add
             ? EmitPower(module, operands[0], operands[1], library)
             : library();
}

LLVMValueRef Compare(Module& module, Operator op, ScalarType type, const Operands& operands) {
  struct Predicates {
    LLVMRealPredicate real;
    LLVMIntPredicate if_signed;
    LLVMIntPredicate if_unsigned;
  };
  // The rows are in the order of the operators from kEqual to kGreaterEqual.
  constexpr auto kTable = std::to_array<Predicates>({
      {LLVMRealOEQ, LLVMIntEQ, LLVMIntEQ},
      {LLVMRealUNE, LLVMIntNE, LLVMIntNE},
      {LLVMRealOLT, LLVMIntSLT, LLVMIntULT},
      {LLVMRealOLE, LLVMIntSLE, LLVMIntULE},
      {LLVMRealOGT, LLVMIntSGT, LLVMIntUGT},
      {LLVMRealOGE, LLVMIntSGE, LLVMIntUGE},
  });
  const Predicates& row = kTable[static_cast<int>(op) - static_cast<int>(kEqual)];
  if (IsFloat(type)) return LLVMBuildFCmp(module.builder(), row.real, operands[0], operands[1], "");
  return LLVMBuildICmp(module.builder(), IsSignedInteger(type) ? row.if_signed : row.if_unsigned,
                       operands[0], operands[1], "");
}

LLVMValueRef Convert(Module& module, ScalarType from, ScalarType to, LLVMValueRef x) {
  LLVMBuilderRef builder = module.builder();
  LLVMTypeRef type = module.Type(to, Module::LanesOf(x));
  if (IsFloat(from) && IsFloat(to)) return LLVMBuildFPCast(builder, x, type, "");
  if (IsFloat(from)) {
    return module.CallIntrinsic(IsSignedInteger(to) ? "llvm.fptosi.sat" : "llvm.fptoui.sat",
                                {type, LLVMTypeOf(x)}, {x});
  }
  if (!IsFloat(to)) return LLVMBuildIntCast2(builder, x, type, IsSignedInteger(from) ? 1 : 0, "");
  return LLVMBuildCast(builder, IsSignedInteger(from) ? LLVMSIToFP : LLVMUIToFP, x, type, "");
}

}  // namespace

LLVMValueRef EmitOperator(Module& module, Operator op, ScalarType operand_type,
                          ScalarType result_type, const Operands& operands) {
  LLVMBuilderRef builder = module.builder();
  LLVMValueRef a = operands.front();
  LLVMValueRef b = operands.back();
  const bool is_float = IsFloat(operand_type);
  const auto binary = [&](LLVMOpcode opcode) { return LLVMBuildBinOp(builder, opcode, a, b, ""); };
  const auto intrinsic = [&](absl::string_view name) {
    return module.CallIntrinsic(absl::StrCat("llvm.", name), {LLVMTypeOf(a)}, {a});
  };
  if (op >= kEqual && op <= kGreaterEqual) return Compare(module, op, operand_type, operands);
  // clang-format off
  switch (op) {
    case kAdd:      return binary(is_float ? LLVMFAdd : LLVMAdd);
    case kSubtract: return binary(is_float ? LLVMFSub : LLVMSub);
    case kMultiply: return binary(is_float ? LLVMFMul : LLVMMul);
    case kDivide:   return binary(is_float ? LLVMFDiv
                                           : IsSignedInteger(operand_type) ? LLVMSDiv : LLVMUDiv);
    case kNegate:   return is_float ? LLVMBuildFNeg(builder, a, "") : LLVMBuildNeg(builder, a, "");
    case kAnd:      return binary(LLVMAnd);
    case kOr:       return binary(LLVMOr);
    case kXor:      return binary(LLVMXor);
    case kNot:      return LLVMBuildNot(builder, a, "");
    case kSelect:   return LLVMBuildSelect(builder, a, operands[1], b, "");
    case kCast:     return Convert(module, operand_type, result_type, a);
    case kAbs:      return intrinsic("fabs");
    case kSqrt:     return intrinsic("sqrt");
    case kRound:    if (module.target().has_rounding) return intrinsic("roundeven");
                    return CallMath(module, op, operand_type, operands);
    case kFloor:
    case kCeil:
    case kTrunc:    if (module.target().has_rounding) return intrinsic(Name(op));
                    [[fallthrough]];
    default:        return CallMath(module, op, operand_type, operands);
  }
  // clang-format on
}

}  // namespace stencild::backends::cpu
