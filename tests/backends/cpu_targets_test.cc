// What the code for each target is made of, whether or not this host can run it.

#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "backends/cpu/cpu.h"
#include "gmock/gmock.h"
#include "runtime/cpu/host.h"
#include "runtime/shared_object.h"
#include "tests/in_process.h"
#include "tests/status_matchers.h"

namespace stencild::backends::cpu {
namespace {

using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kMath = R"(
  stencil f(x: f64[K], y: f64[K], u: f32[K], v: f32[K]) {
    y = exp(x) * x + log(x) ** x;
    v = exp(u) * u + log(u) ** u;
  })";

struct Compiled {
  std::string code;
  std::string listing;
};

Compiled Compile(const std::string& text, const std::string& target, const std::string& stage) {
  v1::Artifact artifact;
  *artifact.mutable_variant() = ToVariant({.target = target});
  const ir::Program program = ParseTest(text);
  for (const Parameter& parameter : program.signature.parameters) {
    artifact.mutable_variant()->add_layout(parameter.dimensions.back());
  }
  compiler::Listing listing;
  listing.wanted = stage;
  EXPECT_OK(CpuBackend().compile(program, artifact, compiler::Trace(listing)));
  return {artifact.code(), Unwrap(std::move(listing.text))};
}

TEST(CpuTargets, Avx512UsesWholeRegistersAndMasks) {
  EXPECT_THAT(Compile(kMath, "x86-64-v4", "assembly").listing,
              AllOf(ContainsRegex("vfmadd[0-9]+pd[^\n]*%zmm"), ContainsRegex("%zmm[^\n]*\\{%k"),
                    HasSubstr("vscalefpd"), HasSubstr("vscalefps")));
}

TEST(CpuTargets, VectorsAreSpilledToAlignedAddresses) {
  for (const char* target : {"x86-64-v3", "x86-64-v4"}) {
    EXPECT_THAT(Compile(kMath, target, "assembly").listing,
                AllOf(ContainsRegex("vmovap[sd]\t%[yz]mm[^\n]*%rsp"),
                      Not(ContainsRegex("vmovup[sd]\t%[yz]mm[^\n]*%rsp"))));
  }
}

TEST(CpuTargets, Avx512PicksMovedLevelsFromTwoRegisters) {
  constexpr const char* kMoved =
      "stencil f(x: f64[Cell, K], n: i32[Cell, K], y: f64[Cell, K]) { y = x[K + n]; }";
  EXPECT_THAT(Compile(kMoved, "x86-64-v4", "assembly").listing, ContainsRegex("vperm[it]2(q|pd)"));
}

TEST(CpuTargets, AScanHasNoMoreLanesThanATileHasColumns) {
  constexpr const char* kScan = R"(
    stencil f(x: f32[Cell, K], y: f32[Cell, K]) {
      let sums = scan forward K (c = f32(0)) { yield c * x + x; };
      y = sums;
    })";
  EXPECT_THAT(Compile(kScan, "x86-64-v4", "llvm").listing,
              AllOf(HasSubstr("<16 x float>"), Not(HasSubstr("<32 x float>"))));
}

TEST(CpuTargets, OnlyALightKernelStreamsAnOutputThatNothingReads) {
  const auto assembly = [](const std::string& body) {
    const std::string text = "stencil f(x: f64[J, K, I], y: f64[J, K, I]) {" + body + "}";
    return Compile(text, "x86-64-v4", "assembly").listing;
  };
  EXPECT_THAT(assembly("y = 2 * x;"), AllOf(HasSubstr("vmovnt"), HasSubstr("sfence")));
  for (const char* body : {"y = y + x;", "y = exp(x);", "y = 2 * x; x = y[I + 1];"}) {
    EXPECT_THAT(assembly(body), Not(HasSubstr("vmovnt"))) << body;
  }
}

TEST(CpuTargets, AScanOfContiguousColumnsKeepsARowOfCarries) {
  const auto llvm = [](const std::string& axes) {
    return Compile("stencil f(x: f64[" + axes +
                       "]) { let s = scan forward K (c = 0.0) { yield c + x; }; x = s; }",
                   "x86-64-v4", "llvm")
        .listing;
  };
  EXPECT_THAT(llvm("K, Cell"), HasSubstr("alloca [16 x <16 x double>]"));
  EXPECT_THAT(llvm("Cell, K"), Not(HasSubstr("alloca [16 x <")));
}

TEST(CpuTargets, AScanOfContiguousLevelsTransposesBlocks) {
  const std::string scan =
      "stencil f(x: f64[Cell, K]) { let s = scan forward K (c = 0.0) { yield c + x; }; x = s; }";
  for (const char* target : {"x86-64-v3", "neoverse-v2"}) {
    EXPECT_THAT(
        Compile(scan, target, "llvm").listing,
        AllOf(HasSubstr("stencild_transpose_in_f64"), HasSubstr("stencild_transpose_out_f64")));
  }
}

TEST(CpuTargets, AColumnThatNothingReadsIsStreamed) {
  const auto assembly = [](const std::string& body) {
    return Compile("stencil f(x: f32[Cell, K], y: f32[Cell, K]) {" + body + "}", "x86-64-v3",
                   "assembly")
        .listing;
  };
  EXPECT_THAT(assembly("y = 2 * x;"), AllOf(HasSubstr("vmovnt"), HasSubstr("sfence")));
  EXPECT_THAT(assembly("y = y + x;"), Not(HasSubstr("vmovnt")));
}

TEST(CpuTargets, TheMathLibraryHasTheRoutinesOfEachX86Level) {
  if (!runtime::cpu::HostRuns("x86-64")) GTEST_SKIP() << "this is another architecture";
  for (const Target& target : kTargets) {
    if (target.architecture != Architecture::kX86) continue;
    // Loading binds every symbol, and runs none of the code.
    EXPECT_OK(runtime::SharedObject::Load(Compile(kMath, target.name, "llvm").code).status());
  }
}

TEST(CpuTargets, OnlyATargetWithoutFusedMultiplyAddNeedsLibmvec) {
  for (const Target& target : kTargets) {
    EXPECT_EQ(absl::StrContains(Compile(kMath, target.name, "llvm").code, "libmvec.so.1"),
              !target.has_fused_multiply_add)
        << target.name;
  }
}

TEST(CpuTargets, AArch64ComputesMathFunctionsInVectors) {
  for (const char* target : {"armv8-a", "neoverse-v2"}) {
    const Compiled compiled = Compile("stencil f(x: f64[K]) { x = tanh(x); }", target, "assembly");
    EXPECT_THAT(compiled.listing, ContainsRegex("fmla\tv[0-9]+\\.2d"));
    EXPECT_THAT(compiled.code, Not(HasSubstr("libm")));
  }
}

TEST(CpuTargets, AListingShowsItsStageAndLeavesTheCodeAlone) {
  const Compiled emitted = Compile(kMath, "x86-64-v3", "llvm");
  const Compiled optimized = Compile(kMath, "x86-64-v3", "optimize");
  EXPECT_THAT(emitted.listing, HasSubstr("alloca"));
  EXPECT_THAT(optimized.listing, AllOf(HasSubstr("phi"), Not(HasSubstr("alloca"))));
  EXPECT_TRUE(emitted.code == optimized.code);
  EXPECT_TRUE(emitted.code == Compile(kMath, "x86-64-v3", "assembly").code);
}

}  // namespace
}  // namespace stencild::backends::cpu
