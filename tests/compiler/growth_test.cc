// The code that the compiler makes must grow about as fast as the program does.

#include <algorithm>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "compiler/compile.h"
#include "gtest/gtest.h"
#include "tests/in_process.h"
#include "tests/status_matchers.h"

namespace stencild::compiler {
namespace {

// Returns `count` copies of `pattern`, with each $ replaced by the number of the copy.
std::string Repeated(const std::string& pattern, int count) {
  std::string text;
  for (int i = 0; i < count; ++i) text += absl::StrReplaceAll(pattern, {{"$", absl::StrCat(i)}});
  return text;
}

CompiledProgram Loops(const std::string& parameters, const std::string& body, Options options) {
  const ir::Program program = ParseTest(absl::StrCat(
      "stencil test(", parameters,
      "a: f64[Edge, K], d: i32[Edge, K], n: i32[Edge], m: i32[Edge], land: bool[Edge], top: i32, "
      "E2E: i32[Edge, V2E] -> Edge skip -1, total: f64[]) { let x = a;",
      body, "}"));
  options.layout = DefaultLayout(program.signature, Contiguous::kVertical);
  return Unwrap(Compile(program, options));
}

class Growth : public testing::TestWithParam<std::string> {
 protected:
  static Options Chosen() {
    return {.checks = {.reads = GetParam() == "checking"},
            .machine = GetParam() == "gpu" ? kGpuMachine : kCpuMachine};
  }

  // How many times the instructions grow from 10 links of a chain to 20.
  static double OnDoubling(const std::string& link, const std::string& end = "a = x;") {
    const auto instructions = [&](int links) {
      double count = 0;
      for (const Kernel& kernel :
           Loops(Repeated("s$: i32, ", links), Repeated(link, links) + end, Chosen()).kernels) {
        count += static_cast<double>(kernel.instructions.size());
      }
      return count;
    };
    return instructions(20) / instructions(10);
  }

  static size_t MostFieldsOfAKernel(const std::string& body) {
    size_t most = 0;
    for (const Kernel& kernel :
         Loops(Repeated("p$: f64[Edge, K], ", 700), body, Chosen()).kernels) {
      std::set<BufferId> fields;
      for (const Instruction& load : kernel.instructions) {
        if (load.kind == InstructionKind::kLoad) fields.insert(load.id);
      }
      most = std::max(most, fields.size() + kernel.stores.size());
    }
    return most;
  }
};
INSTANTIATE_TEST_SUITE_P(, Growth, testing::Values("cpu", "gpu", "checking"),
                         [](const auto& test) { return test.param; });

TEST_P(Growth, IsLinearInAChainOfOffsetFields) {
  EXPECT_LT(OnDoubling("let x = 0.25 * x[K + d] + 0.75 * x[K - d];"), 3);
}

TEST_P(Growth, IsLinearInAChainOfScalarOffsets) {
  EXPECT_LT(OnDoubling("let x = x[K + s$] + x[K - s$ * top];"), 3);
}

TEST_P(Growth, IsLinearIfTheChainHasConstantsBeyondItsFields) {
  EXPECT_LT(OnDoubling("let x = concat_where(K < top, 0, x); let x = x[K + d] + x[K - d];"), 3);
  EXPECT_LT(OnDoubling("let x = where(land, 0, sum_over(x[E2E], V2E));", "a = x[K + d];"), 3);
}

TEST_P(Growth, IsLinearInAChainOfScalarOffsetsWithBoundsNearItsFields) {
  EXPECT_LT(OnDoubling("let x = concat_where(K < stop(a, K) - 1, x[K + s$] + x[K - s$ * top], 0);"),
            3);
}

TEST_P(Growth, IsLinearInRepeatedDiffusionBeneathAnOffset) {
  EXPECT_LT(OnDoubling("let x = x + sum_over(x[E2E] - x, V2E);", "a = x[K + d];"), 3);
}

TEST_P(Growth, IsQuadraticIfEachColumnHasTwoOffsetsForAllItsLevels) {
  EXPECT_LT(OnDoubling("let x = x[K + n] + x[K + m];"), 4.5);
}

TEST_P(Growth, KeepsEachKernelToFewFields) {
  const std::string sum = "a" + Repeated(" + p$", 700);
  EXPECT_LE(MostFieldsOfAKernel("a = " + sum + ";"), 2 * kMostFields + 2);
  EXPECT_LE(MostFieldsOfAKernel("total = sum_over[a](" + sum + ");"), 2 * kMostFields + 2);
  EXPECT_LE(MostFieldsOfAKernel(Repeated("p$ = a, ", 700) + "a = a + 1;"), 2 * kMostFields + 2);
}

}  // namespace
}  // namespace stencild::compiler
