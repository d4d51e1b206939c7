#include "backends/cpu/llvm/module.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Error.h>
#include <llvm-c/Target.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <numeric>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "base/abi/cpu.h"

namespace stencild::backends::cpu {
namespace {

// The emitter has vectorised and hoisted already. What is left is to tidy the arithmetic of
// addresses, and the code then runs as fast as after -O3.
constexpr const char* kPasses =
    "function(lower-expect,mem2reg,early-cse,loop-mssa(licm),instcombine<no-verify-fixpoint>)";

template <typename T>
std::unique_ptr<T, void (*)(T*)> Own(T* pointer, void (*dispose)(T*)) {
  return {pointer, dispose};
}

absl::Status Failure(absl::string_view what, char* message,
                     void (*dispose)(char*) = LLVMDisposeMessage) {
  return absl::InternalError(absl::StrCat(what, ": ", Own(message, dispose).get()));
}

void AddAttribute(LLVMValueRef function, absl::string_view name, uint64_t value = 0) {
  LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(function));
  const unsigned kind = LLVMGetEnumAttributeKindForName(name.data(), name.size());
  LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                          LLVMCreateEnumAttribute(context, kind, value));
}

LLVMValueRef Call(LLVMBuilderRef builder, LLVMValueRef function,
                  std::vector<LLVMValueRef>& arguments) {
  return LLVMBuildCall2(builder, LLVMGlobalGetValueType(function), function, arguments.data(),
                        arguments.size(), "");
}

LLVMValueRef AlignedToAnElement(LLVMValueRef access, LLVMTypeRef type, LLVMModuleRef module) {
  if (LLVMGetTypeKind(type) == LLVMVectorTypeKind) type = LLVMGetElementType(type);
  LLVMSetAlignment(access, LLVMABISizeOfType(LLVMGetModuleDataLayout(module), type));
  return access;
}

LLVMTargetRef FindArchitecture(Architecture architecture) {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
  });
  return LLVMGetTargetFromName(architecture == Architecture::kX86 ? "x86-64" : "aarch64");
}

const char* Triple(Architecture architecture) {
  return architecture == Architecture::kX86 ? "x86_64-unknown-linux-gnu"
                                            : "aarch64-unknown-linux-gnu";
}

}  // namespace

Module::Module(const Target& target, const Tuning& tuning)
    : target_(target),
      tuning_(tuning),
      machine_(LLVMCreateTargetMachine(
          FindArchitecture(target.architecture), Triple(target.architecture), target.processor,
          target.features, LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault)),
      context_(LLVMContextCreate()),
      module_(LLVMModuleCreateWithNameInContext("stencild", context_)),
      builder_(LLVMCreateBuilderInContext(context_)) {
  LLVMSetTarget(module_, Triple(target.architecture));
  LLVMSetModuleDataLayout(module_,
                          Own(LLVMCreateTargetDataLayout(machine_), LLVMDisposeTargetData).get());
}

Module::~Module() {
  LLVMDisposeBuilder(builder_);
  LLVMDisposeModule(module_);
  LLVMContextDispose(context_);
  LLVMDisposeTargetMachine(machine_);
}

void Module::Begin(const std::string& symbol, LLVMTypeRef result,
                   std::vector<LLVMTypeRef> parameters) {
  function_ = LLVMAddFunction(module_, symbol.c_str(),
                              LLVMFunctionType(result, parameters.data(), parameters.size(), 0));
  AddAttribute(function_, "nounwind");
  // LLVM does not align the stack for spilled vectors by itself. Depending on the caller's stack,
  // they would then straddle cache lines.
  AddAttribute(function_, "alignstack", target().vector_bytes);
  MoveTo(NewBlock());
}

LLVMValueRef Module::BeginFunction(const std::string& symbol, int arity) {
  Begin(symbol, LLVMVoidTypeInContext(context_), std::vector(arity, PointerType()));
  return function_;
}

LLVMValueRef Module::FindOrDefine(const std::string& name, LLVMTypeRef result,
                                  absl::Span<const LLVMValueRef> arguments,
                                  absl::FunctionRef<void(absl::Span<const LLVMValueRef>)> body) {
  if (LLVMValueRef known = LLVMGetNamedFunction(module_, name.c_str())) return known;
  LLVMValueRef caller = function_;
  LLVMBasicBlockRef here = LLVMGetInsertBlock(builder_);
  std::vector<LLVMTypeRef> types(arguments.size());
  std::ranges::transform(arguments, types.begin(), LLVMTypeOf);
  Begin(name, result, types);
  LLVMSetLinkage(function_, LLVMInternalLinkage);
  std::vector<LLVMValueRef> parameters(arguments.size());
  LLVMGetParams(function_, parameters.data());
  body(parameters);
  MoveTo(here);
  return std::exchange(function_, caller);
}

LLVMValueRef Module::CallOutlined(
    const std::string& name, std::vector<LLVMValueRef> arguments,
    absl::FunctionRef<LLVMValueRef(absl::Span<const LLVMValueRef>)> body) {
  const auto define = [&](absl::Span<const LLVMValueRef> parameters) {
    AddAttribute(function_, "willreturn");
    AddAttribute(function_, "memory");
    LLVMBuildRet(builder_, body(parameters));
  };
  return Call(builder_, FindOrDefine(name, LLVMTypeOf(arguments[0]), arguments, define), arguments);
}

void Module::CallProcedure(const std::string& name, std::vector<LLVMValueRef> arguments,
                           absl::FunctionRef<void(absl::Span<const LLVMValueRef>)> body) {
  const auto define = [&](absl::Span<const LLVMValueRef> parameters) {
    body(parameters);
    LLVMBuildRetVoid(builder_);
  };
  Call(builder_, FindOrDefine(name, LLVMVoidTypeInContext(context_), arguments, define), arguments);
}

LLVMBasicBlockRef Module::NewBlock() {
  return LLVMAppendBasicBlockInContext(context_, function_, "");
}

LLVMValueRef Module::NewVariable(LLVMTypeRef type) {
  // Only a variable of the entry block is promoted to a register.
  LLVMBasicBlockRef here = LLVMGetInsertBlock(builder_);
  LLVMBasicBlockRef entry = LLVMGetEntryBasicBlock(function_);
  LLVMPositionBuilder(builder_, entry, LLVMGetFirstInstruction(entry));
  LLVMValueRef variable = LLVMBuildAlloca(builder_, type, "");
  MoveTo(here);
  return variable;
}

LLVMValueRef Module::NewScratch(int bytes) {
  LLVMValueRef scratch = NewVariable(LLVMArrayType2(Type(ScalarType::kU8), bytes));
  LLVMSetAlignment(scratch, kCacheLine);
  return scratch;
}

LLVMTypeRef Module::Type(ScalarType type, int lanes) const {
  LLVMTypeRef element =
      type == ScalarType::kF64 ? LLVMDoubleTypeInContext(context_)
      : type == ScalarType::kF32
          ? LLVMFloatTypeInContext(context_)
          : LLVMIntTypeInContext(context_, IsInteger(type) ? 8 * SizeOf(type) : 1);
  return lanes == 1 ? element : LLVMVectorType(element, lanes);
}

LLVMTypeRef Module::MemoryType(ScalarType type, int lanes) const {
  return Type(type == ScalarType::kBool ? ScalarType::kU8 : type, lanes);
}

int Module::LanesOf(LLVMValueRef value) {
  LLVMTypeRef type = LLVMTypeOf(value);
  return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetVectorSize(type) : 1;
}

LLVMValueRef Module::Constant(Scalar value) const {
  if (!IsFloat(value.type())) return LLVMConstInt(Type(value.type()), value.bits(), 0);
  LLVMTypeRef integer = LLVMIntTypeInContext(context_, 8 * SizeOf(value.type()));
  return LLVMConstBitCast(LLVMConstInt(integer, value.bits(), 0), Type(value.type()));
}

LLVMValueRef Module::Splat(LLVMValueRef value, int lanes) {
  if (LanesOf(value) == lanes) return value;
  LLVMValueRef poison = LLVMGetPoison(LLVMVectorType(LLVMTypeOf(value), lanes));
  LLVMValueRef first = LLVMBuildInsertElement(builder_, poison, value, Index(0), "");
  return LLVMBuildShuffleVector(builder_, first, poison,
                                LLVMConstNull(Type(ScalarType::kI32, lanes)), "");
}

LLVMValueRef Module::Ramp(LLVMValueRef first, int lanes) {
  if (lanes == 1) return first;
  std::vector<LLVMValueRef> offsets(lanes);
  for (int lane = 0; lane < lanes; ++lane) offsets[lane] = Index(lane);
  return LLVMBuildAdd(builder_, Splat(first, lanes), LLVMConstVector(offsets.data(), lanes), "");
}

LLVMValueRef Module::Subvector(LLVMValueRef vector, int first, int lanes) {
  if (first == 0 && lanes == LanesOf(vector)) return vector;
  std::vector<int> chosen(lanes);
  for (int lane = 0; lane < lanes; ++lane) chosen[lane] = (first + lane) % LanesOf(vector);
  return Shuffle(vector, LLVMGetPoison(LLVMTypeOf(vector)), chosen);
}

LLVMValueRef Module::Concatenate(absl::Span<const LLVMValueRef> vectors) {
  if (vectors.size() == 1) return vectors[0];
  LLVMValueRef low = Concatenate(vectors.first(vectors.size() / 2));
  LLVMValueRef high = Concatenate(vectors.last(vectors.size() / 2));
  std::vector<int> all(LanesOf(low) + LanesOf(high));
  std::iota(all.begin(), all.end(), 0);
  return Shuffle(low, high, all);
}

LLVMValueRef Module::Shuffle(LLVMValueRef a, LLVMValueRef b, const std::vector<int>& lanes) {
  std::vector<LLVMValueRef> mask(lanes.size());
  std::ranges::transform(lanes, mask.begin(), [&](int32_t lane) { return Constant(lane); });
  return LLVMBuildShuffleVector(builder_, a, b, LLVMConstVector(mask.data(), mask.size()), "");
}

LLVMValueRef Module::Advance(LLVMValueRef address, LLVMTypeRef type, LLVMValueRef count) {
  return LLVMBuildGEP2(builder_, type, address, &count, 1, "");
}

LLVMValueRef Module::Load(LLVMTypeRef type, LLVMValueRef address) {
  return AlignedToAnElement(LLVMBuildLoad2(builder_, type, address, ""), type, module_);
}

LLVMValueRef Module::Store(LLVMValueRef value, LLVMValueRef address) {
  return AlignedToAnElement(LLVMBuildStore(builder_, value, address), LLVMTypeOf(value), module_);
}

LLVMValueRef Module::LoadInvariant(LLVMTypeRef type, LLVMValueRef array, int64_t index) {
  LLVMValueRef value = Load(type, Advance(array, type, Index(index)));
  constexpr absl::string_view kName = "invariant.load";
  LLVMSetMetadata(value, LLVMGetMDKindIDInContext(context_, kName.data(), kName.size()),
                  LLVMMetadataAsValue(context_, LLVMMDNodeInContext2(context_, nullptr, 0)));
  return value;
}

void Module::Prefetch(LLVMValueRef address) {
  const auto number = [&](int32_t n) { return Constant(n); };
  // The three numbers ask for a read, into every level of the cache, of data and not instructions.
  CallIntrinsic("llvm.prefetch", {PointerType()}, {address, number(0), number(3), number(1)});
}

void Module::StoreNontemporal(LLVMValueRef value, LLVMValueRef address) {
  LLVMValueRef store = LLVMBuildStore(builder_, value, address);
  LLVMSetAlignment(store, kCacheLine);
  constexpr absl::string_view kName = "nontemporal";
  LLVMMetadataRef one = LLVMValueAsMetadata(Constant(int32_t{1}));
  LLVMSetMetadata(store, LLVMGetMDKindIDInContext(context_, kName.data(), kName.size()),
                  LLVMMetadataAsValue(context_, LLVMMDNodeInContext2(context_, &one, 1)));
}

LLVMValueRef Module::CallIntrinsic(const std::string& name, std::vector<LLVMTypeRef> overloads,
                                   std::vector<LLVMValueRef> arguments) {
  const unsigned id = LLVMLookupIntrinsicID(name.data(), name.size());
  return Call(builder_,
              LLVMGetIntrinsicDeclaration(module_, id, overloads.data(), overloads.size()),
              arguments);
}

LLVMValueRef Module::CallLibrary(const std::string& library, const std::string& symbol,
                                 std::vector<LLVMValueRef> arguments) {
  libraries_.insert(library);
  LLVMValueRef function = LLVMGetNamedFunction(module_, symbol.c_str());
  if (function == nullptr) {
    std::vector<LLVMTypeRef> types(arguments.size(), LLVMTypeOf(arguments[0]));
    function = LLVMAddFunction(module_, symbol.c_str(),
                               LLVMFunctionType(types[0], types.data(), types.size(), 0));
    // Without "nobuiltin", LLVM would evaluate some calls with the daemon's own math library.
    for (const char* name : {"nounwind", "willreturn", "nobuiltin", "memory"}) {
      AddAttribute(function, name);
    }
  }
  return Call(builder_, function, arguments);
}

std::string Module::Print() const {
  return Own(LLVMPrintModuleToString(module_), LLVMDisposeMessage).get();
}

absl::Status Module::Optimize() {
  char* message = nullptr;
  if (LLVMVerifyModule(module_, LLVMReturnStatusAction, &message) != 0) {
    return Failure("the generated code is ill-formed", message);
  }
  LLVMDisposeMessage(message);
  const auto options = Own(LLVMCreatePassBuilderOptions(), LLVMDisposePassBuilderOptions);
  if (LLVMErrorRef error = LLVMRunPasses(module_, kPasses, machine_, options.get())) {
    return Failure("LLVM's passes failed", LLVMGetErrorMessage(error), LLVMDisposeErrorMessage);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> Module::Generate(LLVMCodeGenFileType form) {
  char* message = nullptr;
  LLVMMemoryBufferRef buffer = nullptr;
  if (LLVMTargetMachineEmitToMemoryBuffer(machine_, module_, form, &message, &buffer) != 0) {
    return Failure("LLVM's code generator failed", message);
  }
  const auto code = Own(buffer, LLVMDisposeMemoryBuffer);
  return std::string(LLVMGetBufferStart(code.get()), LLVMGetBufferSize(code.get()));
}

}  // namespace stencild::backends::cpu
