#include "backends/cpu/memory/window.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "backends/cpu/llvm/control_flow.h"

namespace stencild::backends::cpu {

int WindowMargin(const Target& target, ScalarType type, int lanes) {
  if (!target.has_avx512 || SizeOf(type) < 4) return 0;
  return std::min(lanes, target.vector_bytes / SizeOf(type)) / 2;
}

Windows::Windows(Module& module, ScalarType type, LLVMValueRef distances)
    : module_(module),
      type_(type),
      lanes_(Module::LanesOf(distances)),
      width_(2 * WindowMargin(module.target(), type, lanes_)) {
  LLVMValueRef unmoved = module.Subvector(module.Ramp(module.Index(width_ / 2), width_), 0, lanes_);
  places_ = LLVMBuildAdd(module.builder(), distances,
                         LLVMConstTruncOrBitCast(unmoved, LLVMTypeOf(distances)), "");
}

LLVMValueRef Windows::HoldAllLanes() {
  LLVMValueRef size = LLVMConstTruncOrBitCast(
      module_.Splat(module_.Index(int64_t{2} * width_), lanes_), LLVMTypeOf(places_));
  LLVMValueRef outside = LLVMBuildICmp(module_.builder(), LLVMIntUGE, places_, size, "");
  return LLVMBuildNot(module_.builder(), ControlFlow(module_).Any(outside), "");
}

LLVMValueRef Windows::Read(LLVMValueRef unmoved) {
  LLVMBuilderRef builder = module_.builder();
  const int bytes = SizeOf(type_);
  LLVMTypeRef words = module_.Type(bytes == 4 ? ScalarType::kU32 : ScalarType::kU64, width_);
  const std::string permute =
      absl::StrCat("llvm.x86.avx512.vpermi2var.", bytes == 4 ? "d." : "q.", 8 * bytes * width_);
  const auto read = [&](int start) {
    LLVMValueRef index = module_.Index(start);
    LLVMValueRef address = LLVMBuildGEP2(builder, module_.Type(type_), unmoved, &index, 1, "");
    LLVMValueRef half = LLVMBuildLoad2(builder, words, address, "");
    LLVMSetAlignment(half, bytes);
    return half;
  };

  std::vector<LLVMValueRef> registers;
  for (int first = 0; first < lanes_; first += width_) {
    LLVMValueRef places =
        LLVMBuildIntCast2(builder, module_.Subvector(places_, first, width_), words, 0, "");
    registers.push_back(module_.CallIntrinsic(
        permute, {}, {read(first - width_ / 2), places, read(first + width_ / 2)}));
  }
  return LLVMBuildBitCast(builder, module_.Concatenate(registers), module_.Type(type_, lanes_), "");
}

}  // namespace stencild::backends::cpu
