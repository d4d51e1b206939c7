#include "backends/gpu/source.h"

#include <utility>

#include "absl/strings/substitute.h"
#include "backends/gpu/kernel_emitter.h"
#include "backends/gpu/parameters.h"
#include "backends/gpu/registers.h"
#include "backends/gpu/thread_code.h"
#include "backends/gpu/tiling.h"
#include "base/abi/gpu.h"
#include "base/status.h"
#include "compiler/print.h"

namespace stencild::backends::gpu {
namespace {

namespace abi = stencild::gpu;

constexpr absl::string_view kTypes = R"(using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using f32 = float;
using f64 = double;
using Offset = $0;
)";

constexpr absl::string_view kFunctions = R"(
$0 Offset Clamp(Offset offset, Offset last) { return offset < last ? offset : last; }

$0 i64 Wrap(i64 x, i64 start, i64 length) {
  const i64 distance = i64(u64(x) - u64(start));
  if (u64(distance) < u64(length)) return x;
  const i64 remainder = distance % length;
  return start + remainder + (remainder < 0 ? length : 0);
}

template <typename From, typename To>
$0 To Saturate(From x, To lowest, To highest) {
  return x != x ? To(0) : x <= From(lowest) ? lowest : x >= From(highest) ? highest : To(x);
}
)";

// The structs of these two kernels must match those in base/abi/gpu.h.
constexpr absl::string_view kCopy = R"(
struct CopyParameters {
  const char* from;
  char* to;
  i64 element_bytes, elements, rank;
  i64 sizes[$1], from_strides[$1], to_strides[$1];
};
$0 {
  for (i64 i = GroupIndex() * $2 + Thread0(); i < p.elements; i += GroupCount() * $2) {
    const char* from = p.from;
    char* to = p.to;
    u64 rest = i;
#pragma unroll
    for (int axis = 0; axis < $1; ++axis) {
      if (axis >= p.rank) break;
      const i64 at = rest % p.sizes[axis];
      rest /= p.sizes[axis];
      from += at * p.from_strides[axis];
      to += at * p.to_strides[axis];
    }
    if (p.element_bytes == 8) *(u64*)to = *(const u64*)from;
    if (p.element_bytes == 4) *(u32*)to = *(const u32*)from;
    if (p.element_bytes == 2) *(u16*)to = *(const u16*)from;
    if (p.element_bytes == 1) *to = *from;
  }
}
)";

constexpr absl::string_view kWrite = R"(
struct WriteParameters {
  u64* to;
  i64 count;
  u64 words[$1];
};
$0 {
  for (int i = Thread0(); i < p.count; i += $2) p.to[i] = p.words[i];
}
)";

std::string FixedKernel(absl::string_view text, const char* symbol, const char* parameters,
                        int array_size, const Dialect& dialect, std::vector<Function>& functions) {
  functions.push_back({symbol, parameters, {abi::kFixedThreads, 1, 1}});
  return absl::Substitute(
      text, absl::Substitute(dialect.kernel, symbol, parameters, "p", abi::kFixedThreads, 0),
      array_size, abi::kFixedThreads);
}

}  // namespace

absl::StatusOr<Source> EmitSource(const ir::Program& program, const v1::Variant& variant,
                                  const Dialect& dialect, compiler::Trace trace) {
  const int budget = RegisterBudgetPerPoint(variant, dialect.machine);
  ASSIGN_OR_RETURN(compiler::CompiledProgram compiled,
                   CompileWithinRegisterBudget(budget, program, variant, dialect.machine, trace));
  std::vector<Function> functions;
  std::string text = absl::StrCat(
      absl::Substitute(kTypes, variant.wide_offsets() ? "u64" : "u32"), dialect.preamble,
      dialect.power_source(), dialect.division_source,
      absl::Substitute(kFunctions, dialect.function),
      FixedKernel(kCopy, abi::kCopySymbol, "CopyParameters", kMaxRank, dialect, functions));

  bool needs_write = false;
  auto kernel = compiled.kernels.begin();
  for (v1::Plan::Statement& statement : *compiled.plan.mutable_statements()) {
    for (v1::Plan::Kernel& entry : *statement.mutable_kernels()) {
      const Tiling tiling = ChooseTiling(*kernel, program.signature, variant, dialect.machine);
      const compiler::Kernel code = CodeOfThread(*kernel++, tiling, dialect.machine, compiled.plan);
      trace.Note("thread", [&] { return compiler::Print(absl::MakeConstSpan(&code, 1)); });
      Parameters parameters(compiled.plan, variant.wide_offsets(), dialect.most_parameter_bytes);
      ASSIGN_OR_RETURN(const std::string emitted,
                       EmitKernel(code, tiling, compiled.plan, dialect, parameters, functions));
      absl::StrAppend(&text, "\n", emitted);
      needs_write |= parameters.IsTooLarge();

      v1::Plan::Grid& grid = *entry.mutable_grid();
      for (const Tiling::Loop& loop : tiling.loops) grid.add_tile(loop.tile());
      for (const int threads : tiling.Threads()) grid.add_threads(threads);
      parameters.Describe(grid);
    }
  }
  if (needs_write) {
    text += FixedKernel(kWrite, abi::kWriteSymbol, "WriteParameters",
                        abi::WriteParameters::kMostWords, dialect, functions);
  }
  return Source{std::move(text), std::move(compiled.plan), std::move(functions)};
}

}  // namespace stencild::backends::gpu
