#include "backends/cpu/math/operators.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "backends/cpu/math/library.h"

namespace stencild::backends::cpu {
namespace {

using enum Operator;
using Operands = std::vector<LLVMValueRef>;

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
                          ScalarType result_type, const Operands& operands, Placement placement) {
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
    case kRound:
    case kFloor:
    case kCeil:
    case kTrunc:    if (!module.target().has_rounding) {
                      return CallScalarLibrary(module, op, operand_type, operands);
                    }
                    return intrinsic(op == kRound ? "roundeven" : Name(op));
    default:        return EmitMathFunction(module, op, operand_type, operands, placement);
  }
  // clang-format on
}

}  // namespace stencild::backends::cpu
