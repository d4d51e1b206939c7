// The real NVRTC, which needs no GPU. What it makes is not run here.

#include "backends/cuda/nvrtc.h"

#include <nvrtc.h>

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <string>

#include "absl/strings/str_cat.h"
#include "backends/compilation.h"
#include "stencild/ir/printer.h"
#include "tests/backends/random/program_generator.h"
#include "tests/in_process.h"
#include "tests/stand_in/select.h"
#include "tests/status_matchers.h"
#include "tests/temporary_folder.h"

namespace stencild::backends::cuda {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::Property;
using ::testing::StartsWith;
using Function = v1::CudaCode::Function;

// A type of nvrtc.h, as NvrtcApi spells it.
template <typename T>
struct Ours : std::type_identity<T> {};
template <>
struct Ours<nvrtcResult> : std::type_identity<int> {};
template <>
struct Ours<nvrtcProgram> : std::type_identity<NvrtcApi::Program> {};
template <>
struct Ours<nvrtcProgram*> : std::type_identity<NvrtcApi::Program*> {};
template <typename Result, typename... Parameters>
struct Ours<Result(Parameters...)>
    : std::type_identity<typename Ours<Result>::type (*)(typename Ours<Parameters>::type...)> {};

#define STENCILD_AGREES(member, symbol) \
  static_assert(std::is_same_v<Ours<decltype(symbol)>::type, decltype(NvrtcApi::member)>);
STENCILD_NVRTC_FUNCTIONS(STENCILD_AGREES)
static_assert(NVRTC_SUCCESS == 0 && sizeof(nvrtcResult) == sizeof(int));

absl::StatusOr<v1::Artifact> CompileFor(const std::string& target, const ir::Program& program,
                                        Setting setting = {}) {
  if (!stand_in::OnRealGpu()) setenv("STENCILD_NVRTC", stand_in::RealNvrtcPath().c_str(), 1);
  setting.backend = "cuda";
  setting.target = target;
  return CompileArtifact(program, ToVariant(setting));
}

ir::Program Example() {
  return ParseTest(R"(stencil f(x: f64[Cell, K], y: f64[Cell, K], total: f64[]) {
                        y = x * x + exp(x), total = sum_over[x](x); })");
}

TEST(Nvrtc, MakesACubinAndPtxAndReportsRegisters) {
  for (const int architecture : {80, 90}) {
    const v1::Artifact artifact = Unwrap(CompileFor(absl::StrCat("sm_", architecture), Example()));
    EXPECT_THAT(artifact.code(), StartsWith("\177ELF"));
    EXPECT_THAT(artifact.cuda().ptx(), HasSubstr(absl::StrCat(".target sm_", architecture)));
    EXPECT_EQ(artifact.cuda().ptx_architecture(), architecture);
    std::vector<std::string> symbols;
    for (const Function& function : artifact.cuda().functions()) {
      symbols.push_back(function.symbol());
      EXPECT_GT(function.registers(), 0);
      EXPECT_EQ(function.spill_bytes(), 0);
    }
    EXPECT_THAT(symbols,
                ElementsAre("stencild_copy", "stencild_kernel_0", "stencild_kernel_1_combine",
                            "stencild_kernel_1_many_groups", "stencild_kernel_1_one_group"));
  }
}

TEST(Nvrtc, GivesEqualBytesForEqualRequests) {
  EXPECT_TRUE(Unwrap(CompileFor("sm_90", Example())).SerializeAsString() ==
              Unwrap(CompileFor("sm_90", Example())).SerializeAsString());
}

TEST(Nvrtc, LaysOutAKernelsParametersAsThePlanSays) {
  const v1::Artifact artifact = Unwrap(CompileFor("sm_90", Example()));
  const auto& last = *artifact.plan().statements(0).kernels(0).grid().parameters().rbegin();
  EXPECT_THAT(artifact.cuda().ptx(),
              HasSubstr(absl::StrCat(".param .align 8 .b8 stencild_kernel_0_param_0[",
                                     (last.offset() + last.size() + 7) / 8 * 8, "]")));
}

TEST(Nvrtc, FusesOnlyWhereTheTextSaysSo) {
  const ir::Program program = ParseTest("stencil f(x: f64[K]) { x = x * x - 1; }");
  EXPECT_THAT(Unwrap(CompileFor("sm_90", program)).cuda().ptx(), HasSubstr("fma.rn.f64"));
  // Without .rn, the driver's compiler would be free to fuse them.
  EXPECT_THAT(Unwrap(CompileFor("sm_90", program, {.fused_multiply_add = false})).cuda().ptx(),
              AllOf(HasSubstr("mul.rn.f64"), Not(HasSubstr("fma."))));
}

TEST(Nvrtc, ReportsSpills) {
  // Each value is alive from the first sum to the second, and 1,024 threads have 64 registers each.
  std::string values;
  std::string up = "0";
  std::string down = "first";
  for (int i = 0; i < 60; ++i) {
    absl::StrAppend(&values, "let a", i, " = x[K + ", i, "] * y;");
    absl::StrAppend(&up, " + a", i);
    down = absl::StrCat("(", down, ") * a", 59 - i);
  }
  const ir::Program program = ParseTest(absl::StrCat("stencil f(x: f64[K], y: f64[K]) {", values,
                                                     "let first = ", up, "; y = ", down, "; }"));
  EXPECT_THAT(Unwrap(CompileFor("sm_90", program, {.work_group = {1024}})).cuda().functions(),
              Contains(Property(&Function::spill_bytes, Gt(0))));
  EXPECT_THAT(Unwrap(CompileFor("sm_90", program)).cuda().functions(),
              Each(Property(&Function::spill_bytes, 0)));
}

TEST(Nvrtc, GivesOnlyPtxForAGpuThatIsNewerThanItself) {
  const v1::Artifact artifact = Unwrap(CompileFor("sm_990", Example()));
  EXPECT_EQ(artifact.code(), "");
  EXPECT_EQ(artifact.cuda().ptx_architecture(), Unwrap(Nvrtc::Get())->architectures().back());
  EXPECT_THAT(artifact.cuda().ptx(), HasSubstr(".entry stencild_kernel_0("));
}

TEST(Nvrtc, RefusesATargetThatIsTooOldOrMisspelt) {
  for (const char* target : {"sm_35", "sm_090", "sm_+990", "90", "compute_90", ""}) {
    EXPECT_THAT(CompileFor(target, Example()),
                IsError(absl::StatusCode::kInvalidArgument, "sm_80"));
  }
}

TEST(Nvrtc, TakesRandomPrograms) {
  const char* count = std::getenv("STENCILD_RANDOM_PROGRAMS");
  for (int seed = 0; seed < (count != nullptr ? std::stoi(count) : 20); ++seed) {
    random::Dice dice(seed);
    const ir::Program program = random::RandomProgram(dice);
    ASSERT_OK(CompileFor("sm_90", program, {.check_reads = dice.Percent(20)}).status())
        << ir::Print(program);
  }
}

TEST(NvrtcDeathTest, WithoutItTheBackendIsListedAsUnavailable) {
  // A new process, which has not loaded it yet.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto list = [] {
    setenv("STENCILD_NVRTC", "/no/such/libnvrtc.so", /*replace=*/1);
    for (const BackendInfo& backend : ListBackends()) std::cerr << backend.unavailable;
    std::exit(0);
  };
  EXPECT_EXIT(list(), testing::ExitedWithCode(0), "STENCILD_NVRTC names: /no/such/libnvrtc.so");
}

TEST(NvrtcDeathTest, ItIsFoundInTheLibFolderOfCudaHome) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto print_version = [] {
    const TemporaryFolder home;
    std::filesystem::create_directory(home / "lib");
    std::filesystem::create_symlink(stand_in::NvrtcPath(), home / "lib/libnvrtc.so.13");
    unsetenv("STENCILD_NVRTC");
    setenv("CUDA_HOME", (home / "").c_str(), /*replace=*/1);
    std::cerr << Unwrap(Nvrtc::Get())->version();
    return 0;
  };
  EXPECT_EXIT(std::exit(print_version()), testing::ExitedWithCode(0), "13990");
}

// PTX orders -0 before 0 in these instructions, where a comparison finds the two equal.
TEST(Nvrtc, MakesNoMinimumInstructionOfAComparisonWithZero) {
  const v1::Artifact artifact = Unwrap(CompileFor("sm_90", ParseTest(R"(
    stencil f(a: f64[Cell], b: f64[Cell], c: f32[Cell], d: f32[Cell]) {
      a = minimum(0.0, a * b), b = maximum(-0.0, b), c = where(c < 0, c, 0), d = maximum(0.0, d);
    })")));
  EXPECT_THAT(artifact.cuda().ptx(), HasSubstr("selp.f64"));
  EXPECT_THAT(artifact.cuda().ptx(), Not(testing::ContainsRegex("(min|max)\\.f(32|64)")));
}

}  // namespace
}  // namespace stencild::backends::cuda
