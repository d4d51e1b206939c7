// An LLVM module under construction. It uses LLVM's C API, whose headers compile a hundred times
// faster than those of the C++ one.

#ifndef STENCILD_BACKENDS_CPU_LLVM_MODULE_H_
#define STENCILD_BACKENDS_CPU_LLVM_MODULE_H_

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "backends/cpu/llvm/target.h"
#include "base/tuning.h"
#include "stencild/base/scalar.h"

namespace stencild::backends::cpu {

// Values are scalars or vectors. A bool is an i1, and takes a byte in memory. Modules share
// nothing, so each may be on a thread of its own.
class Module {
 public:
  Module(const Target& target, const Tuning& tuning);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  const Target& target() const { return target_; }
  const Tuning& tuning() const { return tuning_; }
  LLVMBuilderRef builder() const { return builder_; }

  // Starts an exported function that takes `arity` pointers, and moves the builder to its entry.
  LLVMValueRef BeginFunction(const std::string& symbol, int arity);
  // Calls the module's own function `name`. If there is none yet, `body` first emits its code, from
  // its parameters to the value that it returns. That value has the type of the first argument.
  LLVMValueRef CallOutlined(const std::string& name, std::vector<LLVMValueRef> arguments,
                            absl::FunctionRef<LLVMValueRef(absl::Span<const LLVMValueRef>)> body);
  // The same for a function that accesses memory and returns nothing.
  void CallProcedure(const std::string& name, std::vector<LLVMValueRef> arguments,
                     absl::FunctionRef<void(absl::Span<const LLVMValueRef>)> body);
  LLVMBasicBlockRef NewBlock();
  void MoveTo(LLVMBasicBlockRef block) { LLVMPositionBuilderAtEnd(builder_, block); }
  // Allocates a local variable in the current function.
  LLVMValueRef NewVariable(LLVMTypeRef type);
  // Allocates a local array that starts a cache line.
  LLVMValueRef NewScratch(int bytes);

  LLVMTypeRef Type(ScalarType type, int lanes = 1) const;
  LLVMTypeRef MemoryType(ScalarType type, int lanes = 1) const;
  LLVMTypeRef PointerType() const { return LLVMPointerTypeInContext(context_, 0); }
  static int LanesOf(LLVMValueRef value);

  LLVMValueRef Constant(Scalar value) const;
  LLVMValueRef Index(int64_t value) const { return Constant(value); }
  // Returns a vector with `value` in every lane, or `value` itself if it has that many lanes.
  LLVMValueRef Splat(LLVMValueRef value, int lanes);
  // Returns the vector `first`, `first` + 1, and so on.
  LLVMValueRef Ramp(LLVMValueRef first, int lanes);
  // Returns `lanes` lanes of `vector`, starting at the lane `first` and wrapping around at its end.
  LLVMValueRef Subvector(LLVMValueRef vector, int first, int lanes);
  // Joins vectors into one. Requires: they have the same type, and their number is a power of two.
  LLVMValueRef Concatenate(absl::Span<const LLVMValueRef> vectors);
  // Returns these lanes of the two vectors, where those of `b` are numbered after those of `a`.
  LLVMValueRef Shuffle(LLVMValueRef a, LLVMValueRef b, const std::vector<int>& lanes);

  // Returns `address` plus `count` elements of `type`. If `count` is a vector, so is the result.
  LLVMValueRef Advance(LLVMValueRef address, LLVMTypeRef type, LLVMValueRef count);
  // These assume only the alignment of one element.
  LLVMValueRef Load(LLVMTypeRef type, LLVMValueRef address);
  LLVMValueRef Store(LLVMValueRef value, LLVMValueRef address);
  // Loads the element `index` of an array that does not change during the call.
  LLVMValueRef LoadInvariant(LLVMTypeRef type, LLVMValueRef array, int64_t index);
  // Stores a whole cache line, and bypasses the cache.
  void StoreNontemporal(LLVMValueRef value, LLVMValueRef address);
  void Prefetch(LLVMValueRef address);

  LLVMValueRef CallIntrinsic(const std::string& name, std::vector<LLVMTypeRef> overloads,
                             std::vector<LLVMValueRef> arguments);
  // Calls a pure function of the shared library `library`. Its result and all its arguments have
  // the same type.
  LLVMValueRef CallLibrary(const std::string& library, const std::string& symbol,
                           std::vector<LLVMValueRef> arguments);
  // Returns the shared libraries that the code calls.
  const std::set<std::string>& libraries() const { return libraries_; }

  // Returns the current LLVM IR as text.
  std::string Print() const;
  absl::Status Optimize();
  // Runs the code generator. The module must not be used afterwards.
  absl::StatusOr<std::string> Generate(LLVMCodeGenFileType form);

 private:
  LLVMValueRef FindOrDefine(const std::string& name, LLVMTypeRef result,
                            absl::Span<const LLVMValueRef> arguments,
                            absl::FunctionRef<void(absl::Span<const LLVMValueRef>)> body);
  void Begin(const std::string& symbol, LLVMTypeRef result, std::vector<LLVMTypeRef> parameters);

  const Target& target_;
  const Tuning tuning_;
  LLVMTargetMachineRef machine_;
  LLVMContextRef context_;
  LLVMModuleRef module_;
  LLVMBuilderRef builder_;
  LLVMValueRef function_ = nullptr;
  std::set<std::string> libraries_;
};

}  // namespace stencild::backends::cpu

#endif  // STENCILD_BACKENDS_CPU_LLVM_MODULE_H_
